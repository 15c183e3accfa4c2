package transplant

import (
	"errors"
	"io/fs"
)

// Undo is [Carry] in reverse, in the form that package curate takes: it takes
// diff, which made base, out of another version of base. It returns the new tree
// and the paths that changed, or a nil tree if the diff has no place there.
func Undo(tree, base fs.FS, diff []byte) (undone fs.FS, changed []string, err error) {
	applied, err := Carry(tree, diff, CarryOptions{Reverse: true, Base: base})
	if _, refused := errors.AsType[*PatchError](err); refused {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	return applied.Tree, applied.Changed, nil
}
