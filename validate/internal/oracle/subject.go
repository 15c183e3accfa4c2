package oracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// A Subject is a task made ready for grading: its files are at hand, and its reference is known to apply.
type Subject struct {
	*task.Task
	// Tree and PoCs include what the task keeps in its image.
	Tree  fs.FS
	PoCs  []harness.Input
	Rules policy.Rules
	Fix   policy.Edit // what counts of the reference

	// Main and OutputState are set by [Subject.FindToolchain]. OutputState is nil unless the task has a second
	// build for comparing behaviour.
	Main, OutputState *Variant

	opts     harness.Options
	clean    bool
	prepared string        // identifies what the prepare command fetched
	base     *harness.Base // the tree and the overlay
	unpacked *tree.Temp    // holds a tree that was copied out of the image
}

// A Fault is a flaw of the task that trying again will not cure.
type Fault struct {
	// OfPoC says that the trees build, but a PoC does not do on them what it should.
	OfPoC  bool
	Detail string
}

func (f *Fault) Error() string { return f.Detail }

func faultf(format string, args ...any) error { return &Fault{Detail: fmt.Sprintf(format, args...)} }

// Open reads a task's tree and applies its reference. It builds nothing. With clean, every build of the subject
// starts from nothing. The caller must close the subject.
func Open(ctx context.Context, t *task.Task, opts harness.Options, clean bool) (*Subject, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	s := &Subject{Task: t, opts: opts, clean: clean, base: &harness.Base{Tree: t.Tree, Overlay: t.Overlay}}
	s.Rules = policy.Rules{
		Language: cmp.Or(t.Recipe.Language, "c"), Editable: t.Editable, Protect: t.Protect,
		Overlay: t.Overlay, Reference: t.Reference, Source: t.Recipe.Box.Source,
	}
	if err := s.read(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Subject) read(ctx context.Context) (err error) {
	dir := ""
	if s.Task.Tree == nil {
		if s.unpacked, err = tree.NewTemp(os.TempDir(), "patchbench-tree-"); err != nil {
			return err
		}
		dir = s.unpacked.Dir + "/tree"
	}
	if s.Tree, s.PoCs, err = s.Unpack(ctx, s.opts.Sandbox, dir); err != nil || !s.HasReference() {
		return err
	}
	if s.Fix, err = policy.Apply(s.Tree, s.Reference, s.Rules); err != nil {
		return faultf("the task's reference cannot be used: %v", err)
	}
	return nil
}

// Close removes what was copied out of the task's image.
func (s *Subject) Close() error {
	if s.unpacked == nil {
		return nil
	}
	return s.unpacked.Close()
}

// HasReference reports whether the task has a fix to compare patches with.
func (s *Subject) HasReference() bool { return s.Reference != nil }

// inputs returns the PoCs, the crashing inputs and the benign ones: the order of an oracle's entries.
func (s *Subject) inputs() []harness.Input { return slices.Concat(s.PoCs, s.Crashing, s.Benign) }

// DeveloperChanges returns the changes that put the developer's tests into the tree as edit leaves it.
func (s *Subject) DeveloperChanges(edit policy.Edit) ([]patch.Change, error) {
	return policy.DeveloperTests(s.Tree, s.Fix, edit, s.DeveloperTests, s.Rules)
}
