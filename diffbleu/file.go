package diffbleu

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// maxPlaces is how many places are tried for a hunk that is not at its stated line.
const maxPlaces = 16

// A file is indexed source. Its lines are counted from 0.
type file struct {
	data     []byte
	hasTests bool  // it may be Rust with tests, which have been blanked
	starts   []int // of each line, and then the end
	// cuts returns the lines before which one definition has ended and the next not
	// begun, at least as far as the first that is not above the given line.
	cuts   func(line int) []int
	byText func() map[string][]int
}

// An edit replaces the lines [start, end).
type edit struct {
	start, end int
	text       []byte
}

func newFile(path string, data []byte) *file {
	f := &file{data: withoutTests(path, data), starts: lineStarts(data), hasTests: mayHoldTests(path, data)}
	f.cuts = lazyCuts(languageOf(path), f)
	f.byText = sync.OnceValue(func() map[string][]int {
		lines := map[string][]int{}
		for i := range f.count() {
			lines[string(f.trimmed(i))] = append(lines[string(f.trimmed(i))], i)
		}
		return lines
	})
	return f
}

func lineStarts(data []byte) []int {
	starts := []int{0}
	for line := range bytes.Lines(data) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}

const blanks = " \t\r\n"

func (f *file) count() int                  { return len(f.starts) - 1 }
func (f *file) lines(start, end int) []byte { return f.data[f.starts[start]:f.starts[end]] }
func (f *file) trimmed(i int) []byte        { return bytes.TrimRight(f.lines(i, i+1), blanks) }

func (f *file) has(want []string, at int) bool {
	if at < 0 || at+len(want) > f.count() {
		return false
	}
	for i, line := range want {
		if string(f.trimmed(at+i)) != strings.TrimRight(line, blanks) {
			return false
		}
	}
	return true
}

// search finds the one place where want is, by way of its rarest line.
func (f *file) search(want []string) (at int, ok bool) {
	var rarest []int
	offset := 0
	for i, line := range want {
		if places := f.byText()[strings.TrimRight(line, blanks)]; i == 0 || len(places) < len(rarest) {
			rarest, offset = places, i
		}
	}
	if len(rarest) > maxPlaces {
		return 0, false
	}
	places := slices.DeleteFunc(slices.Clone(rarest), func(at int) bool { return !f.has(want, at-offset) })
	if len(places) != 1 {
		return 0, false
	}
	return places[0] - offset, true
}

// place returns the edits that hunks make, in order, unless there is any doubt.
func (f *file) place(hunks []patch.Hunk) (edits []edit, ok bool) {
	moved, unproven := false, false
	for _, h := range hunks {
		old, at := h.Old(), h.OldStart-1
		if len(old) == 0 {
			at++ // the header names the line before
		}
		if f.has(old, at) {
			unproven = true
		} else if at, ok = f.search(old); ok {
			moved = true
		} else {
			return nil, false
		}
		for i, l := range h.Lines {
			if isChanged(l) && (i == 0 || !isChanged(h.Lines[i-1])) {
				edits = append(edits, edit{start: at, end: at})
			}
			if l.Op != patch.Add {
				at++
			}
			if isChanged(l) {
				e := &edits[len(edits)-1]
				e.end = at
				if l.Op == patch.Add {
					e.text = appendLines(e.text, l.Text)
				}
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for i := 1; i < len(edits); i++ {
		if edits[i].start < edits[i-1].end || edits[i].end == edits[i-1].start {
			return nil, false
		}
	}
	// Once some line numbers are wrong, a hunk may fit at its own by chance.
	return edits, !moved || !unproven
}

// excerpts widens edits to whole definitions.
func (f *file) excerpts(path string, edits []edit) []excerpt {
	if len(edits) == 0 {
		return nil
	}
	cuts := f.cuts(edits[len(edits)-1].end)
	var list []excerpt
	for toEnd := false; len(edits) > 0; {
		i, exact := slices.BinarySearch(cuts, edits[0].start)
		if !exact {
			i--
		}
		start := cuts[i]
		var after []byte
		at, end, rest := start, start, edits
		joins := func(e edit) bool { return toEnd || e.start < end || e.start == at }
		for first := true; len(rest) > 0 && (first || joins(rest[0])); first = false {
			after = appendLines(appendLines(after, f.lines(at, rest[0].start)), rest[0].text)
			at, rest = rest[0].end, rest[1:]
			i, _ = slices.BinarySearch(cuts, at)
			end = cuts[i]
		}
		after = appendLines(after, f.lines(at, end))
		if !toEnd && len(rest) > 0 && endsInComment(languageOf(path), after) {
			toEnd = true // a later edit closes it
			continue
		}
		list, edits = append(list, excerpt{path, start + 1, f.lines(start, end), after}), rest
	}
	return list
}

func endsInComment(l lang.Language, src []byte) bool {
	for t := range source.Scan(l, src) {
		if t.End == len(src) {
			return t.Kind == source.Comment
		}
	}
	return false
}
