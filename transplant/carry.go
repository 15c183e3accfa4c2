package transplant

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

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
	ways, skipped := sortFiles(p.Files, paths, opts.Skip)
	d := newDraft(tree)
	var placements []Placement
	var round []*edit
	var moves []int
	touched := map[string]bool{}
	flush := func() error {
		placed, err := placeAll(d, &placer{base: base, skip: opts.Skip}, round)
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
		if ways[i] != searched {
			continue
		}
		at := paths[i]
		if touched[at.Old] && !f.Continues() { // a later patch of a series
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
	result := patch.Result{Repairs: p.Repairs}
	if slices.Contains(ways, strict) {
		isStrict := func(i int) bool { return ways[i] == strict }
		result, err = p.Finish(tree, d.view(), patch.Options{Root: opts.Root, Skip: opts.Skip}, isStrict)
		if err != nil {
			return nil, public(err)
		}
		if err := d.take(result.Changes); err != nil {
			return nil, err
		}
	}
	result.Changes = d.changes()
	result.Skipped = slices.Compact(slices.Sorted(slices.Values(append(skipped, result.Skipped...))))
	applied := newApplied(tree, result)
	applied.Placements = placements
	return applied, nil
}

// A way is how one file of a patch is carried.
type way int

const (
	searched way = iota // as blocks
	strict              // as by Apply
	leftOut             // not at all
)

// sortFiles returns the way for each file, and the paths that are skipped. All
// that a series does to one file, under any of its names, goes one way.
func sortFiles(files []*patch.File, paths []patch.Paths, skip func(string) bool) (ways []way, skipped []string) {
	ends := func(i int) []string {
		return slices.DeleteFunc([]string{paths[i].Old, paths[i].New}, func(name string) bool { return name == "" })
	}
	ways = make([]way, len(files))
	uses := map[string][]int{}
	for i := range files {
		for _, name := range ends(i) {
			uses[name] = append(uses[name], i)
		}
	}
	var spread func(i int, w way)
	spread = func(i int, w way) {
		if ways[i] != searched {
			return
		}
		ways[i] = w
		for _, name := range ends(i) {
			others := uses[name]
			delete(uses, name)
			for _, j := range others {
				spread(j, w)
			}
		}
	}
	for i, f := range files {
		if !onlyEdits(f) && !editsAndMoves(f) {
			spread(i, strict) // where Apply asks skip
		}
	}
	for i := range files {
		if skip != nil && slices.ContainsFunc(ends(i), skip) {
			spread(i, leftOut)
		}
	}
	for i, w := range ways {
		if w == leftOut {
			skipped = append(skipped, ends(i)...)
		}
	}
	return ways, skipped
}

// editsAndMoves reports whether f is a text file that is edited, and also renamed or given a mode.
func editsAndMoves(f *patch.File) bool {
	return len(f.Hunks) > 0 && f.OldName != "" && f.NewName != "" && !f.Copy && !f.Submodule &&
		(f.OldMode|f.NewMode)&fs.ModeSymlink == 0
}

// move renames a file and, unless mode is zero, sets its mode.
func move(d *draft, at patch.Paths, mode fs.FileMode) error {
	blob, err := d.read(at.Old)
	if err != nil {
		return err
	} else if blob == nil {
		return patchErrorf(at.Old, "no such file in the tree")
	}
	if at.New != at.Old {
		if _, err := fs.Lstat(d.view(), at.New); !errors.Is(err, fs.ErrNotExist) {
			return patchErrorf(at.New, "something is in the way of the renamed file")
		}
	}
	moved := &patch.Blob{Data: blob.Data, Mode: cmp.Or(mode, blob.Mode)}
	return errors.Join(d.write(at.Old, nil), d.write(at.New, moved))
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

func patchErrorf(path, format string, args ...any) error {
	return &PatchError{Path: path, Err: fmt.Errorf(format, args...)}
}
