package harness

import (
	"io/fs"
	"path"
	"strings"
	"time"
)

// An Input is one file for a target to run on.
type Input struct {
	Name string
	// Data is the content, unless FS is set: then it is FS's file Name, read when needed.
	Data []byte
	FS   fs.FS
	// Fresh asks for a newly started process, with an address layout of its
	// own, rather than a fork. It is slower, and suits repeats of a flaky crash.
	Fresh bool
	// Timeout, if not zero, shortens the recipe's time limit for this input.
	Timeout time.Duration
}

// Bytes returns the input's content.
func (in Input) Bytes() ([]byte, error) {
	if in.FS == nil {
		return in.Data, nil
	}
	return fs.ReadFile(in.FS, in.Name)
}

// ListInputs returns an input for each file in and below the root of fsys, sorted
// by name. It leaves out what file managers and git add: dot files and Thumbs.db.
func ListInputs(fsys fs.FS) ([]Input, error) {
	var inputs []Input
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		litter := name != "." && (strings.HasPrefix(path.Base(name), ".") || path.Base(name) == "Thumbs.db")
		switch {
		case err != nil:
			return err
		case litter && d.IsDir():
			return fs.SkipDir
		case !litter && !d.IsDir():
			inputs = append(inputs, Input{Name: name, FS: fsys})
		}
		return nil
	})
	return inputs, err
}
