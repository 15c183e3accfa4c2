package study

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/patchbench/patchbench/harness"
)

// describeSandbox returns a sandbox's settings. One that has no JSON form counts by its type alone.
func describeSandbox(sandbox harness.Sandbox) []byte {
	settings, _ := json.Marshal(sandbox)
	return settings
}

// toolchain identifies what would build a recipe, as [Options.Toolchain] describes.
// It asks once for all the tasks that share a sandbox, an image and a compiler.
func (r *runner) toolchain(ctx context.Context, recipe harness.Recipe, sandbox harness.Sandbox) (string, error) {
	if r.opts.Toolchain != nil {
		return r.opts.Toolchain(ctx, recipe, sandbox)
	}
	if r.opts.NewGrader != nil {
		return "", nil // it may have no use for the sandbox
	}
	box := recipe.Box
	box.Hide = nil // the task's own folder
	key := fmt.Sprintf("%T %s %#v %s %s %s",
		sandbox, describeSandbox(sandbox), box, recipe.Language, recipe.Compiler, recipe.Sanitizer)

	r.mu.Lock()
	if r.toolchains[key] == nil {
		r.toolchains = with(r.toolchains, key, sync.OnceValues(func() (string, error) {
			builder, err := harness.NewBuilder(ctx, recipe, harness.Options{Sandbox: sandbox, CacheDir: r.opts.CacheDir})
			if err != nil {
				return "", err
			}
			return builder.Toolchain(), nil
		}))
	}
	identify := r.toolchains[key]
	r.mu.Unlock()
	return identify()
}

// sameToolchain reports whether two toolchains are not known to differ. The first release saved
// none, and a machine that lacks a task's image must not replace good verdicts with errors.
func sameToolchain(a, b string) bool { return a == b || a == "" || b == "" }
