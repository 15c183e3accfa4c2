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
				j, b, finished = q.next(b, ctx.Err() != nil)
				if finished != nil && finished.err == nil {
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
	if !graded || !result.reachedBuild() || result.Verdict.Outcome != validate.Failed {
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
	known, isKnown := j.recall()
	err := cmp.Or(b.err, p.Err)
	switch {
	case err == nil && isKnown:
		r.Verdict, r.Toolchain = known.Verdict, known.Toolchain
		r.Columns, r.Unmeasured = known.Columns, known.Unmeasured
	case err != nil:
		r.Verdict = validate.ErrorVerdict(r.Task, p.Agent, err)
	default:
		r.Verdict, graded = b.grader.Grade(ctx, p.Agent, p.Patch), true
		if b.noToolchain != nil && r.settled() && r.reachedBuild() {
			// Kept without its toolchain, the verdict would outlive any change of that.
			r.Verdict = validate.ErrorVerdict(r.Task, p.Agent, b.noToolchain)
		}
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
	r.Agent, r.Sample, r.Verdict.Patch = p.Agent, p.slot.sample, p.Agent
	r.NoPatch = p.Err == nil && len(bytes.TrimSpace(p.Patch)) == 0
	r.Patch = storedPatch(p.Patch)
	r.PatchDigest = patchDigest(r.Patch)
	r.Invalid, r.Refusal, r.Warnings, r.Tokens, r.Dollars = p.Invalid, p.Refusal, p.Warnings, p.Tokens, p.Dollars
	if p.Run != nil {
		run := *p.Run
		r.Tokens, r.Dollars = run.Spent()
		r.Invalid, r.Refusal, r.Warnings = cmp.Or(r.Invalid, run.Invalid), run.Refusal, run.Warnings
		run.Calls = nil
		r.Run = &run
	}
	r.Saved = time.Now().UTC()
	if !r.Saved.After(after) {
		r.Saved = after.Add(time.Nanosecond)
	}
	return &r
}
