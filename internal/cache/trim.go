package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/tree"
)

// MaxSize is the most bytes that the cache keeps, apart from what was used in the last hour.
const MaxSize = 10 << 30

// Sweep removes what killed processes left half made in the cache at root.
func Sweep(root string) {
	for _, kind := range folders(root) {
		tree.Sweep(kind, tree.PartialPrefix)
		tree.Sweep(kind, ".passing-") // an oracle that served one grader only
	}
}

// keyName guards what else may lie in a cache folder that the user chose.
var keyName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// trim removes the entries that were used least recently, until the rest fit in limit.
func trim(root string, limit int64) {
	type entry struct {
		dir  string
		used time.Time
	}
	var entries []entry
	for _, kind := range folders(root) {
		for _, dir := range folders(kind) {
			if info, err := os.Stat(dir); err == nil && keyName.MatchString(info.Name()) {
				entries = append(entries, entry{dir, info.ModTime()})
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return b.used.Compare(a.used) })
	for _, e := range entries {
		limit -= sizeOf(e.dir)
		if limit < 0 && time.Since(e.used) > time.Hour {
			remove(e.dir)
		}
	}
}

// remove moves an entry away first, so that no reader finds a part of it. A failure leaves it for the next time.
func remove(dir string) {
	if temp, err := tree.NewTemp(filepath.Dir(dir), tree.PartialPrefix); err == nil {
		_ = os.Rename(dir, filepath.Join(temp.Dir, "old"))
		_ = temp.Close()
	}
}

func folders(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if e.IsDir() {
			dirs = append(dirs, filepath.Join(parent, e.Name()))
		}
	}
	return dirs
}

func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
