package patch

import (
	"fmt"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// maxLines bounds the memory that Lines takes.
	maxLines = 4_000_000
	// exactLines is the most lines handed to go-diff at once. Its time is
	// quadratic, and its own remedy, a timeout, makes the output vary.
	exactLines = 2000
)

// A Span says that old lines [OldStart, OldEnd) became new lines
// [NewStart, NewEnd), counted from 0.
type Span struct{ OldStart, OldEnd, NewStart, NewEnd int }

// Lines returns the runs of lines that differ, in order. The result depends on
// the input alone. It is minimal unless the edits span over about a thousand
// lines; then the files are first aligned on lines that each has once.
func Lines(before, after []byte) ([]Span, error) {
	return diffLines(splitLines(string(before)), splitLines(string(after)))
}

func diffLines(before, after []string) ([]Span, error) {
	if n := max(len(before), len(after)); n > maxLines {
		return nil, fmt.Errorf("cannot compare a file of %d lines: the limit is %d", n, maxLines)
	}
	a, b := sharedLines(before, after)
	var spans []Span
	oldAt, newAt := 0, 0
	same := func(x, y int) {
		if x > oldAt || y > newAt {
			spans = append(spans, Span{oldAt, x, newAt, y})
		}
		oldAt, newAt = x+1, y+1
	}
	if len(a)+len(b) > exactLines {
		i, j := 0, 0
		for _, at := range anchors(a, b) {
			align(a[i:at.a], b[j:at.b], same)
			same(a[at.a].at, b[at.b].at)
			i, j = at.a+1, at.b+1
		}
		a, b = a[i:], b[j:]
	}
	align(a, b, same)
	same(len(before), len(after))
	return spans, nil
}

// A numbered line has the same id as every line with the same text.
type numbered struct{ id, at int }

// sharedLines keeps the lines that both sides have; no other can be matched.
func sharedLines(before, after []string) (a, b []numbered) {
	ids := make(map[string]int, len(before))
	for i, line := range before {
		ids[line] = i
	}
	shared := make([]bool, len(before))
	for i, line := range after {
		if id, ok := ids[line]; ok {
			shared[id] = true
			b = append(b, numbered{id, i})
		}
	}
	for i, line := range before {
		if id := ids[line]; shared[id] {
			a = append(a, numbered{id, i})
		}
	}
	return a, b
}

type pair struct{ a, b int }

// anchors returns the longest chain, in order on both sides, of lines that each side has once.
func anchors(a, b []numbered) []pair {
	type census struct{ inA, inB, b int }
	seen := map[int]census{}
	for _, line := range a {
		seen[line.id] = census{inA: seen[line.id].inA + 1}
	}
	for j, line := range b {
		seen[line.id] = census{seen[line.id].inA, seen[line.id].inB + 1, j}
	}
	type link struct {
		pair
		prev *link
	}
	tails := []*link{nil} // tails[n] ends the best chain of length n
	for i, line := range a {
		t := seen[line.id]
		if t.inA != 1 || t.inB != 1 {
			continue
		}
		n := sort.Search(len(tails)-1, func(n int) bool { return tails[n+1].b > t.b })
		if n+1 == len(tails) {
			tails = append(tails, nil)
		}
		tails[n+1] = &link{pair{i, t.b}, tails[n]}
	}
	var chain []pair
	for l := tails[len(tails)-1]; l != nil; l = l.prev {
		chain = append(chain, l.pair)
	}
	slices.Reverse(chain)
	return chain
}

// align calls same, in order, for each pair of lines that it matches.
func align(a, b []numbered, same func(x, y int)) {
	for len(a) > 0 && len(b) > 0 && a[0].id == b[0].id {
		same(a[0].at, b[0].at)
		a, b = a[1:], b[1:]
	}
	n, m := len(a), len(b)
	for n > 0 && m > 0 && a[n-1].id == b[m-1].id {
		n, m = n-1, m-1
	}
	switch {
	case n == 0 || m == 0:
	case n+m > exactLines:
		align(a[:n/2], b[:m/2], same)
		align(a[n/2:n], b[m/2:m], same)
	default:
		alignExactly(a[:n], b[:m], same)
	}
	for ; n < len(a); n, m = n+1, m+1 {
		same(a[n].at, b[m].at)
	}
}

func alignExactly(a, b []numbered, same func(x, y int)) {
	// Numbering afresh keeps the runes below the surrogates, which strings cannot hold.
	runes := map[int]rune{}
	encode := func(lines []numbered) []rune {
		text := make([]rune, len(lines))
		for i, line := range lines {
			if runes[line.id] == 0 {
				runes[line.id] = rune(len(runes) + 1)
			}
			text[i] = runes[line.id]
		}
		return text
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0
	for _, d := range differ.DiffMainRunes(encode(a), encode(b), false) {
		n := utf8.RuneCountInString(d.Text)
		if d.Type == diffmatchpatch.DiffEqual {
			for i := range n {
				same(a[i].at, b[i].at)
			}
		}
		if d.Type != diffmatchpatch.DiffInsert {
			a = a[n:]
		}
		if d.Type != diffmatchpatch.DiffDelete {
			b = b[n:]
		}
	}
}
