package transplant

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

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
		if !isInTree(b.Path) {
			return nil, patchErrorf(b.Path, "block %d does not name a file by its path within the tree", i+1)
		}
		edits[i] = editOf(b, i+1)
	}
	d := newDraft(tree)
	placements, err := placeAll(d, &placer{base: newSources(nil)}, edits)
	if err != nil {
		return nil, err
	}
	applied := newApplied(tree, patch.Result{Changes: d.changes()})
	applied.Placements = placements
	return applied, nil
}

func isInTree(path string) bool {
	return tree.ValidPath(path) && !slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git")
}

// placeAll locates every edit in the draft as it stands, and then makes them all.
func placeAll(d *draft, p *placer, edits []*edit) ([]Placement, error) {
	p.tree = newSources(d.view())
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
		line := s.file.lineIndex().At(s.bytes.from)
		placements[i] = Placement{Block: s.given, Method: s.method, Path: s.file.path, Line: line, Renames: s.carried}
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
	slices.SortStableFunc(spots, func(a, b *spot) int {
		return cmp.Or(a.bytes.from-b.bytes.from, a.bytes.to-b.bytes.to)
	})
	f := spots[0].file
	size := len(f.text)
	for _, s := range spots {
		size += len(s.text)
	}
	text, end := make([]byte, 0, size), 0
	for i, s := range spots {
		if i > 0 {
			if reason := s.conflict(spots[i-1]); reason != "" {
				return nil, s.refuse(reason, f.place(spots[i-1].bytes.from), f.place(s.bytes.from))
			}
		}
		text, end = append(append(text, f.text[end:s.bytes.from]...), s.text...), s.bytes.to
	}
	return &patch.Blob{Data: append(text, f.text[end:]...), Mode: f.mode}, nil
}

// conflict says why s cannot follow the spot before it in the file, or returns "".
func (s *spot) conflict(last *spot) string {
	switch {
	case s.bytes.from < last.bytes.to || s.bytes == last.bytes:
		return fmt.Sprintf("overlaps hunk %d of %s", last.hunk, last.Path)
	case s.Path == last.Path && s.hunk == last.hunk && s.Function == last.Function && s.Line < last.Line:
		return "fits only with its changes in another order"
	}
	return ""
}
