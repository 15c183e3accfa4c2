package harness

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/patchbench/patchbench/internal/tree"
)

// None runs commands on the host with the user's own rights, files and network.
// It keeps the limits, a clean environment and the cleaning up, and confines
// nothing: use it only for code you trust, or inside a sandbox of your own.
type None struct {
	// AllowPrepare lets a recipe's Prepare command run.
	AllowPrepare bool
}

// Open implements [Sandbox].
func (None) Open(ctx context.Context, spec Spec) (Box, error) {
	tools, err := findHostTools(ctx, spec.Language)
	if err != nil {
		return nil, err
	}
	// Commands see the box's own path, and a saved tree serves only a box that has the same.
	b, err := newHostBox(spec, tree.NewNumberedTemp)
	if err != nil {
		return nil, err
	}
	if dir := b.temp.Dir; Quote(dir) != dir {
		// Recipes use $OUT and $LIB_FUZZING_ENGINE unquoted.
		err := fmt.Errorf("the sandbox none cannot work in %s: set TMPDIR to a folder with a plain name", dir)
		return nil, errors.Join(err, b.Close())
	}
	b.template.Env, err = tools.environment(os.Getenv("PATH"), b.folder("home"), b.folder("home"))
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.template.Env = append(b.template.Env, "TMPDIR="+b.folder("tmp"))
	b.info = Info{
		Identity: fmt.Sprint("none ", tools.bins, b.template.Memory, b.template.Processes),
		Source:   b.folder("src"), Out: b.folder("out"), Scratch: b.folder("scratch"),
	}
	if err := b.placeTree(spec); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}
