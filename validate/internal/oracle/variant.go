package oracle

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

// FindToolchain checks the sandbox's compilers and sets the variants, unless that is done.
func (s *Subject) FindToolchain(ctx context.Context) error {
	if s.Main != nil {
		return nil
	}
	builder, err := harness.NewBuilder(ctx, s.Recipe, s.opts)
	if err != nil {
		return err
	}
	if s.prepared, err = builder.Prepare(ctx, harness.Source{Original: s.base}); err != nil {
		return err
	}
	if second := s.Task.OutputState; second != nil {
		recipe := s.Recipe
		recipe.Build, recipe.Run = cmp.Or(second.Build, recipe.Build), cmp.Or(second.Run, recipe.Run)
		if recipe.Output = cmp.Or(second.Output, recipe.Output); second.Output == "stdout" {
			recipe.Output = ""
		}
		last, err := changesOf(second.Overlay)
		if err != nil {
			return err
		}
		overlay := s.Overlay
		if overlay == nil {
			overlay = fstest.MapFS{}
		}
		base := &harness.Base{Tree: s.Task.Tree, Overlay: patch.Overlay(overlay, last)}
		v := &Variant{base: s.source(base, true), last: BoxEdits(last)}
		v.base.Original = s.base
		if v.Builder, err = harness.NewBuilder(ctx, recipe, s.opts); err != nil {
			return err
		}
		s.OutputState = v
	}
	// A build that tracks its own dependencies starts from its saved tree instead.
	s.Main = &Variant{Builder: builder, base: s.source(s.base, !s.Incremental), clean: s.clean}
	return nil
}

func (s *Subject) source(base *harness.Base, maySkip bool) harness.Source {
	if maySkip && !s.clean {
		return harness.Source{Base: base}
	}
	return harness.Source{Tree: base.Tree, Overlay: base.Overlay}
}

// A Variant is one way to build the task.
type Variant struct {
	Builder *harness.Builder
	base    harness.Source
	last    []harness.Edit // made after all changes
	clean   bool
}

// Source returns the tree with each set of changes made in turn.
func (v Variant) Source(changes ...[]patch.Change) harness.Source {
	src := v.base
	src.Edits = append(BoxEdits(slices.Concat(changes...)), v.last...)
	return src
}

// Build builds [Variant.Source] for replay.
func (v Variant) Build(ctx context.Context, changes ...[]patch.Change) (*harness.Target, error) {
	return v.Builder.Build(ctx, v.Source(changes...), harness.ForReplay)
}

// startingFrom returns the variant with its builds begun from what an earlier one saved in dir.
func (v Variant) startingFrom(dir string) Variant {
	if !v.clean {
		v.base.Saved = dir
	}
	return v
}

// withoutSkipping returns the variant with every command of its builds run.
func (v Variant) withoutSkipping() Variant {
	if base := v.base.Base; base != nil {
		v.base.Tree, v.base.Overlay, v.base.Base = base.Tree, base.Overlay, nil
	}
	return v
}

// BoxEdits returns changes as the edits that make them in a box.
func BoxEdits(changes []patch.Change) []harness.Edit {
	edits := make([]harness.Edit, len(changes))
	for i, c := range changes {
		edits[i] = harness.Edit{Path: c.Path, Remove: c.New == nil}
		if c.New != nil {
			edits[i].Data, edits[i].Mode = c.New.Data, c.New.Mode
		}
	}
	return edits
}

// changesOf returns changes that write every file of files, which may be nil.
func changesOf(files fs.FS) ([]patch.Change, error) {
	if files == nil {
		return nil, nil
	}
	var changes []patch.Change
	err := tree.Walk(files, func(f tree.File) error {
		blob, err := patch.ReadBlob(files, f.Name)
		if blob != nil {
			changes = append(changes, patch.Change{Path: f.Name, New: blob})
		}
		return err
	})
	return changes, err
}
