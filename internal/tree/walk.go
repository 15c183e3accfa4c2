package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"
)

// A File is one entry of a tree.
type File struct {
	Name string // slash-separated, from the root of the tree
	// Mode is 0o644 or 0o755 for a regular file, and only the type for anything else.
	Mode fs.FileMode
	Size int64
	// Content is a regular file's bytes or a link's target, and otherwise nil.
	// In a [Walk], it can be read until the visit returns.
	Content io.Reader
}

// PlainMode keeps of a regular file's mode what git does: whether its owner may run it.
func PlainMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

// NewFile returns a regular file that holds data or, if mode says so, a link to it.
func NewFile(name string, mode fs.FileMode, data []byte) File {
	f := File{Name: name, Mode: PlainMode(mode), Size: int64(len(data)), Content: bytes.NewReader(data)}
	if mode&fs.ModeSymlink != 0 {
		f.Mode = fs.ModeSymlink
	}
	return f
}

// Target reads where a link leads.
func (f File) Target() (string, error) {
	var target strings.Builder
	_, err := io.Copy(&target, f.Content)
	return target.String(), err
}

// Walk visits every entry of a tree in lexical order, the root "." first, and
// stops at the first error. It leaves out .git, follows no link, and opens only
// regular files. A nil tree is empty.
func Walk(fsys fs.FS, visit func(File) error) error {
	return walkEntries(fsys, func(name string, d fs.DirEntry) error { return open(fsys, name, d.Type(), visit) })
}

// Visit is [Walk] for one file or folder, without what is below it.
func Visit(fsys fs.FS, name string, visit func(File) error) error {
	info, err := fs.Lstat(fsys, name)
	if err != nil {
		return err
	}
	return open(fsys, name, info.Mode().Type(), visit)
}

func open(fsys fs.FS, name string, kind fs.FileMode, visit func(File) error) error {
	if kind == fs.ModeSymlink {
		target, err := fs.ReadLink(fsys, name)
		if err != nil {
			return err
		}
		return visit(NewFile(name, kind, []byte(target)))
	}
	if !kind.IsRegular() {
		return visit(File{Name: name, Mode: kind})
	}
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrInvalid) && !utf8.ValidString(name) {
		return fmt.Errorf("the name %q is not UTF-8, which this kind of fs.FS cannot open", name)
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return visit(File{Name: name, Mode: PlainMode(info.Mode()), Size: info.Size(), Content: f})
}

// Names lists the regular files that [Walk] would visit, without opening them.
func Names(fsys fs.FS) ([]string, error) {
	var names []string
	err := walkEntries(fsys, func(name string, d fs.DirEntry) error {
		if d.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func walkEntries(fsys fs.FS, visit func(name string, d fs.DirEntry) error) error {
	if fsys == nil {
		return nil
	}
	return fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == "." || d.Name() != ".git":
			return visit(name, d)
		case d.IsDir():
			return fs.SkipDir
		}
		return nil // a submodule's .git is a file
	})
}
