package harness

import (
	"fmt"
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

// MaxInput is the size of the largest input that a target runs.
const MaxInput = 256 << 20

// Bytes returns the input's content. It refuses one over [MaxInput] without reading it.
func (in Input) Bytes() ([]byte, error) {
	tooLarge := func() error { return fmt.Errorf("the input %s is over the limit of %d MiB", in.Name, MaxInput>>20) }
	if in.FS == nil {
		if len(in.Data) > MaxInput {
			return nil, tooLarge()
		}
		return in.Data, nil
	}
	if info, err := fs.Stat(in.FS, in.Name); err == nil && info.Size() > MaxInput {
		return nil, tooLarge()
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
