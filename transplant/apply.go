package transplant

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

// MaxPatchSize is the size in bytes of the largest patch that Apply reads.
const MaxPatchSize = patch.MaxSize

// ErrTooLarge is wrapped by the [PatchError] for a patch over MaxPatchSize.
var ErrTooLarge = patch.ErrTooLarge

// ApplyOptions adjust [Apply]. The zero value applies the whole patch forwards.
type ApplyOptions struct {
	// Reverse undoes the patch. Apply never reverses one unasked.
	Reverse bool
	// Skip picks files to leave alone, by their paths in the tree. Their hunks
	// need not fit. A rename is skipped if either end is.
	Skip func(path string) bool
	// Root is the absolute path at which the patch's author saw the tree.
	// It is needed only where an absolute name has several readings.
	Root string
}

// Applied is a patch's effect on a tree.
type Applied struct {
	// Tree is the patched tree: a view that reads unchanged files from the original.
	Tree    fs.FS
	Changed []string // paths created, modified or deleted, sorted
	Skipped []string // paths left alone because of ApplyOptions.Skip, sorted
	Repairs []string // a sentence for each automatic correction, such as a recounted hunk
	// Placements has an entry for each block of [Carry] or [Replace], in order.
	Placements []Placement

	changes []patch.Change
}

// A PatchError says that a patch is malformed or unsafe, or does not fit the
// tree. A failure to read or write the tree is never a PatchError.
type PatchError struct {
	Path string // empty if no one file is at fault
	Hunk int    // counted from 1 within the file; 0 if no one hunk is at fault
	Err  error
}

func (e *PatchError) Error() string {
	return (&patch.Error{Path: e.Path, Hunk: e.Hunk, Err: e.Err}).Error()
}

func (e *PatchError) Unwrap() error { return e.Err }

// Apply works out what a unified diff, or a series of them, does to tree.
// It writes nothing. If the patch is at fault the error is a [*PatchError].
func Apply(tree fs.FS, diff []byte, opts ApplyOptions) (*Applied, error) {
	if err := readable(tree); err != nil {
		return nil, err
	}
	result, err := patch.Apply(tree, diff, patch.Options{Reverse: opts.Reverse, Skip: opts.Skip, Root: opts.Root})
	if err != nil {
		return nil, public(err)
	}
	return newApplied(tree, result), nil
}

// readable keeps a missing tree from looking like a patch that names missing files.
func readable(tree fs.FS) error {
	if _, err := fs.Stat(tree, "."); err != nil {
		return fmt.Errorf("reading the tree: %w", err)
	}
	return nil
}

// public gives a patch's fault as a *PatchError.
func public(err error) error {
	if bad, ok := errors.AsType[*patch.Error](err); ok {
		return &PatchError{Path: bad.Path, Hunk: bad.Hunk, Err: bad.Err}
	}
	return err
}

func newApplied(tree fs.FS, result patch.Result) *Applied {
	a := &Applied{Tree: patch.Overlay(tree, result.Changes), changes: result.Changes}
	a.Skipped, a.Repairs = result.Skipped, result.Repairs
	for _, change := range result.Changes {
		a.Changed = append(a.Changed, change.Path)
	}
	return a
}

// Write makes the changes in dir, which holds the original tree or a copy of
// it. On failure dir is as it was. Write never follows a symbolic link, and
// refuses to replace a file whose content is not what the patch was applied to.
func (a *Applied) Write(dir string) error {
	for _, change := range a.changes {
		now, err := patch.ReadBlob(tree.Dir(dir), change.Path)
		if err != nil {
			return err
		}
		if now != nil && change.Old != nil {
			now.Mode = change.Old.Mode // a copy, as from an embed.FS, may differ in this
		}
		if !now.Equal(change.Old) {
			return fmt.Errorf("%s in %s is not as it was in the tree that the patch was applied to", change.Path, dir)
		}
	}
	return patch.Write(dir, a.changes)
}

// Diff returns the patch that turns one tree into another, in a form that both
// [Apply] and git apply take, with modes, symbolic links and binary files.
// It leaves out .git and empty folders. The same trees give the same bytes.
func Diff(before, after fs.FS) ([]byte, error) {
	changes, err := patch.Compare(before, after)
	if err != nil {
		return nil, err
	}
	return patch.Diff(changes)
}
