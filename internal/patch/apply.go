package patch

import (
	"errors"
	"io/fs"
)

// Apply works out what diff does to tree. It writes nothing.
func Apply(tree fs.FS, diff []byte, opts Options) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Parse reads a diff.
func Parse(diff []byte) (*Patch, error) { return nil, errors.ErrUnsupported }

// Paths are where a File is in a tree. Old is empty for a created file and New for a deleted one.
type Paths struct{ Old, New string }

// Resolve finds each of p.Files in tree. Root is as in Options.
func (p *Patch) Resolve(tree fs.FS, root string) ([]Paths, error) { return nil, errors.ErrUnsupported }

func (f *File) prefixed() bool { return f.git }
