// Package repoflag holds the flag -repo, which makes a task of a checkout and a recipe.
package repoflag

import (
	"context"
	"flag"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness/task"
)

// A Flag holds the checkout's folder, or "".
type Flag struct{ Dir string }

// Register adds -repo.
func Register() *Flag {
	f := new(Flag)
	flag.StringVar(&f.Dir, "repo", "", "a git checkout's `folder`, to grade against with a recipe")
	return f
}

// Load reads a task; or with -repo, makes one of a recipe and the checkout, whose changes it also returns.
func (f *Flag) Load(ctx context.Context, dir string) (t *task.Task, uncommitted []byte, err error) {
	if f.Dir == "" {
		t, err = task.Load(dir)
		return t, nil, err
	}
	if t, err = task.LoadRecipe(dir); err != nil {
		return nil, nil, err
	}
	seeds, err := corpus.ReadSeeds(dir)
	if err != nil {
		return nil, nil, err
	}
	t.Benign = append(t.Benign, seeds...)
	t.Tree, uncommitted, err = task.Committed(ctx, f.Dir)
	return t, uncommitted, err
}
