// Package cache keeps folders that are costly to make, under keys made from
// the content that they depend on.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("making the cache folder (set XDG_CACHE_HOME to move it): %w", err)
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return err
	}
	if err := os.Rename(dir, path); err != nil {
		if _, statErr := os.Stat(path); statErr != nil {
			return err
		}
	}
	return nil
}

// A Key is a digest of a sequence of values. The zero value is ready to use.
type Key struct{ hash hash.Hash }

func (k *Key) digest() hash.Hash {
	if k.hash == nil {
		k.hash = sha256.New()
	}
	return k.hash
}

// Add adds each value, apart from its neighbours.
func (k *Key) Add(values ...[]byte) {
	for _, v := range values {
		fmt.Fprintf(k.digest(), "%d:", len(v))
		k.digest().Write(v)
	}
}

// AddText is Add for strings.
func (k *Key) AddText(values ...string) {
	for _, v := range values {
		k.Add([]byte(v))
	}
}

// AddTree adds the names, contents, links and execute bits of a tree, which may be nil.
func (k *Key) AddTree(tree fs.FS) error {
	defer k.AddText("end of tree")
	if tree == nil {
		return nil
	}
	return fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			k.AddText(name, "link", target)
			return err
		case !d.Type().IsRegular():
			k.AddText(name, d.Type().String())
			return nil
		}
		f, err := tree.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		k.AddText(name, fmt.Sprint(info.Mode()&0o100 != 0, info.Size()))
		_, err = io.Copy(k.digest(), f)
		return err
	})
}

// String returns the key as hexadecimal digits.
func (k *Key) String() string { return hex.EncodeToString(k.digest().Sum(nil)[:16]) }
