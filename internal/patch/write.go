package patch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/internal/tree"
)

// Write makes the changes in dir, or on failure leaves dir as it was. It never
// writes through a symbolic link, and removes folders that it empties.
// It does not compare what it replaces with Change.Old.
func Write(dir string, changes []Change) error {
	for _, change := range changes {
		if err := checkPath(change.Path); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if len(changes) == 0 {
		return nil
	}
	t := &transaction{root: root, stage: ".patch-" + rand.Text()}
	if err := root.Mkdir(t.stage, 0o700); err != nil {
		return err
	}
	if err = t.run(changes); err != nil {
		for _, undo := range slices.Backward(t.undo) {
			if undoErr := undo(); undoErr != nil {
				return fmt.Errorf("%w; could not restore %s, whose old files are in %s: %w", err, dir, t.stage, undoErr)
			}
		}
	}
	return errors.Join(err, root.RemoveAll(t.stage))
}

// A transaction changes a tree by renames to and from a staging folder, each
// of which can be undone.
type transaction struct {
	root  *os.Root
	stage string
	undo  []func() error
}

func (t *transaction) run(changes []Change) error {
	staged := func(kind string, i int) string { return t.stage + "/" + kind + strconv.Itoa(i) }
	olds := make([]fs.FileInfo, len(changes))
	for i, change := range changes {
		var err error
		if olds[i], err = lstatUnlinked(tree.Root(t.root), change.Path); err != nil {
			return err
		}
		if olds[i] != nil && olds[i].IsDir() {
			olds[i] = nil
		}
		if change.New != nil {
			if err := t.create(staged("new", i), change.New, olds[i]); err != nil {
				return fmt.Errorf("writing %s: %w", change.Path, err)
			}
		}
	}
	// Everything old goes first, since a folder may take a file's place or the reverse.
	for i, change := range changes {
		if olds[i] != nil {
			if err := t.rename(change.Path, staged("old", i)); err != nil {
				return err
			}
		}
	}
	for i, change := range changes {
		if olds[i] != nil && change.New == nil {
			t.prune(change.Path)
		}
	}
	for i, change := range changes {
		if change.New == nil {
			continue
		}
		if err := t.makeParents(change.Path); err != nil {
			return err
		}
		if _, err := t.root.Lstat(change.Path); err == nil {
			return &fs.PathError{Op: "write", Path: change.Path, Err: fs.ErrExist}
		}
		if err := t.rename(staged("new", i), change.Path); err != nil {
			return err
		}
	}
	return nil
}

// create writes blob with the permissions of the file that it replaces, if any.
func (t *transaction) create(name string, blob *Blob, old fs.FileInfo) error {
	if blob.isLink() {
		return t.root.Symlink(string(blob.Data), name)
	}
	perm := blobMode(blob.Mode)
	if err := t.root.WriteFile(name, blob.Data, perm); err != nil || old == nil || !old.Mode().IsRegular() {
		return err
	}
	kept := old.Mode().Perm()
	if blobMode(kept) != perm {
		kept = kept&^0o111 | kept>>2&perm&0o111
	}
	return t.root.Chmod(name, kept)
}

func (t *transaction) rename(from, to string) error {
	if err := t.root.Rename(from, to); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return t.root.Rename(to, from) })
	return nil
}

// prune removes the folders above name for as long as they are empty.
func (t *transaction) prune(name string) {
	for _, dir := range slices.Backward(parents(name)) {
		info, err := t.root.Lstat(dir)
		if err != nil || t.root.Remove(dir) != nil {
			return
		}
		t.undo = append(t.undo, func() error { return t.root.Mkdir(dir, info.Mode().Perm()) })
	}
}

func (t *transaction) makeParents(name string) error {
	for _, dir := range parents(name) {
		info, err := t.root.Lstat(dir)
		switch {
		case isAbsent(err):
			if err := t.root.Mkdir(dir, 0o755); err != nil {
				return err
			}
			t.undo = append(t.undo, func() error { return t.root.Remove(dir) })
		case err != nil:
			return err
		case !info.IsDir():
			return fmt.Errorf("cannot write %s: %s is a file or a symbolic link", name, dir)
		}
	}
	return nil
}
