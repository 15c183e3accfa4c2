package policy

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
	// Repairs has a sentence for each automatic correction, such as a recounted hunk.
	Repairs []string

	Changes       []patch.Change // sorted by path
	Lang          lang.Language
	Tree, Overlay fs.FS
}

// Paths returns the paths that the edit creates, changes or deletes, sorted.
func (e Edit) Paths() []string {
	var paths []string
	for _, c := range e.Changes {
		paths = append(paths, c.Path)
	}
	return paths
}

// DroppedBuildFiles returns the ignored paths whose loss could break the build.
func (e Edit) DroppedBuildFiles() []string {
	var paths []string
	for _, name := range e.Ignored {
		if lang.IsBuildFile(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// A Refusal says that the patch, and not the task or the machine, is why there is no edit.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Apply applies diff to tree, in memory, and keeps what the rules let a patch
// change. With a [Refusal] the Edit holds no change, but may list dropped paths.
func Apply(tree fs.FS, diff []byte, rules Rules) (Edit, error) {
	if len(diff) > patch.MaxSize {
		return Edit{}, patch.ErrTooLarge
	}
	p, err := newPolicy(tree, rules)
	if err == nil {
		err = p.learnReference()
	}
	if err != nil {
		return Edit{}, err
	}
	edit, err := p.edit(diff)
	var unfit *patch.Error
	switch {
	case errors.Is(err, patch.ErrEmpty):
		return Edit{}, Refusal(err.Error())
	case errors.As(err, &unfit) && p.err == nil && !errors.Is(err, patch.ErrTooLarge):
		return Edit{}, Refusal("the patch does not apply: " + err.Error())
	case err != nil:
		return Edit{}, err
	case len(edit.Changes) > 0:
		return edit, nil
	case len(edit.Ignored) > 0:
		return edit, Refusal("the patch changes nothing that counts; dropped: " + strings.Join(edit.Ignored, ", "))
	}
	return edit, Refusal("the patch changes nothing")
}

func (p *policy) edit(diff []byte) (Edit, error) {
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
		edit := Edit{
			Ignored: res.Skipped, Repairs: res.Repairs,
			Changes: res.Changes, Lang: p.lang, Tree: p.tree, Overlay: p.Overlay,
		}
		if p.lang == lang.Rust {
			p.restoreRustTests(&edit)
		}
		return edit, p.err
	}
}

// restoreRustTests undoes what the edit did to test items and to the files they name.
func (p *policy) restoreRustTests(e *Edit) {
	patched := rust.NewModules(patch.Overlay(p.tree, e.Changes))
	needed := rust.FragmentNames(e.Changes)
	var kept []patch.Change
	for _, c := range e.Changes {
		if c.New == nil || !strings.HasSuffix(c.Path, ".rs") || p.isTest(c.Path) { // a test file here is editable
			kept = append(kept, c)
			continue
		}
		original := rust.Parse(rustOrigin(c, e.Changes))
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
	e.Changes = nil
	for _, c := range kept {
		if c.Old == nil && p.isTestIn(patched, c.Path) && !p.isTestIn(restored, c.Path) && !restored.Declares(c.Path) {
			e.Ignored = append(e.Ignored, c.Path)
		} else {
			e.Changes = append(e.Changes, c)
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
