package git

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

// A Snapshot holds files of a work tree as they were, without reading them. It can only take those that are as in HEAD:
// a file is read from the disk while its stamp is the same, and from that commit once it has changed.
type Snapshot struct {
	repo      *Repo
	commit    string
	unchanged map[string]bool
	infos     map[string]fs.FileInfo
	folders   map[string][]fs.DirEntry
}

// NewSnapshot returns an empty snapshot of the work tree in and below dir. With no commit, it takes no file.
func NewSnapshot(ctx context.Context, dir string) (*Snapshot, error) {
	s := &Snapshot{
		repo: &Repo{dir: dir}, unchanged: map[string]bool{},
		infos: map[string]fs.FileInfo{".": folderInfo(".")}, folders: map[string][]fs.DirEntry{},
	}
	head, err := s.repo.words(ctx, "rev-list", "--ignore-missing", "-1", "HEAD", "--")
	if err != nil || len(head) == 0 {
		return s, err
	}
	s.commit = head[0]
	own, err := s.repo.paths(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return nil, err
	}
	for _, line := range own {
		if name, isWatched := strings.CutPrefix(line, "H "); isWatched { // git does not look at the others
			s.unchanged[name] = true
		}
	}
	changed, err := s.repo.changedFromHead(ctx)
	for _, name := range changed {
		delete(s.unchanged, name)
	}
	return s, err
}

func folderInfo(name string) fs.FileInfo {
	return info{entry: entry{name: path.Base(name), mode: fs.ModeDir | 0o755}}
}

// Take adds a file, given what Lstat said of it before the snapshot was made, and reports whether it could.
func (s *Snapshot) Take(name string, file fs.FileInfo) bool {
	if !s.unchanged[name] || !file.Mode().IsRegular() || !tree.StampOf(file).Settled() {
		return false
	}
	for ; s.infos[name] == nil; name, file = path.Dir(name), folderInfo(path.Dir(name)) {
		s.infos[name] = file
		s.folders[path.Dir(name)] = append(s.folders[path.Dir(name)], fs.FileInfoToDirEntry(file))
	}
	return true
}

// Stat implements [fs.StatFS].
func (s *Snapshot) Stat(name string) (fs.FileInfo, error) {
	if file := s.infos[name]; file != nil {
		return file, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// Open implements [fs.FS].
func (s *Snapshot) Open(name string) (fs.File, error) {
	was, err := s.Stat(name)
	if err != nil {
		return nil, err
	}
	if was.IsDir() {
		byName := func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }
		return &folder{was, slices.SortedFunc(slices.Values(s.folders[name]), byName)}, nil
	}
	onDisk := filepath.Join(s.repo.dir, name)
	isAsItWas := func() bool {
		now, err := os.Lstat(onDisk)
		return err == nil && tree.StampOf(now) == tree.StampOf(was)
	}
	if isAsItWas() {
		if data, err := os.ReadFile(onDisk); err == nil && isAsItWas() {
			return &file{was, bytes.NewReader(data)}, nil
		}
	}
	text, err := s.repo.output(context.Background(), "cat-file", "blob", s.commit+":./"+name)
	if err == nil && int64(len(text)) != was.Size() {
		err = fmt.Errorf("%s has changed, and git stores it in another form than it had in the checkout", name)
	}
	if err != nil {
		return nil, err
	}
	return &file{was, bytes.NewReader([]byte(text))}, nil
}
