package patch

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/patchbench/patchbench/internal/tree"
)

// checkPath refuses a path that could lead out of a tree or into its repository.
func checkPath(name string) error {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == ".." {
			return errorf(name, 0, "the path leaves the source tree")
		}
		if strings.EqualFold(part, ".git") {
			return errorf(name, 0, "the path is inside .git")
		}
	}
	longPart := func(part string) bool { return len(part) > 255 }
	if len(name) > 1024 || slices.ContainsFunc(strings.Split(name, "/"), longPart) {
		return errorf(name[:100], 0, "the path is too long")
	}
	if !tree.ValidPath(name) || name == "." || strings.Contains(name, "\x00") {
		return errorf(name, 0, "not a relative path")
	}
	return nil
}

// parents lists the folders that lead to name, outermost first.
func parents(name string) []string {
	var dirs []string
	for i := range len(name) {
		if name[i] == '/' {
			dirs = append(dirs, name[:i])
		}
	}
	return dirs
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ReadBlob reads a file or, without following it, a symbolic link.
// It returns nil if the path is absent, is a folder or lies beyond a link.
func ReadBlob(fsys fs.FS, name string) (*Blob, error) {
	info, err := lstatUnlinked(fsys, name)
	switch {
	case err != nil:
		return nil, err
	case info == nil || info.IsDir():
		return nil, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(fsys, name)
		return &Blob{Data: []byte(target), Mode: fs.ModeSymlink}, err
	case !info.Mode().IsRegular():
		return nil, tree.CheckRegular(name, info.Mode())
	}
	data, err := fs.ReadFile(fsys, name)
	return &Blob{Data: data, Mode: blobMode(info.Mode())}, err
}

// Compare lists the changes that turn one tree into another, sorted by path.
// Like git, it leaves out .git, empty folders, sockets, pipes and devices.
func Compare(before, after fs.FS) ([]Change, error) {
	var names []string
	for _, side := range []fs.FS{before, after} {
		err := tree.Walk(side, func(f tree.File) error {
			if f.Content != nil {
				names = append(names, f.Name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	var changes []Change
	for _, name := range slices.Compact(names) {
		was, errBefore := ReadBlob(before, name)
		is, errAfter := ReadBlob(after, name)
		for _, err := range []error{errBefore, errAfter} {
			if err != nil && !errors.Is(err, tree.ErrIrregular) {
				return nil, err
			}
		}
		if !was.Equal(is) {
			changes = append(changes, Change{Path: name, Old: was, New: is})
		}
	}
	return changes, nil
}

// lstatUnlinked describes name, or returns nil if it is absent or beyond a symbolic link.
func lstatUnlinked(fsys fs.FS, name string) (info fs.FileInfo, err error) {
	for _, step := range append(parents(name), name) {
		if info != nil && !info.IsDir() {
			return nil, nil
		}
		info, err = fs.Lstat(fsys, step)
		if isAbsent(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return info, nil
}
