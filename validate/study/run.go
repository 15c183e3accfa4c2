package study

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/validate"
)

// Options adjust [Run]. The zero value works.
type Options struct {
	// Workers is how many patches are graded at once. Zero means one for each core.
	Workers int
	Shard   Shard
	Columns []Column

	// Sandbox chooses where a task's code runs. Nil means [harness.Local].
	// The sandbox's type and its fields, as JSON, are part of each result's key.
	Sandbox func(harness.Recipe) harness.Sandbox
	// Fast and CacheDir are those of [validate.Options]. With Fast, the rates of later checks are lower bounds.
	Fast     bool
	CacheDir string
	// NewGrader makes the grader of a task. Nil means [validate.NewGrader].
	NewGrader func(*task.Task, validate.Options) Grader
	// Toolchain identifies what builds a recipe in a sandbox; when that changes, patches are graded again.
	// Nil means [harness.Builder.Toolchain] or, with a NewGrader, that nothing is known of it.
	Toolchain func(context.Context, harness.Recipe, harness.Sandbox) (string, error)

	// Unread is the error of [ReadPredictions], if any, so that reports can say that predictions were lost.
	Unread error

	// Progress is called once the work is known, and after each result is saved.
	// Warn is called for each of [Tally.Problems] as it arises. No two calls overlap.
	Progress func(Progress)
	Warn     func(error)
}

// A Grader grades patches for one task, several at once. [validate.Grader] is one.
type Grader interface {
	Grade(ctx context.Context, name string, diff []byte) validate.Verdict
	Close() error
}

// Progress is how far a run has come with the results that were missing.
type Progress struct {
	Done, Total int
	Left        time.Duration // an estimate; zero until a patch has been graded
	Result      *Result       // the one just saved; nil in the first call
}

// A Tally counts what a run did.
type Tally struct {
	Kept   int // results that the folder had already
	Saved  int // results written
	Errors int // of those, the ones with a check that could not be made, which the next run tries again
	// Problems names the unknown tasks and the columns that failed.
	Problems []error
}

// Run grades the predictions and writes each result as a file below dir. It does
// only what dir lacks: a verdict is kept for as long as its task, its patch, the
// toolchain and the options stay the same, unless it was an error.
// Several runs may share dir. Tasks must not change during the run.
//
// Several predictions of one agent for a task are samples, and each has a result. In a later
// call, a patch that dir does not have replaces an earlier sample, unless it has a Sample of its own.
//
// The error is not nil only if the run stopped early, because ctx ended or a
// result could not be written. What was saved by then is safe.
func Run(ctx context.Context, dir string, tasks Tasks, predictions []Prediction, opts Options) (Tally, error) {
	if opts.Shard != (Shard{}) && !opts.Shard.valid() {
		return Tally{}, fmt.Errorf("there is no shard %d of %d", opts.Shard.Index, opts.Shard.Count)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Tally{}, fmt.Errorf("making the folder for results: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	opts.Workers = cmp.Or(max(opts.Workers, 0), runtime.GOMAXPROCS(0))
	r := &runner{opts: opts, dir: dir, tasks: tasks, stop: stop, version: cache.LibraryVersion()}

	byTask := map[string][]*Prediction{}
	for i := range predictions {
		p := &predictions[i]
		byTask[p.Task] = append(byTask[p.Task], p)
	}
	manifest, err := writeManifest(dir, byTask, opts)
	if err != nil {
		return Tally{}, fmt.Errorf("writing into the folder for results: %w", err)
	}
	ids := slices.Sorted(maps.Keys(byTask))
	batches := make([]*batch, len(ids))
	inParallel(len(ids), func(i int) {
		if opts.Shard.Has(ids[i]) && ctx.Err() == nil {
			batches[i] = r.plan(ctx, ids[i], byTask[ids[i]])
		}
	})
	allKnown := len(r.tally.Problems) == 0
	r.work(ctx, slices.DeleteFunc(batches, func(b *batch) bool { return b == nil }))
	if allKnown && opts.Unread == nil && opts.Shard.Count <= 1 && ctx.Err() == nil {
		_ = os.Remove(manifest) // if it stays, it shows that nothing is missing
	}
	return r.tally, context.Cause(ctx)
}

// A runner is the state of one call of Run.
type runner struct {
	opts    Options
	dir     string
	tasks   Tasks
	version string
	stop    context.CancelCauseFunc

	mu              sync.Mutex // guards the rest, and the callbacks
	tally           Tally
	warned          map[string]bool
	toolchains      map[string]func() (string, error)
	total           int // results to save
	graded, toGrade int // patches
	started         time.Time
}

// warn records a problem, unless it has been named already.
func (r *runner) warn(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil || r.warned[err.Error()] {
		return
	}
	r.warned = with(r.warned, err.Error(), true)
	r.tally.Problems = append(r.tally.Problems, err)
	if r.opts.Warn != nil {
		r.opts.Warn(err)
	}
}

// report counts a saved result, which may be nil, and tells the caller.
func (r *runner) report(saved *Result, graded bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if saved != nil {
		r.tally.Saved++
		if !saved.settled() {
			r.tally.Errors++
		}
	}
	if graded {
		r.graded++
	}
	p := Progress{Done: r.tally.Saved, Total: r.total, Result: saved}
	if r.graded > 0 {
		p.Left = time.Since(r.started) / time.Duration(r.graded) * time.Duration(r.toGrade-r.graded)
	}
	if r.opts.Progress != nil {
		r.opts.Progress(p)
	}
}
