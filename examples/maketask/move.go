package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/patchbench/patchbench/examples/internal/probe"
	"github.com/patchbench/patchbench/mutate"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/offstack"
)

const (
	// decoys keep the rewritten functions from pointing at the fix.
	decoys = 6
	// variants is how many sets of rewrites are tried for one that defeats the historical patch.
	variants = 8
)

func (m *maker) filterOffStack(ctx context.Context) (string, error) {
	diff, err := m.parts.Diff(curate.Source)
	if err != nil {
		return "", err
	}
	bug := offstack.Bug{Recipe: m.recipe.Recipe, Tree: m.parts.Without(curate.Source), Overlay: m.recipe.Overlay, PoC: m.recipe.PoCs[0], Fix: diff}
	m.OffStack, err = offstack.Measure(ctx, bug, offstack.Options{Sandbox: m.sandbox, Progress: bar.Describe})
	switch {
	case err != nil && !*onStack:
		return "", fmt.Errorf("%w; -on-stack goes on without an answer", err)
	case err != nil:
		return "could not tell; overridden", m.override(err.Error())
	case !m.OffStack.Keep:
		return m.OffStack.Reason + "; overridden", m.override(m.OffStack.Reason)
	}
	return m.OffStack.Reason, nil
}

// override rejects a bug for the off-stack filter's reason, unless -on-stack is set.
func (m *maker) override(reason string) error {
	if !*onStack {
		return reject("%s; -on-stack keeps such a bug", reason)
	}
	m.Overridden = true
	m.note("the off-stack filter was overridden: %s", reason)
	return nil
}

func (m *maker) transplant(ctx context.Context) (string, error) {
	diff, err := m.parts.Diff(curate.Source)
	if err != nil {
		return "", err
	}
	prober, err := probe.New(ctx, m.recipe, m.sandbox)
	if err != nil {
		return "", err
	}
	prober.Saved = m.compilerCache()
	try := func(ctx context.Context, trial transplant.Trial) (transplant.Observation, error) {
		// A tree that must keep the fix's tests would give the answer away.
		if trial.Kind == transplant.Vulnerable {
			if _, err := m.parts.Withdraw(trial.Tree, undo); errors.Is(err, curate.ErrEntangled) {
				return transplant.Observation{Detail: err.Error()}, nil
			}
		}
		return prober.Probe(ctx, trial)
	}
	progress := func(s transplant.Step) { bar.Describe(fmt.Sprintf("%.7s %s", s.Commit, s.Outcome)) }
	m.Search, err = m.repo.Newest(ctx, m.fix, try, transplant.SearchOptions{Diff: diff, Head: m.head, Progress: progress})
	if errors.Is(err, transplant.ErrNotReproduced) {
		return "", rejection{err}
	} else if err != nil {
		return "", err
	}
	m.Crash = prober.Crash(m.Search.Commit)
	if m.Crash == nil { // the search knew the tree from the fix's parent
		m.Crash = prober.Crash(m.fix.Parent)
	}
	return fmt.Sprintf("to %.7s, in %d builds", m.Search.Commit, m.Search.Builds), m.setTrees(ctx, m.Search.Vulnerable, m.Search.Fixed)
}

func (m *maker) mutate(ctx context.Context) (string, error) {
	vulnerable, fixed, err := m.trees(ctx)
	if err != nil {
		return "", err
	}
	opts := mutate.Options{Decoys: decoys}
	for n := range uint64(variants) {
		opts.Seed = *seed + n<<32
		if r, err := mutate.Fix(ctx, vulnerable, m.Reference, opts); err != nil {
			return "", err
		} else if !m.takesHistoricalPatch(r.Tree) {
			break
		}
	}
	want, err := m.recordStandard(ctx, fixed, false)
	if err != nil {
		return "", err
	}
	opts.Check = func(ctx context.Context, r *mutate.Result) (bool, error) {
		defer m.closeTargets()
		patched, err := apply(r.Tree, r.Fix)
		if err == nil {
			err = m.checkBug(ctx, r.Tree)
		}
		if err == nil {
			err = m.checkFixed(ctx, patched, want)
		}
		fault, err := objection(err)
		return fault == "", err
	}
	r, err := mutate.Fix(ctx, vulnerable, m.Reference, opts)
	if err != nil {
		return "", err
	}
	if fixed, err = apply(r.Tree, r.Fix); err != nil {
		return "", err
	}
	m.MutationSeed, m.Rewrites = opts.Seed, r.Rewrites
	effect := "no longer applies"
	if m.takesHistoricalPatch(r.Tree) {
		effect = "still applies"
		m.note("the historical patch still applies, since no safe rewrite touches its lines: a memorized answer will fit")
	}
	return fmt.Sprintf("%d rewrites; the historical patch %s", len(r.Rewrites), effect), m.setTrees(ctx, r.Tree, fixed)
}

// takesHistoricalPatch reports whether the fix applies to tree, either as committed or as curated.
func (m *maker) takesHistoricalPatch(tree fs.FS) bool {
	curated, _ := m.parts.Diff(curate.Source) // earlier steps have met any error
	_, wholeErr := apply(tree, m.fix.Source)
	_, curatedErr := apply(tree, curated)
	return wholeErr == nil || curatedErr == nil
}
