package curate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
)

// minDistinctive is the length of the shortest line that is taken for one of the fix's own.
const minDistinctive = 8

// ErrEntangled is wrapped by the error for a test that is still in a tree, but too changed to be taken out.
var ErrEntangled = errors.New("the fix's test has changed too much to be taken out")

// An Undo reverses diff, which fits base exactly, in another version of base.
// It returns the new tree and the paths that it changed, or a nil tree if the
// diff has no place. transplant.Undo is one.
type Undo func(tree, base fs.FS, diff []byte) (undone fs.FS, changed []string, err error)

// A Withdrawal is a tree without the fix's tests and notes.
type Withdrawal struct {
	Tree fs.FS
	// Reference is the reference for Tree; nil if none was given.
	Reference []byte
	// Tests is the diff that puts the tests back into Tree, once Reference is applied; nil if there are none.
	Tests []byte
	// Gone lists the files whose tests from the fix were no longer there.
	Gone []string
}

// Withdraw takes the hunks of the roles [Test] and [Note] out of tree, which is
// the fixed tree or a later version, with or without the fix itself. The
// reference, if not nil, is the diff that fixes tree, and is rewritten to match.
// A nil undo takes only hunks whose context is unchanged.
//
// A file that the fix created is removed whatever it now holds, and is looked for
// by its content if it has moved. Added lines that undo cannot place are looked for
// without their context, in every file of the same kind, and may have been
// edited. What is then left of a note is removed line by line.
func (f *Fix) Withdraw(tree fs.FS, reference []byte, undo Undo) (*Withdrawal, error) {
	before, err := f.withdraw(tree, undo)
	if err != nil || reference == nil {
		return before, err
	}
	applied, err := patch.Apply(tree, reference, patch.Options{})
	if err != nil {
		return nil, fmt.Errorf("applying the reference: %w", err)
	}
	after, err := f.withdraw(patch.Overlay(tree, applied.Changes), undo)
	if err != nil {
		return nil, err
	}
	changes, err := patch.Compare(before.Tree, after.Tree)
	if err != nil {
		return nil, err
	}
	after.Tree = before.Tree
	after.Reference, err = patch.Diff(changes)
	return after, err
}

// WithTestsOf returns the fix such that [Fix.Withdraw] also takes out the tests that diff, a later change, adds to before.
func (f *Fix) WithTestsOf(before fs.FS, diff []byte) (*Fix, error) {
	later, err := split(before, diff, f.language)
	if err != nil {
		return nil, err
	}
	for _, to := range later.files {
		cameFrom := func(from file) bool { return from.Path != to.Path && holdsMost(from.Old, to.Change) }
		if slices.ContainsFunc(later.files, cameFrom) { // they were only moved
			for i := range max(len(to.spans), 1) {
				later.Hunks[to.first+i].Role = Unrelated
			}
		}
	}
	both := *f
	both.later = append(slices.Clone(f.later), later)
	return &both, nil
}

func (f *Fix) withdraw(tree fs.FS, undo Undo) (*Withdrawal, error) {
	w := withdrawer{tree: tree, base: f.after, undo: undo, loose: undo != nil, touched: map[string]bool{}}
	if undo == nil {
		w.undo = undoExactly
	}
	for _, c := range f.changes(f.indexes(Note)) {
		if left, _, err := w.take(c); err != nil {
			return nil, err
		} else if len(left) > 0 {
			if err := w.removeLines(c.Path, left); err != nil {
				return nil, err
			}
		}
	}
	withTests, result := w.tree, &Withdrawal{}
	clear(w.touched)
	for _, fix := range append(slices.Clone(f.later), f) {
		w.base = fix.after
		for _, c := range fix.changes(fix.indexes(Test)) {
			switch left, taken, err := w.take(c); {
			case err != nil:
				return nil, err
			case len(left) > 0:
				return nil, fmt.Errorf("%s: %w", c.Path, ErrEntangled)
			case !taken && c.New != nil && fix == f:
				result.Gone = append(result.Gone, c.Path)
			}
		}
	}
	var tests []patch.Change
	for _, name := range slices.Sorted(maps.Keys(w.touched)) {
		old, oldErr := patch.ReadBlob(w.tree, name)
		now, nowErr := patch.ReadBlob(withTests, name)
		if err := errors.Join(oldErr, nowErr); err != nil {
			return nil, err
		}
		tests = append(tests, patch.Change{Path: name, Old: old, New: now})
	}
	diff, err := patch.Diff(tests)
	result.Tree = w.tree
	if len(diff) > 0 {
		result.Tests = diff
	}
	return result, err
}

func undoExactly(tree, _ fs.FS, diff []byte) (fs.FS, []string, error) {
	applied, err := patch.Apply(tree, diff, patch.Options{Reverse: true})
	if _, misfit := errors.AsType[*patch.Error](err); misfit {
		return nil, nil, nil
	}
	var changed []string
	for _, c := range applied.Changes {
		changed = append(changed, c.Path)
	}
	return patch.Overlay(tree, applied.Changes), changed, err
}

type withdrawer struct {
	tree, base fs.FS
	undo       Undo
	loose      bool
	touched    map[string]bool
}

func (w *withdrawer) put(name string, blob *patch.Blob) {
	w.tree, w.touched[name] = patch.Overlay(w.tree, []patch.Change{{Path: name, New: blob}}), true
}

// take undoes one file's change. If it cannot, left has the added lines that the file still holds.
func (w *withdrawer) take(c patch.Change) (left []string, taken bool, err error) {
	now, err := patch.ReadBlob(w.tree, c.Path)
	switch {
	case err != nil || c.New == nil:
		return nil, false, err
	case now.Equal(c.New), now != nil && c.Old == nil:
		w.put(c.Path, c.Old)
		return nil, true, nil
	case c.Old == nil:
		if taken, err = w.takeMoved(c); !taken && err == nil && w.loose {
			taken, err = w.takeLoosely(c)
		}
		return nil, taken, err
	}
	diff, err := patch.Diff([]patch.Change{c})
	if err != nil {
		return nil, false, err
	}
	tree, changed, err := w.undo(w.tree, w.base, diff)
	if err != nil {
		return nil, false, err
	}
	if tree == nil {
		if w.loose {
			taken, err = w.takeLoosely(c)
		}
		now, readErr := patch.ReadBlob(w.tree, c.Path)
		return stillThere(c, now), taken, errors.Join(err, readErr)
	}
	for _, name := range changed {
		w.touched[name] = true
	}
	w.tree = tree
	return nil, true, nil
}

// takeMoved removes the file that c created from wherever it now lies. Under
// another name it must be new and the same; under its own, new and much the same will do.
func (w *withdrawer) takeMoved(c patch.Change) (taken bool, err error) {
	tree := w.tree
	err = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		sameName := d.Name() == path.Base(c.Path)
		_, wasErr := fs.Lstat(w.base, name)
		isNew := errors.Is(wasErr, fs.ErrNotExist)
		if !sameName && (!isNew || len(c.New.Data) < minDistinctive) {
			return nil
		}
		blob, err := patch.ReadBlob(tree, name)
		if blob.Equal(c.New) || sameName && isNew && holdsMost(blob, c) {
			w.put(name, nil)
			taken = true
		}
		return err
	})
	return taken, err
}

// holdsMost reports whether a file has most of the lines that are new in c.
func holdsMost(file *patch.Blob, c patch.Change) bool {
	return 2*len(stillThere(c, file)) > len(stillThere(c, c.New))
}

// stillThere returns the lines, trimmed, that are new in c and are in now.
func stillThere(c patch.Change, now *patch.Blob) (left []string) {
	set := func(b *patch.Blob) map[string]bool {
		s := map[string]bool{}
		for _, line := range lines(b) {
			s[strings.TrimSpace(line)] = true
		}
		return s
	}
	old, present := set(c.Old), set(now)
	for line := range set(c.New) {
		if len(line) >= minDistinctive && !old[line] && present[line] {
			left = append(left, line)
		}
	}
	return left
}

func (w *withdrawer) removeLines(name string, unwanted []string) error {
	blob, err := patch.ReadBlob(w.tree, name)
	if err != nil {
		return err
	}
	isUnwanted := func(line string) bool { return slices.Contains(unwanted, strings.TrimSpace(line)) }
	kept := slices.DeleteFunc(lines(blob), isUnwanted)
	w.put(name, &patch.Blob{Data: []byte(strings.Join(kept, "")), Mode: blob.Mode})
	return nil
}
