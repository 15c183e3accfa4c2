package patch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// files is a tree: content by path, after one of these marks if it is not a plain file.
type files map[string]string

const (
	executable = "(executable)"
	link       = "(link)"
)

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		mode := fs.FileMode(0o644)
		if rest, ok := strings.CutPrefix(text, executable); ok {
			text, mode = rest, 0o755
		} else if rest, ok := strings.CutPrefix(text, link); ok {
			text, mode = rest, fs.ModeSymlink
		}
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: mode}
	}
	return tree
}

func (f files) write(t testing.TB) string {
	dir := t.TempDir()
	for name, file := range f.fs() {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if file.Mode == fs.ModeSymlink {
			check(t, os.Symlink(string(file.Data), name))
		} else {
			check(t, os.WriteFile(name, file.Data, file.Mode))
		}
	}
	return dir
}

func snapshot(tree fs.FS) files {
	marks := map[fs.FileMode]string{0o755: executable, fs.ModeSymlink: link}
	all := files{}
	for _, c := range must(Compare(fstest.MapFS{}, tree)) {
		all[c.Path] = marks[c.New.Mode] + string(c.New.Data)
	}
	return all
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func sameTree(t failer, want files, got fs.FS) {
	t.Helper()
	if d := cmp.Diff(want, snapshot(got)); d != "" {
		t.Fatalf("tree (-want +got):\n%s", d)
	}
}

func wantRefusal(t failer, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || want == "" || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an *Error with %q", err, want)
	}
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
