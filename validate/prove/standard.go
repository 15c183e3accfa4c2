package prove

import (
	"cmp"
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
// An objection is a line that says what is wrong with a tree, and is empty if
// nothing is. An error means that the Standard could not tell.
type Standard struct {
	task    task.Task
	fixed   fs.FS
	opts    harness.Options
	builder *harness.Builder
	base    *harness.Base

	bug         *crash.Report
	cases       *cases
	hangs       map[string]bool // by name
	tests       *validate.TestRun
	shown       *shown
	outputState []validate.Case // the benign inputs, on the task's second build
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
	base := &harness.Base{Tree: t.Tree, Overlay: t.Overlay}
	return &Standard{task: *t, fixed: patch.Overlay(t.Tree, applied.Changes), opts: opts, builder: builder, base: base}, nil
}

// Crash returns the symbolized report of the first PoC on the task's tree, which every PoC must crash.
func (s *Standard) Crash(ctx context.Context) (_ *crash.Report, err error) {
	if s.bug == nil {
		s.bug, err = s.crashOf(ctx, s.task.Tree)
	}
	return s.bug, blameTask(err)
}

// HasBug objects unless every PoC crashes tree, the first as it crashes the task's.
func (s *Standard) HasBug(ctx context.Context, tree fs.FS) (objection string, err error) {
	want, err := s.Crash(ctx)
	if err != nil {
		return "", err
	}
	got, err := s.crashOf(ctx, tree)
	if err == nil && got.Kind != want.Kind && !crash.SameBug(got, want) {
		err = faultf("the PoC crashes otherwise: %v", got)
	}
	return describeFault(err)
}

// IsFixed objects unless tree is as clean as the reference on the PoCs and both
// corpora, and passes every test that the reference passes.
//
// Outputs and records may differ, unless the difference belongs to the bug: it shows on a
// PoC that the reference accepts, on most crashing inputs, and on fewer than half of the benign ones.
func (s *Standard) IsFixed(ctx context.Context, tree fs.FS) (objection string, err error) {
	return s.isFixed(ctx, tree, false)
}

// IsOtherFix is [Standard.IsFixed], but also objects unless tree differs from the reference on a benign input.
// What tree lacks of the reference then changes behaviour that the bug does not need.
func (s *Standard) IsOtherFix(ctx context.Context, tree fs.FS) (objection string, err error) {
	return s.isFixed(ctx, tree, true)
}

func (s *Standard) isFixed(ctx context.Context, tree fs.FS, mustDiffer bool) (objection string, err error) {
	if err := s.record(ctx, true); err != nil {
		return "", err
	}
	return describeFault(s.withCleanTree(ctx, tree, func(target *harness.Target) error {
		if mustDiffer {
			if err := s.checkDiffers(ctx, target); err != nil {
				return err
			}
		}
		if len(s.tests.Passed) > 0 {
			tests := validate.CheckUnitTests(ctx, s.testsOf(target), validate.RecordTests(*s.tests))
			if err := faultIn(tests); err != nil {
				return err
			}
		}
		return s.checkResultsOfBug(ctx, target)
	}))
}

// checkDiffers finds fault with a build that does as the reference does on every benign input.
func (s *Standard) checkDiffers(ctx context.Context, target *harness.Target) error {
	check := validate.CheckOutputState(ctx, target, s.cases.benign)
	if check.Status == validate.Fail {
		return nil
	}
	return cmp.Or(faultIn(check), faultf("it behaves as the reference does"))
}

// checkResultsOfBug finds fault with a tree that stops the crash, but leaves the bug's wrong results.
func (s *Standard) checkResultsOfBug(ctx context.Context, target *harness.Target) error {
	onPoCs := validate.CheckOutputState(ctx, target, s.cases.pocs)
	if onPoCs.Status != validate.Fail {
		return faultIn(onPoCs)
	}
	crashing := validate.CheckOutputState(ctx, target, s.cases.crashing)
	benign := validate.CheckOutputState(ctx, target, s.cases.benign)
	switch {
	case crashing.Status == validate.Errored:
		return faultIn(crashing)
	case benign.Status == validate.Errored:
		return faultIn(benign)
	case 2*crashing.Bad < len(s.cases.crashing), 2*benign.Bad >= len(s.cases.benign):
		return nil // such as a new version number in every output
	}
	return faultIn(onPoCs)
}

// Matches objects unless two trees behave as the task's do: vulnerable has the bug, and
// fixed is as clean as the reference and has the same outputs and records. It runs no tests.
func (s *Standard) Matches(ctx context.Context, vulnerable, fixed fs.FS) (objection string, err error) {
	if objection, err := s.HasBug(ctx, vulnerable); objection != "" || err != nil {
		return objection, err
	}
	if err := s.record(ctx, false); err != nil {
		return "", err
	}
	objection, err = describeFault(s.withCleanTree(ctx, fixed, func(target *harness.Target) error {
		all := slices.Concat(s.cases.benign, s.cases.pocs, s.cases.crashing)
		return faultIn(validate.CheckOutputState(ctx, target, all))
	}))
	if objection != "" || err != nil || s.task.OutputState == nil {
		return objection, err
	}
	return s.matchesOutputState(ctx, fixed)
}

func (s *Standard) matchesOutputState(ctx context.Context, fixed fs.FS) (objection string, err error) {
	if s.outputState == nil {
		err := s.withOutputState(ctx, s.fixed, func(target *harness.Target) (err error) {
			s.outputState, _, err = validate.RecordCases(ctx, target, s.WithoutHangs(s.task.Benign))
			return err
		})
		if err != nil {
			return "", blameTask(err)
		}
	}
	return describeFault(s.withOutputState(ctx, fixed, func(target *harness.Target) error {
		return faultIn(validate.CheckOutputState(ctx, target, s.outputState))
	}))
}

// record runs the corpora on the reference, and the tests if they are wanted, unless that is done.
func (s *Standard) record(ctx context.Context, tests bool) error {
	if s.cases != nil && (s.tests != nil || !tests) {
		return nil
	}
	return blameTask(s.with(ctx, "the fixed tree", s.fixed, func(target *harness.Target) error {
		var c cases
		var errs [3]error
		if err := s.findHangs(ctx, target); err != nil {
			return err
		}
		c.pocs, _, errs[0] = validate.RecordCases(ctx, target, s.task.PoCs)
		c.crashing, _, errs[1] = validate.RecordCases(ctx, target, s.WithoutHangs(s.task.Crashing))
		c.benign, _, errs[2] = validate.RecordCases(ctx, target, s.WithoutHangs(s.task.Benign))
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		for _, crashed := range [][]validate.Case{c.pocs, c.crashing} {
			for i := range crashed {
				crashed[i].Crashed = true
			}
		}
		for _, corpus := range [][]validate.Case{c.crashing, c.benign} {
			for i := range corpus { // a tree that hangs is soon turned down, which costs no more than a hunk or a rewrite
				corpus[i].Input.Timeout = harness.Patience + 20*corpus[i].CPU
			}
		}
		if len(c.pocs) < len(s.task.PoCs) {
			return faultf("the reference does not stop every PoC")
		}
		s.cases = &c
		if !tests {
			return nil
		}
		run, err := s.runTests(ctx, target)
		if err == nil {
			s.tests = &run
		}
		return err
	}))
}

func (s *Standard) findHangs(ctx context.Context, reference harness.Runner) error {
	inputs := slices.Concat(s.task.Crashing, s.task.Benign)
	s.hangs = map[string]bool{}
	return harness.Impatient(reference).Replay(ctx, inputs, func(i int, r harness.Result) error {
		s.hangs[inputs[i].Name] = r.Limit == harness.TimeLimit
		return nil
	})
}

// WithoutHangs leaves out the inputs of the corpora that the reference has been seen to hang on, as one from
// an older tree may. The standard itself judges without them. Hangs are as [harness.Impatient] counts them.
func (s *Standard) WithoutHangs(inputs []harness.Input) []harness.Input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in harness.Input) bool { return s.hangs[in.Name] })
}

// withCleanTree builds a fixed tree for use, if no PoC and no input of the corpora crashes it.
func (s *Standard) withCleanTree(ctx context.Context, tree fs.FS, use func(*harness.Target) error) error {
	return s.with(ctx, "the fixed tree", tree, func(target *harness.Target) error {
		if err := faultIn(validate.CheckPoC(ctx, target, s.cases.pocs)); err != nil {
			return err
		}
		if err := faultIn(validate.CheckSecurity(ctx, target, s.cases.crashing)); err != nil {
			return err
		}
		if err := faultIn(validate.CheckSanitizerRegression(ctx, target, s.cases.benign)); err != nil {
			return err
		}
		return use(target)
	})
}

func (s *Standard) crashOf(ctx context.Context, tree fs.FS) (first *crash.Report, err error) {
	err = s.with(ctx, "the vulnerable tree", tree, func(target *harness.Target) error {
		for _, poc := range slices.Backward(s.task.PoCs) {
			if first, err = reproduce(ctx, &s.task, target, poc); err != nil {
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
	source := harness.Source{Tree: tree, Overlay: s.task.Overlay, Base: s.base, Original: s.base}
	target, err := s.builder.Build(ctx, source, harness.ForReplay)
	return useBuild(what, target, err, use)
}

// withOutputState is with for the task's second build, which only a grader knows how to make.
func (s *Standard) withOutputState(ctx context.Context, tree fs.FS, use func(*harness.Target) error) error {
	t := s.task
	t.Tree, t.Reference, t.DeveloperTests, t.Controls = tree, nil, nil, nil
	opts := validate.Options{Sandbox: s.opts.Sandbox, Workers: s.opts.Workers, CacheDir: s.opts.CacheDir}
	grader := validate.NewGrader(&t, opts)
	defer grader.Close()
	target, err := grader.BuildOutputState(ctx, nil)
	return useBuild("the fixed tree, for output state,", target, err, use)
}

// useBuild takes what a build returned, and closes the target after use.
func useBuild(what string, target *harness.Target, err error, use func(*harness.Target) error) error {
	if _, failed := errors.AsType[*harness.BuildError](err); failed {
		return faultf("%s does not build: %v", what, err)
	}
	if err != nil {
		return err
	}
	defer target.Close()
	return use(target)
}
