package transplant_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/transplant"
)

type history struct {
	t   *testing.T
	dir string
}

func newHistory(t *testing.T) history {
	h := history{t, t.TempDir()}
	h.git("init", "-q", "-b", "main")
	return h
}

func (h history) git(args ...string) string {
	h.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", h.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit writes files, given as names and contents in turn, and commits them.
func (h history) commit(files ...string) string {
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(h.dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(files[i+1]), 0o644)); err != nil {
			h.t.Fatal(err)
		}
	}
	h.git("add", "-A")
	h.git("commit", "-q", "--allow-empty", "-m", "change")
	return h.git("rev-parse", "HEAD")
}

func (h history) open() *transplant.Repo {
	repo, err := transplant.OpenRepo(h.t.Context(), h.dir)
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { repo.Close() })
	return repo
}

func (h history) search(opts transplant.SearchOptions, commits ...string) (*transplant.Result, error) {
	repo := h.open()
	fix, err := repo.Fix(h.t.Context(), commits...)
	if err != nil {
		return nil, err
	}
	return repo.Newest(h.t.Context(), fix, readingProbe, opts)
}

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

func TestFixOfSeveralCommits(t *testing.T) {
	h := newHistory(t)
	parent := h.commit("ring.c", put)
	first := h.commit("ring.c", guarded, "NEWS", "fixed\n")
	h.commit("ring.c", "int unrelated;\n"+guarded)
	if err := os.Symlink("tests/ring_test.c", filepath.Join(h.dir, "link")); err != nil {
		t.Fatal(err)
	}
	last := h.commit("ring.c", "int unrelated;\n"+strings.Replace(guarded, "-1", "-2", 1), "tests/ring_test.c", "int t;\n")
	repo := h.open()
	fix, err := repo.Fix(t.Context(), last, first[:10])
	if err != nil {
		t.Fatal(err)
	}
	if fix.Commit != last || fix.Parent != parent || read(fix.Before, "ring.c") != "int unrelated;\n"+put {
		t.Errorf("got %s after %s, from\n%s", fix.Commit, fix.Parent, read(fix.Before, "ring.c"))
	}
	for want, diff := range map[string][]byte{"NEWS link ring.c tests/ring_test.c": fix.Diff, "ring.c": fix.Source, "tests/ring_test.c": fix.Tests} {
		if applied, err := transplant.Apply(fix.Before, diff, transplant.ApplyOptions{}); err != nil || strings.Join(applied.Changed, " ") != want {
			t.Errorf("want a change to %s, got %v\n%s", want, err, diff)
		}
	}
	tree, err := repo.Tree(t.Context(), "main")
	if err != nil {
		t.Fatal(err)
	}
	if err := fstest.TestFS(tree, "ring.c", "tests/ring_test.c", "link"); err != nil {
		t.Error(err)
	}
	if target, _ := fs.ReadLink(tree, "link"); target != "tests/ring_test.c" || read(tree, "link") != "int t;\n" {
		t.Errorf("the link leads to %q", target)
	}
}
