package git

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

// maxFolders bounds the parsed folders that a Repo keeps.
const maxFolders = 8192

// A Tree is the files of a commit as they are stored, read on demand: no
// filter or export attribute applies, and a submodule is an empty folder.
type Tree struct {
	repo *Repo
	root entry
}

type entry struct {
	name, id string // id is empty for a submodule
	mode     fs.FileMode
	commit   pin // of a submodule
}

// Tree returns the tree of a commit, given by its full name.
func (r *Repo) Tree(commit string) (*Tree, error) {
	id, _, err := r.object(commit + "^{tree}")
	if err != nil {
		return nil, err
	}
	return &Tree{r, entry{name: ".", id: id, mode: fs.ModeDir | 0o755}}, nil
}

// ID returns the object name of a file or folder, or "" if it cannot be found.
func (t *Tree) ID(name string) string {
	e, _ := t.find(name, false)
	return e.id
}

// ChangedPaths lists, in order, the files and links that differ between two trees.
func (t *Tree) ChangedPaths(other *Tree) ([]string, error) {
	paths, err := t.repo.changedPaths(".", t.root.id, other.root.id)
	slices.Sort(paths)
	return paths, err
}

// changedPaths compares two folders, either of which may be "".
func (r *Repo) changedPaths(dir string, ids ...string) (paths []string, err error) {
	type sides struct {
		folders [2]string
		files   [2]entry
	}
	byName := map[string]sides{}
	for side, id := range ids {
		entries, err := r.list(id)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			s := byName[e.name]
			if e.mode.IsDir() {
				s.folders[side] = e.id
			} else {
				s.files[side] = e
			}
			byName[e.name] = s
		}
	}
	for name, s := range byName {
		if s.files[0] != s.files[1] {
			paths = append(paths, path.Join(dir, name))
		}
		if s.folders[0] != s.folders[1] {
			below, err := r.changedPaths(path.Join(dir, name), s.folders[:]...)
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		}
	}
	return paths, nil
}

// list returns a folder's entries, sorted by name.
func (r *Repo) list(id string) ([]entry, error) {
	r.mu.Lock()
	entries, ok := r.folders[id]
	r.mu.Unlock()
	if ok || id == "" {
		return entries, nil
	}
	_, data, err := r.object(id)
	if err != nil {
		return nil, err
	}
	for size := len(id) / 2; len(data) > 0; {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		if len(rest) < size || !tree.ValidPath(name) || name == "." || strings.Contains(name, "/") {
			return nil, fmt.Errorf("the folder %s holds a name that is not a file name: %q", id, name)
		}
		if strings.EqualFold(name, ".git") { // git would not check it out either
			return nil, fmt.Errorf("the folder %s holds %q", id, name)
		}
		e := entry{name: name, id: hex.EncodeToString(rest[:size]), mode: 0o644}
		switch strings.TrimLeft(mode, "0") {
		case "40000":
			e.mode = fs.ModeDir | 0o755
		case "160000":
			e.id, e.mode, e.commit = "", fs.ModeDir|0o755, pin(e.id)
		case "120000":
			e.mode = fs.ModeSymlink | 0o777
		case "100755":
			e.mode = 0o755
		}
		entries, data = append(entries, e), rest[size:]
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.folders) >= maxFolders {
		clear(r.folders)
	}
	r.folders[id] = entries
	return entries, nil
}

// find looks name up. It follows links within the tree: the last one only if asked.
func (t *Tree) find(name string, follow bool) (entry, error) {
	fail := func(err error) (entry, error) { return entry{}, &fs.PathError{Op: "open", Path: name, Err: err} }
	if !tree.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	const maxLinks = 40
	at, dir, rest := t.root, ".", name
	for links := 0; rest != "." && rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		if !at.mode.IsDir() {
			return fail(fs.ErrNotExist)
		}
		entries, err := t.repo.list(at.id)
		if err != nil {
			return fail(err)
		}
		i, ok := slices.BinarySearchFunc(entries, step, func(e entry, s string) int {
			return strings.Compare(e.name, s)
		})
		if !ok {
			return fail(fs.ErrNotExist)
		}
		if at = entries[i]; at.mode&fs.ModeSymlink == 0 || rest == "" && !follow {
			dir = path.Join(dir, step)
			continue
		}
		_, target, err := t.repo.object(at.id)
		if links++; err != nil {
			return fail(err)
		} else if links > maxLinks || path.IsAbs(string(target)) {
			return fail(fs.ErrNotExist)
		}
		at, dir, rest = t.root, ".", path.Join(dir, string(target), rest)
	}
	at.name = path.Base(name)
	return at, nil
}

// Open implements [fs.FS].
func (t *Tree) Open(name string) (fs.File, error) {
	e, err := t.find(name, true)
	if err != nil {
		return nil, err
	}
	if e.mode.IsDir() {
		entries, err := t.repo.list(e.id)
		dir := &folder{info: info{t.repo, e}}
		for _, e := range entries {
			dir.unread = append(dir.unread, fs.FileInfoToDirEntry(info{t.repo, e}))
		}
		return dir, err
	}
	_, data, err := t.repo.object(e.id)
	return &file{info{t.repo, e}, bytes.NewReader(data)}, err
}

// Lstat implements [fs.ReadLinkFS].
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	e, err := t.find(name, false)
	if err != nil {
		return nil, err
	}
	return info{t.repo, e}, nil
}

// ReadLink implements [fs.ReadLinkFS].
func (t *Tree) ReadLink(name string) (string, error) {
	e, err := t.find(name, false)
	if err != nil {
		return "", err
	}
	if e.mode&fs.ModeSymlink == 0 {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	_, target, err := t.repo.object(e.id)
	return string(target), err
}
