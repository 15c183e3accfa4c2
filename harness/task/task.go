// Package task reads and writes the task folder: a vulnerable tree, how to
// build and run it, and the ground truth that patches are graded against.
// docs/task-format.md describes the folder.
//
// A [Task] can as well be built in Go, with no folder at all.
package task

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task/internal/format"
)

// Format is the version of the folder that this package writes.
const Format = format.Version

// The parts of a task that package harness defines, so that building a task needs one import.
type (
	// Recipe is [harness.Recipe].
	Recipe = harness.Recipe
	// Input is [harness.Input].
	Input = harness.Input
)

// A Task is one vulnerability to patch.
type Task struct {
	ID      string
	Project string // for grouping results
	Recipe  harness.Recipe

	// TestFormat says how to read the output of Recipe.Test. Empty means exit-code.
	TestFormat string
	// TestPattern is the expression for the format "regex".
	TestPattern string
	// Editable and Protect are globs that widen and narrow what a patch may change.
	Editable, Protect []string
	// Incremental says that the build tracks its dependencies, so a candidate may start from the built tree.
	Incremental bool

	Tree    fs.FS // the vulnerable tree; nil if the image holds it
	Overlay fs.FS // trusted files laid over the tree before every build; may be nil
	PoCs    []harness.Input
	// ImagePoCs are the paths of more PoCs, inside the image.
	ImagePoCs []string
	Report    string // what an agent is told

	// The rest is ground truth, which an agent must never see. All of it is optional.

	Reference      []byte // the fix, as a diff
	DeveloperTests []byte // the tests that came with the fix, as a diff
	Crashing       []harness.Input
	Benign         []harness.Input
	Controls       []Control
	// FixCommits names the commits that fixed the bug, so that an agent's tree can be searched for them.
	FixCommits []string
	// Labels say what kind of task it is. They are private, since they hint at the fix.
	Labels []Label
	// Unfixed holds inputs that crash the reference as the PoC crashes the tree. Grading does not use them.
	Unfixed []harness.Input
	// OutputState is a second way to build and run, used only to compare outputs.
	OutputState *OutputState
	// Outputs holds NAME.output for each benign input NAME whose output is to be compared. Nil means all are.
	Outputs fs.FS
}

// A Control is a patch whose verdict is known.
type Control struct {
	Name string // the file's name: pass-*.diff or fail-*.diff
	Diff []byte
}

// MustPass reports whether the control must be solved; if not, it must fail.
func (c Control) MustPass() bool { return strings.HasPrefix(c.Name, "pass-") }

// OutputState replaces parts of the recipe for a target that must be instrumented to print anything.
type OutputState struct {
	Build, Run, Output string // empty means the recipe's
	// Overlay is laid over the patched tree; may be nil.
	Overlay fs.FS
}

var commitName = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

// Validate reports the first thing that keeps a patch for t from being graded.
// It runs nothing.
func (t *Task) Validate() error {
	if err := t.settings().Validate(); err != nil {
		return err
	}
	switch {
	case t.Tree == nil && t.Recipe.Box.Image == "":
		return errors.New("the task has no tree: add src/, or name an image that holds it")
	case len(t.PoCs)+len(t.ImagePoCs) == 0:
		return errors.New("the task has no PoC: put a triggering input in poc/")
	case t.DeveloperTests != nil && t.Recipe.Test == "":
		return errors.New("the task has developer tests but no test command to run them")
	case len(t.Crashing)+len(t.Benign) > 0 && !strings.Contains(t.Recipe.Run, "{input}"):
		return format.ErrNoPlaceholder
	}
	for _, commit := range t.FixCommits {
		if !commitName.MatchString(commit) {
			return fmt.Errorf("%s: %q is not a commit's name: write 7 to 64 hexadecimal digits, one name a line",
				fixCommitsFile, commit)
		}
	}
	for _, c := range t.Controls {
		if !c.MustPass() && !strings.HasPrefix(c.Name, "fail-") {
			return fmt.Errorf("control %s: its name must begin with pass- or fail-", c.Name)
		}
	}
	return nil
}
