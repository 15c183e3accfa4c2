package cache_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

func TestTheCacheKeepsWhatWasUsedLast(t *testing.T) {
	kind := filepath.Join(t.TempDir(), "kind")
	entry := func(digit string) string { return filepath.Join(kind, strings.Repeat(digit, 32)) }
	// fill makes an entry that counts for two fifths of the limit, in a sparse file.
	fill := func(path string, age time.Duration) {
		err := cache.Fill(path, func(dir string) error {
			return errors.Join(os.WriteFile(dir+"/f", nil, 0o600), os.Truncate(dir+"/f", cache.MaxSize*2/5))
		})
		if err := errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want ...string) {
		t.Helper()
		got, _ := filepath.Glob(kind + "/*")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	fill(entry("x"), 99*time.Hour) // not a key, so not the cache's
	fill(entry("1"), 9*time.Hour)
	fill(entry("2"), 8*time.Hour)
	cache.Touch(entry("1"))
	fill(entry("3"), 0)
	expect(entry("1"), entry("3"), entry("x"))
	fill(entry("4"), 0) // what may still be in use stays, even over the limit
	expect(entry("1"), entry("3"), entry("4"), entry("x"))
}

func TestSweepClearsWhatAKilledProcessLeft(t *testing.T) {
	root := t.TempDir()
	left := filepath.Join(root, "other", ".partial-1")
	err := cache.Fill(filepath.Join(root, "kind", "key"), func(dir string) error {
		// A copy of the work in progress has a lock that nobody holds.
		err := tree.Copy(left, tree.Dir(filepath.Dir(dir)))
		cache.Sweep(root)
		return err
	})
	if _, statErr := os.Stat(left); err != nil || statErr == nil {
		t.Errorf("the live entry: %v; the leftover: %v", err, statErr)
	}
}
