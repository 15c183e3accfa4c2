package patch

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestWriteIsAllOrNothing(t *testing.T) {
	blob := &Blob{Data: []byte("new\n"), Mode: 0o644}
	for _, last := range []string{"inner/n", "outer/n", "keep", "keep/k/n", "../n", ".git/n"} {
		before := files{"tree/a": "a\n", "tree/d/only": "o\n", "tree/keep/k": "k\n", "tree/inner": link + "keep", "tree/outer": link + "../beside", "beside/b": "b\n"}
		dir := before.write(t)
		err := Write(dir+"/tree", []Change{{Path: "a", New: blob}, {Path: "d/only"}, {Path: "fresh/n", New: blob}, {Path: last, New: blob}})
		if err == nil {
			t.Errorf("wrote %s", last)
		}
		sameTree(t, before, os.DirFS(dir))
		if entries := must(os.ReadDir(dir + "/tree")); len(entries) != 5 {
			t.Errorf("after failing on %s, the tree holds %v", last, entries)
		}
	}
}

func TestWriteKeepsPermissions(t *testing.T) {
	dir := files{"a": "a\n"}.write(t)
	check(t, os.Chmod(filepath.Join(dir, "a"), 0o640))
	for _, step := range [][2]fs.FileMode{{0o644, 0o640}, {0o755, 0o750}, {0o644, 0o640}} {
		check(t, Write(dir, []Change{{Path: "a", New: &Blob{Mode: step[0]}}}))
		if got := must(os.Stat(filepath.Join(dir, "a"))).Mode(); got != step[1] {
			t.Errorf("writing mode %v gave %v, want %v", step[0], got, step[1])
		}
	}
}

func TestOverlayLinksSeeChanges(t *testing.T) {
	before, after := files{"d/x": "old", "l": link + "d/x"}, files{"d/x": "new", "l": link + "d/x", "d/up": link + "../l"}
	view := Overlay(before.fs(), must(Compare(before.fs(), after.fs())))
	check(t, fstest.TestFS(view, "d/x", "l", "d/up"))
	if got := must(fs.ReadFile(view, "d/up")); string(got) != "new" {
		t.Errorf("read %q through the links", got)
	}
}
