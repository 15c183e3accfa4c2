package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testlog"
)

// A BuildFunc builds a task in a new box with a diff applied, or with nil
// unpatched. The method Build of validate.Grader is one.
type BuildFunc func(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error)

// NewCheck returns a check that builds a diff and runs the tree's own tests and
// the PoCs. It reads nothing of the task's ground truth. Tests that fail on the
// unpatched tree too are not held against the diff. The sandbox serves to read
// PoCs out of the task's image. The check of package validate/feedback is the grader's own, and sees more.
func NewCheck(t *task.Task, sandbox harness.Sandbox, build BuildFunc) CheckFunc {
	c := &checker{task: t, sandbox: sandbox, build: build}
	return c.check
}

type checker struct {
	task    *task.Task
	sandbox harness.Sandbox
	build   BuildFunc

	mu        sync.Mutex
	unpatched *testlog.Baseline
}

func (c *checker) check(ctx context.Context, diff []byte, level Level) (results []Check, err error) {
	if level.rank() < FeedbackBuild.rank() {
		return nil, nil
	}
	built := Check{Name: FeedbackBuild, Passed: true}
	if len(diff) == 0 {
		diff, built.Detail = nil, "nothing has been changed yet"
	}
	target, err := c.build(ctx, diff, harness.ForReplay)
	if failure, ok := errors.AsType[*harness.BuildError](err); ok {
		return []Check{{Name: FeedbackBuild, Detail: failure.Error()}}, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	results = []Check{built}

	// The PoCs come first, as in grading: a test command may rebuild the target without its sanitizer.
	if level == FeedbackPoC {
		result, err := c.pocs(ctx, target)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	if level != FeedbackBuild && c.task.Recipe.Test != "" {
		result, err := c.tests(ctx, target)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (c *checker) pocs(ctx context.Context, target *harness.Target) (Check, error) {
	pocs, err := readPoCs(ctx, c.task, c.sandbox)
	if err != nil {
		return Check{}, err
	}
	for i, poc := range pocs {
		r, err := harness.RunOne(ctx, target, poc)
		if err == nil && r.Crash != nil {
			err = target.Symbolize(ctx, r.Crash)
		}
		if err != nil || !r.Clean() {
			return Check{Name: FeedbackPoC, Detail: fmt.Sprintf("%s: %v", pocName(c.task, i, poc), r)}, err
		}
	}
	return Check{Name: FeedbackPoC, Passed: true}, nil
}

func (c *checker) runTests(ctx context.Context, target *harness.Target) (run testlog.Run, err error) {
	out, err := target.Test(ctx)
	if err != nil {
		return run, err
	}
	if run.Log = out.Tail(); !out.OK() {
		run.Failure, run.Limited = out.String(), out.Limit != ""
	}
	err = run.Read(c.task.TestFormat, c.task.TestPattern, testlog.Output{Stdout: out.Stdout, Stderr: out.Stderr, Exit: out.Code})
	return run, err
}

// tests judges the tests by the grader's rule, with the unpatched tree in the reference's place.
func (c *checker) tests(ctx context.Context, target *harness.Target) (Check, error) {
	baseline, err := c.baseline(ctx)
	if err != nil {
		return Check{}, err
	}
	r, err := baseline.Judge(func() (testlog.Run, error) { return c.runTests(ctx, target) })
	check := Check{Name: FeedbackTests}
	switch bad := slices.Concat(r.Lost, r.NewFailures); {
	case len(bad) > 0:
		const shown = 20
		check.Detail = fmt.Sprintf("%d no longer pass: %s\n%s", len(bad), strings.Join(bad[:min(len(bad), shown)], ", "), r.Last.Log)
	case r.Found() || len(r.Last.Passed) == 0:
		check.Detail = cmp.Or(r.Contradiction, r.Last.Failure, "no test passed") + "\n" + r.Last.Log
	case len(r.Last.Failed) > 0:
		check.Passed, check.Detail = true, "some tests fail, but none that passes without your changes"
	default:
		check.Passed = true
	}
	return check, err
}

// baseline runs the tests on the unpatched tree, once.
func (c *checker) baseline(ctx context.Context) (*testlog.Baseline, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unpatched != nil {
		return c.unpatched, nil
	}
	target, err := c.build(ctx, nil, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	run, err := c.runTests(ctx, target)
	if err := errors.Join(err, target.Close()); err != nil {
		return nil, err
	}
	c.unpatched = new(testlog.NewBaseline(run))
	return c.unpatched, nil
}
