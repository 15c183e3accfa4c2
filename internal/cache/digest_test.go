package cache_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

type countingFS struct {
	fs.FS
	opened *int
}

func (c countingFS) Open(name string) (fs.File, error) {
	*c.opened++
	return c.FS.Open(name)
}

func TestALargeTreeIsReadOnlyOnceItHasChanged(t *testing.T) {
	root, dir, date := t.TempDir(), t.TempDir(), time.Unix(1e9, 0)
	write := func(name, text string) {
		name = filepath.Join(dir, name)
		if os.WriteFile(name, []byte(text), 0o644) != nil || os.Chtimes(name, date, date) != nil {
			t.Fatal("cannot write", name)
		}
	}
	digest := func() (opened int) {
		t.Helper()
		var want cache.Key
		got, count, err := cache.Digest(root, countingFS{os.DirFS(dir), &opened})
		if want.AddTree(os.DirFS(dir)) != nil || err != nil || got != want.String() || count != tree.Large+1 {
			t.Fatalf("%d files have the digest %s, want %s: %v", count, got, want.String(), err)
		}
		return opened
	}
	for i := range tree.Large + 1 {
		write(fmt.Sprint(i), "old")
	}
	if info, _ := os.Stat(dir); tree.StampOf(info) == (tree.Stamp{}) {
		t.Skip("files have no stamps here")
	}
	time.Sleep(50 * time.Millisecond)
	if first, second := digest(), digest(); first < tree.Large || second > 10 {
		t.Errorf("%d files were opened, and then %d", first, second)
	}
	for _, text := range []string{"new", "two"} { // with the same size and date
		write("7", text)
		digest()
	}
}
