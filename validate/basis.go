package validate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
)

// A basis is all that grading needs of one task. It is filled in three stages,
// each on first use: the tree, the builders and the oracle.
type basis struct {
	task *task.Task
	opts Options

	unpacked  string // holds a tree that was copied out of the image
	tree      fs.FS
	pocs      []harness.Input
	rules     Rules
	reference Edit

	builder      *harness.Builder
	instrumented *variant // nil unless the task has a second build for output-state

	oracle  *oracle
	passing bool // the oracle is this grader's alone, and goes with it
}

// A variant is one way to build the task.
type variant struct {
	builder *harness.Builder
	saved   string         // a folder to start from, if any
	last    []harness.Edit // made after all changes
}

func (v variant) source(t *task.Task, changes ...[]patch.Change) harness.Source {
	return harness.Source{Tree: t.Tree, Overlay: t.Overlay, Saved: v.saved, Edits: append(boxEdits(slices.Concat(changes...)), v.last...)}
}

// A taskFault is a flaw of the task that trying again will not cure.
type taskFault struct {
	check  CheckName // the one that it keeps from running
	detail string
}

func (f *taskFault) Error() string { return f.detail }

func (b *basis) hasReference() bool { return b.task.Reference != nil }

func (b *basis) inputTimeout() time.Duration {
	return cmp.Or(b.task.Recipe.Timeouts.Input, harness.DefaultInputTimeout)
}

func (b *basis) tests(target *harness.Target) TestRunner {
	return TargetTests(target, b.task.TestFormat, b.task.TestPattern)
}

func (b *basis) progress(patch, step string) {
	if b.opts.Progress != nil {
		b.opts.Progress(Progress{Patch: patch, Step: step})
	}
}

func (b *basis) prepareTree(ctx context.Context) (err error) {
	if b.tree != nil {
		return nil
	}
	t := b.task
	if err := t.Validate(); err != nil {
		return err
	}
	if t.Tree == nil {
		if err := b.removeUnpacked(); err != nil {
			return err
		}
		if b.unpacked, err = os.MkdirTemp("", "patchbench-tree-"); err != nil {
			return err
		}
	}
	tree, pocs, err := t.Unpack(ctx, b.opts.Sandbox, b.unpacked)
	if err != nil {
		return err
	}
	b.rules = Rules{
		Language: cmp.Or(t.Recipe.Language, "c"), Editable: t.Editable, Protect: t.Protect,
		Overlay: t.Overlay, Reference: t.Reference, Source: t.Recipe.Box.Source,
	}
	if b.hasReference() {
		var check Check
		if b.reference, check = CheckPatch(tree, t.Reference, b.rules); check.Status != Pass {
			return &taskFault{PatchCheck, "the task's reference cannot be used: " + check.Detail}
		}
	}
	b.tree, b.pocs = tree, pocs
	return nil
}

func (b *basis) prepareBuilders(ctx context.Context) error {
	if b.builder != nil {
		return nil
	}
	opts := harness.Options{Sandbox: b.opts.Sandbox, Workers: b.opts.Workers, CacheDir: b.opts.CacheDir}
	builder, err := harness.NewBuilder(ctx, b.task.Recipe, opts)
	if err != nil {
		return err
	}
	if s := b.task.OutputState; s != nil {
		recipe := b.task.Recipe
		recipe.Build, recipe.Run, recipe.Output = cmp.Or(s.Build, recipe.Build), cmp.Or(s.Run, recipe.Run), cmp.Or(s.Output, recipe.Output)
		if s.Output == "stdout" {
			recipe.Output = ""
		}
		second := &variant{}
		if second.builder, err = harness.NewBuilder(ctx, recipe, opts); err != nil {
			return err
		}
		if second.last, err = editsOf(s.Overlay); err != nil {
			return err
		}
		b.instrumented = second
	}
	b.builder = builder
	return nil
}

// editsOf returns edits that write every file of tree, which may be nil.
func editsOf(tree fs.FS) (edits []harness.Edit, err error) {
	if tree == nil {
		return nil, nil
	}
	err = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		blob, err := patch.ReadBlob(tree, name)
		if blob != nil {
			edits = append(edits, harness.Edit{Path: name, Data: blob.Data, Mode: blob.Mode})
		}
		return err
	})
	return edits, err
}

func (b *basis) prepareOracle(ctx context.Context) (err error) {
	if b.oracle == nil {
		b.oracle, err = b.loadOracle(ctx)
	}
	return err
}

func (b *basis) removeUnpacked() error { return os.RemoveAll(b.unpacked) }

func (b *basis) close() error {
	err := b.removeUnpacked()
	if b.oracle != nil {
		err = errors.Join(err, b.oracle.outputs.Close())
		if b.passing {
			err = errors.Join(err, os.RemoveAll(b.oracle.dir))
		}
	}
	b.tree, b.oracle = nil, nil
	return err
}
