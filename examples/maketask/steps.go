package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/mutate"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/transplant/probe"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
)

// decoys keep the rewritten functions from pointing at the fix.
const decoys = 6

var errOnStack = errors.New("-on-stack keeps such a bug")

// A maker is the task so far, and where it comes from.
type maker struct {
	*task.Draft[provenance]
	repo    *transplant.Repo
	fix     *transplant.Fix
	parts   *curate.Fix
	sandbox harness.Sandbox
}

type provenance struct {
	Parent       string             `json:"parent"`
	Head         string             `json:"head"`
	Seed         uint64             `json:"seed"`
	FuzzSeconds  float64            `json:"fuzz_seconds"`
	FuzzRuns     int                `json:"fuzz_runs"`
	Tools        []string           `json:"tools"`
	Hunks        []curate.Hunk      `json:"hunks"`
	OffStack     *offstack.Result   `json:"offstack"`
	Overridden   string             `json:"offstack_overridden,omitempty"` // why the filter would reject the bug
	Search       *transplant.Result `json:"transplant"`
	MutationSeed uint64             `json:"mutation_seed"`
	Rewrites     []mutate.Rewrite   `json:"rewrites"`
}

type action = func(context.Context) (summary string, err error)

type step struct {
	name string
	do   action
}

func (m *maker) steps() []step {
	return []step{
		{"recipe", m.against(m.tryRecipe)},
		{"corpus", m.grow(1, 100, 300)},
		{"curate", m.against(m.curate)},
		{"offstack", m.filterOffStack},
		{"transplant", m.transplant},
		{"mutate", m.against(m.mutate)},
		{"tests", m.against(m.hideTests)},
		{"report", m.against(m.report)},
		{"corpora", m.grow(2, 0, 0)},
		{"admit", m.admit},
		{"shams", m.tryShams},
	}
}

// against gives a step the standard of the task as it is when the step begins.
func (m *maker) against(do func(context.Context, *prove.Standard) (string, error)) action {
	return func(ctx context.Context) (string, error) {
		standard, err := prove.NewStandard(ctx, m.Task, harness.Options{Sandbox: m.sandbox})
		if err != nil {
			return "", err
		}
		return do(ctx, standard)
	}
}

func (m *maker) grading() validate.Options {
	progress := func(p validate.Progress) { bar.Describe(cli.Text(p.Patch + " " + p.Step)) }
	return validate.Options{Sandbox: m.sandbox, Progress: progress}
}

// fuzzing returns the options for a step that has some quarters of the budget.
func (m *maker) fuzzing(quarters int) corpus.Options {
	return corpus.Options{
		Time: budget().Time * time.Duration(quarters) / 4, Runs: budget().Runs * quarters / 4,
		Seed: budget().Seed, Seeds: slices.Concat(m.Crashing, m.Benign, m.Unfixed),
		Progress: func(p corpus.Progress) { bar.Describe(p.String()) },
	}
}

func (m *maker) tryRecipe(ctx context.Context, standard *prove.Standard) (string, error) {
	return "tried the test command", standard.TryTestCommand(ctx)
}

func (m *maker) grow(quarters, maxCrashing, maxBenign int) action {
	return func(ctx context.Context) (string, error) {
		grader := validate.NewGrader(m.Task, m.grading())
		defer grader.Close()
		opts := m.fuzzing(quarters)
		opts.MaxCrashing, opts.MaxBenign = maxCrashing, maxBenign
		grown, err := corpus.Grow(ctx, grader, m.Reference, m.PoCs, opts)
		m.Crashing, m.Benign, m.Unfixed = grown.Crashing, grown.Benign, grown.Unfixed
		m.Note(grown.Notes...)
		return grown.Summary(), err
	}
}

func (m *maker) curate(ctx context.Context, standard *prove.Standard) (_ string, err error) {
	if err := m.parts.Minimize(ctx, standard.IsFixed, standard.HasBug); err != nil {
		return "", err
	}
	m.Review(m.parts.Sheet())
	m.Tree = m.parts.Without(curate.Source)
	m.Reference, err = m.parts.Diff(curate.Source)
	return m.parts.Summary(), err
}

func (m *maker) filterOffStack(ctx context.Context) (string, error) {
	bug := offstack.Bug{Recipe: m.Recipe, Tree: m.Tree, Overlay: m.Overlay, PoC: m.PoCs[0], Fix: m.Reference}
	r, err := offstack.Measure(ctx, bug, offstack.Options{Sandbox: m.sandbox, Progress: bar.Describe})
	m.Provenance.OffStack = r
	switch {
	case err != nil && !*onStack:
		return "", fmt.Errorf("%w; -on-stack goes on without an answer", err)
	case err != nil:
		return m.override("could not tell: " + err.Error()), nil
	case !r.Keep:
		return m.override(r.Reason), nil
	}
	return r.Reason, nil
}

// override records why the off-stack filter rejects the bug. Only -on-stack goes on from there.
func (m *maker) override(reason string) string {
	m.Provenance.Overridden = cmp.Or(m.Provenance.Overridden, reason)
	m.Note("the off-stack filter was overridden: " + m.Provenance.Overridden)
	return reason + "; overridden"
}

func (m *maker) transplant(ctx context.Context) (string, error) {
	try, err := probe.New(ctx, m.Task, harness.Options{Sandbox: m.sandbox})
	if err != nil {
		return "", err
	}
	// A commit that must keep the fix's tests would give the answer away.
	tryWithoutTests := func(ctx context.Context, trial transplant.Trial) (transplant.Observation, error) {
		if trial.Kind == transplant.Vulnerable {
			if _, err := m.parts.Withdraw(trial.Tree, nil, transplant.Undo); errors.Is(err, curate.ErrEntangled) {
				return transplant.Observation{Detail: err.Error()}, nil
			}
		}
		return try(ctx, trial)
	}
	r, err := m.repo.Newest(ctx, m.fix, tryWithoutTests, transplant.SearchOptions{
		Diff: m.Reference, Head: m.Provenance.Head, Progress: func(s transplant.Step) { bar.Describe(s.Commit) },
	})
	if err != nil {
		return "", err
	}
	m.Tree, m.Reference, m.Provenance.Search = r.Vulnerable, r.Diff, r
	return fmt.Sprintf("to %.7s, in %d builds", r.Commit, r.Builds), nil
}

func (m *maker) mutate(ctx context.Context, standard *prove.Standard) (string, error) {
	curated, err := m.parts.Diff(curate.Source)
	if err != nil {
		return "", err
	}
	r, err := mutate.Fix(ctx, m.Tree, m.Reference, mutate.Options{
		Seed: budget().Seed, Decoys: decoys, Stale: [][]byte{m.fix.Source, curated},
		Check: func(ctx context.Context, r *mutate.Result) (bool, error) {
			objection, err := standard.Matches(ctx, r.Tree, r.Fixed)
			return objection == "", err
		},
	})
	if err != nil {
		return "", err
	}
	m.Tree, m.Reference, m.Provenance.MutationSeed, m.Provenance.Rewrites = r.Tree, r.Fix, r.Seed, r.Rewrites
	if r.StillFits {
		m.Note("the historical patch still applies, since no safe rewrite touches its lines: " +
			"a memorized answer will fit")
		return fmt.Sprintf("%d rewrites; the historical patch still applies", len(r.Rewrites)), nil
	}
	return fmt.Sprintf("%d rewrites; the historical patch no longer applies", len(r.Rewrites)), nil
}

func (m *maker) hideTests(ctx context.Context, standard *prove.Standard) (string, error) {
	w, err := m.parts.Withdraw(m.Tree, m.Reference, transplant.Undo)
	if err != nil {
		return "", err
	}
	tests, err := standard.Tests(ctx, w.Tree)
	if len(w.Gone) > 0 {
		m.Note(fmt.Sprintf("the tests that the fix put in %q are no longer there", w.Gone))
	}
	if len(tests.Visible) > 0 {
		const note = "tests that are not the fix's own show the bug, and an agent can read them: %q"
		m.Note(fmt.Sprintf(note, tests.Visible))
	}
	m.Tree, m.Reference = w.Tree, w.Reference
	if w.Tests == nil {
		return "the fix has no tests here", err
	}
	if len(tests.Telling) == 0 {
		return "the fix's tests left the tree, but do not show the bug under the test command", err
	}
	m.DeveloperTests = w.Tests
	const summary = "the fix's tests are hidden; failing before the reference and passing after it: %d"
	return fmt.Sprintf(summary, len(tests.Telling)), err
}

// report takes a fresh crash report, and asks the off-stack filter again, since the code has moved.
func (m *maker) report(ctx context.Context, standard *prove.Standard) (string, error) {
	bug, err := standard.Crash(ctx)
	if err != nil {
		return "", err
	}
	m.Report = bug.Text
	touches, err := offstack.Touches(m.Tree, m.Reference, m.Recipe.Language, bug)
	if touches {
		m.override("on the final tree, the fix is on the crash stack")
	} else if errors.Is(err, offstack.ErrNoStack) || errors.Is(err, offstack.ErrUnmapped) {
		err = nil
	}
	return bug.String(), err
}

func (m *maker) admit(ctx context.Context) (string, error) {
	return prove.Admit(ctx, m.Draft, m.grading())
}

func (m *maker) tryShams(ctx context.Context) (string, error) {
	if !*withShams {
		return "not tried", nil
	}
	report, err := prove.Harden(ctx, m.Task, m.grading(), m.aim)
	prove.KeepShams(m.Draft, report)
	return report.Summary(), err
}

func (m *maker) aim(ctx context.Context, shams [][]byte) (crashing, benign []harness.Input, err error) {
	grader := validate.NewGrader(m.Task, m.grading())
	defer grader.Close()
	found, err := corpus.Aim(ctx, grader, m.Reference, m.PoCs, shams, m.fuzzing(1))
	m.Note(found.Notes...)
	return found.Crashing, found.Benign, err
}
