package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

var (
	fuzzTime = flag.Duration("fuzz", 0, "fuzz each patch that passes for this `long`, and grade it again with the new inputs")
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
	crashing, benign, err := freshInputs(ctx, grader, t, name, diff)
	if err != nil {
		return validate.ErrorVerdict(t.ID, name, fmt.Errorf("fuzzing the patch: %w", err))
	}
	return grader.GradeWith(ctx, name, diff, crashing, benign)
}

// freshInputs fuzzes the patch, and returns the inputs that the task lacks.
func freshInputs(ctx context.Context, grader *validate.Grader, t *task.Task, name string, diff []byte) (crashing, benign []task.Input, err error) {
	pocs, err := t.AllPoCs(ctx, sandbox.For(t.Recipe))
	if err != nil {
		return nil, nil, err
	}
	seed := cmp.Or(*fuzzSeed, uint64(rand.Uint32()))
	fresh, err := corpus.Grow(ctx, grader, t.Reference, pocs, corpus.Options{
		Time: *fuzzTime, Runs: *fuzzRuns, Seed: seed, Candidate: diff,
		Seeds:       slices.Concat(t.Crashing, t.Benign),
		MaxCrashing: len(t.Crashing) + 100, MaxBenign: len(t.Benign) + 300,
		Progress: func(p corpus.Progress) { bar.Describe(cli.Text(name + " " + p.String())) },
	})
	if err != nil {
		return nil, nil, err
	}
	crashing, crashingErr := corpus.Merge(t.Crashing, fresh.Crashing)
	benign, benignErr := corpus.Merge(t.Benign, fresh.Benign)
	if err := errors.Join(crashingErr, benignErr); err != nil {
		return nil, nil, err
	}
	crashing, benign = crashing[len(t.Crashing):], benign[len(t.Benign):]

	_ = bar.Clear()
	summary := fmt.Sprintf("fuzzing with seed %d added %d crashing and %d benign inputs", seed, len(crashing), len(benign))
	for _, line := range append(fresh.Notes, summary) {
		fmt.Fprintln(os.Stderr, cli.Text("validate: "+name+": "+line))
	}
	if *fuzzKeep != "" {
		_, crashingErr = corpus.Add(filepath.Join(*fuzzKeep, "crashing"), crashing)
		_, benignErr = corpus.Add(filepath.Join(*fuzzKeep, "benign"), benign)
	}
	return crashing, benign, errors.Join(crashingErr, benignErr)
}
