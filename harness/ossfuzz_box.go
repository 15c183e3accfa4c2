package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/patchbench/patchbench/harness/observe"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/ossfuzz"
)

// A box whose [Spec] sets OSSFuzz is laid out as that service's image is, and has its commands.

func (i Info) commandsDir() string { return i.Scratch + "/ossfuzz" }

// placeTree moves the root of the tree into a folder of its own, if the spec asks for that.
func (b *hostBox) placeTree(spec Spec) error {
	if spec.OSSFuzz == "" {
		return nil
	}
	if err := ossfuzz.CheckName(spec.OSSFuzz); err != nil {
		return err
	}
	b.info.Source += "/" + spec.OSSFuzz
	return makeFolder(b.folder("src/" + spec.OSSFuzz))
}

// carryScript moves the carried files that the tree lacks into it. Neither of the overlay's own folders stays.
const carryScript = `set -e
if [ -d %[1]s ]; then
	(cd %[1]s && find . ! -type d) | while IFS= read -r file; do
		[ -e "$file" ] || [ -L "$file" ] || { mkdir -p "${file%%/*}" && mv "%[1]s/$file" "$file"; }
	done
fi
rm -rf %[1]s %[2]s`

// layOutOSSFuzz completes a box that holds the tree and the overlay.
func (b *Builder) layOutOSSFuzz(ctx context.Context, box Box, overlay fs.FS) error {
	info, name := box.Info(), b.recipe.Box.OSSFuzz
	if name == "" {
		return nil
	}
	if path.Base(info.Source) != name {
		return fmt.Errorf("the sandbox put the tree at %s, but OSS-Fuzz's layout needs a folder named %s", info.Source, name)
	}
	commands, err := ossfuzz.Commands()
	if err != nil {
		return err
	}
	if err := CopyIn(ctx, box, info.commandsDir(), commands); err != nil {
		return err
	}
	if overlay == nil {
		return nil
	}
	if _, err := fs.Stat(overlay, ossfuzz.Beside); !errors.Is(err, fs.ErrNotExist) {
		beside, err := fs.Sub(overlay, ossfuzz.Beside)
		if err != nil {
			return err
		}
		if err := CopyIn(ctx, box, path.Dir(info.Source), beside); err != nil {
			return err
		}
	}
	script := fmt.Sprintf(carryScript, ossfuzz.Carried, ossfuzz.Beside)
	return mustRun(ctx, box, "carrying files into the tree", Command{Script: script})
}

// addOSSFuzzCommands makes a key depend on the commands, if the recipe has them.
func (r Recipe) addOSSFuzzCommands(key *cache.Key) {
	if r.Box.OSSFuzz != "" {
		commands, _ := ossfuzz.Commands() // embedded files can always be read
		_ = key.AddTree(commands)
	}
}

// widenToSRC has the observer look at all of $SRC, since a fuzz target may lie beside the tree.
func (r Recipe) widenToSRC(w observe.Workspace) observe.Workspace {
	name, inTree := r.Box.OSSFuzz, w.Shell
	if name == "" {
		return w
	}
	for i := range w.Edited {
		w.Edited[i] = path.Join(name, w.Edited[i])
	}
	if w.Overlay != nil {
		w.Overlay = overlayFromSRC{w.Overlay, name}
	}
	w.Run = "cd " + name + "; " + w.Run
	w.Shell = func(ctx context.Context, script string, stdin []byte) ([]byte, error) {
		return inTree(ctx, "cd .. || exit\n"+script, stdin)
	}
	return w
}

// overlayFromSRC names the files of an overlay by where they lie in $SRC.
type overlayFromSRC struct {
	overlay fs.FS
	tree    string
}

func (o overlayFromSRC) Open(name string) (fs.File, error) {
	if inTree, ok := strings.CutPrefix(name, o.tree+"/"); ok {
		return o.overlay.Open(inTree)
	}
	return o.overlay.Open(path.Join(ossfuzz.Beside, name))
}
