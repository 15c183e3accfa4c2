// Package folder makes folders that appear whole or not at all.
package folder

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Create has write make a folder at a path beside dir, and then moves it to dir, which must not exist.
func Create(dir string, write func(partial string) error) error {
	if _, err := os.Lstat(dir); err == nil {
		return fs.ErrExist
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	holder, err := os.MkdirTemp(parent, ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(holder)
	partial := filepath.Join(holder, "new")
	if err := write(partial); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}
