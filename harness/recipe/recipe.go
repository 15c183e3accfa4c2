// Package recipe writes the recipe of a project from its OSS-Fuzz folder, or from its checkout
// alone, and proves it by running it. docs/recipes.md says what it finds, and how.
package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/ossfuzz"
)

// Errors that [Make] wraps when the project gives no recipe. So is a [*harness.BuildError].
var (
	ErrNoTarget = errors.New("no fuzz target")
	ErrNoCrash  = errors.New("the PoC crashes nothing")
)

// Options adjust [Make]. The zero value works.
type Options struct {
	Harness   harness.Options
	Sanitizer harness.Sanitizer // zero means address
	// SkipTests writes the likeliest test command without running it, and so without its format.
	SkipTests bool
	// Progress, if not nil, is told of each step as it begins.
	Progress func(step string)
}

// A Result is a recipe that has been run.
type Result struct {
	// Task holds the recipe, with its seeds as Benign. It has no tree.
	Task   *task.Task
	Target string // the name of the program in $OUT
	// Proof says what was seen to work, and Notes what could not be worked out or was passed over.
	Proof, Notes []string
}

// String describes the result in a few lines.
func (r *Result) String() string {
	lines := slices.Clone(r.Proof)
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return strings.Join(lines, "\n")
}

// Write writes the recipe as the new folder dir, with the result's lines as a comment.
func (r *Result) Write(dir string) error { return task.WriteRecipe(dir, r.Task, r.String()) }

func (r *Result) prove(format string, args ...any) {
	r.Proof = append(r.Proof, fmt.Sprintf(format, args...))
}
func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// A plan is one way to build the project.
type plan struct {
	how      string // such as "CMake"
	language lang.Language
	folder   string   // of the tree, in $SRC
	targets  []string // nil if only a build can tell
	ownMain  bool     // a target is a program of the project's, for which an exit status is an answer
	// build returns the command and the overlay that make one target; or, for "", all that can be made.
	build    func(target string) (string, fstest.MapFS)
	tests    []string // commands to try, best first
	packages []string // that the build may need
	fetches  []fetch
	missing  []string // what else it may need, each with what to do
}

// Make works out a recipe and runs it: the build, the PoCs, the seeds and the tests.
// If there is a choice of targets, it builds them all first, to find the one that the PoCs crash.
func Make(ctx context.Context, p Project, opts Options) (*Result, error) {
	if p.Tree == nil {
		return nil, errors.New("the project has no tree")
	}
	pocs, err := readPoCs(p.PoCs)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(p)
	if err != nil {
		return nil, err
	}
	if p.Target == testsTarget && p.OSSFuzz == nil && len(x.named(testsTarget)) == 0 {
		return x.makeForTests(ctx, opts)
	}
	plans, err := x.plans()
	if err != nil {
		return nil, err
	}
	var first error
	for _, plan := range plans {
		result, err := (&trial{index: x, plan: plan, opts: opts, pocs: pocs}).run(ctx)
		if _, unbuilt := errors.AsType[*harness.BuildError](err); !unbuilt && !errors.Is(err, ErrNoTarget) {
			return result, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (x *index) plans() ([]plan, error) {
	overlay := fstest.MapFS{}
	err := addTree(overlay, ".", x.Overlay)
	for name, files := range x.Beside {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("%q cannot name a folder beside the tree", name)
		}
		err = errors.Join(err, addTree(overlay, path.Join(ossfuzz.Beside, name), files))
	}
	switch {
	case err != nil:
		return nil, err
	case x.OSSFuzz == nil:
		return x.planCheckout(overlay)
	}
	p, err := x.planOSSFuzz(overlay)
	return []plan{p}, err
}

// list names a few things in a line.
func list(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
