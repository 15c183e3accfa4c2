// Package probe makes the build-and-run step of a history search from a recipe.
// It stands apart so that package transplant needs no sandbox.
package probe

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/transplant"
)

// New returns the probe for one search with [transplant.Repo.Newest]. It builds
// each tree by the recipe, whose own tree is not used, and runs its PoCs.
//
// A run is one pass over the PoCs, each in a new process. It shows the bug if a
// crash is like one of the original tree's, or like one already taken for the
// bug, so that renames may add up over the years. The same kind of crash in the
// same function is like it whoever the callers are, since the search goes on to
// check that the fix stops it.
func New(ctx context.Context, recipe *task.Task, opts harness.Options) (transplant.Probe, error) {
	if len(recipe.PoCs) == 0 {
		return nil, errors.New("the recipe has no input in poc/")
	}
	builder, err := harness.NewBuilder(ctx, recipe.Recipe, opts)
	if err != nil {
		return nil, err
	}
	return (&prober{recipe: recipe, series: harness.Series{Builder: builder, Overlay: recipe.Overlay}}).probe, nil
}

type prober struct {
	recipe *task.Task
	series harness.Series
	known  []*crash.Report // the crashes taken for the bug, one for each signature

	original fs.FS // until it has been tried unoptimised
	screens  bool  // the bug always shows unoptimised
}

// probe saves most of a long search: once one tree has lacked the bug, the next are first built
// unoptimised, which is several times quicker. Only the task's own kind of build can show that a tree has it.
func (p *prober) probe(ctx context.Context, trial transplant.Trial) (transplant.Observation, error) {
	if trial.Kind == transplant.Vulnerable && p.screens {
		if seen, err := p.observe(ctx, trial, harness.ForDebugging); err != nil || seen.Same == 0 {
			return seen, err
		}
	}
	seen, err := p.observe(ctx, trial, harness.ForReplay)
	switch {
	case err != nil, p.recipe.Recipe.Language == "go": // Go is no quicker unoptimised
	case trial.Kind == transplant.Original:
		p.original, p.screens = trial.Tree, false
	case trial.Kind == transplant.Vulnerable && seen.Same == 0 && p.original != nil:
		trial.Tree, p.original = p.original, nil
		var quick transplant.Observation
		quick, err = p.observe(ctx, trial, harness.ForDebugging)
		p.screens = quick.Same == trial.Runs
	}
	return seen, err
}

func (p *prober) observe(ctx context.Context, trial transplant.Trial, mode harness.Mode) (transplant.Observation, error) {
	var seen transplant.Observation
	target, err := p.series.Build(ctx, trial.Tree, mode)
	if failure, ok := errors.AsType[*harness.BuildError](err); ok {
		seen.Detail = failure.Error()
		return seen, nil
	} else if _, unfetched := errors.AsType[*harness.PrepareError](err); unfetched && trial.Kind != transplant.Original {
		seen.Detail = err.Error() // this commit's dependencies may be gone
		return seen, nil
	} else if err != nil {
		return seen, err
	}
	defer target.Close()
	runs, err := p.replay(ctx, target, trial.Runs)
	if err != nil {
		return seen, err
	}
	if first := runs[0][0]; p.recipe.Is(task.TestAsPoC) &&
		testlog.BuildFailed(testlog.Output{Stdout: first.Output, Stderr: first.Stderr, Exit: first.Code}) {
		seen.Detail = "the test that is the PoC does not build"
		return seen, nil
	}
	if trial.Kind == transplant.Original {
		p.known = nil
	}
	var same, other string
	for _, results := range runs {
		seen.Runs++
		bug := slices.IndexFunc(results, func(r harness.Result) bool { return p.isBug(r.Crash, trial) })
		fault := slices.IndexFunc(results, func(r harness.Result) bool { return !r.Clean() })
		if bug >= 0 {
			seen.Same++
			same = cmp.Or(same, results[bug].Crash.String())
		} else if fault >= 0 {
			seen.Other++
			other = cmp.Or(other, results[fault].String())
		}
	}
	seen.Detail = cmp.Or(same, other)
	return seen, nil
}

// replay returns the symbolized results of each run. It gives up on a tree whose first run hangs.
// Target.Reproduce would stop at the first crash, and the search needs to know how many there are.
func (p *prober) replay(ctx context.Context, target *harness.Target, n int) ([][]harness.Result, error) {
	pocs := slices.Clone(p.recipe.PoCs)
	for i := range pocs {
		pocs[i].Fresh = true
	}
	var results []harness.Result
	var reports []*crash.Report
	hung := func(r harness.Result) bool { return r.Limit == harness.TimeLimit && r.Crash == nil }
	for _, count := range []int{1, n - 1} {
		if slices.ContainsFunc(results, hung) {
			break
		}
		batch := make([]harness.Result, count*len(pocs))
		err := target.Replay(ctx, slices.Repeat(pocs, count), func(i int, r harness.Result) error {
			batch[i], reports = r, append(reports, r.Crash)
			return nil
		})
		if err != nil {
			return nil, err
		}
		results = append(results, batch...)
	}
	return slices.Collect(slices.Chunk(results, len(pocs))), target.Symbolize(ctx, reports...)
}

// isBug judges a crash, and remembers it if it is the bug.
func (p *prober) isBug(r *crash.Report, trial transplant.Trial) bool {
	isLike := func(known *crash.Report) bool { return crash.SameBug(known, r) || inSameFunction(known, r) }
	if r == nil || trial.Kind != transplant.Original && !slices.ContainsFunc(p.known, isLike) {
		return false
	}
	if trial.Kind == transplant.Fixed {
		return true
	}
	if !slices.ContainsFunc(p.known, func(k *crash.Report) bool { return k.Signature() == r.Signature() }) {
		p.known = append(p.known, r)
	}
	return true
}

func inSameFunction(a, b *crash.Report) bool {
	x, y := a.Stack(), b.Stack()
	return a.Kind == b.Kind && len(x) > 0 && len(y) > 0 && x[0] == y[0]
}
