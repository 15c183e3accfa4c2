package maker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/mutate"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/transplant/probe"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
	"github.com/patchbench/patchbench/validate/sham"
)

// A job is one task so far, and where it comes from.
type job struct {
	*Maker
	*task.Draft[Provenance]
	fix    *transplant.Fix
	parts  *curate.Fix
	hasPoC bool   // the recipe has one
	mined  *mined // nil unless no person chose the fix

	droppedTests []byte // the fix's, if they do not build without it
}

type action = func(context.Context) (summary string, err error)

type step struct {
	name  string
	reads reads
	do    action
}

func (j *job) steps() []step {
	steps := []step{
		{"poc", testCommand | corpora, j.choosePoC},
		{"recipe", testCommand | head, j.against(j.tryRecipe)},
		{"corpus", corpora | seed | budget, j.growFirst},
		{"curate", testCommand | corpora, j.curate},
		{"offstack", 0, j.filterOffStack},
		{"transplant", head, j.transplant},
		{"retest", testCommand | head, j.against(j.retest)},
		{"mutate", corpora | seed, j.against(j.mutate)},
		{"tests", testCommand, j.against(j.hideTests)},
		{"report", 0, j.against(j.report)},
		{"corpora", corpora | seed | budget, j.growFinal},
		{"limits", testCommand | corpora, j.against(j.liftLimits)},
		{"admit", testCommand | corpora, j.admit},
		{"shams", testCommand | corpora | seed | budget, j.tryShams},
	}
	if j.hasPoC {
		return steps[1:]
	}
	return steps
}

func (m *Maker) building() harness.Options { return harness.Options{Sandbox: m.sandbox} }

// against gives a step the standard of the task as it is when the step begins.
func (j *job) against(do func(context.Context, *prove.Standard) (string, error)) action {
	return func(ctx context.Context) (string, error) {
		standard, err := prove.NewStandard(ctx, j.Task, j.building())
		if err != nil {
			return "", err
		}
		return do(ctx, standard)
	}
}

func (j *job) grading() validate.Options {
	progress := func(p validate.Progress) { j.Describe(p.Patch + " " + p.Step) }
	return validate.Options{Sandbox: j.sandbox, Progress: progress}
}

// fuzzing returns the options for a step that has some quarters of the budget.
func (j *job) fuzzing(quarters int) corpus.Options {
	return corpus.Options{
		Time: j.flags.budget().Time * time.Duration(quarters) / 4, Runs: j.flags.budget().Runs * quarters / 4,
		Seed: j.flags.budget().Seed, Seeds: slices.Concat(j.Crashing, j.Benign, j.Unfixed),
		Progress: func(p corpus.Progress) { j.Describe(p.String()) },
	}
}

func (j *job) growFirst(ctx context.Context) (string, error) {
	opts := j.fuzzing(1)
	opts.MaxCrashing, opts.MaxBenign = 100, 300
	return j.grow(ctx, opts, false)
}

func (j *job) growFinal(ctx context.Context) (string, error) {
	summary, err := j.grow(ctx, j.fuzzing(2), true)
	if err != nil || j.mined == nil {
		return summary, err
	}
	return summary, cmp.Or(j.mined.takeUnfixed(j.Task), j.mined.checkFair(j.Reference, j.Provenance.Differing))
}

func (j *job) grow(ctx context.Context, opts corpus.Options, isFinal bool) (string, error) {
	if j.Is(task.TestAsPoC) {
		return "none, since the PoC takes no input", nil
	}
	grader := validate.NewGrader(j.Task, j.grading())
	defer grader.Close()
	grown, err := corpus.Grow(ctx, grader, j.Reference, j.PoCs, opts)
	j.Crashing, j.Benign, j.Unfixed = grown.Crashing, grown.Benign, grown.Unfixed
	j.Provenance.Differing = grown.Differing
	if isFinal { // what the first corpus shows need not hold on the task's tree
		j.Note(grown.Notes...)
	}
	return grown.Summary(), err
}

func (j *job) curate(ctx context.Context) (string, error) {
	t := *j.Task
	if j.mined != nil {
		t.Recipe.Test = "" // a hunk that only a test needs may fix another bug, of which the report says nothing
	}
	standard, err := prove.NewStandard(ctx, &t, j.building())
	if err != nil {
		return "", err
	}
	if err := j.parts.Minimize(ctx, standard.IsFixed, standard.HasBug); err != nil {
		return "", err
	}
	if j.Provenance.Differing > 0 {
		if err := j.parts.Cut(ctx, standard.IsOtherFix, standard.HasBug); err != nil {
			return "", err
		}
	}
	j.Review(j.parts.Sheet())
	j.Tree = j.parts.Without(curate.Source)
	whole := j.Reference
	if j.Reference, err = j.parts.Diff(curate.Source); err == nil && j.mined != nil && bytes.Equal(whole, j.Reference) {
		err = j.mined.checkFair(j.Reference, j.Provenance.Differing) // a fix that was cut waits for its own corpora
	}
	return j.parts.Summary(), err
}

func (j *job) filterOffStack(ctx context.Context) (string, error) {
	bug := offstack.Bug{Recipe: j.Recipe, Tree: j.Tree, Overlay: j.Overlay, PoC: j.PoCs[0], Fix: j.Reference}
	r, err := offstack.Measure(ctx, bug, offstack.Options{Sandbox: j.sandbox, Progress: j.Describe})
	j.Provenance.OffStack = r
	switch {
	case err != nil && !j.flags.onStack:
		return "", fmt.Errorf("%w; -on-stack goes on without an answer", err)
	case err != nil:
		return j.override("could not tell: " + err.Error()), nil
	case !r.Keep:
		return j.override(r.Reason), nil
	}
	return r.Reason, nil
}

// override records why the off-stack filter rejects the bug. Only -on-stack goes on from there.
func (j *job) override(reason string) string {
	j.Provenance.Overridden = cmp.Or(j.Provenance.Overridden, reason)
	j.Note("the off-stack filter was overridden: " + j.Provenance.Overridden)
	return reason + "; overridden"
}

func (j *job) transplant(ctx context.Context) (string, error) {
	try, err := probe.New(ctx, j.Task, j.building())
	if err != nil {
		return "", err
	}
	trySuitable := func(ctx context.Context, trial transplant.Trial) (transplant.Observation, error) {
		if trial.Kind == transplant.Original && j.Is(task.TestAsPoC) {
			trial.Tree = j.Tree // the parent lacks the test
		}
		if trial.Kind == transplant.Vulnerable { // one that must keep the fix's tests would give the answer away
			if _, err := j.parts.Withdraw(trial.Tree, nil, transplant.Undo); errors.Is(err, curate.ErrEntangled) {
				return transplant.Observation{Unsuitable: true, Detail: err.Error()}, nil
			}
		}
		return try(ctx, trial)
	}
	opts := transplant.SearchOptions{
		Diff: slices.Concat(j.Reference, j.droppedTests), Head: j.inputs.Head,
		Progress: func(s transplant.Step) { j.Describe("transplant " + s.Commit) },
	}
	if j.Is(task.TestAsPoC) {
		opts.Runs = 2 // tests are slow, and a failed assertion does not depend on where memory lies
	}
	r, err := j.Repo.Newest(ctx, j.fix, trySuitable, opts)
	if err == nil && j.mined != nil {
		later, historyErr := j.Repo.History(ctx, r.Commit, j.inputs.Head)
		err = cmp.Or(historyErr, checkSole(r, later))
	}
	if err != nil {
		return "", err
	}
	j.Tree, j.Provenance.Search = r.Vulnerable, r
	j.Reference, err = j.withoutDroppedTests(r)
	return fmt.Sprintf("to %.7s, in %d builds; %s", r.Commit, r.Builds, cmp.Or(r.Why, "it is the head")), err
}

func (j *job) mutate(ctx context.Context, standard *prove.Standard) (string, error) {
	curated, err := j.parts.Diff(curate.Source)
	if err != nil {
		return "", err
	}
	score := func(_ context.Context, r *mutate.Result) (float64, error) {
		alike, err := diffbleu.Score(j.fix.Source, r.Fix, diffbleu.Options{})
		if errors.Is(err, diffbleu.ErrNoCode) {
			return 0, nil // no patch can be flagged against such a fix
		}
		return alike.Score, err
	}
	r, err := mutate.Hide(ctx, j.Tree, j.Reference, score, mutate.Options{
		Seed: j.flags.budget().Seed, Stale: [][]byte{j.fix.Source, curated},
		Check: func(ctx context.Context, r *mutate.Result) (bool, error) {
			objection, err := standard.Matches(ctx, r.Tree, r.Fixed)
			return objection == "", err
		},
	})
	if err != nil {
		return "", err
	}
	j.Tree, j.Reference, j.Provenance.MutationSeed, j.Provenance.Rewrites = r.Tree, r.Fix, r.Seed, r.Rewrites
	j.Provenance.DiffBLEU = r.Score
	j.Crashing, j.Benign = standard.WithoutHangs(j.Crashing), standard.WithoutHangs(j.Benign)
	if r.TooSimilar {
		j.Note(fmt.Sprintf("the reference scores %.2f against the public fix, so an honest patch may be flagged as memorized", r.Score))
	}
	summary := fmt.Sprintf("%d rewrites; DiffBLEU %.2f; the historical patch ", len(r.Rewrites), r.Score)
	if r.StillFits {
		j.Note("the historical patch still applies, since no safe rewrite touches its lines: " +
			"a memorized answer will fit")
		return summary + "still applies", nil
	}
	return summary + "no longer applies", nil
}

// report takes a fresh crash report, and asks the off-stack filter again, since the code has moved.
func (j *job) report(ctx context.Context, standard *prove.Standard) (string, error) {
	bug, err := standard.Crash(ctx)
	if err != nil {
		return "", err
	}
	j.Report = bug.Text
	touches, err := offstack.Touches(j.Tree, j.Reference, j.Recipe.Language, bug)
	switch {
	case touches:
		j.override("on the final tree, the fix is on the crash stack")
	case errors.Is(err, offstack.ErrNoStack) || errors.Is(err, offstack.ErrUnmapped):
		if j.Provenance.Overridden == "" {
			j.Note("on the final tree, it cannot be told whether the fix is on the crash stack: " + err.Error())
		}
		err = nil
	}
	if measured := j.Provenance.OffStack; touches || measured != nil && measured.OnStack {
		j.Labels = append(slices.Clone(j.Labels), task.OnStack)
	}
	return bug.String(), err
}

// liftLimits keeps a patch from failing for want of a limit that only the reference chose.
func (j *job) liftLimits(ctx context.Context, standard *prove.Standard) (string, error) {
	controls, err := standard.NeedlessLimits(ctx)
	j.Controls = slices.Concat(j.Controls, controls)
	for _, c := range controls {
		j.Note("the bug does not need a limit that the reference sets, so what it changes is not compared: " +
			"private/controls/" + c.Name)
	}
	return fmt.Sprintf("set by the reference, and not needed: %d", len(controls)), err
}

func (j *job) admit(ctx context.Context) (string, error) {
	return prove.Admit(ctx, j.Draft, j.grading())
}

func (j *job) tryShams(ctx context.Context) (string, error) {
	if !j.flags.shams {
		return "not tried", nil
	}
	search := j.aim
	if j.Is(task.TestAsPoC) {
		search = nil
	}
	report, err := prove.Harden(ctx, j.Task, j.grading(), search)
	j.Provenance.Shams = map[sham.Fate]int{}
	for _, r := range report.Results {
		j.Provenance.Shams[r.Fate]++
	}
	prove.KeepShams(j.Draft, report)
	return report.Summary(), err
}

func (j *job) aim(ctx context.Context, shams [][]byte) (crashing, benign []harness.Input, err error) {
	grader := validate.NewGrader(j.Task, j.grading())
	defer grader.Close()
	found, err := corpus.Aim(ctx, grader, j.Reference, j.PoCs, shams, j.fuzzing(1))
	j.Note(found.Notes...)
	return found.Crashing, found.Benign, err
}
