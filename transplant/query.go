package transplant

import (
	"slices"

	"github.com/patchbench/patchbench/internal/source"
)

// A query looks for an edit's tokens in a file.
type query struct {
	*edit
	file    *sourceFile
	spans   []span        // of the file's tokens, in order
	want    source.Tokens // the core, or what replaces it
	widest  span          // of the origin's tokens: the most context that is compared
	renamer *renamer      // nil unless identifiers may differ
}

// find returns the spots that match at least the origin's tokens in need, which holds
// the core. Each has as many lines of context as match.
func (q query) find(need span) (found []*spot) {
	around := q.origin.slice(q.widest)
	before, after := around[:q.core.from-q.widest.from], around[q.core.to-q.widest.from:]
	left, right := q.core.from-need.from, need.to-q.core.to
	pattern, within := slices.Concat(before[len(before)-left:], q.want, after[:right]), hull(q.spans)
	for _, start := range q.file.candidates(pattern, span{within.from - left, within.to - left}, q.renamer != nil) {
		q.renamer.reset()
		at := start + left
		if !q.matches(q.want, at) || !anyHolds(q.spans, at) {
			continue
		}
		s := q.extend(at, before, after)
		if s.left >= left && s.right >= right && len(q.want)+s.left+s.right > 0 {
			found = append(found, &s)
		}
	}
	return found
}

func (q query) matches(want source.Tokens, at int) bool {
	if at < 0 || at+len(want) > len(q.file.tokens) {
		return false
	}
	if q.renamer != nil {
		return q.renamer.match(want, at)
	}
	return q.file.spells(want, at)
}

// extend matches the context of a spot outwards, a line at a time.
func (q query) extend(at int, before, after source.Tokens) spot {
	s := spot{edit: q.edit, file: q.file, at: at}
	for n := 1; n <= len(before); n++ {
		if n < len(before) && !q.origin.startsLine(q.core.from-n) {
			continue
		}
		if !q.matches(before[len(before)-n:len(before)-s.left], at-n) {
			break
		}
		s.left = n
	}
	for n := 1; n <= len(after); n++ {
		if n < len(after) && !q.origin.startsLine(q.core.to+n) {
			continue
		}
		if !q.matches(after[s.right:n], at+len(q.want)+s.right) {
			break
		}
		s.right = n
	}
	s.renames = q.renamer.learned()
	return s
}

// contenders returns the spots that may be the best. Where some match a name or a
// literal of the context, they beat the others, which in a large file are too many to list.
func (q query) contenders() []*spot {
	hasName := func(i int) bool { return isName(q.origin.tokens[i].kind) }
	if q.renamer != nil && q.widest == q.context {
		// With any identifier allowed, a line or two fits almost anywhere.
		if whole := q.find(q.context); len(whole) > 0 {
			return whole
		}
	}
	var found []*spot
	for i := q.core.from - 1; i >= q.widest.from; i-- {
		if hasName(i) {
			found = q.find(span{q.origin.lineOf(i, q.widest).from, q.core.to})
			break
		}
	}
	for i := q.core.to; i < q.widest.to; i++ {
		if hasName(i) {
			found = append(found, q.find(span{q.core.from, q.origin.lineOf(i, q.widest).to})...)
			break
		}
	}
	if len(found) == 0 {
		return q.find(q.core)
	}
	slices.SortFunc(found, func(a, b *spot) int { return a.at - b.at })
	return slices.CompactFunc(found, func(a, b *spot) bool { return a.at == b.at })
}

// lineOf returns the tokens of the line that holds token i, as far as they are in a span.
func (s *sourceFile) lineOf(i int, within span) span {
	line := span{i, i + 1}
	for line.from > within.from && !s.startsLine(line.from) {
		line.from--
	}
	for line.to < within.to && !s.startsLine(line.to) {
		line.to++
	}
	return line
}
