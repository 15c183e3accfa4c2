package transplant_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/transplant"
)

type history struct {
	t   *testing.T
	dir string
}

func newHistory(t *testing.T, initFlags ...string) history {
	h := history{t, t.TempDir()}
	h.git(append([]string{"init", "-q", "-b", "main"}, initFlags...)...)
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

// The fix must read the same, however git is set up.
func TestRepoIgnoresGitsSetup(t *testing.T) {
	h := newHistory(t, "--object-format=sha256")
	root := h.commit("a.c", "int a;\n", "d/gone.c", "int d;\n", "same/s.c", "int s;\n")
	parent := h.commit("ring.c", put)
	h.git("rm", "-q", "-r", "d")
	commit := h.commit("ring.c", guarded, "d", "now a file\n", "new/n.c", "int n;\n")
	linked := history{t, filepath.Join(t.TempDir(), "linked")}
	h.git("worktree", "add", "-q", "--detach", linked.dir)
	h.git("replace", parent, root)
	h.git("config", "core.fsmonitor", "touch "+h.dir+"/ran #")
	if err := os.WriteFile(filepath.Join(h.dir, ".git/info/grafts"), []byte(commit+" "+root+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"GIT_DIR", "GIT_SHALLOW_FILE", "GIT_LITERAL_PATHSPECS", "GIT_TRACE"} {
		t.Setenv(name, "1")
	}
	for _, h := range []history{h, linked, {t, filepath.Join(h.dir, "same")}} {
		fix, err := h.open().Fix(t.Context(), "HEAD")
		if err != nil {
			t.Fatal(err)
		}
		applied, err := transplant.Apply(fix.Before, fix.Diff, transplant.ApplyOptions{})
		if err != nil || fix.Parent != parent || read(fix.Before, "ring.c") != put || strings.Join(applied.Changed, " ") != "d d/gone.c new/n.c ring.c" {
			t.Errorf("in %s: %v, after %s\n%s", h.dir, err, fix.Parent, fix.Diff)
		}
	}
	if _, err := os.Stat(filepath.Join(h.dir, "ran")); err == nil {
		t.Error("ran a command from the repository's configuration")
	}
}

func TestPartialCloneIsNotFetched(t *testing.T) {
	h := newHistory(t)
	h.commit("ring.c", put)
	h.commit("ring.c", guarded)
	h.git("config", "uploadpack.allowFilter", "true")
	partial := history{t, filepath.Join(t.TempDir(), "partial")}
	h.git("clone", "-q", "--bare", "--filter=blob:none", "file://"+h.dir, partial.dir)
	if _, err := partial.open().Fix(t.Context(), "HEAD"); err == nil || !strings.Contains(err.Error(), "partial clone") {
		t.Errorf("got %v", err)
	}
}
