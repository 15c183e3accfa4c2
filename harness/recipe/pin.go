package recipe

import (
	"io/fs"
	"maps"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/ossfuzz"
)

// PinTarget returns a recipe's overlay, changed so that its C or C++ fuzz target replaces a tree's own version of it.
// An input then means the same at every commit, and a time when the project's target was broken can be searched.
func PinTarget(overlay fs.FS) (fs.FS, error) {
	files := fstest.MapFS{}
	if err := addTree(files, ".", overlay); err != nil || len(files) == 0 {
		return overlay, err
	}
	for at, file := range maps.Clone(files) {
		if name, isCarried := strings.CutPrefix(at, ossfuzz.Carried+"/"); isCarried && lang.Of(name).IsC() && files[name] == nil {
			files[name] = file
			delete(files, at)
		}
	}
	return files, nil
}
