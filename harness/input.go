package harness

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/tree"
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

// Bytes returns the input's content. It refuses, without opening it, a file that
// is over [MaxInput] or is not a regular file.
func (in Input) Bytes() ([]byte, error) {
	if in.FS == nil {
		return in.Data, in.checkSize(int64(len(in.Data)))
	}
	if info, err := fs.Stat(in.FS, in.Name); err == nil {
		if err := cmp.Or(tree.CheckRegular("the input "+in.Name, info.Mode()), in.checkSize(info.Size())); err != nil {
			return nil, err
		}
	}
	return fs.ReadFile(in.FS, in.Name)
}

func (in Input) checkSize(size int64) error {
	if size > MaxInput {
		return fmt.Errorf("the input %s is over the limit of %d MiB", in.Name, MaxInput>>20)
	}
	return nil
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
