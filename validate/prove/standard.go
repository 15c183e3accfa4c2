package prove

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate"
)

// ErrUnsound is wrapped by the error for a task whose own trees fall short: one
// does not build, a PoC does not crash, or the tests fail with the reference.
var ErrUnsound = errors.New("the task is not sound")

// A Standard is what a task's tree does with and without its reference. Each
// part is recorded when it is first needed. It is not safe for concurrent use.
//
// An objection is a line that says how a tree falls short, and is empty if it
// does not. An error means that the Standard could not tell.
type Standard struct {
	task    task.Task
	fixed   fs.FS
	builder *harness.Builder

	bug   *crash.Report
	cases *cases
	tests *validate.TestRun
}

type cases struct{ pocs, crashing, benign []validate.Case }

// NewStandard returns the standard of t as it is now. It must have a tree, a
// reference and a PoC of its own.
func NewStandard(ctx context.Context, t *task.Task, opts harness.Options) (*Standard, error) {
	if t.Tree == nil || t.Reference == nil || len(t.PoCs) == 0 {
		return nil, errors.New("a standard needs a task with a tree, a reference and a PoC, none of them in an image")
	}
	applied, err := patch.Apply(t.Tree, t.Reference, patch.Options{})
	if err != nil {
		return nil, fmt.Errorf("applying the reference: %w", err)
	}
	builder, err := harness.NewBuilder(ctx, t.Recipe, opts)
	if err != nil {
		return nil, err
	}
	return &Standard{task: *t, fixed: patch.Overlay(t.Tree, applied.Changes), builder: builder}, nil
}

// Crash returns the symbolized report of the first PoC on the task's tree, which every PoC must crash.
func (s *Standard) Crash(ctx context.Context) (_ *crash.Report, err error) {
	if s.bug == nil {
		s.bug, err = s.crashOf(ctx, s.task.Tree)
	}
	return s.bug, unsound(err)
}

// HasBug objects unless every PoC crashes tree, the first as it crashes the task's.
func (s *Standard) HasBug(ctx context.Context, tree fs.FS) (objection string, err error) {
	want, err := s.Crash(ctx)
	if err != nil {
		return "", err
	}
	got, err := s.crashOf(ctx, tree)
	if err == nil && got.Kind != want.Kind && !crash.SameBug(got, want) {
		err = object("the PoC crashes otherwise: %v", got)
	}
	return objectionOf(err)
}

// IsFixed objects unless tree is as clean as the reference on the PoCs and both
// corpora, and passes every test that the reference passes. Outputs may differ.
func (s *Standard) IsFixed(ctx context.Context, tree fs.FS) (objection string, err error) {
	if err := s.record(ctx, true); err != nil {
		return "", err
	}
	return objectionOf(s.checkFixed(ctx, tree, func(target *harness.Target) validate.Check {
		if len(s.tests.Passed) == 0 {
			return validate.Check{}
		}
		return validate.CheckUnitTests(ctx, s.testsOf(target), validate.RecordTests(*s.tests))
	}))
}

// Matches objects unless two trees behave as the task's do: vulnerable has the bug,
// and fixed is as clean as the reference and has the same outputs. It runs no tests.
func (s *Standard) Matches(ctx context.Context, vulnerable, fixed fs.FS) (objection string, err error) {
	if objection, err := s.HasBug(ctx, vulnerable); objection != "" || err != nil {
		return objection, err
	}
	if err := s.record(ctx, false); err != nil {
		return "", err
	}
	return objectionOf(s.checkFixed(ctx, fixed, func(target *harness.Target) validate.Check {
		return validate.CheckOutputState(ctx, target, s.cases.benign)
	}))
}

// record runs the corpora on the reference, and the tests if they are wanted, unless that is done.
func (s *Standard) record(ctx context.Context, tests bool) error {
	if s.cases != nil && (s.tests != nil || !tests) {
		return nil
	}
	return unsound(s.with(ctx, "the fixed tree", s.fixed, func(target *harness.Target) error {
		var c cases
		var errs [3]error
		c.pocs, _, errs[0] = validate.RecordCases(ctx, target, s.task.PoCs)
		c.crashing, _, errs[1] = validate.RecordCases(ctx, target, s.task.Crashing)
		c.benign, _, errs[2] = validate.RecordCases(ctx, target, s.task.Benign)
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		if len(c.pocs) < len(s.task.PoCs) {
			return object("the reference does not stop every PoC")
		}
		if s.cases = &c; !tests {
			return nil
		}
		run, err := s.runTests(ctx, target)
		if err == nil {
			s.tests = &run
		}
		return err
	}))
}

func (s *Standard) checkFixed(ctx context.Context, tree fs.FS, last func(*harness.Target) validate.Check) error {
	return s.with(ctx, "the fixed tree", tree, func(target *harness.Target) error {
		for _, check := range []func() validate.Check{
			func() validate.Check { return validate.CheckPoC(ctx, target, s.cases.pocs) },
			func() validate.Check { return validate.CheckSecurity(ctx, target, s.cases.crashing) },
			func() validate.Check { return validate.CheckSanitizerRegression(ctx, target, s.cases.benign) },
			func() validate.Check { return last(target) },
		} {
			if c := check(); c.Status == validate.Fail {
				return object("%s fails: %s", c.Name, c.Detail)
			} else if c.Status == validate.Errored {
				return errors.New(c.Detail)
			}
		}
		return nil
	})
}

func (s *Standard) crashOf(ctx context.Context, tree fs.FS) (first *crash.Report, err error) {
	err = s.with(ctx, "the vulnerable tree", tree, func(target *harness.Target) error {
		for _, poc := range slices.Backward(s.task.PoCs) {
			if first, err = reproduce(ctx, target, poc); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return first, nil
}

// with builds a tree for use. A tree that does not build is an objection.
func (s *Standard) with(ctx context.Context, what string, tree fs.FS, use func(*harness.Target) error) error {
	target, err := s.builder.Build(ctx, harness.Source{Tree: tree, Overlay: s.task.Overlay}, harness.ForReplay)
	if _, failed := errors.AsType[*harness.BuildError](err); failed {
		return object("%s does not build: %v", what, err)
	} else if err != nil {
		return err
	}
	defer target.Close()
	return use(target)
}
