package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
)

// MaxPatchSize is the size in bytes of the largest patch that is graded.
const MaxPatchSize = patch.MaxSize

// Options adjust a [Grader]. The zero value works.
type Options struct {
	// Sandbox is where code runs. Nil means [harness.Local].
	Sandbox harness.Sandbox
	// Fast stops at the first check that fails.
	Fast bool
	// Workers is how many inputs run at once for each patch. Zero means one for each core.
	Workers int
	// CacheDir holds oracles. Empty means patchbench in [os.UserCacheDir].
	CacheDir string
	// Progress, if set, is called as each step begins; from several goroutines if Grade is.
	Progress func(Progress)
}

// Progress is a step that has just begun.
type Progress struct {
	Patch string // empty while the oracle is being recorded
	Step  string
}

// A Grader grades patches for one task. It is safe for concurrent use.
type Grader struct {
	basis basis
	lock  chan struct{} // held while the basis is filled
	fault *taskFault    // why there is no oracle
}

// NewGrader returns a grader for t, which must not change while it is in use.
// It does no work until it is needed. The caller must close it.
func NewGrader(t *task.Task, opts Options) *Grader {
	return &Grader{basis: basis{task: t, opts: opts}, lock: make(chan struct{}, 1)}
}

// Close frees what the grader holds, once no call is in progress.
func (g *Grader) Close() error { return g.basis.close() }

// prepare runs the given stages of the basis, one caller at a time.
func (g *Grader) prepare(ctx context.Context, stages ...func(context.Context) error) error {
	select {
	case g.lock <- struct{}{}:
		defer func() { <-g.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prepareOracle does not record again an oracle that the task itself defeated.
func (g *Grader) prepareOracle(ctx context.Context) error {
	if g.fault != nil {
		return g.fault
	}
	err := g.basis.prepareOracle(ctx)
	g.fault, _ = errors.AsType[*taskFault](err)
	return err
}

// Prepare records the oracle, or reads it from the cache, and returns what
// would keep any patch from being graded. Calling it is optional.
func (g *Grader) Prepare(ctx context.Context) error {
	return g.prepare(ctx, g.basis.prepareTree, g.basis.prepareBuilders, g.prepareOracle)
}

// Grade grades a diff, which the verdict calls name. It always returns a
// verdict: whatever goes wrong, the end of ctx included, is [Ungraded].
func (g *Grader) Grade(ctx context.Context, name string, diff []byte) Verdict {
	return g.grade(ctx, name, diff, g.basis.opts.Fast)
}

// GradeWith is [Grader.Grade] with more inputs in the task's corpora, such as those that fuzzing
// the patch gave. Their oracle serves this one verdict, and is not kept in the cache.
func (g *Grader) GradeWith(ctx context.Context, name string, diff []byte, crashing, benign []harness.Input) Verdict {
	larger := *g.basis.task
	larger.Crashing, larger.Benign = slices.Concat(larger.Crashing, crashing), slices.Concat(larger.Benign, benign)
	once := NewGrader(&larger, g.basis.opts)
	once.basis.passing = true
	defer once.Close()
	return once.Grade(ctx, name, diff)
}

func (g *Grader) grade(ctx context.Context, name string, diff []byte, fast bool) Verdict {
	b := &g.basis
	if err := g.prepare(ctx, b.prepareTree); err != nil {
		return ErrorVerdict(b.task.ID, name, err)
	}
	s := grading{basis: b, verdict: Verdict{Task: b.task.ID, Patch: name}, fast: fast}
	if s.inspect(diff) {
		if err := g.Prepare(ctx); err != nil {
			s.abandon(err)
		} else {
			s.run(ctx)
		}
	}
	return s.verdict.decide(b.hasReference())
}

// Build builds the task with what counts of diff applied, for uses besides
// grading, such as fuzzing or debugging. A nil diff gives the unpatched tree.
// It needs no oracle. The caller must close the target.
func (g *Grader) Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	b := &g.basis
	if err := g.prepare(ctx, b.prepareTree, b.prepareBuilders); err != nil {
		return nil, err
	}
	var edit Edit
	if diff != nil {
		var check Check
		if edit, check = CheckPatch(b.tree, diff, b.rules); check.Status != Pass {
			return nil, fmt.Errorf("building the task: %s", check.Detail)
		}
	}
	return b.builder.Build(ctx, variant{}.source(b.task, edit.kept.Changes), mode)
}
