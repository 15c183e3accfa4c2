package transplant

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/patch"
)

// A draft is a tree with the changes made to it so far.
type draft struct {
	tree  fs.FS
	files map[string]patch.Change
}

func newDraft(tree fs.FS) *draft { return &draft{tree, map[string]patch.Change{}} }

// read returns nil for a file that is absent.
func (d *draft) read(path string) (*patch.Blob, error) {
	if c, ok := d.files[path]; ok {
		return c.New, nil
	}
	return patch.ReadBlob(d.tree, path)
}

// write removes the file if blob is nil.
func (d *draft) write(path string, blob *patch.Blob) error {
	c, ok := d.files[path]
	if !ok {
		var err error
		if c.Old, err = patch.ReadBlob(d.tree, path); err != nil {
			return err
		}
	}
	d.files[path] = patch.Change{Path: path, Old: c.Old, New: blob}
	return nil
}

func (d *draft) take(changes []patch.Change) (err error) {
	for _, c := range changes {
		err = errors.Join(err, d.write(c.Path, c.New))
	}
	return err
}

// changes returns the net changes, sorted by path.
func (d *draft) changes() []patch.Change {
	var changes []patch.Change
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		if c := d.files[path]; !c.Old.Equal(c.New) {
			changes = append(changes, c)
		}
	}
	return changes
}

func (d *draft) view() fs.FS { return patch.Overlay(d.tree, d.changes()) }
