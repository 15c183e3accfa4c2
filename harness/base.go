package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/harness/internal/steps"
	"github.com/patchbench/patchbench/internal/cache"
)

// A Base is a tree that many builds are made from, with edits. Its own build is recorded once, in the cache. The others
// run the same script, and skip each command whose inputs are byte for byte as recorded. Only the base is recorded,
// so nothing of one edit reaches the build of another; but each of them can read all that the base's build read and made.
//
// A Base must not be copied or changed once it is in use. It may serve several builders at once.
type Base struct {
	Tree    fs.FS // nil if the image holds it
	Overlay fs.FS // may be nil

	once      sync.Once
	digest    string
	digestErr error
	files     int
	lock      chan struct{}    // held while a build is recorded
	broken    map[string]error // why the base does not build, by the folder of its recording
}

// Digest identifies the files of a base by their content. Those of a large tree on disk are read only if some have changed.
func (b *Builder) Digest(base *Base) (string, error) {
	base.once.Do(func() {
		var key cache.Key
		base.digestErr = key.AddTree(base.Overlay)
		digest, files, err := cache.Digest(b.cacheRoot, base.Tree)
		key.AddText(digest)
		base.digest, base.files, base.digestErr = key.String(), files, errors.Join(base.digestErr, err)
		base.lock, base.broken = make(chan struct{}, 1), map[string]error{}
	})
	return base.digest, base.digestErr
}

// isBase reports whether src is its base, unchanged.
func (src Source) isBase() bool { return src.Base != nil && !src.hasOwnTree() && len(src.Edits) == 0 }

func (src Source) hasOwnTree() bool { return src.Tree != nil || src.Overlay != nil }

// own returns the tree and the overlay that src is made from.
func (src Source) own() *Base {
	if src.Base == nil || src.hasOwnTree() {
		return &Base{Tree: src.Tree, Overlay: src.Overlay}
	}
	return src.Base
}

// whyNoShortcut says why none of the builder's builds can skip commands, if so.
func (b *Builder) whyNoShortcut() string {
	switch {
	case b.recipe.Language == "go":
		return "Go has a build cache of its own"
	case b.foldersVary:
		return "the sandbox gives each build other folders"
	}
	return ""
}

// recordingDirs returns where the cache keeps the recordings of a base's build and of its tests.
func (b *Builder) recordingDirs(base *Base, prepared string, mode Mode) (build, tests string, err error) {
	digest, err := b.Digest(base)
	if err != nil {
		return "", "", fmt.Errorf("reading the tree: %w", err)
	}
	var key cache.Key
	r := b.recipe
	key.AddText(b.Fingerprint()+prepared, digest, fmt.Sprint(mode, r.Sanitizer, r.Compiler, r.LibFuzzer), r.Language, r.Build, r.Run)
	key.AddText(append([]string{r.Box.OSSFuzz, r.Box.Source}, r.Env...)...)
	build = filepath.Join(b.cacheRoot, "builds", key.String())
	key.AddText(r.Test)
	return build, filepath.Join(b.cacheRoot, "builds", key.String()), nil
}

// buildFromBase is [Builder.Build] for a source that has a base.
func (b *Builder) buildFromBase(ctx context.Context, src Source, mode Mode) (*Target, error) {
	if why := b.whyNoShortcut(); why != "" {
		return b.build(ctx, src, mode, shortcuts{whyNone: why})
	}
	base := Source{Base: src.Base, Original: src.Original}
	prepared, err := b.Prepare(ctx, base)
	if err != nil {
		return nil, err
	}
	// In an image, the Prepare command may change files that no step is seen to read.
	if own, err := b.Prepare(ctx, src); err != nil {
		return nil, err
	} else if own != prepared {
		return b.build(ctx, src, mode, shortcuts{whyNone: "the tree was prepared apart from its base"})
	}
	buildDir, testsDir, err := b.recordingDirs(src.Base, prepared, mode)
	if err != nil {
		return nil, err
	}
	built, err := b.recordBase(ctx, base, mode, buildDir)
	_, isBroken := errors.AsType[*BuildError](err)
	switch {
	case isBroken && !src.isBase():
		return b.build(ctx, src, mode, shortcuts{whyNone: "the tree does not build without the edits"})
	case err != nil:
		return nil, err
	case built != nil && src.isBase():
		built.shortcuts.testsDir, built.shortcuts.recordsTests = testsDir, true
		return built, nil
	case built != nil:
		if err := built.Close(); err != nil {
			return nil, err
		}
	}
	s := shortcuts{build: openRecording(buildDir)}
	if s.whyNone = s.build.Refused; !s.build.Unsound {
		s.testsDir, s.recordsTests = testsDir, src.isBase()
	}
	t, err := b.build(ctx, src, mode, s)
	// A failure is only believed of the skipper where a compiler explains it.
	failure, failed := errors.AsType[*BuildError](err)
	if s.build.hasSteps() && (isMachineError(err) || failed && failure.Limit == "" && !failure.blamesCode()) {
		return b.build(ctx, src, mode, shortcuts{whyNone: "the build failed when commands were skipped"})
	}
	return t, err
}

// recordBase records the base's build into dir, unless it is there. If it did build the base, it returns that.
func (b *Builder) recordBase(ctx context.Context, src Source, mode Mode, dir string) (built *Target, err error) {
	base := src.Base
	select {
	case base.lock <- struct{}{}:
		defer func() { <-base.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := base.broken[dir]; err != nil {
		return nil, err
	}
	err = cache.Fill(dir, func(partial string) (err error) {
		built, err = b.recordBuild(ctx, src, mode, partial)
		return err
	})
	if _, isBroken := errors.AsType[*BuildError](err); isBroken {
		base.broken[dir] = err
	}
	if err != nil && built != nil {
		return nil, errors.Join(err, built.Close())
	}
	return built, err
}

// recordBuild builds a base under the recorder, and writes a recording into dir.
func (b *Builder) recordBuild(ctx context.Context, base Source, mode Mode, dir string) (*Target, error) {
	t, err := b.build(ctx, base, mode, shortcuts{recordsBuild: true, whyNone: "this build was the one to be recorded"})
	failure, failed := errors.AsType[*BuildError](err)
	if err != nil && (!failed || failure.blamesCode()) {
		return nil, err
	}
	why := "the build fails when it is recorded"
	if !failed {
		trace, err := t.readTrace(ctx)
		if err != nil {
			return t, err
		}
		if trace.Disturbed == "" {
			return t, t.keepRecording(ctx, dir, trace, false, func(r recording) (string, error) { return b.prove(ctx, base, mode, t, r) })
		}
		why = "the build cannot be recorded: " + trace.Disturbed
		if err := t.Close(); err != nil {
			return nil, err
		}
	}
	if t, err = b.build(ctx, base, mode, shortcuts{whyNone: why}); err != nil {
		return nil, err
	}
	return t, recording{dir: dir, Refused: why}.save()
}

// productsScript lists the programs, libraries and objects of a build, with their sizes. Their bytes may hold the
// time, and the names of what rustc keeps for itself do.
const productsScript = `find . "$OUT" ${WORK:+"$WORK"} \( -name .git -o -name incremental \) -prune -o -type f \
	\( -perm -100 -o -name '*.[oa]' -o -name '*.so*' -o -name '*.rlib' \) -printf '%s %p\n' | LC_ALL=C sort`

// prove builds the base again with a recording, and says how that differs from the clean build, if it does.
func (b *Builder) prove(ctx context.Context, base Source, mode Mode, clean *Target, r recording) (fault string, err error) {
	again, err := b.build(ctx, base, mode, shortcuts{build: r})
	if _, failed := errors.AsType[*BuildError](err); failed || errors.Is(err, ErrUnobserved) || isLoaderFailure(err) {
		return "the build fails when commands are skipped", nil
	} else if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, again.Close()) }()
	want, err := clean.runTool(ctx, Job{Script: productsScript})
	if err != nil {
		return "", err
	}
	got, err := again.runTool(ctx, Job{Script: productsScript})
	if string(got.Stdout) != string(want.Stdout) || len(want.Stderr) > 0 || again.Unobserved() != clean.Unobserved() {
		fault = "the build makes other files when commands are skipped"
	}
	return fault, err
}

func isLoaderFailure(err error) bool {
	return err != nil && strings.Contains(err.Error(), steps.LoaderFailure)
}
