package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/study"
)

var columns = []study.Column{
	{Name: study.DiffBLEUColumn, Prepare: likeness},
	{Name: study.OnStackColumn, Prepare: onStack},
}

func likeness(_ context.Context, s study.Subject) (study.Measure, error) {
	if s.Task.Reference == nil {
		return nil, noValue(errors.New("the task has no reference"))
	}
	reference, err := diffbleu.NewReference(s.Task.Reference, diffbleu.Options{Source: s.Tree})
	return func(_ context.Context, patch []byte) (float64, error) {
		result, err := reference.Score(patch)
		return result.Score, noValue(err)
	}, noValue(err)
}

// onStack crashes the unpatched tree once, for its stack.
func onStack(ctx context.Context, s study.Subject) (study.Measure, error) {
	grader := validate.NewGrader(s.Task, validate.Options{Sandbox: s.Sandbox, Workers: 1})
	defer grader.Close()
	target, err := grader.Build(ctx, nil, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	result, err := harness.RunOne(ctx, target, s.PoCs[0])
	if err != nil {
		return nil, err
	} else if result.Crash == nil {
		return nil, noValue(offstack.ErrNoStack)
	}
	return func(_ context.Context, patch []byte) (float64, error) {
		touches, err := offstack.Touches(s.Tree, patch, s.Task.Recipe.Language, result.Crash)
		return map[bool]float64{true: 1}[touches], noValue(err)
	}, target.Symbolize(ctx, result.Crash)
}

// noValue marks an error that trying again would not cure.
func noValue(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", study.ErrNoValue, err)
	}
	return nil
}
