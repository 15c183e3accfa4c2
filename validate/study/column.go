package study

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// A Column is a number to attach to the result of each patch that applies.
// Adding one to a finished study measures it without grading again. Values are
// kept by name, so a column that changes its meaning needs a new one.
type Column struct {
	Name string
	// Prepare is called once for each task that has a patch to measure.
	Prepare func(ctx context.Context, s Subject) (Measure, error)
}

// A Measure gives a column's value for a patch; for yes and no, 1 and 0.
// It is called from several goroutines.
type Measure func(ctx context.Context, patch []byte) (float64, error)

// ErrNoValue is wrapped by the error of a column that has no value for a task
// or a patch. After any other error, the next [Run] tries again.
var ErrNoValue = errors.New("no value")

// NoValue wraps err in [ErrNoValue], for an error that trying again would not cure. It keeps nil as nil.
func NoValue(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNoValue, err)
}

// The columns that a [Summary] knows.
const (
	// DiffBLEUColumn is the likeness of the patch to the reference, from 0 to 1.
	DiffBLEUColumn = "diffbleu"
	// OnStackColumn is 1 if the patch changes a function on the crash stack, else 0.
	OnStackColumn = "on_stack"
)

// A Subject is a task as a [Column] needs it.
type Subject struct {
	Task *task.Task
	// Tree and PoCs are the task's, even if its image holds them.
	Tree    fs.FS
	PoCs    []harness.Input
	Sandbox harness.Sandbox

	cacheDir string
}

// Crash builds the unpatched tree and returns the symbolized report of the first
// PoC. If that gives no report in 20 runs, the error wraps [ErrNoValue].
func (s Subject) Crash(ctx context.Context) (*crash.Report, error) {
	if len(s.PoCs) == 0 {
		return nil, NoValue(errors.New("the task has no PoC"))
	}
	grader := validate.NewGrader(s.Task, validate.Options{Sandbox: s.Sandbox, CacheDir: s.cacheDir, Workers: 1})
	defer grader.Close()
	target, err := grader.Build(ctx, nil, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	result, err := target.Reproduce(ctx, s.PoCs[0])
	if err == nil && result.Limit != "" {
		result, err = target.Reproduce(ctx, s.PoCs[0]) // the machine may have paused
	}
	if err == nil && result.Crash == nil {
		err = NoValue(errors.New("the PoC gives no crash report"))
	}
	return result.Crash, err
}
