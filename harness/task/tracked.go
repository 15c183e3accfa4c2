package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

const maxTracked = 1 << 30

// Tracked returns a [Task.Tree] of the files that git tracks in the checkout dir,
// or in a folder of one, submodules included. Build products and other untracked
// files are left out. The tree stays the same while an agent edits the checkout:
// files are read now, up to 1 GiB in all. In a checkout of 1,000 files or more, those
// that are as in HEAD are read when they are needed, so its repository must stay.
func Tracked(ctx context.Context, dir string) (fs.FS, error) {
	files, err := readTracked(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("reading the checkout %s: %w", dir, err)
	}
	return files, nil
}

func readTracked(ctx context.Context, dir string) (fs.FS, error) {
	names, err := git.Tracked(ctx, dir)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("git tracks no file there")
	}
	checkout, infos := tree.Dir(dir), map[string]fs.FileInfo{}
	for _, name := range names {
		info, err := fs.Lstat(checkout, name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			continue // deleted, or a submodule that is not checked out
		} else if err != nil {
			return nil, err
		}
		infos[name] = info
	}
	unread, err := git.NewSnapshot(ctx, dir)
	if err != nil {
		return nil, err
	}
	var files []patch.Change
	var size int64
	for _, name := range names {
		info := infos[name]
		if info == nil || len(names) >= tree.Large && unread.Take(name, info) {
			continue
		}
		if size += info.Size(); size > maxTracked {
			return nil, errors.New("its files are over the limit of 1 GiB; use os.DirFS on a clean clone")
		}
		blob, err := patch.ReadBlob(checkout, name)
		if err != nil {
			return nil, err
		}
		files = append(files, patch.Change{Path: name, New: blob})
	}
	return patch.Overlay(unread, files), nil
}
