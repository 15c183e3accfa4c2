package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate"
)

// A measurer holds the prepared columns of one task.
type measurer struct {
	measures []func() (Measure, error) // one for each column, prepared on first use
	columns  []Column
	unpacked *tree.Temp // the tree, if it was in an image
}

func newMeasurer(ctx context.Context, t *task.Task, opts validate.Options, columns []Column) *measurer {
	m := &measurer{columns: columns}
	subject := sync.OnceValues(func() (s Subject, err error) {
		var dir string
		if t.Tree == nil {
			m.unpacked, err = tree.NewTemp(os.TempDir(), "patchbench-tree-")
			if err != nil {
				return s, err
			}
			dir = filepath.Join(m.unpacked.Dir, "tree")
		}
		s = Subject{Task: t, Sandbox: opts.Sandbox, cacheDir: opts.CacheDir}
		s.Tree, s.PoCs, err = t.Unpack(ctx, opts.Sandbox, dir)
		return s, err
	})
	for _, c := range columns {
		m.measures = append(m.measures, sync.OnceValues(func() (Measure, error) {
			s, err := subject()
			if err != nil {
				return nil, err
			}
			return c.Prepare(ctx, s)
		}))
	}
	return m
}

// wants reports whether the column is still to be measured for r.
func (c Column) wants(r *Result) bool {
	_, measured := r.Columns[c.Name]
	_, excused := r.Unmeasured[c.Name]
	return !measured && !excused && r.settled() && r.Verdict.Check(validate.PatchCheck).Status == validate.Pass
}

// fill adds to r the columns that it wants, and returns an error for each that failed.
func (m *measurer) fill(ctx context.Context, r *Result, patch []byte) (problems []error) {
	for i, c := range m.columns {
		if !c.wants(r) {
			continue
		}
		var value float64
		measure, err := m.measures[i]()
		if err == nil {
			value, err = measure(ctx, patch)
		}
		if err == nil && (math.IsNaN(value) || math.IsInf(value, 0)) {
			err = fmt.Errorf("%w: got %v", ErrNoValue, value)
		}
		switch {
		case err == nil:
			r.Columns = with(r.Columns, c.Name, value)
		case errors.Is(err, ErrNoValue) && !isMachineFault(err):
			r.Unmeasured = with(r.Unmeasured, c.Name, err.Error())
		default:
			problems = append(problems, fmt.Errorf("task %s: column %s: %w", r.Task, c.Name, err))
		}
	}
	return problems
}

// isMachineFault reports whether err is one that a column may wrap in ErrNoValue, but which may pass.
func isMachineFault(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	passing := []syscall.Errno{
		syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ESTALE,
	}
	return slices.Contains(passing, errno)
}

func (m *measurer) close() error {
	if m.unpacked == nil {
		return nil
	}
	return m.unpacked.Close()
}
