// Package maker takes a fix through the steps that make it a task, for the programs maketask and mine.
// Each step is a call into the library, whose packages do not know one another.
package maker

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/fuzzflag"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/mutate"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/validate/prove"
	"github.com/patchbench/patchbench/validate/sham"
)

// Flags holds the flags that both programs have.
type Flags struct {
	repo, recipe, head string
	onStack, shams     bool
	budget             func() corpus.Options
	sandbox            *sandboxflag.Choice
}

// Register defines the flags.
func Register() *Flags {
	f := &Flags{budget: fuzzflag.Register("the seed of fuzzing and of the rewrites"), sandbox: sandboxflag.Register()}
	flag.StringVar(&f.repo, "repo", "", "the git repository's `folder`")
	flag.StringVar(&f.recipe, "recipe", "", "the `folder` with task.yaml, and perhaps poc/, overlay/ and seeds/")
	flag.StringVar(&f.head, "head", "HEAD", "the newest `commit` to consider")
	flag.BoolVar(&f.onStack, "on-stack", false, "keep a bug even if the off-stack filter rejects it or cannot tell")
	flag.BoolVar(&f.shams, "shams", true, "try the oracle on wrong patches, and keep those it rejects as controls")
	return f
}

// Valid reports whether the flags are complete and in range.
func (f *Flags) Valid() bool {
	return f.repo != "" && f.recipe != "" && f.budget().Time >= 0 && f.budget().Runs >= 0
}

// A Maker makes tasks from one repository and one recipe.
type Maker struct {
	Repo *transplant.Repo
	// Say is given each line of the results, and Describe what is being done.
	Say, Describe func(string)

	flags   *Flags
	recipe  *task.Task // with its seeds as Benign
	sandbox harness.Sandbox
	inputs  Inputs
	atHead  *headCheck
}

// Inputs are what the steps depend on besides the recipe and the fix.
type Inputs struct {
	Head        string   `json:"head"`
	Seed        uint64   `json:"seed"`
	FuzzSeconds float64  `json:"fuzz_seconds"`
	FuzzRuns    int      `json:"fuzz_runs"`
	Tools       []string `json:"tools"`
}

// Provenance is how a task was made.
type Provenance struct {
	Parent string `json:"parent"`
	Inputs
	Hunks        []curate.Hunk      `json:"hunks"`
	Differing    int                `json:"differing"` // benign inputs whose results the fix changes
	OffStack     *offstack.Result   `json:"offstack"`
	Overridden   string             `json:"offstack_overridden,omitempty"` // why the filter would reject the bug
	Search       *transplant.Result `json:"transplant"`
	MutationSeed uint64             `json:"mutation_seed"`
	Rewrites     []mutate.Rewrite   `json:"rewrites"`
	DiffBLEU     float64            `json:"diffbleu"` // of the mutated reference, against the public fix
	Shams        map[sham.Fate]int  `json:"shams,omitempty"`
}

// Open reads the recipe and opens the repository, which the caller must close.
func (f *Flags) Open(ctx context.Context, say, describe func(string)) (_ *Maker, err error) {
	m := &Maker{Say: say, Describe: describe, flags: f}
	if m.recipe, err = task.LoadRecipe(f.recipe); err != nil {
		return nil, err
	}
	if m.recipe.Recipe.Test == "" {
		const why = "the recipe has no test command, and admission needs unit tests that pass"
		return nil, at("start", fmt.Errorf("%w: %s", prove.ErrUnsound, why))
	}
	seeds, err := corpus.ReadSeeds(f.recipe)
	if err != nil {
		return nil, err
	}
	m.recipe.Benign, m.sandbox = append(m.recipe.Benign, seeds...), f.sandbox.For(m.recipe.Recipe)
	if m.Repo, err = transplant.OpenRepo(ctx, f.repo); err != nil {
		return nil, err
	}
	m.inputs = Inputs{Seed: f.budget().Seed, FuzzSeconds: f.budget().Time.Seconds(), FuzzRuns: f.budget().Runs}
	if m.inputs.Head, err = m.Repo.Resolve(ctx, f.head); err == nil {
		m.inputs.Tools, err = harness.Versions(ctx, m.recipe.Recipe, m.sandbox)
	}
	if err != nil {
		return nil, errors.Join(err, m.Repo.Close())
	}
	return m, nil
}

// A Rejection says that a fix and the recipe make no task. Any other error says nothing of them.
type Rejection struct {
	Step string
	Err  error
}

func (r *Rejection) Error() string { return fmt.Sprintf("rejected at %s: %v", r.Step, r.Err) }

var errOnStack = errors.New("-on-stack keeps such a bug")

var rejections = []error{
	errOnStack, errCostly, errUnfair, corpus.ErrWrongPoC, curate.ErrNoSource, curate.ErrEntangled,
	transplant.ErrNotReproduced, prove.ErrUnsound,
}

// at names the step that an error comes from.
func at(step string, err error) error {
	_, unbuilt := errors.AsType[*harness.BuildError](err)
	if unbuilt || slices.ContainsFunc(rejections, func(r error) bool { return errors.Is(err, r) }) {
		return &Rejection{step, err}
	}
	return fmt.Errorf("%s: %w", step, err)
}

// Make makes the task dir from the commits of a fix, or goes on with it, and returns its id.
func (m *Maker) Make(ctx context.Context, commits []string, dir string) (id string, err error) {
	return m.recipe.ID, (&job{Maker: m}).make(ctx, *m.recipe, commits, dir)
}

func (j *job) make(ctx context.Context, recipe task.Task, commits []string, dir string) error {
	if err := j.start(ctx, &recipe, commits, dir); err != nil {
		return at("start", err)
	}
	defer j.Close()
	if j.Restarted() {
		j.Say("the fix, recipe, toolchain or flags have changed: the saved steps that they affect are done again")
	}
	for _, step := range j.steps() {
		j.Describe(j.ID + ": " + step.name)
		j.parts.Hunks = j.Provenance.Hunks // as a resumed draft has curated them
		done, err := j.DoIgnoring(ctx, step.name, step.reads.ignoreRest, step.do)
		if err == nil && j.Provenance.Overridden != "" && !j.flags.onStack {
			err = fmt.Errorf("%s; %w", j.Provenance.Overridden, errOnStack)
		}
		if err != nil {
			return at(step.name, err)
		}
		j.Say(done.String())
	}
	for _, note := range j.Notes() {
		j.Say("note: " + note)
	}
	return j.Finish()
}

// start opens a draft from the recipe and the tree just before the fix.
func (j *job) start(ctx context.Context, t *task.Task, commits []string, dir string) (err error) {
	j.hasPoC = len(t.PoCs) > 0
	if j.fix, err = j.Repo.Fix(ctx, commits...); err != nil {
		return err
	}
	if j.parts, err = curate.Split(j.fix.Before, j.fix.Diff, t.Recipe.Language); err != nil {
		return err
	}
	if err := j.dropTestsThatNeedFix(ctx, *t); err != nil {
		return err
	}
	t.Tree, t.FixCommits = j.parts.Without(curate.Source), j.fix.Commits
	if t.Reference, err = j.parts.Diff(curate.Source); err != nil {
		return err
	}
	j.Draft, err = task.OpenDraft(dir, t, Provenance{Parent: j.fix.Parent, Inputs: j.inputs, Hunks: j.parts.Hunks})
	return err
}
