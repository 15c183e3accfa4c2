package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"syscall"

	"github.com/patchbench/patchbench/harness/observe"
	"github.com/patchbench/patchbench/internal/cache"
)

// Options adjust a [Builder]. The zero value works.
type Options struct {
	// Sandbox is where code runs. Nil means [Local].
	Sandbox Sandbox
	// Workers is how many inputs a target replays at once. Zero means one for each core.
	Workers int
	// CacheDir holds what is costly to make again. Empty means patchbench in [os.UserCacheDir].
	CacheDir string
}

// A Builder builds targets from one recipe. It is safe for concurrent use and holds no box.
type Builder struct {
	recipe    Recipe
	sandbox   Sandbox
	workers   int
	cacheRoot string
	warming   chan struct{} // held while Go's standard library is compiled

	compiler    Compiler
	fingerprint string
}

// NewBuilder checks that the sandbox has the recipe's toolchain and that its sanitizer works.
func NewBuilder(ctx context.Context, recipe Recipe, opts Options) (*Builder, error) {
	cacheRoot, err := cache.Root(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	b := &Builder{recipe: recipe.withDefaults(), sandbox: opts.Sandbox, workers: cmp.Or(max(opts.Workers, 0), runtime.GOMAXPROCS(0))}
	b.cacheRoot, b.warming = cacheRoot, make(chan struct{}, 1)
	b.recipe.Box.Hide = append(slices.Clone(b.recipe.Box.Hide), cacheRoot)
	if b.sandbox == nil {
		b.sandbox = Local{}
	}
	box, err := b.sandbox.Open(ctx, b.recipe.Box)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(b.chooseToolchain(ctx, box), box.Close()); err != nil {
		return nil, err
	}
	return b, nil
}

// Fingerprint identifies the sandbox, its toolchain and the harness's own tools, for cache keys.
func (b *Builder) Fingerprint() string {
	var key cache.Key
	key.AddText(b.fingerprint, string(b.recipe.Observe), observe.Version())
	return key.String()
}

// A Source is a tree to build.
type Source struct {
	Tree    fs.FS  // nil if the image holds it
	Overlay fs.FS  // laid over Tree; may be nil
	Edits   []Edit // made last
	// Saved is a folder that [Target.Save] wrote for the same Tree and Overlay, to start from.
	Saved string
}

// A BuildError says that the recipe's build command failed. Any other error of
// [Builder.Build] is a fault of the machine.
type BuildError struct{ Output }

func (e *BuildError) Error() string {
	return fmt.Sprintf("the build failed (%v):\n%s", e.Exit, e.Tail())
}

// Build builds src in a new box. The caller must close the target.
func (b *Builder) Build(ctx context.Context, src Source, mode Mode) (*Target, error) {
	t, err := b.Stage(ctx, src, mode)
	if err != nil {
		return nil, err
	}
	if err := t.Build(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Stage is [Builder.Build] without running the build command.
func (b *Builder) Stage(ctx context.Context, src Source, mode Mode) (*Target, error) {
	if err := b.recipe.checkTracing(); mode == ForTracing && err != nil {
		return nil, err
	}
	box, err := b.sandbox.Open(ctx, b.recipe.Box)
	if err != nil {
		return nil, err
	}
	compiler := b.compiler
	if b.recipe.Compiler == ImageCompiler {
		compiler = ImageCompiler
	}
	err = b.furnish(ctx, box, src, mode)
	if err == nil && mode == ForFuzzing && compiler != ImageCompiler {
		compiler, err = Clang, b.recipe.checkLibFuzzer(ctx, box)
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	recipe := b.recipe
	recipe.Build = recipe.buildPrefix(mode) + recipe.Build
	t := newTarget(box, recipe, recipe.environment(box.Info(), compiler, mode), b.workers)
	t.observation.mode, t.observation.overlay = mode, src.Overlay
	t.observation.noteEdits(src.Edits)
	return t, nil
}

func (b *Builder) furnish(ctx context.Context, box Box, src Source, mode Mode) error {
	info := box.Info()
	if err := restoreFolder(ctx, box, b.toolsIn(info)); err != nil {
		return err
	}
	source, out := builtTree(info)
	found, err := restoreSaved(ctx, box, src.Saved, source, out)
	if err == nil && !found {
		err = CopyIn(ctx, box, info.Source, src.Tree, src.Overlay)
	}
	if err == nil && b.recipe.Language == "go" {
		if found, err = restoreSaved(ctx, box, src.Saved, goCache(info)); err == nil && !found {
			err = b.warmGoCache(ctx, box, mode)
		}
	}
	if err != nil {
		return err
	}
	return applyEdits(ctx, box, src.Edits)
}

func (t *Target) runBuild(ctx context.Context, script string) error {
	out, err := t.Exec(ctx, Job{Script: script, Timeout: t.recipe.Timeouts.Build})
	switch {
	case err != nil || out.OK():
		return err
	case out.Limit == MemoryLimit || out.Limit == ProcessLimit:
		return fmt.Errorf("the build went %v; raise it", out.Exit)
	case out.Limit == "" && out.Code == 128+int(syscall.SIGKILL):
		return fmt.Errorf("the build was killed, perhaps for want of memory:\n%s", out.Tail())
	}
	if err := t.machineFault(ctx, out, true); err != nil {
		return err
	}
	return &BuildError{out}
}
