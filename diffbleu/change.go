package diffbleu

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// A change is one patch, ready to compare. It is not modified once read.
type change struct {
	hunks        []*hunk
	index        index
	sites        []*site
	originals    map[origin]original    // so that a candidate need not read the same code again
	analyses     map[spelling]*analysis // nor parse it
	stringsCount bool
	structure    structure // with only its own unparsed hunks left to tokens
}

// An origin is where an excerpt starts.
type origin struct {
	path string
	line int
}

// A spelling is normalized code.
type spelling struct {
	language lang.Language
	text     string
}

// An original is an excerpt before the patch.
type original struct {
	text  []byte
	units units
}

// A hunk is a run of changed units, less what their two sides share at each end.
type hunk struct {
	Hunk
	removed, added []token
	at             int // the index of added among the site's tokens
	key            id  // of all the tokens
	grams          ngrams
}

// readChange takes stringsCount from known, and whatever code it has read already.
func readChange(found excerpts, known *change) (*change, error) {
	before, after := 0, 0
	for _, e := range found.list {
		before, after = before+len(e.before), after+len(e.after)
	}
	if size := max(before, after); size > MaxCodeSize {
		return nil, fmt.Errorf("%w: the patch touches %d bytes of code and the limit is 4 MiB: "+
			"leave generated files out of it", ErrTooLarge, size)
	}
	c := &change{stringsCount: known.stringsCount}
	c.originals, c.analyses = map[origin]original{}, map[spelling]*analysis{}
	for _, e := range found.list {
		if err := c.add(e, known); err != nil {
			return nil, fmt.Errorf("%s is %w: %w", e.path, ErrTooLarge, err)
		}
	}
	slices.SortStableFunc(c.hunks, func(a, b *hunk) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	c.index = newIndex(c.hunks)
	c.structure = c.slice(func(h *hunk) bool { return h.Unparsed })
	return c, nil
}

func (c *change) add(e excerpt, known *change) error {
	l, at := languageOf(e.path), origin{e.path, e.line}
	old, ok := known.originals[at]
	if !ok || !bytes.Equal(old.text, e.before) {
		old = original{e.before, newUnits(normalize(l, e.before, c.stringsCount).tokens)}
	}
	c.originals[at] = old
	patched := normalize(l, e.after, c.stringsCount)
	hunks, err := findHunks(e, old.units, newUnits(patched.tokens))
	if err != nil || len(hunks) == 0 {
		return err
	}
	key := spelling{l, string(patched.text)}
	a := cmp.Or(known.analyses[key], c.analyses[key])
	if a == nil || a.outline != nil && !slices.EqualFunc(a.tokens, patched.tokens, token.samePlace) {
		if a, err = analyze(l, patched); err != nil {
			return err
		}
	}
	c.analyses[key] = a
	c.hunks, c.sites = append(c.hunks, hunks...), append(c.sites, newSite(a, hunks))
	return nil
}

// units are tokens divided into what would be lines in a fixed layout.
type units struct {
	tokens []token
	starts []int // of each unit, and then the end
	ids    []id
}

func newUnits(tokens []token) units {
	expected := len(tokens)/4 + 1
	u := units{tokens: tokens, starts: make([]int, 1, expected), ids: make([]id, 0, expected)}
	var unit id
	for i, t := range tokens {
		unit = unit.then(t.id)
		if t.ends {
			u.ids, u.starts, unit = append(u.ids, unit), append(u.starts, i+1), 0
		}
	}
	return u
}

func (u units) span(start, end int) []token { return u.tokens[u.starts[start]:u.starts[end]] }

func (u units) asLines() []byte {
	text := make([]byte, 0, 14*len(u.ids)) // 13 digits hold 64 bits
	for _, unit := range u.ids {
		text = append(strconv.AppendUint(text, uint64(unit), 32), '\n')
	}
	return text
}

// findHunks diffs the code afresh, so that how the patch was written cannot matter.
func findHunks(e excerpt, a, b units) ([]*hunk, error) {
	spans, err := patch.Lines(a.asLines(), b.asLines())
	if err != nil {
		return nil, err
	}
	var hunks []*hunk
	var previous patch.Span
	for i, s := range spans {
		next := patch.Span{OldStart: len(a.ids) + 1, NewStart: len(b.ids) + 1}
		if i+1 < len(spans) {
			next = spans[i+1]
		}
		up, down, by := s.OldStart-previous.OldEnd, next.OldStart-s.OldEnd-1, 0
		if s.OldStart == s.OldEnd {
			by = b.slide(s.NewStart, s.NewEnd, up, down)
		} else if s.NewStart == s.NewEnd {
			by = a.slide(s.OldStart, s.OldEnd, up, down)
		}
		s.OldStart, s.OldEnd, s.NewStart, s.NewEnd = s.OldStart+by, s.OldEnd+by, s.NewStart+by, s.NewEnd+by
		previous = s

		h := &hunk{removed: a.span(s.OldStart, s.OldEnd), added: b.span(s.NewStart, s.NewEnd)}
		h.at = b.starts[s.NewStart]
		if sameTokens(h.removed, h.added) {
			continue // only divided differently
		}
		head := h.trim()
		h.Hunk = Hunk{Path: e.path, Line: e.line, Removed: len(h.removed), Added: len(h.added)}
		if at := a.starts[s.OldStart]; s.OldStart < s.OldEnd {
			h.Line += a.tokens[min(at+head, a.starts[s.OldEnd]-1)].line - 1
		} else if at > 0 {
			h.Line += a.tokens[at-1].line
		}
		h.key, h.grams = id(len(h.removed)), newNgrams(h.removed, h.added)
		for _, t := range slices.Concat(h.removed, h.added) {
			h.key = h.key.then(t.id).then(id(t.kind))
		}
		hunks = append(hunks, h)
	}
	return hunks, nil
}

// maxSlide is how many units a run is moved to balance its braces.
const maxSlide = 8

// slide returns how far to move the inserted or deleted units [start, end) so that
// they are whole blocks. A run between equal units can be placed in several ways.
func (u units) slide(start, end, up, down int) int {
	first, last := 0, 0
	for -first < min(up, maxSlide) && u.ids[start+first-1] == u.ids[end+first-1] {
		first--
	}
	for last < min(down, maxSlide) && u.ids[start+last] == u.ids[end+last] {
		last++
	}
	for by := last; by >= first && first < last; by-- {
		if !closesUnopened(u.span(start+by, end+by)) {
			return by
		}
	}
	return last
}

func closesUnopened(tokens []token) bool {
	depth := 0
	for _, t := range tokens {
		if isOpener(t.mark) {
			depth++
		} else if isCloser(t.mark) {
			depth--
		}
		if depth < 0 {
			return true
		}
	}
	return false
}

// trim drops the tokens that both sides start and end with, so that two different
// changes to one long statement do not look alike. The added side keeps one at each
// end, so that the same operator changed in two different expressions does not
// either. It returns how many were shared at the start.
func (h *hunk) trim() int {
	r, a := h.removed, h.added
	head, tail, shorter := 0, 0, min(len(r), len(a))
	for head < shorter && r[head].id == a[head].id {
		head++
	}
	for head+tail < shorter && r[len(r)-1-tail].id == a[len(a)-1-tail].id {
		tail++
	}
	start, end := max(head-1, 0), len(a)-max(tail-1, 0)
	h.removed, h.added, h.at = r[head:len(r)-tail], a[start:end], h.at+start
	return head
}
