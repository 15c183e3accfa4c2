package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

var (
	fuzzTime = flag.Duration("fuzz", 0, "fuzz each patch that passes for this `long`, and grade it again")
	fuzzRuns = flag.Int("fuzz-runs", 0, "as -fuzz, but for a `number` of inputs")
	fuzzSeed = flag.Uint64("fuzz-seed", 0, "the `seed` for fuzzing (default random)")
	fuzzKeep = flag.String("fuzz-keep", "", "a `folder` to keep the new inputs in")
)

// grade grades a patch and then, if asked, once more on inputs that it cannot have been fitted to.
func grade(ctx context.Context, grader *validate.Grader, t *task.Task, name string, diff []byte) validate.Verdict {
	v := grader.Grade(ctx, name, diff)
	if *fuzzTime == 0 && *fuzzRuns == 0 || v.Outcome == validate.Failed || v.Outcome == validate.Ungraded {
		return v
	}
	fresh, err := freshInputs(ctx, grader, t, name, diff)
	if err != nil {
		return validate.ErrorVerdict(t.ID, name, fmt.Errorf("fuzzing the patch: %w", err))
	}
	return grader.GradeWith(ctx, name, diff, fresh.Crashing, fresh.Benign)
}

// freshInputs fuzzes the patch, and returns the inputs that the task lacks.
func freshInputs(ctx context.Context, b corpus.Builder, t *task.Task, name string, diff []byte) (*corpus.Corpus, error) {
	pocs, err := t.AllPoCs(ctx, sandbox.For(t.Recipe))
	if err != nil {
		return nil, err
	}
	seed := cmp.Or(*fuzzSeed, uint64(rand.Uint32()))
	grown, err := corpus.Grow(ctx, b, t.Reference, pocs, corpus.Options{
		Time: *fuzzTime, Runs: *fuzzRuns, Seed: seed, Candidate: diff,
		Seeds:       slices.Concat(t.Crashing, t.Benign),
		MaxCrashing: len(t.Crashing) + 100, MaxBenign: len(t.Benign) + 300,
		Progress: func(p corpus.Progress) { bar.Describe(cli.Text(name + " " + p.String())) },
	})
	crashing, crashingErr := corpus.Merge(t.Crashing, grown.Crashing)
	benign, benignErr := corpus.Merge(t.Benign, grown.Benign)
	if err := errors.Join(err, crashingErr, benignErr); err != nil {
		return nil, err
	}
	fresh := &corpus.Corpus{Crashing: crashing[len(t.Crashing):], Benign: benign[len(t.Benign):]}

	_ = bar.Clear()
	const summary = "fuzzing with seed %d added %d crashing and %d benign inputs"
	for _, line := range append(grown.Notes, fmt.Sprintf(summary, seed, len(fresh.Crashing), len(fresh.Benign))) {
		fmt.Fprintln(os.Stderr, cli.Text("validate: "+name+": "+line))
	}
	if *fuzzKeep != "" {
		_, err = fresh.AddTo(*fuzzKeep)
	}
	return fresh, err
}
