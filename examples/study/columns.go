package main

import (
	"context"
	"errors"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/validate/study"
)

var columns = []study.Column{
	{Name: study.DiffBLEUColumn, Prepare: likeness},
	{Name: study.OnStackColumn, Prepare: onStack},
}

func likeness(_ context.Context, s study.Subject) (study.Measure, error) {
	if s.Task.Reference == nil {
		return nil, study.NoValue(errors.New("the task has no reference"))
	}
	reference, err := diffbleu.NewReference(s.Task.Reference, diffbleu.Options{Source: s.Tree})
	return func(_ context.Context, patch []byte) (float64, error) {
		result, err := reference.Score(patch)
		return result.Score, study.NoValue(err)
	}, study.NoValue(err)
}

func onStack(ctx context.Context, s study.Subject) (study.Measure, error) {
	report, err := s.Crash(ctx)
	return func(_ context.Context, patch []byte) (float64, error) {
		touches, err := offstack.Touches(s.Tree, patch, s.Task.Recipe.Language, report)
		return map[bool]float64{true: 1}[touches], study.NoValue(err)
	}, err
}
