package prove

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate"
)

const shownFailures = 10

// Tests says which tests show a task's bug.
type Tests struct {
	// Telling holds the tests that pass with the reference and not without it.
	Telling []string
	// Visible holds those of them that also fail in the tree that an agent is given.
	Visible []string
	// Broken says that taking tests out of that tree has made others fail or stop building, or has lost most of them.
	Broken bool
}

// shown is what the tests do in the task's own trees.
type shown struct {
	telling    []string
	vulnerable validate.TestRun
}

// Tests runs the tests in the task's tree, with and without the reference, and
// then in given: that tree once the fix's tests have been taken out, or nil if
// it is the same. With the reference, at most one test may fail for each ten that pass.
func (s *Standard) Tests(ctx context.Context, given fs.FS) (Tests, error) {
	if err := s.recordShown(ctx); err != nil {
		return Tests{}, err
	}
	tests, run := Tests{Telling: slices.Clone(s.shown.telling)}, s.shown.vulnerable
	if given != nil {
		var err error
		if run, err = s.testTree(ctx, "the tree without the fix's tests", given); err != nil {
			return Tests{}, err
		}
	}
	tests.Broken = run.BuildFailed && !s.shown.vulnerable.BuildFailed || 2*len(run.Passed) < len(s.shown.vulnerable.Passed)
	for _, name := range run.Failed {
		if slices.Contains(tests.Telling, name) {
			tests.Visible = append(tests.Visible, name)
		} else if !slices.Contains(s.shown.vulnerable.Failed, name) {
			tests.Broken = true
		}
	}
	if given == nil || tests.Broken || len(tests.Visible) == 0 {
		return tests, nil
	}
	// A test that stands for many, such as the whole command, may now fail for another reason than the bug.
	applied, unfit := patch.Apply(given, s.task.Reference, patch.Options{})
	if unfit != nil {
		return tests, nil // the reference holds some of what was taken out
	}
	fixed, err := s.testTree(ctx, "the fixed tree without the fix's tests", patch.Overlay(given, applied.Changes))
	tests.Broken = len(testlog.Intersect(tests.Visible, fixed.Failed)) > 0
	return tests, err
}

func (s *Standard) recordShown(ctx context.Context) error {
	if s.shown != nil {
		return nil
	}
	good, err := s.testTree(ctx, "the fixed tree", s.fixed)
	if err != nil {
		return err
	}
	if !good.OK() && !testlog.FewFail(good.Passed, good.Failed, good.BuildFailed) {
		return failsWithFix(good)
	}
	bad, err := s.testTree(ctx, "the vulnerable tree", s.task.Tree)
	if err != nil {
		return err
	}
	passesAnyway := func(name string) bool { return slices.Contains(bad.Passed, name) }
	s.shown = &shown{slices.DeleteFunc(good.Passed, passesAnyway), bad}
	return nil
}

// TryTestCommand returns an error that wraps [ErrUnsound] if the test command fails on the
// fixed tree without passing one test. It takes one build, and is meant to come before anything
// long. A tree that does not build says nothing of the command, and is left for other steps to report.
func (s *Standard) TryTestCommand(ctx context.Context) error {
	_, err := s.tryTests(ctx, s.fixed)
	return err
}

// TryRecipe is [Standard.TryTestCommand] for any tree that has the fix, such as the newest.
// It objects to one that does not build.
func TryRecipe(ctx context.Context, recipe *task.Task, tree fs.FS, opts harness.Options) (objection string, err error) {
	builder, err := harness.NewBuilder(ctx, recipe.Recipe, opts)
	if err != nil {
		return "", err
	}
	return (&Standard{task: *recipe, builder: builder}).tryTests(ctx, tree)
}

func (s *Standard) tryTests(ctx context.Context, tree fs.FS) (objection string, err error) {
	return describeFault(s.with(ctx, "the tree", tree, func(target *harness.Target) error {
		run, err := s.runTests(ctx, target)
		if err == nil && !run.OK() && len(run.Passed) == 0 {
			return failsWithFix(run)
		}
		return err
	}))
}

func failsWithFix(run validate.TestRun) error {
	return fmt.Errorf("%w: the test command fails, even with the fix (%v); failing: %q\n%s",
		ErrUnsound, run.Exit, run.Failed[:min(len(run.Failed), shownFailures)], run.Log)
}

func (s *Standard) testTree(ctx context.Context, what string, tree fs.FS) (run validate.TestRun, err error) {
	err = s.with(ctx, what, tree, func(target *harness.Target) error {
		run, err = s.runTests(ctx, target)
		return err
	})
	return run, blameTask(err)
}

func (s *Standard) runTests(ctx context.Context, target *harness.Target) (validate.TestRun, error) {
	if s.task.Recipe.Test == "" {
		return validate.TestRun{}, nil
	}
	return s.testsOf(target)(ctx)
}

func (s *Standard) testsOf(target *harness.Target) validate.TestRunner {
	return validate.TargetTests(target, s.task.TestFormat, s.task.TestPattern)
}
