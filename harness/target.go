package harness

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/patchbench/patchbench/internal/shell"
)

// A Target is a built tree in a box of its own. It is safe for concurrent use.
type Target struct {
	box     Box
	recipe  Recipe
	env     []string
	workers int
	slots   chan int // the numbers of the idle workers' folders

	observation *observation
	// doubtfulBuild says that the last build may have been disturbed, so that another could end differently.
	doubtfulBuild bool
	shortcuts     shortcuts
	touched       *atomic.Bool // the tree is no longer as the build left it
}

func newTarget(box Box, recipe Recipe, env []string, workers int) *Target {
	if recipe.Output != "" {
		workers = 1
	}
	t := &Target{box: box, recipe: recipe, env: env, workers: workers, slots: make(chan int, workers)}
	t.observation = &observation{unobserved: "the target has not been built"}
	t.touched = new(atomic.Bool)
	for slot := range workers {
		t.slots <- slot
	}
	return t
}

// OneAtATime returns a view of the target that replays with one worker, for
// inputs that would disturb one another. Closing either closes both.
func (t *Target) OneAtATime() *Target {
	view := *t
	view.workers = 1
	return &view
}

// Box returns the target's box, which closes with it.
func (t *Target) Box() Box { return t.box }

// Close ends all that runs in the target's box and removes it.
func (t *Target) Close() error { return t.box.Close() }

// Exec runs a job in the root of the tree, with the variables that the build had.
func (t *Target) Exec(ctx context.Context, job Job) (Output, error) {
	job.Env = slices.Concat(t.env, t.recipe.sanitizerEnv(buildOptions, ""), job.Env)
	return Exec(ctx, t.box, job)
}

// Edit changes files of the tree. It does not build again.
func (t *Target) Edit(ctx context.Context, edits []Edit) error {
	t.observation.noteEdits(edits)
	t.touched.Store(true)
	return applyEdits(ctx, t.box, edits)
}

// RunScript returns the recipe's Run with args, each quoted, in place of
// {input}: a script for [Target.Exec] that starts the program under another
// driver, such as libFuzzer.
func (t *Target) RunScript(args ...string) string {
	return strings.ReplaceAll(strings.TrimSpace(t.recipe.Run), "{input}", shell.Join(args))
}
