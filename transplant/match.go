package transplant

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// exact finds the text of Search between the given context, with its own line ends or the file's.
func (e *edit) exact(f *sourceFile, before, after string) []*spot {
	var found []*spot
	tried := ""
	for _, ends := range []func(string) string{func(s string) string { return s }, f.lineEnds(0)} {
		head, middle := ends(before), ends(e.Search)
		text := head + middle + ends(after)
		if text == "" && f.text == "" {
			return []*spot{{edit: e, file: f, method: Exact, byText: true}}
		}
		for next := 0; text != "" && text != tried; {
			n := indexText(f.text[next:], text)
			if n < 0 {
				break
			}
			start := next + n
			if next = start + 1; e.aligned(f.text, span{start, start + len(text)}) {
				bytes := span{start + len(head), start + len(head) + len(middle)}
				found = append(found, &spot{edit: e, file: f, method: Exact, byText: true, bytes: bytes, at: f.index(bytes.from),
					left: e.core.from - e.context.from, right: e.context.to - e.core.to})
			}
		}
		if tried = text; len(found) > 0 {
			break
		}
	}
	return found
}

// indexText is strings.Index, which in indented code is several times as slow
// for a few lines as for their first bytes.
func indexText(text, want string) int {
	const short, long = 16, 4096 // past long, comparing at each candidate could cost more
	margin := len(source.IndentAt(want, 0))
	if len(want) <= margin+short || len(want) > long {
		return strings.Index(text, want)
	}
	for at := 0; at+len(want) <= len(text); at++ {
		n := strings.Index(text[at+margin:], want[margin:margin+short])
		if n < 0 {
			break
		}
		if at += n; strings.HasPrefix(text[at:], want) {
			return at
		}
	}
	return -1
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

// narrow chooses among exact copies by the block's line number.
func (e *edit) narrow(found []*spot) []*spot {
	if s := e.onItsLine(found); s != nil {
		return []*spot{s}
	}
	return found
}

// onItsLine returns the exact match that is on the block's own line, if just one is.
func (e *edit) onItsLine(found []*spot) *spot {
	there := keep(found, func(s *spot) bool { return s.file.lineIndex().At(s.bytes.from) == e.Line })
	if len(there) != 1 {
		return nil
	}
	return there[0]
}

// scan finds core at each token of the spans, with as many lines of context as match.
func (e *edit) scan(f *sourceFile, spans []span, core source.Tokens, context span, rename *renamer) []*spot {
	var found []*spot
	same := func(want source.Tokens, at int) bool {
		if at < 0 || at+len(want) > len(f.tokens) {
			return false
		}
		if rename != nil {
			return rename.match(want, at)
		}
		return f.spells(want, at)
	}
	o, around := e.origin, e.origin.slice(context)
	for _, within := range spans {
		for at := within.from; at < within.to; at++ {
			rename.reset()
			if !same(core, at) {
				continue
			}
			from, to := e.core.from, e.core.to
			for i := from - 1; i >= context.from; i-- {
				if i == context.from || o.startsLine(i) {
					if !same(around[i-context.from:from-context.from], at-(e.core.from-i)) {
						break
					}
					from = i
				}
			}
			for i := to + 1; i <= context.to; i++ {
				if i == context.to || o.startsLine(i) {
					if !same(around[to-context.from:i-context.from], at+len(core)+to-e.core.to) {
						break
					}
					to = i
				}
			}
			if len(core) > 0 || from < to {
				found = append(found, &spot{edit: e, file: f, at: at, left: e.core.from - from, right: to - e.core.to, renames: rename.learned()})
			}
		}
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
	asked := question{matched: s.matched()}
	if len(spans) > 0 {
		asked.within = span{spans[0].from, spans[len(spans)-1].to}
	}
	if _, ok := s.distincts[asked]; !ok {
		s.distincts[asked] = !slices.ContainsFunc(s.scan(s.origin, spans, s.origin.slice(s.core), s.matched(), nil), func(twin *spot) bool {
			return twin.at != s.core.from && twin.left == s.left && twin.right == s.right
		})
	}
	return s.distincts[asked]
}

// A question is what the answer of distinct depends on. In repetitive code, thousands of spots ask the same one.
type question struct{ matched, within span }

// nearest returns the place in the spans that shares the most lines with the block.
func (e *edit) nearest(f *sourceFile, spans []span) []Place {
	// eachLine gives the lines of code by their numbers and their text without spaces.
	eachLine := func(s *sourceFile, tokens span, each func(key string, line int)) {
		for from := tokens.from; from < min(tokens.to, len(s.tokens)); {
			to := from + 1
			for !s.startsLine(to) {
				to++
			}
			if countNames(s.slice(span{from, to})) > 0 {
				each(strings.Join(strings.Fields(s.text[s.start(from):s.end(to-1)]), ""), s.lineIndex().At(s.start(from)))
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
