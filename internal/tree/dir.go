// Package tree reads and writes trees of files: a folder as an [fs.FS], one walk
// over a tree's content, and files and folders that appear whole or not at all.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrIrregular is wrapped by the error for a named pipe, a socket or a device.
var ErrIrregular = errors.New("not a regular file")

// CheckRegular returns an error that names the file and its kind, unless mode is a regular file's.
func CheckRegular(name string, mode fs.FileMode) error {
	kind := "device"
	switch mode.Type() {
	case 0:
		return nil
	case fs.ModeDir:
		kind = "folder"
	case fs.ModeSymlink:
		kind = "link"
	case fs.ModeNamedPipe:
		kind = "named pipe"
	case fs.ModeSocket:
		kind = "socket"
	}
	return fmt.Errorf("%s is a %s, %w", name, kind, ErrIrregular)
}

// ValidPath is [fs.ValidPath] without the demand for UTF-8, which Linux does not make of a name.
func ValidPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }

// Dir is [os.DirFS], except that names need not be UTF-8, and that it refuses to
// open a named pipe or a device, where a read could wait for ever.
func Dir(dir string) fs.FS { return dirFS{host{}, dir} }

// Root is [Dir] for a folder whose links must not lead out of it.
func Root(root *os.Root) fs.FS { return dirFS{root, "."} }

// An opener reaches files by path. An [*os.Root] is one.
type opener interface {
	Open(name string) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
}

type host struct{}

func (host) Open(name string) (*os.File, error)     { return os.Open(name) }
func (host) Stat(name string) (fs.FileInfo, error)  { return os.Stat(name) }
func (host) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (host) Readlink(name string) (string, error)   { return os.Readlink(name) }

type dirFS struct {
	files opener
	dir   string
}

// at calls op with the path of name. Its error speaks of name, as those of an fs.FS do.
func at[T any](d dirFS, name string, op func(path string) (T, error)) (T, error) {
	if !ValidPath(name) || d.dir == "" {
		var none T
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	value, err := op(d.dir + string(filepath.Separator) + name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = name
	}
	return value, err
}

func (d dirFS) Stat(name string) (fs.FileInfo, error)  { return at(d, name, d.files.Stat) }
func (d dirFS) Lstat(name string) (fs.FileInfo, error) { return at(d, name, d.files.Lstat) }
func (d dirFS) ReadLink(name string) (string, error)   { return at(d, name, d.files.Readlink) }

func (d dirFS) Open(name string) (fs.File, error) {
	if info, err := d.Stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, CheckRegular(name, info.Mode())
	}
	f, err := at(d, name, d.files.Open)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Sub keeps [fs.Sub] from wrapping the tree in one that demands UTF-8 again.
func (d dirFS) Sub(name string) (fs.FS, error) {
	return at(d, name, func(path string) (fs.FS, error) { return dirFS{d.files, path}, nil })
}
