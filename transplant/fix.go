package transplant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// A Fix is the change that one or more commits made.
type Fix struct {
	Commit string // the full name of the last commit
	Parent string // the full name of the first commit's first parent
	// Commits holds the full names of all the fix's commits, newest first.
	Commits []string

	// After is the tree of Commit, and Before is that tree without the fix.
	// Before is the tree of Parent unless other commits lie between the fix's own.
	Before, After fs.FS

	// Diff turns Before into After. Source is its part in non-test source
	// files, and Tests its part in tests and their data; either may be empty.
	Diff, Source, Tests []byte
}

// Fix reads the fix made by the given commits, in any order. They must lie on
// one line of descent. A merge stands for all that it brought to its first parent.
func (r *Repo) Fix(ctx context.Context, commits ...string) (*Fix, error) {
	if err := r.checkWhole(ctx); err != nil {
		return nil, err
	}
	commits, err := r.newestFirst(ctx, commits)
	if err != nil {
		return nil, err
	}
	fix := &Fix{Commit: commits[0], Commits: commits}
	if fix.After, err = r.git.Tree(fix.Commit); err != nil {
		return nil, err
	}
	draft := newDraft(fix.After)
	for _, commit := range commits {
		if fix.Parent, err = r.git.Resolve(ctx, commit+"^"); err != nil {
			return nil, errors.Join(ctx.Err(), fmt.Errorf("the fix %.7s has no parent", commit))
		}
		changes, err := r.changes(commit, fix.Parent)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			if err := takeOut(draft, change); err != nil {
				return nil, fmt.Errorf("taking %.7s out of %.7s: %w", commit, fix.Commit, err)
			}
		}
	}
	fix.Before = draft.view()
	forward := patch.Inverse(draft.changes())
	if len(forward) == 0 {
		return nil, fmt.Errorf("the fix %.7s changes no file", fix.Commit)
	}
	part := func(role lang.Role) ([]byte, error) {
		other := func(c patch.Change) bool { return roleOf(c.Path) != role }
		return patch.Diff(slices.DeleteFunc(slices.Clone(forward), other))
	}
	var errs [3]error
	fix.Diff, errs[0] = patch.Diff(forward)
	fix.Source, errs[1] = part(lang.Source)
	fix.Tests, errs[2] = part(lang.Test)
	return fix, errors.Join(errs[:]...)
}

func roleOf(path string) lang.Role { return lang.Classify(cmp.Or(lang.Of(path), lang.C), path) }

// newestFirst resolves and orders the commits of a fix.
func (r *Repo) newestFirst(ctx context.Context, revs []string) ([]string, error) {
	if len(revs) == 0 {
		return nil, errors.New("a fix needs at least one commit")
	}
	ancestors := map[string]int{}
	for _, rev := range revs {
		commit, err := r.git.Resolve(ctx, rev)
		if err != nil {
			return nil, err
		}
		ancestors[commit] = 0
	}
	commits := slices.Sorted(maps.Keys(ancestors))
	for i, a := range commits {
		for _, b := range commits[:i] {
			older, err := r.git.IsAncestor(ctx, a, b)
			newer, err2 := r.git.IsAncestor(ctx, b, a)
			switch {
			case err != nil || err2 != nil:
				return nil, errors.Join(err, err2)
			case older:
				ancestors[b]++
			case newer:
				ancestors[a]++
			default:
				return nil, fmt.Errorf("neither of %.7s and %.7s descends from the other: "+
					"name the merge that joins them", a, b)
			}
		}
	}
	slices.SortFunc(commits, func(a, b string) int { return ancestors[b] - ancestors[a] })
	return commits, nil
}

// changes lists what turns the tree of one commit into that of another.
func (r *Repo) changes(from, to string) ([]patch.Change, error) {
	before, err := r.git.Tree(from)
	if err != nil {
		return nil, err
	}
	after, err := r.git.Tree(to)
	if err != nil {
		return nil, err
	}
	paths, err := before.ChangedPaths(after)
	if err != nil {
		return nil, err
	}
	changes := make([]patch.Change, len(paths))
	for i, path := range paths {
		c := &changes[i]
		c.Path = path
		if c.Old, err = patch.ReadBlob(before, path); err != nil {
			return nil, err
		}
		if c.New, err = patch.ReadBlob(after, path); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// takeOut makes a change in a draft where other commits may have changed the file since.
func takeOut(d *draft, change patch.Change) error {
	now, err := d.read(change.Path)
	if err != nil {
		return err
	}
	if now.Equal(change.Old) {
		return d.write(change.Path, change.New)
	}
	diff, err := patch.Diff([]patch.Change{change})
	if err != nil || len(diff) == 0 {
		return err
	}
	base := patch.Overlay(d.tree, []patch.Change{{Path: change.Path, New: change.Old}})
	applied, err := Carry(d.view(), diff, CarryOptions{Base: base})
	if _, refused := errors.AsType[*PatchError](err); refused && roleOf(change.Path) != lang.Source {
		return nil // such as a change log that has grown
	} else if err != nil {
		return err
	}
	return d.take(applied.changes)
}
