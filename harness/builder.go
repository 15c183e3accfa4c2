package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"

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
	preparing sync.Mutex

	survey       survey
	compiler     Compiler
	compilerName string // with its version
	toolchainKey string // covers what a compiled file depends on
	foldersVary  bool   // from box to box
}

// NewBuilder checks that the sandbox has the recipe's toolchain and that its sanitizer works.
func NewBuilder(ctx context.Context, recipe Recipe, opts Options) (*Builder, error) {
	cacheRoot, err := cache.Root(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	b := &Builder{
		recipe:    recipe.withDefaults(),
		sandbox:   opts.Sandbox,
		workers:   cmp.Or(max(opts.Workers, 0), runtime.GOMAXPROCS(0)),
		cacheRoot: cacheRoot,
		warming:   make(chan struct{}, 1),
	}
	b.recipe.Box.Hide = append(slices.Clone(b.recipe.Box.Hide), cacheRoot)
	if b.sandbox == nil {
		b.sandbox = Local{}
	}
	cache.Sweep(cacheRoot)
	box, err := b.sandbox.Open(ctx, b.recipe.Box)
	if err != nil {
		return nil, err
	}
	host, isHost := box.(*hostBox)
	b.foldersVary = isHost && host.template.Root == ""
	if err := errors.Join(b.chooseToolchain(ctx, box), box.Close()); err != nil {
		return nil, err
	}
	return b, nil
}

// Fingerprint identifies, for cache keys, all that a result depends on besides the recipe and
// the tree: the sandbox and its image, the toolchain, the harness's own tools, what commands
// inherit from the machine, and whether inputs run side by side.
func (b *Builder) Fingerprint() string {
	var key cache.Key
	key.AddText(b.survey.machine, strconv.FormatBool(b.workers > 1))
	key.AddText(b.toolchainKey, string(b.recipe.Observe), observe.Version())
	b.recipe.addOSSFuzzCommands(&key)
	return key.String()
}

// Toolchain is the part of the [Builder.Fingerprint] that like-installed machines share:
// the sandbox, its image and its compilers, but not cores, kernel or limits.
func (b *Builder) Toolchain() string { return b.toolchainKey }

// Compiler returns the name and version of the compiler that builds targets, such as "clang 14.0.6".
func (b *Builder) Compiler() string { return b.compilerName }

// A Source is a tree to build.
type Source struct {
	Tree    fs.FS  // nil if the image holds it
	Overlay fs.FS  // laid over Tree; may be nil
	Edits   []Edit // made last
	// Original, if not nil, is what the files were made from by editing their code. The recipe's Prepare
	// command runs on that, or else on the files; so give a change that you do not trust as Edits.
	Original *Base
	// Saved is a folder that [Target.Save] wrote for the same Tree and Overlay, to start from.
	Saved string
	// Base, if not nil, lets [Builder.Build] skip the commands whose inputs are as they were in the base's build.
	// It also gives the files, if Tree and Overlay are both nil.
	Base *Base
}

// A BuildError says that the recipe's build command failed. Any other error of
// [Builder.Build] is a fault of the machine.
type BuildError struct{ Output }

func (e *BuildError) Error() string {
	return fmt.Sprintf("the build failed (%v):\n%s", e.Exit, e.Tail())
}

// Build builds src in a new box. The caller must close the target.
// A build that the machine may have disturbed is made once more, in another box.
func (b *Builder) Build(ctx context.Context, src Source, mode Mode) (*Target, error) {
	if src.Base != nil {
		return b.buildFromBase(ctx, src, mode)
	}
	return b.build(ctx, src, mode, shortcuts{})
}

func (b *Builder) build(ctx context.Context, src Source, mode Mode, s shortcuts) (*Target, error) {
	for isRepeat := false; ; isRepeat = true {
		t, err := b.Stage(ctx, src, mode)
		if err != nil {
			return nil, err
		}
		t.shortcuts = s
		if err = t.Build(ctx); err == nil {
			err = t.countSkipped(ctx)
		}
		_, failed := errors.AsType[*BuildError](err)
		settled := isRepeat || !t.doubtfulBuild && !isMachineError(err) || failed && s.recordsBuild // a plain build follows that
		if settled && err == nil {
			return t, nil
		}
		if closeErr := t.Close(); settled || closeErr != nil {
			return nil, errors.Join(err, closeErr)
		}
	}
}

// Stage is [Builder.Build] without running the build command.
func (b *Builder) Stage(ctx context.Context, src Source, mode Mode) (*Target, error) {
	if err := b.recipe.checkTracing(); mode == ForTracing && err != nil {
		return nil, err
	}
	box, err := b.open(ctx, src)
	if err != nil {
		return nil, err
	}
	t, err := b.stageIn(ctx, box, src, mode)
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return t, nil
}

func (b *Builder) stageIn(ctx context.Context, box Box, src Source, mode Mode) (*Target, error) {
	largeKey, err := b.largeTreeKey(src)
	if err != nil {
		return nil, err
	}
	own := src.own()
	src.Tree, src.Overlay = own.Tree, own.Overlay
	if err := b.populate(ctx, box, src, mode, largeKey); err != nil {
		return nil, err
	}
	recipe, compiler := b.recipe, b.compiler
	if recipe.Compiler == ImageCompiler {
		compiler = ImageCompiler
	} else if mode == ForFuzzing {
		compiler = Clang
		if err := recipe.checkLibFuzzer(ctx, box); err != nil {
			return nil, err
		}
	}
	recipe.Build = recipe.buildPrefix(mode) + recipe.Build
	env := recipe.environment(box.Info(), compiler, mode)
	if recipe.wantsOSSFuzzEnv(src) {
		env = append(b.ossFuzzEnv(box.Info()), env...)
		if err := mustRun(ctx, box, "making $WORK", Command{Script: "mkdir -p " + box.Info().workDir()}); err != nil {
			return nil, err
		}
	}
	t := newTarget(box, recipe, env, b.workers)
	t.observation.mode, t.observation.overlay, t.observation.treeKey = mode, src.Overlay, largeKey
	t.observation.cacheDir = filepath.Join(b.cacheRoot, "observe-"+b.toolchainKey)
	t.observation.noteEdits(src.Edits)
	return t, nil
}

// populate puts the tools, the tree and its edits into a new box.
func (b *Builder) populate(ctx context.Context, box Box, src Source, mode Mode, largeKey string) error {
	info := box.Info()
	if err := b.installTools(ctx, box); err != nil {
		return err
	}
	source, out := builtTree(info)
	found, err := restoreSaved(ctx, box, src.Saved, source, out)
	if err == nil && !found {
		err = b.copyTree(ctx, box, src, largeKey)
	}
	if err == nil {
		err = b.layOutOSSFuzz(ctx, box, src.Overlay)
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
