package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/patch"
)

// A buildEffect is what the recipe's own build and tests do to the unchanged tree:
// the digest of what they leave at each path that they touch.
type buildEffect map[string]string

func digestOf(b *patch.Blob) string {
	var key cache.Key
	if b != nil {
		key.Add([]byte(b.Mode.String()), b.Data)
	}
	return key.String()
}

// explains reports whether c is the build's doing. What a new file holds may differ from build to build.
func (e buildEffect) explains(c patch.Change) bool {
	own, ok := e[c.Path]
	return ok && (c.Old == nil || own == digestOf(c.New))
}

const effectFile = "effect.json"

// errUnfinished keeps the effect of a build that may go better next time out of the cache.
var errUnfinished = errors.New("the build or its tests did not finish")

// learnBuild returns the build's effect, from the cache if an earlier run on the task needed it.
func (s *snapshot) learnBuild(ctx context.Context) (effect buildEffect, err error) {
	builder, err := s.builder(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := s.effectDir(builder)
	if err != nil {
		return nil, err
	}
	err = cache.Fill(dir, func(partial string) (err error) {
		if effect, err = s.build(ctx, builder); err != nil {
			return err
		}
		data, err := json.Marshal(effect)
		return errors.Join(err, os.WriteFile(filepath.Join(partial, effectFile), data, 0o644))
	})
	if errors.Is(err, errUnfinished) {
		return effect, nil
	} else if err != nil || effect != nil {
		return effect, err
	}
	data, err := os.ReadFile(filepath.Join(dir, effectFile))
	if err == nil {
		err = json.Unmarshal(data, &effect)
	}
	return effect, err
}

func (s *snapshot) effectDir(builder *harness.Builder) (string, error) {
	recipe := s.task.Recipe
	recipe.Box.Hide = nil // where the task's folder is does not matter
	var key cache.Key
	key.AddText(cache.LibraryVersion(), builder.Fingerprint(), fmt.Sprintf("%#v %q", recipe, s.task.Editable))
	root, err := cache.Root(s.cacheDir)
	err = errors.Join(err, key.AddTree(s.tree), key.AddTree(s.task.Overlay))
	return filepath.Join(root, "build-effects", key.String()), err
}

// build runs the recipe's build and tests on the unchanged tree, in a box of its own.
func (s *snapshot) build(ctx context.Context, builder *harness.Builder) (_ buildEffect, err error) {
	target, err := builder.Stage(ctx, harness.Source{Tree: s.task.Tree, Overlay: s.task.Overlay}, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	var tests harness.Output
	if err = target.Build(ctx); err == nil && s.task.Recipe.Test != "" {
		tests, err = target.Test(ctx)
	}
	_, failed := errors.AsType[*harness.BuildError](err)
	if err != nil && !failed {
		return nil, err
	}
	set, err := s.compare(ctx, filesOfBox(target.Box()))
	if err != nil {
		return nil, err
	}
	effect := buildEffect{}
	for name := range set.products {
		effect[name] = "not read"
	}
	for name, c := range set.changes {
		effect[name] = digestOf(c.New)
	}
	if failed || tests.Limit != "" {
		return effect, errUnfinished
	}
	return effect, nil
}
