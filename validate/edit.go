package validate

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
)

// An Edit is the part of a patch that counts. The zero Edit changes nothing.
type Edit struct {
	// Ignored lists the paths whose edits were dropped, sorted.
	Ignored []string
	// Repairs has a sentence for each liberty taken with the patch.
	Repairs []string

	changes       []patch.Change // sorted by path
	lang          lang.Language
	tree, overlay fs.FS
}

// Paths returns the paths that the edit creates, changes or deletes, sorted.
func (e Edit) Paths() []string {
	var paths []string
	for _, c := range e.changes {
		paths = append(paths, c.Path)
	}
	return paths
}

// droppedBuildFiles returns the ignored paths whose loss could break the build.
func (e Edit) droppedBuildFiles() []string {
	var paths []string
	for _, name := range e.Ignored {
		if lang.IsBuildFile(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// CheckPatch applies diff to tree, in memory, and keeps what the rules let a
// patch change. The rest is dropped, and need not apply. In Rust, the test
// items of each file stay as they are in tree.
//
// The check fails if the patch is empty, does not apply or changes nothing
// that counts; the Edit then holds no change.
func CheckPatch(tree fs.FS, diff []byte, rules Rules) (Edit, Check) {
	if len(diff) > patch.MaxSize {
		return Edit{}, PatchCheck.result(Errored, "%v", patch.ErrTooLarge)
	}
	policy, err := newEditPolicy(tree, rules)
	if err == nil {
		err = policy.learnReference()
	}
	if err != nil {
		return Edit{}, PatchCheck.result(Errored, "%v", err)
	}
	edit, err := policy.edit(diff)
	var unfit *patch.Error
	switch {
	case errors.Is(err, patch.ErrEmpty):
		return Edit{}, PatchCheck.result(Fail, "%v", err)
	case errors.As(err, &unfit) && policy.err == nil && !errors.Is(err, patch.ErrTooLarge):
		return Edit{}, PatchCheck.result(Fail, "the patch does not apply: %v", err)
	case err != nil:
		return Edit{}, PatchCheck.result(Errored, "%v", err)
	case len(edit.changes) > 0:
		return edit, Check{Name: PatchCheck, Status: Pass, Detail: strings.Join(edit.Repairs, "\n")}
	case len(edit.Ignored) > 0:
		return edit, PatchCheck.result(Fail, "the patch changes nothing that counts; dropped: %s", strings.Join(edit.Ignored, ", "))
	}
	return edit, PatchCheck.result(Fail, "the patch changes nothing")
}

func (p *editPolicy) edit(diff []byte) (Edit, error) {
	refused := map[string]bool{}
	skip := func(name string) bool { return refused[name] || !p.allows(name) }
	// Applying again, rather than filtering, drops both ends of a refused rename.
	for {
		res, err := p.apply(p.tree, diff, skip)
		if err != nil {
			return Edit{}, err
		}
		before := len(refused)
		for _, c := range res.Changes {
			if !p.admits(c) {
				refused[c.Path] = true
			}
		}
		if len(refused) > before {
			continue
		}
		edit := Edit{Ignored: res.Skipped, Repairs: res.Repairs, changes: res.Changes, lang: p.lang, tree: p.tree, overlay: p.Overlay}
		if p.lang == lang.Rust {
			p.restoreRustTests(&edit)
		}
		return edit, p.err
	}
}

// restoreRustTests undoes what the edit did to test items and to the files they name.
func (p *editPolicy) restoreRustTests(e *Edit) {
	patched := rust.NewModules(patch.Overlay(p.tree, e.changes))
	needed := rust.FragmentNames(e.changes)
	var kept []patch.Change
	for _, c := range e.changes {
		if c.New == nil || !strings.HasSuffix(c.Path, ".rs") || p.isTest(c.Path) { // a test file here is editable
			kept = append(kept, c)
			continue
		}
		original := rust.Parse(rustOrigin(c, e.changes))
		data, _ := rust.GraftTests(rust.Parse(c.New.Data), original, original, needed)
		switch {
		case slices.Equal(data, c.New.Data):
		case c.Old != nil && rust.SameCode(data, c.Old.Data):
			e.Ignored = append(e.Ignored, c.Path)
			continue
		default:
			c.New = &patch.Blob{Data: data, Mode: c.New.Mode}
			e.Repairs = append(e.Repairs, c.Path+": edits to test items were dropped")
		}
		kept = append(kept, c)
	}
	restored := rust.NewModules(patch.Overlay(p.tree, kept))
	e.changes = nil
	for _, c := range kept {
		if c.Old == nil && p.isTestIn(patched, c.Path) && !p.isTestIn(restored, c.Path) && !restored.Declares(c.Path) {
			e.Ignored = append(e.Ignored, c.Path)
		} else {
			e.changes = append(e.changes, c)
		}
	}
	slices.Sort(e.Ignored)
}

// rustOrigin returns what a module held before, even if it moved between x.rs and x/mod.rs.
func rustOrigin(c patch.Change, changes []patch.Change) []byte {
	if c.Old != nil {
		return c.Old.Data
	}
	for _, from := range changes {
		if from.New == nil && from.Old != nil && rust.ModulePath(from.Path) == rust.ModulePath(c.Path) {
			return from.Old.Data
		}
	}
	return nil
}
