// Package cache keeps folders that are costly to make, under keys made from
// the content that they depend on. An entry is the folder ROOT/KIND/KEY.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/patchbench/patchbench/internal/tree"
)

// Root returns dir as an absolute path, or the user's cache folder if dir is empty.
func Root(dir string) (string, error) {
	if dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding the cache folder (set XDG_CACHE_HOME): %w", err)
	}
	return filepath.Join(base, "patchbench"), nil
}

// Fill makes the folder at path by calling fill, unless it exists. The folder
// appears whole or not at all, so a failure is never kept; if several
// processes fill it at once, the first wins.
func Fill(path string, fill func(dir string) error) error {
	if _, err := os.Stat(path); err == nil {
		Touch(path)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("making the cache folder (set XDG_CACHE_HOME to move it): %w", err)
	}
	err := tree.CreateDir(path, func(dir string) error {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		return fill(dir)
	})
	if _, statErr := os.Stat(path); statErr == nil && errors.Is(err, fs.ErrExist) {
		return nil
	}
	trim(filepath.Dir(filepath.Dir(path)), MaxSize)
	return err
}

// File returns the content of an entry that is one file, and calls produce for it if there is no such entry.
func File(path string, produce func() ([]byte, error)) ([]byte, error) {
	const name = "content"
	err := Fill(path, func(dir string) error {
		data, err := produce()
		if err != nil {
			return err
		}
		return tree.WriteFile(filepath.Join(dir, name), data)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(path, name))
}

// Touch marks the entry at path as used now. [Fill] does so too; call Touch for each later use.
func Touch(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now()) // a cache that is read-only still serves
}
