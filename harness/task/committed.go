package task

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

// Committed is [Tracked] for the checkout as it is at HEAD. It also returns, as a diff against that tree, the
// changes that are not committed: what an agent leaves behind. They include the new source files that git neither
// tracks nor ignores, unless those lie in a build folder. The diff is empty if there are none.
func Committed(ctx context.Context, dir string) (files fs.FS, uncommitted []byte, err error) {
	if files, err = Tracked(ctx, dir); err != nil {
		return nil, nil, err
	}
	changes, err := uncommittedChanges(ctx, dir)
	if err == nil {
		slices.SortFunc(changes, func(a, b patch.Change) int { return strings.Compare(a.Path, b.Path) })
		uncommitted, err = patch.Diff(changes)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("comparing the checkout %s with its HEAD: %w", dir, err)
	}
	return patch.Overlay(files, patch.Inverse(changes)), uncommitted, nil
}

func uncommittedChanges(ctx context.Context, dir string) (changes []patch.Change, err error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	commit, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	head, err := repo.Tree(commit)
	if err != nil {
		return nil, err
	}
	status, err := repo.Status(ctx)
	if err != nil {
		return nil, err
	}
	work := tree.Dir(dir)
	added := slices.DeleteFunc(status.Untracked, func(name string) bool {
		return lang.Of(name) == "" || inBuildFolder(work, name) || slices.Contains(status.Changed, name)
	})
	for _, name := range slices.Concat(status.Changed, added) {
		if _, err := fs.Lstat(work, name+"/.git"); err == nil {
			inner, err := uncommittedChanges(ctx, filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			for _, c := range inner {
				c.Path = name + "/" + c.Path
				changes = append(changes, c)
			}
			continue
		}
		c := patch.Change{Path: name}
		if c.Old, err = patch.ReadBlob(head, status.Prefix+name); err != nil {
			return nil, err
		}
		if c.New, err = patch.ReadBlob(work, name); err != nil {
			return nil, err
		}
		if !c.Old.Equal(c.New) {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// inBuildFolder reports whether a file lies in a folder that a build tool made, or in a recipe.
func inBuildFolder(work fs.FS, name string) bool {
	marks := []string{"CMakeCache.txt", "meson-info", "config.status", "CACHEDIR.TAG", settingsFile}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		marked := func(mark string) bool {
			_, err := fs.Lstat(work, path.Join(dir, mark))
			return err == nil
		}
		if path.Base(dir) == "CMakeFiles" || slices.ContainsFunc(marks, marked) {
			return true
		}
	}
	return false
}
