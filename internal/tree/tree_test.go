package tree_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, fsys fs.FS) (lines []string) {
	t.Helper()
	must(t, tree.Walk(fsys, func(f tree.File) (err error) {
		var data []byte
		if f.Content != nil {
			data, err = io.ReadAll(f.Content)
		}
		lines = append(lines, fmt.Sprintf("%s %v %d %s", f.Name, f.Mode, f.Size, data))
		return err
	}))
	return lines
}

func TestACopyWalksAsItsOriginal(t *testing.T) {
	original := fstest.MapFS{
		"a/run":     {Data: []byte("x"), Mode: 0o700},
		"a/link":    {Data: []byte("run"), Mode: fs.ModeSymlink},
		"a/.git":    {Data: []byte("gitdir: elsewhere")},
		".git/HEAD": {},
		"b":         {Data: []byte("yz"), Mode: 0o600},
	}
	want := []string{". d--------- 0 ", "a d--------- 0 ", "a/link L--------- 3 run", "a/run -rwxr-xr-x 1 x",
		"b -rw-r--r-- 2 yz"}
	dir := t.TempDir()
	must(t, tree.Copy(dir, original))
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	for _, fsys := range []fs.FS{original, tree.Dir(dir), tree.Root(root)} {
		if diff := cmp.Diff(want, list(t, fsys)); diff != "" {
			t.Errorf("%T: %s", fsys, diff)
		}
	}
	must(t, fstest.TestFS(tree.Dir(dir), "a/run", "b"))
	must(t, fstest.TestFS(tree.Root(root), "a/run", "b"))
	if names, _ := tree.Names(original); !cmp.Equal(names, []string{"a/run", "b"}) {
		t.Errorf("Names = %q", names)
	}
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	must(t, tree.WriteFile(filepath.Join(dir, "src/d\xe9j\xe0/caf\xe9"), []byte("x")))
	sub, err := fs.Sub(tree.Dir(dir), "src")
	must(t, err)
	must(t, tree.Copy(copied, sub))
	if data, err := fs.ReadFile(tree.Dir(copied), "d\xe9j\xe0/caf\xe9"); string(data) != "x" {
		t.Errorf("read %q, %v", data, err)
	}
	if _, err := sub.Open("d\xe9j\xe0/../.."); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("a path out of the tree gives %v", err)
	}
}

func TestAPipeIsNamedAndNotOpened(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	_, readErr := fs.ReadFile(tree.Dir(dir), "pipe")
	for _, err := range []error{readErr, tree.Copy(t.TempDir(), tree.Dir(dir))} {
		if !errors.Is(err, tree.ErrIrregular) || !strings.Contains(err.Error(), "pipe is a named pipe") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFolderAppearsWholeOrNotAtAll(t *testing.T) {
	parent := t.TempDir()
	dir, failure := filepath.Join(parent, "made"), errors.New("no")
	write := func(partial string) error { return tree.WriteFile(filepath.Join(partial, "f"), nil) }
	err := tree.CreateDir(dir, func(partial string) error { return errors.Join(write(partial), failure) })
	if left, _ := os.ReadDir(parent); !errors.Is(err, failure) || len(left) > 0 {
		t.Errorf("a failure gives %v and leaves %v", err, left)
	}
	// Another writer finishes first.
	err = tree.CreateDir(dir,
		func(partial string) error { return errors.Join(write(partial), tree.CreateDir(dir, write)) })
	if left, _ := os.ReadDir(parent); !errors.Is(err, fs.ErrExist) || len(left) != 1 {
		t.Errorf("the slower writer gets %v and leaves %v", err, left)
	}
}

func TestSweepRemovesOnlyWhatWasAbandoned(t *testing.T) {
	parent := t.TempDir()
	live, err := tree.NewTemp(parent, "x-")
	must(t, err)
	defer live.Close()
	// A copy has a lock that nobody holds, as a killed process leaves it.
	must(t, tree.Copy(filepath.Join(parent, "x-dead"), tree.Dir(live.Dir)))
	must(t, tree.Copy(filepath.Join(parent, "y-other"), tree.Dir(live.Dir)))
	must(t, os.Mkdir(filepath.Join(parent, "x-unlocked"), 0o700))
	tree.Sweep(parent, "x-")
	left, _ := filepath.Glob(parent + "/*")
	if diff := cmp.Diff([]string{live.Dir, parent + "/x-unlocked", parent + "/y-other"}, left); diff != "" {
		t.Error(diff)
	}
}

func TestANumberedTempTakesAFreePath(t *testing.T) {
	parent := t.TempDir()
	open := func() *tree.Temp {
		temp, err := tree.NewNumberedTemp(parent, "box-")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { temp.Close() })
		return temp
	}
	first, second := open(), open()
	first.Close()
	third := open()
	first.Close() // again, which must leave its successor alone
	if _, err := os.Stat(third.Dir); err != nil || third.Dir != first.Dir || second.Dir == first.Dir {
		t.Errorf("got %s, %s and %s: %v", first.Dir, second.Dir, third.Dir, err)
	}
}
