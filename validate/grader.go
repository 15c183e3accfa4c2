package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/oracle"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// MaxPatchSize is the size in bytes of the largest patch that is graded.
const MaxPatchSize = patch.MaxSize

// Options adjust a [Grader]. The zero value works.
type Options struct {
	// Sandbox is where code runs. Nil means [harness.Local].
	Sandbox harness.Sandbox
	// Fast stops at the first check that fails, and first tries the inputs that crashed earlier patches.
	Fast bool
	// ShortPoCLimit takes a PoC for a hang after a second more than 20 times the reference's time on it.
	// It is for sifting many patches that may hang; one that is only slow can then fail.
	ShortPoCLimit bool
	// Clean builds each patch from nothing. Otherwise a build skips what the patch does not reach; see [harness.Base].
	Clean bool
	// SkipInputs skips the checks that run inputs, the PoCs too, so that patched code never sees one.
	// No patch is then solved.
	SkipInputs bool
	// Workers is how many inputs run at once for each patch. Zero means one for each core.
	Workers int
	// CacheDir holds oracles. Empty means patchbench in [os.UserCacheDir].
	CacheDir string
	// Progress, if set, is called as each step begins; from several goroutines if Grade is.
	Progress func(Progress)
	// Fuzzer, if set, finds more inputs to try each patch on, such as corpus.Fuzzer does.
	Fuzzer harness.Fuzzer
}

// Progress is a step that has just begun.
type Progress struct {
	Patch string // empty while the oracle is being recorded
	Step  string
}

// A Grader grades patches for one task. It is safe for concurrent use.
type Grader struct {
	task *task.Task
	opts Options
	once bool // its oracle is not kept in the cache

	suspects suspects

	// The rest is filled on first use, stage by stage.
	lock    chan struct{}
	subject *oracle.Subject
	oracle  *oracle.Oracle
	fault   *oracle.Fault // why there is no oracle, if trying again will not help

	unpatched unpatched
}

// NewGrader returns a grader for t, which must not change while it is in use.
// It does no work until it is needed. The caller must close it.
func NewGrader(t *task.Task, opts Options) *Grader {
	g := &Grader{task: t, opts: opts, lock: make(chan struct{}, 1)}
	g.unpatched = unpatched{lock: make(chan struct{}, 1), builds: builds{Grader: g}}
	return g
}

// Close frees what the grader holds, once no call is in progress.
func (g *Grader) Close() (err error) {
	err = g.unpatched.builds.close()
	g.unpatched.baseline, g.unpatched.explored = nil, false
	if g.subject != nil {
		err = errors.Join(err, g.subject.Close())
	}
	if g.oracle != nil {
		err = errors.Join(err, g.oracle.Close())
	}
	g.subject, g.oracle = nil, nil
	return err
}

// A stage is how much of a grader has been prepared. Each includes the ones before.
type stage int

const (
	treeRead stage = iota
	toolchainFound
	oracleLoaded
)

// prepare brings the grader to a stage, one caller at a time.
func (g *Grader) prepare(ctx context.Context, wanted stage) (err error) {
	select {
	case g.lock <- struct{}{}:
		defer func() { <-g.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if g.subject == nil {
		opts := harness.Options{Sandbox: g.opts.Sandbox, Workers: g.opts.Workers, CacheDir: g.opts.CacheDir}
		g.subject, err = oracle.Open(ctx, g.task, opts, g.opts.Clean)
	}
	if err == nil && wanted >= toolchainFound {
		err = g.subject.FindToolchain(ctx)
	}
	if err != nil || wanted < oracleLoaded || g.oracle != nil {
		return err
	}
	if g.fault != nil {
		return g.fault
	}
	g.oracle, err = oracle.Load(ctx, g.subject, oracle.Options{Once: g.once, Progress: func(step string) { g.progress("", step) }})
	g.fault, _ = errors.AsType[*oracle.Fault](err)
	return err
}

func (g *Grader) progress(patch, step string) {
	if g.opts.Progress != nil {
		g.opts.Progress(Progress{Patch: patch, Step: step})
	}
}

// Prepare records the oracle, or reads it from the cache, and returns what
// would keep any patch from being graded. Calling it is optional.
func (g *Grader) Prepare(ctx context.Context) error { return g.prepare(ctx, oracleLoaded) }

// Grade grades a diff, which the verdict calls name. It always returns a
// verdict: whatever goes wrong, the end of ctx included, is [Ungraded].
func (g *Grader) Grade(ctx context.Context, name string, diff []byte) Verdict {
	if g.opts.Fuzzer != nil {
		return g.GradeAll(ctx, []Candidate{{name, diff}})[0]
	}
	return g.grade(ctx, name, diff, g.opts.Fast)
}

// GradeWith is [Grader.Grade] with more inputs in the task's corpora, such as those that fuzzing
// the patch gave. Their oracle serves this one verdict, and is not kept in the cache.
func (g *Grader) GradeWith(ctx context.Context, name string, diff []byte, crashing, benign []harness.Input) Verdict {
	larger := g.withInputs(crashing, benign)
	defer larger.Close()
	return larger.Grade(ctx, name, diff)
}

// withInputs returns a grader for the task with more inputs, whose oracle is not kept. The caller must close it.
func (g *Grader) withInputs(crashing, benign []harness.Input) *Grader {
	larger := *g.task
	larger.Crashing, larger.Benign = slices.Concat(larger.Crashing, crashing), slices.Concat(larger.Benign, benign)
	once := NewGrader(&larger, g.opts)
	once.once = true
	return once
}

// Build builds the task with what counts of diff applied, for uses besides
// grading, such as fuzzing or debugging. A nil diff gives the unpatched tree.
// It needs no oracle. The caller must close the target.
func (g *Grader) Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	edit, err := g.editToBuild(ctx, diff)
	if err != nil {
		return nil, err
	}
	main := g.subject.Main
	return main.Builder.Build(ctx, main.Source(edit.Changes), mode)
}

// BuildOutputState is [Grader.Build] for the task's second build, on which behaviour is compared.
// It returns nil and no error if the task has none.
func (g *Grader) BuildOutputState(ctx context.Context, diff []byte) (*harness.Target, error) {
	edit, err := g.editToBuild(ctx, diff)
	if err != nil || g.subject.OutputState == nil {
		return nil, err
	}
	return g.subject.OutputState.Build(ctx, edit.Changes)
}

func (g *Grader) editToBuild(ctx context.Context, diff []byte) (policy.Edit, error) {
	if err := g.prepare(ctx, toolchainFound); err != nil || diff == nil {
		return policy.Edit{}, err
	}
	edit, err := policy.Apply(g.subject.Tree, diff, g.subject.Rules)
	if err != nil {
		return edit, fmt.Errorf("building the task: %w", err)
	}
	return edit, nil
}
