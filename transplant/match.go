package transplant

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// exact finds the text of Search between the given context, with its own line ends or
// the file's. Search must start within the given bytes.
func (e *edit) exact(f *sourceFile, before, after string, within span) (found []*spot) {
	if before+e.Search+after == "" {
		if f.text != "" || !within.holds(0) {
			return nil
		}
		return []*spot{{edit: e, file: f, method: Exact, byText: true}}
	}
	tried := ""
	for _, ends := range []func(string) string{func(s string) string { return s }, f.lineEnds(0)} {
		head, middle := ends(before), ends(e.Search)
		text := head + middle + ends(after)
		if text == tried || len(found) > 0 {
			break
		}
		tried = text
		for _, start := range f.byText.find(text, span{within.from - len(head), within.to - len(head)}) {
			if !e.aligned(f.text, span{start, start + len(text)}) {
				continue
			}
			s := &spot{edit: e, file: f, method: Exact, byText: true}
			s.bytes = span{start + len(head), start + len(head) + len(middle)}
			s.at, s.left, s.right = f.index(s.bytes.from), e.core.from-e.context.from, e.context.to-e.core.to
			found = append(found, s)
		}
	}
	return found
}

// exactIn is exact for spans of tokens.
func (e *edit) exactIn(f *sourceFile, before, after string, spans []span) []*spot {
	tokens := hull(spans)
	bytes := span{0, f.gap(min(tokens.to, len(f.tokens))).to + 1}
	if tokens.from > 0 {
		bytes.from = f.start(tokens.from - 1)
	}
	return keep(e.exact(f, before, after, bytes), func(s *spot) bool { return anyHolds(spans, s.at) })
}

// aligned reports whether a match is of whole lines, or for a block of less, of whole words.
func (e *edit) aligned(text string, match span) bool {
	if e.wholeLines {
		starts := match.from == 0 || match.from == source.LineStart(text, match.from)
		return starts && (match.to == len(text) || text[match.to-1] == '\n')
	}
	splits := func(i int) bool { return i > 0 && i < len(text) && isWordByte(text[i-1]) && isWordByte(text[i]) }
	return !splits(match.from) && !splits(match.to)
}

// onItsLine returns the exact matches that are on the block's own line.
func (e *edit) onItsLine(f *sourceFile) []*spot {
	starts := f.lineIndex()
	if e.Line < 1 || e.Line > len(starts) {
		return nil
	}
	line := span{starts[e.Line-1], len(f.text) + 1}
	if e.Line < len(starts) {
		line.to = starts[e.Line]
	}
	return e.exact(f, e.Before, e.After, line)
}

// narrow chooses among exact copies by the block's line number.
func (e *edit) narrow(found []*spot) []*spot {
	there := keep(found, func(s *spot) bool { return s.file.lineIndex().At(s.bytes.from) == e.Line })
	if len(there) == 1 {
		return there
	}
	return found
}

// whole reports whether all the context matches.
func (s *spot) whole() bool {
	m := s.matched()
	return m.from <= s.context.from && m.to >= s.context.to
}

// hasContext reports whether some context matches, or there is none.
func (s *spot) hasContext() bool { return s.left+s.right > 0 || s.whole() }

// beats reports whether s matches all the context that t does, and more that means something.
func (s *spot) beats(t *spot) bool {
	o, a, b := s.origin, s.matched(), t.matched()
	more := func(a, b span) int {
		return countNames(o.slice(span{min(a.from, b.from), b.from})) + countNames(o.slice(span{b.to, max(a.to, b.to)}))
	}
	return more(a, b) > 0 && more(b, a) == 0
}

// bestOf returns the spot that beats all others, or else the rivals.
func bestOf(found []*spot) []*spot {
	if len(found) == 0 {
		return nil
	}
	best := slices.MaxFunc(found, func(a, b *spot) int {
		return countNames(a.origin.slice(a.matched())) - countNames(b.origin.slice(b.matched()))
	})
	return slices.DeleteFunc(slices.Clone(found), func(s *spot) bool { return s != best && best.beats(s) })
}

// sameEdges reports whether the code begins and ends here as it did in the origin:
// not, say, as the body of a new if, or as the front of a longer expression.
func (s *spot) sameEdges() bool {
	f, o := s.file, s.origin
	if o.lang == "" {
		return s.whole() || s.left > 0 && s.right > 0
	}
	if !s.wholeLines {
		return true
	}
	edge := func(matched, here, there, outside int) bool {
		if s.context == s.core && f.opensStatement(here) && o.opensStatement(there) {
			return true
		}
		if matched > 0 || !f.startsLine(here) {
			return matched > 0
		}
		sameNeighbour := there+outside < 0 || f.word(here+outside) == o.word(there+outside)
		return sameNeighbour || f.opensStatement(here) == o.opensStatement(there)
	}
	return edge(s.left, s.at, s.core.from, -1) && edge(s.right, s.at+s.core.len(), s.core.to, 0)
}

// opensStatement reports whether a statement or declaration may start at token i.
func (s *sourceFile) opensStatement(i int) bool {
	if i == 0 || s.lang == lang.Go && i < len(s.tokens) && s.spacing(i) {
		return true
	}
	last := s.token(i - 1)
	return s.word(i) != "else" && (last.InDirective || last.Is(";", "{", "}", ":"))
}

// distinct reports whether what matched is found nowhere else in the given
// spans of the origin. If it is, the spot may be the other one's.
func (s *spot) distinct(spans []span) bool {
	key := distinctKey{s.matched(), hull(spans)}
	if _, ok := s.distincts[key]; !ok {
		q := query{edit: s.edit, file: s.origin, spans: spans, want: s.origin.slice(s.core), widest: s.matched()}
		s.distincts[key] = !slices.ContainsFunc(q.find(s.matched()), func(t *spot) bool { return t.at != s.core.from })
	}
	return s.distincts[key]
}

// A distinctKey is what the answer of distinct depends on.
type distinctKey struct{ matched, within span }

// nearest returns the place in the spans that shares the most lines with the block.
func (e *edit) nearest(f *sourceFile, spans []span) []Place {
	// eachLine gives the lines of code by their numbers and their text without spaces.
	eachLine := func(s *sourceFile, tokens span, each func(key string, line int)) {
		for from := tokens.from; from < min(tokens.to, len(s.tokens)); {
			to := s.lineOf(from, span{from, len(s.tokens)}).to
			if countNames(s.slice(span{from, to})) > 0 {
				words := strings.Fields(s.text[s.start(from):s.end(to-1)])
				each(strings.Join(words, ""), s.lineIndex().At(s.start(from)))
			}
			from = to
		}
	}
	start := e.origin.lineIndex().At(e.search.from)
	offsets := map[string]int{}
	eachLine(e.origin, e.context, func(key string, line int) { offsets[key] = line - start })
	votes, best := map[int]int{}, 0
	for _, within := range spans {
		eachLine(f, within, func(key string, line int) {
			if offset, ok := offsets[key]; ok {
				line = max(line-offset, 1)
				votes[line]++
				if votes[line] > votes[best] {
					best = line
				}
			}
		})
	}
	switch {
	case best > 0:
		return []Place{f.place(min(len(firstLines(f.text, best-1)), len(f.text)-1))}
	case len(spans) > 0 && spans[0].from > 0:
		return []Place{f.place(f.start(spans[0].from - 1))}
	}
	return nil
}
