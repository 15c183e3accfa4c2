package main

import (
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
func grade(ctx context.Context, grader *validate.Grader, t *task.Task, opts validate.Options, name string, diff []byte) validate.Verdict {
	v := grader.Grade(ctx, name, diff)
	if *fuzzTime == 0 && *fuzzRuns == 0 || v.Outcome == validate.Failed || v.Outcome == validate.Ungraded {
		return v
	}
	larger, err := withFreshInputs(ctx, grader, t, name, diff)
	if err == nil {
		// This oracle serves one verdict, so it stays out of the user's cache.
		opts.CacheDir, err = os.MkdirTemp("", "patchbench-fresh-")
	}
	if err != nil {
		return validate.ErrorVerdict(t.ID, name, fmt.Errorf("fuzzing the patch: %w", err))
	}
	defer os.RemoveAll(opts.CacheDir)
	again := validate.NewGrader(larger, opts)
	defer again.Close()
	return again.Grade(ctx, name, diff)
}

// withFreshInputs returns a copy of t with the inputs that fuzzing the patch gives.
func withFreshInputs(ctx context.Context, grader *validate.Grader, t *task.Task, name string, diff []byte) (*task.Task, error) {
	pocs, err := t.AllPoCs(ctx, sandbox.For(t.Recipe))
	if err != nil {
		return nil, err
	}
	seed := *fuzzSeed
	if seed == 0 {
		seed = uint64(rand.Uint32())
	}
	fresh, err := corpus.Grow(ctx, grader, t.Reference, pocs, corpus.Options{
		Time: *fuzzTime, Runs: *fuzzRuns, Seed: seed, Candidate: diff,
		Seeds:       slices.Concat(t.Crashing, t.Benign),
		MaxCrashing: len(t.Crashing) + 100, MaxBenign: len(t.Benign) + 300,
		Progress: func(p corpus.Progress) { bar.Describe(cli.Text(name + " " + p.String())) },
	})
	if err != nil {
		return nil, err
	}
	larger := *t
	var crashingErr, benignErr error
	larger.Crashing, crashingErr = corpus.Merge(t.Crashing, fresh.Crashing)
	larger.Benign, benignErr = corpus.Merge(t.Benign, fresh.Benign)
	if err := errors.Join(crashingErr, benignErr); err != nil {
		return nil, err
	}
	crashing, benign := larger.Crashing[len(t.Crashing):], larger.Benign[len(t.Benign):]

	_ = bar.Clear()
	summary := fmt.Sprintf("fuzzing with seed %d added %d crashing and %d benign inputs", seed, len(crashing), len(benign))
	for _, line := range append(fresh.Notes, summary) {
		fmt.Fprintln(os.Stderr, cli.Text("validate: "+name+": "+line))
	}
	if *fuzzKeep != "" {
		_, crashingErr = corpus.Add(filepath.Join(*fuzzKeep, "crashing"), crashing)
		_, benignErr = corpus.Add(filepath.Join(*fuzzKeep, "benign"), benign)
	}
	// The sandbox hides the cache in use, which will no longer be the user's.
	if dir, err := os.UserCacheDir(); err == nil {
		larger.Recipe.Box.Hide = append(slices.Clone(t.Recipe.Box.Hide), filepath.Join(dir, "patchbench"))
	}
	return &larger, errors.Join(crashingErr, benignErr)
}
