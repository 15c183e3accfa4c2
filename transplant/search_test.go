package transplant_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/transplant"
)

// readingProbe sees the bug where the guard is missing, unless the file state says otherwise.
func readingProbe(_ context.Context, trial transplant.Trial) (transplant.Observation, error) {
	seen := transplant.Observation{Runs: trial.Runs}
	switch state := read(trial.Tree, "state"); {
	case state == "broken":
		seen.Runs = 0
	case state == "other":
		seen.Other = trial.Runs
	case state == "rare":
		seen.Same = 1
	case state == "always", state != "masked" && !strings.Contains(read(trial.Tree, "ring.c"), "len > room"):
		seen.Same = trial.Runs / 2
	}
	return seen, nil
}

func TestNewest(t *testing.T) {
	h := newHistory(t)
	h.commit("ring.c", put)
	h.git("branch", "side")
	fix := h.commit("ring.c", guarded, "tests/ring_test.c", "int t;\n")
	h.commit("state", "masked")
	tabbed := strings.ReplaceAll(guarded, "    ", "\t")
	want := h.commit("state", "", "ring.c", tabbed)
	outcomes := map[string]transplant.Outcome{want: transplant.Reproduces}
	broken, again := h.commit("state", "broken"), h.commit()
	other := h.commit("state", "other")
	outcomes[broken], outcomes[again], outcomes[other] = transplant.DoesNotBuild, transplant.DoesNotBuild, transplant.OtherCrash
	outcomes[h.commit("state", "rare")] = transplant.Rare
	outcomes[h.commit("state", "always")] = transplant.Reproduces
	outcomes[h.commit("ring.c", "int gone;\n")] = transplant.DoesNotApply
	h.git("checkout", "-q", "side")
	side := h.commit("side.c", "int s;\n")
	h.git("checkout", "-q", "main")
	h.git("merge", "-q", "--no-edit", "side")
	if err := os.WriteFile(filepath.Join(h.dir, "ring.c"), []byte("unsaved"), 0o644); err != nil {
		t.Fatal(err)
	}

	for _, exhaustive := range []bool{false, true} {
		got, err := h.search(transplant.SearchOptions{Exhaustive: exhaustive}, fix)
		if err != nil {
			t.Fatal(err)
		}
		if got.Commit != want || !slices.Equal(got.Unknown, []string{other, again, broken}) {
			t.Errorf("got %s, unknown %v, after %v", got.Commit, got.Unknown, got.Steps)
		}
		for commit, outcome := range outcomes {
			if !slices.ContainsFunc(got.Steps, func(s transplant.Step) bool { return s.Commit == commit && s.Outcome == outcome }) {
				t.Errorf("no step %s for %.7s in %v", outcome, commit, got.Steps)
			}
		}
		if slices.ContainsFunc(got.Steps, func(s transplant.Step) bool { return s.Commit == side }) || !slices.ContainsFunc(got.Steps, func(s transplant.Step) bool { return s.Reused }) {
			t.Errorf("tried a commit without the fix, or built one tree twice: %v", got.Steps)
		}
		fixed, err := transplant.Apply(got.Vulnerable, got.Diff, transplant.ApplyOptions{})
		if err != nil || read(fixed.Tree, "ring.c") != tabbed || len(fixed.Changed) != 1 {
			t.Errorf("the diff does not restore the commit: %v\n%s", err, got.Diff)
		}
	}
	if status := h.git("status", "--porcelain"); status != "M ring.c" || read(os.DirFS(h.dir), "ring.c") != "unsaved" {
		t.Errorf("the checkout changed: %s", status)
	}
}

func TestBadMetadata(t *testing.T) {
	h := newHistory(t)
	root := h.commit("ring.c", put)
	early := h.commit("a.c", "int a;\n")
	fix := h.commit("ring.c", guarded, "b.c", "int b;\n")
	late, docs := h.commit("a.c", "int c;\n"), h.commit("README", "ring\n")
	shallow := history{t, filepath.Join(t.TempDir(), "clone")}
	h.git("clone", "-q", "--depth=2", "file://"+h.dir, shallow.dir)
	for want, c := range map[string]struct {
		h      history
		commit string
		opts   transplant.SearchOptions
	}{
		"has no parent":         {h: h, commit: root},
		"does not fix":          {h: h, commit: early},
		"parent does not crash": {h: h, commit: late},
		"nothing to reverse":    {h: h, commit: docs},
		"does not name":         {h: h, commit: "--all"},
		"not name one commit":   {h: h, commit: "^HEAD"},
		"shallow":               {h: shallow, commit: "HEAD"},
		"not in the history":    {h, fix, transplant.SearchOptions{Head: early}},
		"bring the crash back":  {h, fix, transplant.SearchOptions{Diff: []byte("--- a/b.c\n+++ b/b.c\n@@ -1 +1 @@\n-int z;\n+int b;\n")}},
		"in 3 of 2 runs":        {h, fix, transplant.SearchOptions{Need: 3, Runs: 2}},
	} {
		if _, err := c.h.search(c.opts, c.commit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
