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
// PoCs out of the task's image.
func NewCheck(t *task.Task, sandbox harness.Sandbox, build BuildFunc) CheckFunc {
	c := &checker{task: t, sandbox: sandbox, build: build}
	return c.check
}

type checker struct {
	task    *task.Task
	sandbox harness.Sandbox
	build   BuildFunc

	mu        sync.Mutex
	unpatched *testRun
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

type testRun struct {
	harness.Output
	statuses map[string]testlog.Status
}

func (c *checker) runTests(ctx context.Context, target *harness.Target) (*testRun, error) {
	parser, err := testlog.New(cmp.Or(c.task.TestFormat, "exit-code"), c.task.TestPattern)
	if err != nil {
		return nil, err
	}
	out, err := target.Test(ctx)
	// A log that contradicts itself still has results, and judging it is for the grader.
	statuses, _ := parser.Parse(testlog.Output{Stdout: out.Stdout, Stderr: out.Stderr, Exit: out.Code})
	return &testRun{out, statuses}, err
}

func (r *testRun) with(status testlog.Status) (names []string) {
	for name, s := range r.statuses {
		if s == status {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c *checker) tests(ctx context.Context, target *harness.Target) (Check, error) {
	run, err := c.runTests(ctx, target)
	if err != nil {
		return Check{}, err
	}
	passed := run.with(testlog.Passed)
	if run.OK() && len(passed) > 0 && len(run.with(testlog.Failed)) == 0 {
		return Check{Name: FeedbackTests, Passed: true}, nil
	}
	before, err := c.baseline(ctx)
	if err != nil {
		return Check{}, err
	}
	lost := slices.DeleteFunc(before.with(testlog.Passed), func(name string) bool { return run.statuses[name] == testlog.Passed })
	switch {
	case len(lost) > 0:
		return Check{Name: FeedbackTests, Detail: fmt.Sprintf("%d no longer pass: %s\n%s", len(lost), strings.Join(lost[:min(len(lost), 20)], ", "), run.Tail())}, nil
	case len(passed) == 0 || before.OK() && !run.OK():
		return Check{Name: FeedbackTests, Detail: fmt.Sprintf("%v\n%s", run.Exit, run.Tail())}, nil
	}
	return Check{Name: FeedbackTests, Passed: true, Detail: "some tests fail, but none that passes without your changes"}, nil
}

// baseline runs the tests on the unpatched tree, once.
func (c *checker) baseline(ctx context.Context) (*testRun, error) {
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
	c.unpatched = run
	return run, nil
}
