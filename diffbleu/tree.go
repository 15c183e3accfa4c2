package diffbleu

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/internal/patch"
)

// A tree cuts excerpts from source files, each of which it reads once.
type tree struct {
	fs      fs.FS
	include func(string) bool
	files   sync.Map // path to *file
}

// file returns nil if path is not a regular file.
func (t *tree) file(path string) (*file, error) {
	if f, ok := t.files.Load(path); ok {
		return f.(*file), nil
	}
	blob, err := patch.ReadBlob(t.fs, path)
	if err != nil || blob == nil || blob.Mode == fs.ModeSymlink {
		return nil, err
	}
	f := newFile(path, blob.Data)
	t.files.Store(path, f)
	return f, nil
}

// excerpts returns the definitions that p, parsed from diff, touches. The error is
// a *patch.Error if p does not apply.
func (t *tree) excerpts(p *patch.Patch, diff []byte) (excerpts, error) {
	paths, err := p.Resolve(t.fs, "")
	if err == nil {
		if found, ok, err := t.place(p, paths); ok || err != nil {
			return found, err
		}
	}
	return t.apply(p, paths, diff)
}

// place handles the usual patch, whose hunks are each found in a file that it
// names once, in time that does not depend on the size of the files.
func (t *tree) place(p *patch.Patch, paths []patch.Paths) (found excerpts, ok bool, err error) {
	seen := map[string]bool{}
	for i, section := range p.Files {
		name := cmp.Or(paths[i].New, paths[i].Old)
		if !t.include(name) || section.Binary {
			found.ignored = append(found.ignored, name)
			continue
		}
		f, err := t.file(name)
		created := paths[i].Old == ""
		plain := !section.Rename && !section.Copy && section.NewMode != fs.ModeSymlink
		if err != nil || !plain || seen[name] || created != (f == nil) {
			return excerpts{}, false, err
		}
		seen[name] = true
		if created {
			f = newFile(name, nil)
		}
		edits, ok := f.place(section.Hunks)
		// Only the whole of a file shows which of its lines are tests.
		if !ok || f.hasTests || slices.ContainsFunc(edits, func(e edit) bool { return mayHoldTests(name, e.text) }) {
			return excerpts{}, false, nil
		}
		found.list = append(found.list, f.excerpts(name, edits)...)
	}
	return found, true, nil
}

// apply handles series, renames, damaged patches and Rust with tests, by comparing whole files.
func (t *tree) apply(p *patch.Patch, paths []patch.Paths, diff []byte) (excerpts, error) {
	applied, err := patch.Apply(t.fs, diff, patch.Options{Skip: func(name string) bool { return !t.include(name) }})
	if err != nil {
		return excerpts{}, err
	}
	origin, moved := map[string]string{}, map[string]bool{}
	for i, at := range paths {
		if section := p.Files[i]; section.Rename || section.Copy {
			origin[at.New], moved[at.Old] = cmp.Or(origin[at.Old], at.Old), section.Rename
		}
	}
	found := excerpts{ignored: applied.Skipped}
	for _, c := range applied.Changes {
		if c.New == nil && moved[c.Path] || c.New != nil && c.New.Mode == fs.ModeSymlink {
			continue
		}
		f, err := t.file(cmp.Or(origin[c.Path], c.Path))
		if err != nil {
			return excerpts{}, err
		}
		if f == nil {
			f = newFile(c.Path, nil)
		}
		after := &file{data: withoutTests(c.Path, cmp.Or(c.New, &patch.Blob{}).Data)}
		spans, err := patch.Lines(f.data, after.data)
		if err != nil {
			return excerpts{}, fmt.Errorf("%s is %w: %w", c.Path, ErrTooLarge, err)
		}
		after.starts = lineStarts(after.data)
		var edits []edit
		for _, s := range spans {
			edits = append(edits, edit{s.OldStart, s.OldEnd, after.lines(s.NewStart, s.NewEnd)})
		}
		found.list = append(found.list, f.excerpts(c.Path, edits)...)
	}
	return found, nil
}
