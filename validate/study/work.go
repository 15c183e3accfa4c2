package study

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/validate"
)

// A scheduler ends a job by signalling all its processes, so a compiler or a
// target may die a moment before ctx ends, and a sound patch seem to fail. A
// failure is therefore saved only after grace, while its worker goes on.
const (
	grace   = 500 * time.Millisecond
	maxHeld = 256
)

func (r *runner) work(ctx context.Context, batches []*batch) {
	r.started = time.Now()
	r.report(nil, false)
	q := &queue{waiting: batches, start: func(b *batch) { r.start(ctx, b) }}
	var workers sync.WaitGroup
	var held errgroup.Group
	held.SetLimit(maxHeld)
	for range min(r.opts.Workers, r.total) {
		workers.Go(func() {
			var j *job
			var b, finished *batch
			for {
				if j, b, finished = q.next(b, ctx.Err() != nil); finished != nil && finished.err == nil {
					r.warn(errors.Join(finished.grader.Close(), finished.measurer.close()))
				}
				if j == nil {
					return
				}
				r.do(ctx, b, j, &held)
			}
		})
	}
	workers.Wait()
	_ = held.Wait()
}

func (r *runner) start(ctx context.Context, b *batch) {
	if b.err != nil {
		return
	}
	opts := validate.Options{
		Sandbox: b.sandbox, Fast: r.opts.Fast, CacheDir: r.opts.CacheDir,
		Workers: max(runtime.GOMAXPROCS(0)/r.opts.Workers, 1),
	}
	if r.opts.NewGrader != nil {
		b.grader = r.opts.NewGrader(b.task, opts)
	} else {
		b.grader = validate.NewGrader(b.task, opts)
	}
	b.measurer = newMeasurer(ctx, b.task, opts, r.opts.Columns)
}

// do grades and measures a job's patch, and saves its results unless ctx has ended.
func (r *runner) do(ctx context.Context, b *batch, j *job, held *errgroup.Group) {
	result, graded := b.grade(ctx, j)
	var problems []error
	if b.err == nil {
		problems = b.measurer.fill(ctx, &result, j.rows[0].Patch)
	}
	save := func() {
		if ctx.Err() != nil {
			return
		}
		for _, err := range problems {
			r.warn(err)
		}
		for i, row := range j.rows {
			saved := row.complete(result, b.after)
			if err := saveResult(row.stem, saved); err != nil {
				r.stop(fmt.Errorf("saving a result (those saved so far are safe): %w", err))
				break
			}
			r.report(saved, i == 0 && j.known == nil)
		}
	}
	if v := result.Verdict; !graded || v.Outcome != validate.Failed || v.Check(validate.BuildCheck).Status == validate.Skipped {
		save()
		return
	}
	held.Go(func() error {
		select {
		case <-ctx.Done():
		case <-time.After(grace):
		}
		save()
		return nil
	})
}

// grade returns what the job's results have in common, and whether a grader made it.
func (b *batch) grade(ctx context.Context, j *job) (r Result, graded bool) {
	r, p := b.common, j.rows[0]
	r.Key = j.key
	if err := cmp.Or(b.err, p.Err); err != nil {
		r.Verdict = validate.ErrorVerdict(r.Task, p.Agent, err)
	} else if known, ok := j.recall(); ok {
		r.Verdict, r.Columns, r.Unmeasured = known.Verdict, known.Columns, known.Unmeasured
	} else {
		r.Verdict, graded = b.grader.Grade(ctx, p.Agent, p.Patch), true
	}
	if b.task != nil {
		r.Lacks = lacking(b.task, r.Verdict, r.Setup.Fast)
	}
	return r, graded
}

func (j *job) recall() (Result, bool) {
	if j.known == nil {
		return Result{}, false
	}
	r, err := readResult(j.known.file, true)
	return r, err == nil
}

// complete adds to r what is the row's own. It is dated later than after, whatever the clock says.
func (p row) complete(r Result, after time.Time) *Result {
	const maxStoredPatch = 1 << 20
	r.Agent, r.Verdict.Patch, r.Invalid = p.Agent, p.Agent, p.Invalid
	r.NoPatch = p.Err == nil && len(bytes.TrimSpace(p.Patch)) == 0
	r.Patch = clip(string(p.Patch), maxStoredPatch)
	if p.Run != nil {
		run := *p.Run
		r.Tokens, r.Dollars = run.Spent()
		run.Calls = nil
		r.Run, r.Invalid = &run, cmp.Or(r.Invalid, run.Invalid)
	}
	if r.Saved = time.Now().UTC(); !r.Saved.After(after) {
		r.Saved = after.Add(time.Nanosecond)
	}
	return &r
}
