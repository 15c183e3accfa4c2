package transplant

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
)

// CarryOptions adjust [Carry]. The zero value carries the whole patch forwards.
type CarryOptions struct {
	// Reverse, Skip and Root are as in [ApplyOptions].
	Reverse bool
	Skip    func(path string) bool
	Root    string
	// Base, if not nil, is a tree that the patch fits as it is: with Reverse, the
	// patched one. It shows each block's function and look-alikes, so that more
	// blocks are placed, and more safely.
	Base fs.FS
}

// Carry works out what a diff does to another version of its tree. Hunks become
// blocks, placed as by [Replace]. Creations, deletions, copies and binary changes must
// fit as for [Apply]. It writes nothing. If the patch is at fault the error is a [*PatchError].
func Carry(tree fs.FS, diff []byte, opts CarryOptions) (*Applied, error) {
	return carry(tree, diff, opts, newSources(opts.Base))
}

// carry takes the files of opts.Base, so that a search reads them only once.
func carry(tree fs.FS, diff []byte, opts CarryOptions, base *sources) (*Applied, error) {
	if err := readable(tree); err != nil {
		return nil, err
	}
	p, err := parse(diff, opts.Reverse)
	if err != nil {
		return nil, err
	}
	paths, err := p.Resolve(cmp.Or(opts.Base, tree), opts.Root)
	if err != nil {
		return nil, public(err)
	}
	skipped, strict := map[string]bool{}, map[string]bool{}
	for i, f := range p.Files {
		ends := slices.DeleteFunc([]string{paths[i].Old, paths[i].New}, func(name string) bool { return name == "" })
		skip := opts.Skip != nil && slices.ContainsFunc(ends, opts.Skip)
		for _, name := range ends {
			if skip {
				skipped[name] = true
			} else if !onlyEdits(f) && !editsAndMoves(f) {
				strict[name] = true
			}
		}
	}
	d := newDraft(tree)
	result := patch.Result{Repairs: p.Repairs, Skipped: slices.Sorted(maps.Keys(skipped))}
	var placements []Placement
	var round []*edit
	var moves []int
	touched := map[string]bool{}
	flush := func() error {
		placed, err := placeAll(d, base, round)
		for _, i := range moves {
			if err == nil {
				err = move(d, paths[i], p.Files[i].NewMode)
			}
		}
		placements, round, moves = append(placements, placed...), nil, nil
		clear(touched)
		return err
	}
	for i, f := range p.Files {
		at := paths[i]
		if skipped[at.Old] || skipped[at.New] || strict[at.Old] || strict[at.New] {
			if !skipped[at.Old] && !skipped[at.New] {
				strict[at.Old], strict[at.New] = at.Old != "", at.New != ""
			}
			continue
		}
		if touched[at.Old] { // a later patch of a series
			if err := flush(); err != nil {
				return nil, err
			}
		}
		touched[at.Old], touched[at.New] = true, true
		round = append(round, editsOf(f, at.Old)...)
		if !onlyEdits(f) {
			moves = append(moves, i)
		}
	}
	if err := flush(); err != nil {
		return nil, err
	}
	if len(strict) > 0 {
		rest, err := patch.Apply(d.view(), diff, patch.Options{Reverse: opts.Reverse, Root: opts.Root, Skip: func(name string) bool { return !strict[name] }})
		if err != nil {
			return nil, public(err)
		}
		for _, name := range rest.Skipped {
			if strict[name] {
				return nil, misfitf(name, "the patch both renames this file and changes it in a way that must fit exactly")
			}
		}
		if err := d.take(rest.Changes); err != nil {
			return nil, err
		}
		result.Repairs = rest.Repairs
	}
	result.Changes = d.changes()
	applied := newApplied(tree, result)
	applied.Placements = placements
	return applied, nil
}

// editsAndMoves reports whether f is a text file that is edited, and also renamed or given a mode.
func editsAndMoves(f *patch.File) bool {
	return len(f.Hunks) > 0 && f.OldName != "" && f.NewName != "" && !f.Copy && !f.Submodule && (f.OldMode|f.NewMode)&fs.ModeSymlink == 0
}

// move renames a file and, unless mode is zero, sets its mode.
func move(d *draft, at patch.Paths, mode fs.FileMode) error {
	blob, err := d.read(at.Old)
	if err != nil {
		return err
	} else if blob == nil {
		return misfitf(at.Old, "no such file in the tree")
	}
	if at.New != at.Old {
		if _, err := fs.Lstat(d.view(), at.New); !errors.Is(err, fs.ErrNotExist) {
			return misfitf(at.New, "something is in the way of the renamed file")
		}
	}
	return errors.Join(d.write(at.Old, nil), d.write(at.New, &patch.Blob{Data: blob.Data, Mode: cmp.Or(mode, blob.Mode)}))
}

// Replace works out what blocks do to tree. It writes nothing.
//
// Each block is placed by the first [Method] that finds exactly one place for
// it in the original text. Replacements take the indentation and line ends of
// their new surroundings. If a block has no place or several, or two overlap,
// the error is a [*PatchError] that wraps a [*Refusal]; its Hunk counts the blocks.
func Replace(tree fs.FS, blocks []Block) (*Applied, error) {
	if err := readable(tree); err != nil {
		return nil, err
	}
	edits := make([]*edit, len(blocks))
	for i, b := range blocks {
		if !fs.ValidPath(b.Path) || slices.Contains(strings.Split(strings.ToLower(b.Path), "/"), ".git") {
			return nil, misfitf(b.Path, "block %d does not name a file by its path within the tree", i+1)
		}
		edits[i] = editOf(b, i+1)
	}
	d := newDraft(tree)
	placements, err := placeAll(d, newSources(nil), edits)
	if err != nil {
		return nil, err
	}
	applied := newApplied(tree, patch.Result{Changes: d.changes()})
	applied.Placements = placements
	return applied, nil
}

// placeAll locates every edit in the draft as it stands, and then makes them all.
func placeAll(d *draft, base *sources, edits []*edit) ([]Placement, error) {
	p := &placer{tree: newSources(d.view()), base: base}
	spots := make([]*spot, len(edits))
	for i, e := range edits {
		var err error
		if spots[i], err = p.place(e); err != nil {
			return nil, err
		}
	}
	shareRenames(spots)
	placements := make([]Placement, len(edits))
	byFile := map[string][]*spot{}
	for i, s := range spots {
		if s == nil {
			placements[i] = Placement{Block: edits[i].given, Method: Dropped, Path: edits[i].Path}
			continue
		}
		if err := s.render(); err != nil {
			return nil, err
		}
		placements[i] = Placement{Block: s.given, Method: s.method, Path: s.file.path, Line: s.file.place(s.bytes.from).Line, Renames: s.carried}
		byFile[s.file.path] = append(byFile[s.file.path], s)
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		blob, err := splice(byFile[path])
		if err == nil {
			err = d.write(path, blob)
		}
		if err != nil {
			return nil, err
		}
	}
	return placements, nil
}

// splice makes the edits of one file.
func splice(spots []*spot) (*patch.Blob, error) {
	slices.SortStableFunc(spots, func(a, b *spot) int { return cmp.Or(a.bytes.from-b.bytes.from, a.bytes.to-b.bytes.to) })
	f := spots[0].file
	size := len(f.text)
	for _, s := range spots {
		size += len(s.text)
	}
	text, end := make([]byte, 0, size), 0
	for i, s := range spots {
		if i > 0 {
			last := spots[i-1]
			both := []Place{f.place(last.bytes.from), f.place(s.bytes.from)}
			if s.bytes.from < end || s.bytes == last.bytes {
				return nil, s.refuse(fmt.Sprintf("overlaps hunk %d of %s", last.hunk, last.Path), both...)
			}
			if s.Path == last.Path && s.hunk == last.hunk && s.Function == last.Function && s.Line < last.Line {
				return nil, s.refuse("fits only with its changes in another order", both...)
			}
		}
		text, end = append(append(text, f.text[end:s.bytes.from]...), s.text...), s.bytes.to
	}
	return &patch.Blob{Data: append(text, f.text[end:]...), Mode: f.mode}, nil
}

func parse(diff []byte, reverse bool) (*patch.Patch, error) {
	p, err := patch.Parse(diff)
	if err != nil {
		return nil, public(err)
	}
	if reverse {
		p = p.Reversed()
	}
	return p, nil
}

func misfitf(path, format string, args ...any) error {
	return &PatchError{Path: path, Err: fmt.Errorf(format, args...)}
}
