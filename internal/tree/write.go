package tree

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PartialPrefix starts the name of what is still being written. No reader takes a dot file for its own.
const PartialPrefix = ".partial-"

// WriteFile writes or replaces a file, making its folder. A reader sees the old content or all of the new.
func WriteFile(name string, data []byte) error {
	dir := filepath.Dir(name)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(dir, PartialPrefix+rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}

// CreateDir has fill make a folder at a path beside dir, and then moves it to dir.
// If dir exists, before or by then, the error is [fs.ErrExist].
func CreateDir(dir string, fill func(partial string) error) error {
	if _, err := os.Lstat(dir); err == nil {
		return fs.ErrExist
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	temp, err := NewTemp(parent, PartialPrefix)
	if err != nil {
		return err
	}
	defer temp.Close()
	partial := filepath.Join(temp.Dir, "new")
	if err := fill(partial); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// Copy writes what [Walk] visits into dir. It replaces no file, and refuses a named pipe or a device.
func Copy(dir string, fsys fs.FS) error {
	return Walk(fsys, func(f File) error { return f.Create(dir) })
}

// Create writes the entry below dir, making its folder. It replaces no file.
func (f File) Create(dir string) error {
	if !ValidPath(f.Name) {
		return &fs.PathError{Op: "create", Path: f.Name, Err: fs.ErrInvalid}
	}
	name := filepath.Join(dir, f.Name)
	if f.Mode.IsDir() {
		return os.MkdirAll(name, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if f.Mode == fs.ModeSymlink {
		target, err := f.Target()
		if err != nil {
			return err
		}
		return os.Symlink(target, name)
	}
	if err := CheckRegular(f.Name, f.Mode); err != nil {
		return err
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode|0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, f.Content)
	return errors.Join(err, out.Close())
}
