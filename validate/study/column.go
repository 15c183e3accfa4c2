package study

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync"

	"github.com/patchbench/patchbench/harness"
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
}

// A gauge holds the prepared columns of one task.
type gauge struct {
	measures []func() (Measure, error) // one for each column, prepared on first use
	columns  []Column
	unpacked string
}

func newGauge(ctx context.Context, t *task.Task, sandbox harness.Sandbox, columns []Column) *gauge {
	g := &gauge{columns: columns}
	subject := sync.OnceValues(func() (s Subject, err error) {
		if t.Tree == nil {
			if g.unpacked, err = os.MkdirTemp("", "patchbench-tree-"); err != nil {
				return s, err
			}
		}
		s = Subject{Task: t, Sandbox: sandbox}
		s.Tree, s.PoCs, err = t.Unpack(ctx, sandbox, g.unpacked)
		return s, err
	})
	for _, c := range columns {
		g.measures = append(g.measures, sync.OnceValues(func() (Measure, error) {
			s, err := subject()
			if err != nil {
				return nil, err
			}
			return c.Prepare(ctx, s)
		}))
	}
	return g
}

// wants reports whether the column is still to be measured for r.
func (c Column) wants(r *Result) bool {
	_, measured := r.Columns[c.Name]
	_, excused := r.Unmeasured[c.Name]
	return !measured && !excused && r.settled() && r.Verdict.Check(validate.PatchCheck).Status == validate.Pass
}

// fill adds to r the columns that it wants, and returns an error for each that failed.
func (g *gauge) fill(ctx context.Context, r *Result, patch []byte) (problems []error) {
	for i, c := range g.columns {
		if !c.wants(r) {
			continue
		}
		var value float64
		measure, err := g.measures[i]()
		if err == nil {
			value, err = measure(ctx, patch)
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			err = fmt.Errorf("%w: got %v", ErrNoValue, value)
		}
		switch {
		case err == nil:
			r.Columns = with(r.Columns, c.Name, value)
		case errors.Is(err, ErrNoValue):
			r.Unmeasured = with(r.Unmeasured, c.Name, err.Error())
		default:
			problems = append(problems, fmt.Errorf("task %s: column %s: %w", r.Task, c.Name, err))
		}
	}
	return problems
}

func (g *gauge) close() error { return os.RemoveAll(g.unpacked) }

// with sets a key in m, which may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
