package corpus_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

func toyBuilds() corpus.Builds {
	return corpus.Builds{Vulnerable: toy(false), Reference: toy(true), Traced: toy(false)}
}

// backwards delivers results in the opposite order, as other workers might.
type backwards struct{ harness.Runner }

func (b backwards) Replay(ctx context.Context, in []harness.Input, each func(int, harness.Result) error) error {
	in = slices.Clone(in)
	slices.Reverse(in)
	return b.Runner.Replay(ctx, in, func(i int, r harness.Result) error { return each(len(in)-1-i, r) })
}

func grow(t *testing.T, builds corpus.Builds, poc string, opts corpus.Options) (crashing, benign []string) {
	t.Helper()
	grown, err := builds.Grow(t.Context(), inputs(poc), opts)
	if err != nil {
		t.Fatal(err)
	}
	return contents(t, grown.Crashing), contents(t, grown.Benign)
}

func TestGrowFilesRightlyAndRepeats(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		poc := rapid.StringMatching(`[a-c0-9\n]{0,6}\(\([a-c0-9\n]{0,6}`).Draw(rt, "poc")
		opts := corpus.Options{Runs: 300, Seed: rapid.Uint64().Draw(rt, "seed"), MaxCrashing: 20, MaxBenign: 20}
		crashing, benign := grow(t, toyBuilds(), poc, opts)
		if len(crashing) != 20 || len(benign) == 0 || len(benign) > 20 {
			rt.Fatalf("kept %d and %d", len(crashing), len(benign))
		}
		all := slices.Concat(crashing, benign)
		for i, text := range all {
			if strings.Contains(text, "!") || strings.Contains(text, "((") != (i < len(crashing)) {
				rt.Fatalf("%q is misfiled", text)
			}
		}
		crashing, benign = grow(t, corpus.Builds{Vulnerable: backwards{toy(false)}, Reference: backwards{toy(true)}, Traced: backwards{toy(false)}}, poc, opts)
		if !slices.Equal(all, slices.Concat(crashing, benign)) {
			rt.Fatal("the same seed gave other inputs")
		}
	})
}

func TestGrowKeepsWhatExposesTheCandidate(t *testing.T) {
	builds := toyBuilds()
	builds.Candidate = harness.RunnerFunc(func(ctx context.Context, input []byte) (harness.Result, error) {
		if bytes.Contains(input, []byte("key\xff\"")) {
			return harness.Result{Crash: &crash.Report{Kind: "SEGV"}}, nil
		}
		return toy(true)(ctx, input)
	})
	opts := corpus.Options{Runs: 2000, MaxCrashing: 1, MaxBenign: 1, Dictionary: []byte("\uFEFF# words\r\nk=\"key\\xff\\\"\"\r\n")}
	crashing, benign := grow(t, builds, "f((x))", opts)
	if !strings.Contains(crashing[0], "key\xff\"") || !strings.Contains(benign[0], "key\xff\"") {
		t.Errorf("kept %q and %q, on which the candidate is right", crashing, benign)
	}
}

func TestGrowDropsWhatFailsASecondLook(t *testing.T) {
	builds, runs := toyBuilds(), map[string]int{}
	builds.Reference = harness.RunnerFunc(func(ctx context.Context, input []byte) (harness.Result, error) {
		if runs[string(input)]++; len(input)%2 == 1 && runs[string(input)] == 2 {
			return harness.Result{Crash: &crash.Report{Kind: "SEGV"}}, nil
		}
		return toy(true)(ctx, input)
	})
	crashing, benign := grow(t, builds, "f((x))", corpus.Options{Runs: 1000, MaxCrashing: 10, MaxBenign: 10})
	if all := slices.Concat(crashing, benign); len(all) == 0 || slices.ContainsFunc(all, func(s string) bool { return len(s)%2 == 1 }) {
		t.Errorf("kept %q; those of odd length crash the reference sometimes", all)
	}
}

func TestGrowKeepsFewHangs(t *testing.T) {
	builds := corpus.Builds{Reference: toy(true), Vulnerable: harness.RunnerFunc(func(ctx context.Context, input []byte) (harness.Result, error) {
		if len(input) > 6 {
			return harness.Result{Exit: harness.Exit{Limit: harness.TimeLimit}}, nil
		}
		return toy(false)(ctx, input)
	})}
	crashing, _ := grow(t, builds, "f((x))", corpus.Options{Runs: 500})
	if hangs := slices.DeleteFunc(crashing, func(s string) bool { return len(s) <= 6 }); len(hangs) != 2 {
		t.Errorf("kept %d hangs, want 2", len(hangs))
	}
}

func TestInterruptionKeepsWhatWasFound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	grown, err := toyBuilds().Grow(ctx, inputs("f((x))"), corpus.Options{Time: time.Hour, Progress: func(p corpus.Progress) {
		if p.Runs == 300 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || len(grown.Crashing) < 20 || len(grown.Benign) < 20 {
		t.Errorf("got %d crashing and %d benign inputs, %v", len(grown.Crashing), len(grown.Benign), err)
	}
}

func TestGrowRefuses(t *testing.T) {
	for _, c := range []struct {
		poc, want string
		opts      corpus.Options
	}{
		{"a", "does not crash on the PoC a", corpus.Options{}},
		{"((!", "does not fix the PoC", corpus.Options{}},
		{"((", "negative", corpus.Options{Time: -1}},
		{"((", `not "both"`, corpus.Options{Only: "both"}},
		{"((", "line 2 of the dictionary", corpus.Options{Dictionary: []byte("\"a\"\nb")}},
	} {
		if _, err := toyBuilds().Grow(t.Context(), inputs(c.poc), c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestGrowFindsWhatTheFixLeaves(t *testing.T) {
	// The fix cures "((" but not "))", which crashes at the same site; "!" crashes elsewhere.
	build := func(triggers ...string) harness.RunnerFunc {
		return func(_ context.Context, input []byte) (r harness.Result, _ error) {
			if i := slices.Index(triggers, string(input)); i >= 0 {
				r.Crash = &crash.Report{Kind: "heap-buffer-overflow", Frames: []crash.Frame{{Function: "put", File: "ring.c"}}}
				if triggers[i] == "!" {
					r.Crash = &crash.Report{Kind: "SEGV", Frames: []crash.Frame{{Function: "bang", File: "bang.c"}}}
				}
			}
			return r, nil
		}
	}
	builds := corpus.Builds{Vulnerable: build("((", "))", "!"), Reference: build("))", "!")}
	for _, runs := range []int{0, 1} {
		grown, err := builds.Grow(t.Context(), inputs("(("), corpus.Options{Runs: runs, Seeds: inputs("!", "))", "a")})
		if got := contents(t, grown.Unfixed); err != nil || !slices.Equal(got, []string{"))"}) || !strings.HasSuffix(strings.Join(grown.Notes, ""), "same site, in put") {
			t.Errorf("with %d runs: unfixed %q, notes %q, %v", runs, got, grown.Notes, err)
		}
	}
	if _, err := builds.Grow(t.Context(), inputs("))"), corpus.Options{}); !errors.Is(err, corpus.ErrWrongPoC) {
		t.Errorf("a PoC that the fix leaves: %v", err)
	}
}

func TestGrowKeepsFewSlowCrashes(t *testing.T) {
	builds := corpus.Builds{Reference: toy(true), Vulnerable: harness.RunnerFunc(func(ctx context.Context, input []byte) (harness.Result, error) {
		r, err := toy(false)(ctx, input)
		r.Wall = time.Duration(bytes.Count(input, []byte("slow"))) * 3 * time.Second
		return r, err
	})}
	opts := corpus.Options{Time: time.Nanosecond, Seeds: inputs("((slow1", "((slow2", "((slow3", "((slow4", "((1", "((2", "((3")}
	crashing, _ := grow(t, builds, "f((x))", opts)
	if slow := strings.Count(strings.Join(crashing, " "), "slow"); slow != 2 || len(crashing) < 5 {
		t.Errorf("kept %q, want two of the slow ones and all the others", crashing)
	}
}
