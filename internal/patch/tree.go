package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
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
	tooLong := len(name) > 1024 || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > 255 })
	if tooLong {
		return errorf(name[:100], 0, "the path is too long")
	}
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, "\x00") {
		return errorf(name, 0, "not a relative path in UTF-8")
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
func ReadBlob(tree fs.FS, name string) (*Blob, error) {
	info, err := lstatUnlinked(tree, name)
	switch {
	case err != nil:
		return nil, err
	case info == nil || info.IsDir():
		return nil, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(tree, name)
		return &Blob{Data: []byte(target), Mode: fs.ModeSymlink}, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	data, err := fs.ReadFile(tree, name)
	return &Blob{Data: data, Mode: blobMode(info.Mode())}, err
}

// Compare lists the changes that turn one tree into another, sorted by path.
// Like git, it leaves out .git, empty folders, sockets, pipes and devices.
func Compare(before, after fs.FS) ([]Change, error) {
	trees := [2]fs.FS{before, after}
	found := map[string][2]bool{}
	for side, tree := range trees {
		err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case strings.EqualFold(entry.Name(), ".git") && name != ".":
				if entry.IsDir() {
					return fs.SkipDir
				}
			case entry.Type()&^fs.ModeSymlink == 0:
				sides := found[name]
				sides[side] = true
				found[name] = sides
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(found)) {
		var blobs [2]*Blob
		for side, tree := range trees {
			if !found[name][side] {
				continue
			}
			var err error
			if blobs[side], err = ReadBlob(tree, name); err != nil {
				return nil, err
			}
		}
		if !blobs[0].Equal(blobs[1]) {
			changes = append(changes, Change{Path: name, Old: blobs[0], New: blobs[1]})
		}
	}
	return changes, nil
}

// lstatUnlinked describes name, or returns nil if it is absent or beyond a symbolic link.
func lstatUnlinked(tree fs.FS, name string) (info fs.FileInfo, err error) {
	for _, step := range append(parents(name), name) {
		if info != nil && !info.IsDir() {
			return nil, nil
		}
		if info, err = fs.Lstat(tree, step); isAbsent(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return info, nil
}
