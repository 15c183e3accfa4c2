package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/patchbench/patchbench/harness/crash"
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
	recipe  Recipe
	sandbox Sandbox
	workers int

	compiler    Compiler
	tools       string // the cached archive of the runner and the driver
	fingerprint string
}

// NewBuilder checks that the sandbox has the recipe's toolchain and that its sanitizer works.
func NewBuilder(ctx context.Context, recipe Recipe, opts Options) (*Builder, error) {
	cacheRoot, err := cache.Root(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	b := &Builder{recipe: recipe.withDefaults(), sandbox: opts.Sandbox, workers: cmp.Or(max(opts.Workers, 0), runtime.GOMAXPROCS(0))}
	b.recipe.Box.Hide = append(slices.Clone(b.recipe.Box.Hide), cacheRoot)
	if b.sandbox == nil {
		b.sandbox = Local{}
	}
	box, err := b.sandbox.Open(ctx, b.recipe.Box)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(b.chooseToolchain(ctx, box, cacheRoot), box.Close()); err != nil {
		return nil, err
	}
	return b, nil
}

// Fingerprint identifies the sandbox, its toolchain and the harness's own tools, for cache keys.
func (b *Builder) Fingerprint() string { return b.fingerprint }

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
	err = b.furnish(ctx, box, src)
	if err == nil && mode == ForFuzzing && compiler != ImageCompiler {
		compiler, err = Clang, b.recipe.checkLibFuzzer(ctx, box)
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return newTarget(box, b.recipe, b.recipe.environment(box.Info(), compiler, mode), b.workers), nil
}

func (b *Builder) furnish(ctx context.Context, box Box, src Source) error {
	info := box.Info()
	if err := restoreFolder(ctx, box, info.toolsDir(), b.tools); err != nil {
		return err
	}
	haveTree := false
	if src.Saved != "" {
		for _, s := range b.recipe.savedFolders(info, true) {
			file := filepath.Join(src.Saved, s.file)
			if !exists(file) {
				continue
			}
			if err := restoreFolder(ctx, box, s.dir, file); err != nil {
				return err
			}
			haveTree = haveTree || s.dir == info.Source
		}
	}
	if !haveTree {
		if err := CopyIn(ctx, box, info.Source, src.Tree, src.Overlay); err != nil {
			return err
		}
	}
	return applyEdits(ctx, box, src.Edits)
}

type savedFolder struct{ dir, file string }

// savedFolders lists what [Target.Save] keeps. A built tree holds absolute paths,
// so its files are named for them and serve only a box that has the same.
func (r Recipe) savedFolders(box Info, tree bool) []savedFolder {
	var folders []savedFolder
	if r.Language == "go" {
		folders = append(folders, savedFolder{box.cacheDir(), "cache.tar"})
	}
	if tree {
		var key cache.Key
		key.AddText(box.Source, box.Out)
		folders = append(folders, savedFolder{box.Source, key.String() + "-src.tar"}, savedFolder{box.Out, key.String() + "-out.tar"})
	}
	return folders
}

// Save writes what later builds can start from into the host folder dir: Go's
// build cache, and with tree set the built tree, which is only sound for a build
// that tracks its dependencies. Whoever starts from it can read all of it.
func (t *Target) Save(ctx context.Context, dir string, tree bool) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, s := range t.recipe.savedFolders(t.box.Info(), tree) {
		if err := saveFolder(ctx, t.box, s.dir, filepath.Join(dir, s.file)); err != nil {
			return err
		}
	}
	return nil
}

// Build runs the recipe's build command on the target's tree as it is now.
func (t *Target) Build(ctx context.Context) error {
	out, err := t.Exec(ctx, Job{Script: t.recipe.Build, Timeout: t.recipe.Timeouts.Build})
	switch {
	case err != nil || out.OK():
		return err
	case out.Limit == MemoryLimit || out.Limit == ProcessLimit:
		return fmt.Errorf("the build went %v; raise it", out.Exit)
	case out.Limit == "" && out.Code == 128+int(syscall.SIGKILL):
		return fmt.Errorf("the build was killed, perhaps for want of memory:\n%s", out.Tail())
	}
	if err := machineFault(out, true); err != nil {
		return err
	}
	return &BuildError{out}
}

// machineFault returns an error if a failed command shows that the machine is to blame.
func machineFault(out Output, diskMayBeFull bool) error {
	signs := []string{"Killed signal terminated program", "unable to execute command: Killed", "isk quota exceeded"}
	if diskMayBeFull {
		signs = append(signs, "o space left on device")
	}
	for _, log := range [][]byte{out.Stderr, out.Stdout} {
		if line := crash.StartupFailure(log); line != "" {
			return fmt.Errorf("the sanitizer could not start: %s", line)
		}
		for _, sign := range signs {
			if bytes.Contains(log, []byte(sign)) {
				return fmt.Errorf("the machine ran out of disk space or memory:\n%s", out.Tail())
			}
		}
	}
	return nil
}
