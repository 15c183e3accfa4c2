package prove

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/added"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate"
)

const (
	noLimit   = "1000000000" // still an int
	maxLimits = 4            // that are tried
)

// NeedlessLimits finds the limits that the reference sets and the bug does not need, as when a fix for
// an overflow at ten levels also stops numbering at five. It returns the reference with each
// one lifted, as pass- controls: the oracle then sets aside the behaviour on which they differ.
//
// A limit is a number that the reference adds to a comparison, or as a constant. It is needless
// if, with no limit at all, the tree is clean on both corpora and passes the tests, and departs from the
// reference on some benign input, but on none where the reference and the vulnerable tree agree.
// One that is needed, but lower than it has to be, is not found: a sanitizer can miss a small overflow.
func (s *Standard) NeedlessLimits(ctx context.Context) (controls []task.Control, err error) {
	applied, err := patch.Apply(s.task.Tree, s.task.Reference, patch.Options{})
	if err != nil {
		return nil, err
	}
	variants, err := withoutLimits(applied.Changes)
	if err != nil || len(variants) == 0 || len(s.task.Benign) == 0 {
		return nil, err
	}
	unaffected, err := s.unaffected(ctx)
	if err != nil || len(unaffected) == len(s.cases.benign) {
		return nil, err
	}
	for _, changes := range variants[:min(len(variants), maxLimits)] {
		lifted := patch.Overlay(s.task.Tree, changes)
		objection, err := describeFault(s.withCleanTree(ctx, lifted, func(target *harness.Target) error {
			if err := faultIn(validate.CheckOutputState(ctx, target, unaffected)); err != nil {
				return err
			}
			return s.checkDiffers(ctx, target)
		}))
		if err != nil {
			return nil, err
		} else if objection != "" {
			continue
		}
		control := task.Control{Name: fmt.Sprintf("pass-no-limit-%d.diff", len(controls)+1)}
		if control.Diff, err = patch.Diff(changes); err != nil {
			return nil, err
		}
		if with := append(slices.Clone(controls), control); s.solves(ctx, with) {
			controls = with
		}
	}
	return controls, ctx.Err()
}

// unaffected returns the benign cases on which the vulnerable tree does just as the reference does.
func (s *Standard) unaffected(ctx context.Context) (cases []validate.Case, err error) {
	if err := s.record(ctx, false); err != nil {
		return nil, err
	}
	var inputs []harness.Input
	for _, c := range s.cases.benign {
		inputs = append(inputs, c.Input)
	}
	err = s.with(ctx, "the vulnerable tree", s.task.Tree, func(target *harness.Target) error {
		return target.Replay(ctx, inputs, func(i int, r harness.Result) error {
			c, w := s.cases.benign[i], s.cases.benign[i].Want
			if w == nil || w.Code == r.Code && bytes.Equal(w.Output, r.Output) && len(w.Record.Diff(r.Record)) == 0 {
				cases = append(cases, c)
			}
			return nil
		})
	})
	return cases, blameTask(err)
}

// solves reports whether the last of some controls is solved once the task has them.
func (s *Standard) solves(ctx context.Context, controls []task.Control) bool {
	t, last := s.task, controls[len(controls)-1]
	t.Controls = slices.Concat(t.Controls, controls)
	opts := validate.Options{Sandbox: s.opts.Sandbox, Workers: s.opts.Workers, CacheDir: s.opts.CacheDir, Fast: true}
	grader := validate.NewGrader(&t, opts)
	defer grader.Close()
	return grader.Grade(ctx, last.Name, last.Diff).Outcome == validate.Solved
}

// withoutLimits returns a fix once for each limit that it adds, with that limit lifted.
func withoutLimits(fix []patch.Change) (variants [][]patch.Change, err error) {
	for i, c := range fix {
		tokens, numbers, err := added.Tokens(c, source.Number)
		if err != nil {
			return nil, err
		}
		for _, at := range numbers {
			if t := tokens[at]; isLimit(tokens, at) {
				variant, data := slices.Clone(fix), slices.Concat(c.New.Data[:t.Start], []byte(noLimit), c.New.Data[t.End:])
				variant[i].New = &patch.Blob{Data: data, Mode: c.New.Mode}
				variants = append(variants, variant)
			}
		}
	}
	return variants, nil
}

func isLimit(tokens source.Tokens, i int) bool {
	if n, err := strconv.ParseInt(tokens[i].Text, 0, 32); err != nil || n < 2 {
		return false
	}
	compares := func(at int) bool { return tokens.At(at).Is("<", "<=", ">", ">=") }
	isConstant := tokens.At(i-2).Is("define") || tokens.At(i-1).Is("=") &&
		slices.ContainsFunc(tokens[max(0, i-5):i], func(t source.Token) bool { return t.Is("const", "constexpr") })
	return compares(i-1) || compares(i+1) || isConstant
}
