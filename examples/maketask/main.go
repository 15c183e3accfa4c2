// Maketask makes a task, and proves it, from a commit that fixed a bug.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/fuzzflag"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/validate/prove"
)

const usage = `usage: maketask [flags] -repo DIR -fix COMMIT -recipe DIR -out TASK

Brings a fixed bug back at the newest commit that can have it, rewrites the code
around it, grows its corpora and proves its oracle. The repository is only read.
After an interruption or a rejection, the same command goes on from the last step done.
Exits with 0 if the task is admitted, 1 if it is rejected, and 2 if it could not tell.

  maketask -time 2m -repo ring -fix 4be1c07 -recipe recipes/ring -out tasks/ring
`

var (
	repoDir   = flag.String("repo", "", "the git repository's `folder`")
	commits   = flag.String("fix", "", "the fix's `commit`, or several with commas between")
	recipeDir = flag.String("recipe", "", "the `folder` with task.yaml, poc/, and perhaps overlay/ and seeds/")
	outDir    = flag.String("out", "", "the task's `folder`, which must not exist")
	head      = flag.String("head", "HEAD", "the newest `commit` to consider")
	budget    = fuzzflag.Register("the seed of fuzzing and of the rewrites")
	onStack   = flag.Bool("on-stack", false, "keep the bug even if the off-stack filter rejects it or cannot tell")
	withShams = flag.Bool("shams", true, "try the oracle on wrong patches, and keep those it rejects as controls")
	sandbox   = sandboxflag.Register()
	bar       = cli.Bar(-1)
)

// These errors say that the fix and the recipe make no task. Any other says nothing of them.
var rejections = []error{
	errOnStack, corpus.ErrWrongPoC, curate.ErrNoSource, curate.ErrEntangled,
	transplant.ErrNotReproduced, prove.ErrUnsound,
}

func main() {
	cli.Parse(usage, func(n int) bool {
		missing := slices.Contains([]string{*repoDir, *commits, *recipeDir, *outDir}, "")
		return n == 0 && !missing && budget().Time >= 0 && budget().Runs >= 0
	})
	cli.Main("maketask", run)
}

func run(ctx context.Context) (int, error) {
	repo, err := transplant.OpenRepo(ctx, *repoDir)
	if err != nil {
		return cli.Trouble, err
	}
	defer repo.Close()
	m, err := open(ctx, repo)
	if err != nil {
		return stop("start", err)
	}
	defer m.Close()
	if m.Restarted() {
		say("starting again: the saved steps are for another fix, recipe, toolchain or flags")
	}
	for _, step := range m.steps() {
		bar.Describe(step.name)
		done, err := m.Do(ctx, step.name, step.do)
		if err == nil && m.Provenance.Overridden != "" && !*onStack {
			err = fmt.Errorf("%s; %w", m.Provenance.Overridden, errOnStack)
		}
		if err != nil {
			return stop(step.name, err)
		}
		say("%v", done)
	}
	for _, note := range m.Notes() {
		say("note: %s", note)
	}
	if err := m.Finish(); err != nil {
		return cli.Trouble, err
	}
	say("%s: admitted; review %s/%s", m.ID, *outDir, task.ReviewFile)
	return cli.Success, nil
}

// open starts a draft from the recipe and the tree just before the fix, or resumes one.
func open(ctx context.Context, repo *transplant.Repo) (*maker, error) {
	t, err := task.LoadRecipe(*recipeDir)
	if err != nil {
		return nil, err
	}
	if t.Recipe.Test == "" {
		const why = "the recipe has no test command, and admission needs unit tests that pass"
		return nil, fmt.Errorf("%w: %s", prove.ErrUnsound, why)
	}
	seeds, err := corpus.ReadSeeds(*recipeDir)
	if err != nil {
		return nil, err
	}
	t.Benign = append(t.Benign, seeds...)
	m := &maker{repo: repo, sandbox: sandbox.For(t.Recipe)}
	if m.fix, err = repo.Fix(ctx, strings.Split(*commits, ",")...); err != nil {
		return nil, err
	}
	if m.parts, err = curate.Split(m.fix.Before, m.fix.Diff, t.Recipe.Language); err != nil {
		return nil, err
	}
	p := provenance{Parent: m.fix.Parent, Hunks: m.parts.Hunks}
	p.Seed, p.FuzzSeconds, p.FuzzRuns = budget().Seed, budget().Time.Seconds(), budget().Runs
	var errs [3]error
	t.Tree, t.FixCommits = m.parts.Without(curate.Source), m.fix.Commits
	t.Reference, errs[0] = m.parts.Diff(curate.Source)
	p.Head, errs[1] = repo.Resolve(ctx, *head)
	p.Tools, errs[2] = harness.Versions(ctx, t.Recipe, m.sandbox)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if m.Draft, err = task.OpenDraft(*outDir, t, p); err != nil {
		return nil, err
	}
	m.parts.Hunks = m.Provenance.Hunks // as a resumed draft has curated them
	return m, nil
}

func stop(step string, err error) (int, error) {
	_, unbuilt := errors.AsType[*harness.BuildError](err)
	if !unbuilt && !slices.ContainsFunc(rejections, func(r error) bool { return errors.Is(err, r) }) {
		return cli.Trouble, fmt.Errorf("%s: %w", step, err)
	}
	say("rejected at %s: %v", step, err)
	return cli.Negative, nil
}

func say(format string, args ...any) {
	_ = bar.Clear()
	fmt.Println(cli.Text(fmt.Sprintf(format, args...)))
}
