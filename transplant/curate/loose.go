package curate

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// takeLoosely takes each run of lines that c added out of the file that now holds most of it, whatever
// surrounds it there, and however its lines were spaced, reworded or parted. It reports whether it found any.
func (w *withdrawer) takeLoosely(c patch.Change) (taken bool, err error) {
	if !isText(c.New) || c.Old != nil && !isText(c.Old) {
		return false, nil
	}
	old, fixed := lines(c.Old), lines(c.New)
	spans, err := patch.Lines([]byte(strings.Join(old, "")), c.New.Data)
	if err != nil {
		return false, err
	}
	places, err := w.placesOf(c.Path)
	if err != nil {
		return false, err
	}
	for _, s := range spans {
		added := fixed[s.NewStart:s.NewEnd]
		for _, name := range places {
			// What the file had without the change cannot show where the change went.
			known := old
			if name != c.Path {
				blob, err := patch.ReadBlob(w.base, name)
				if err != nil {
					return false, err
				}
				known = slices.Concat(old, lines(blob))
			}
			blob, err := patch.ReadBlob(w.tree, name)
			if err != nil {
				return false, err
			}
			if !isText(blob) {
				continue
			}
			now := lines(blob)
			start, end := locate(added, now, distinctive(added, known, name != c.Path))
			if start == end || lang.Of(name) != "" && nesting(now[start:end]) != nesting(added) {
				continue
			}
			left := slices.Concat(now[:start], old[s.OldStart:s.OldEnd], now[end:])
			w.put(name, &patch.Blob{Data: []byte(strings.Join(left, "")), Mode: blob.Mode})
			taken = true
			break
		}
	}
	return taken, nil
}

// placesOf returns a file's name, and then those of the files with its role and extension: where its text may have gone.
func (w *withdrawer) placesOf(name string) ([]string, error) {
	kind := func(name string) string {
		return string(lang.Classify(cmp.Or(lang.Of(name), lang.C), name)) + path.Ext(name)
	}
	places := []string{name}
	err := fs.WalkDir(w.tree, ".", func(other string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && other != name && kind(other) == kind(name) {
			places = append(places, other)
		}
		return err
	})
	return places, err
}

// plain returns a line without its spacing.
func plain(line string) string { return strings.Join(strings.Fields(line), "") }

// distinctive returns the added lines, made plain, that are not among the known ones. In another file a short one is chance.
func distinctive(added, known []string, elsewhere bool) map[string]bool {
	own := map[string]bool{}
	for _, line := range added {
		if len(wordsOf(line)) > 0 && (!elsewhere || len(strings.TrimSpace(line)) >= minDistinctive) {
			own[plain(line)] = true
		}
	}
	for _, line := range known {
		delete(own, plain(line))
	}
	return own
}

func wordsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
}

// alike reports whether two lines share at least half of their words.
func alike(a, b string) bool {
	x, y := wordsOf(a), wordsOf(b)
	shared := len(slices.DeleteFunc(slices.Clone(x), func(word string) bool { return !slices.Contains(y, word) }))
	return shared > 0 && 2*shared >= max(len(x), len(y))
}

// nesting is how many more brackets some lines open than they close.
func nesting(lines []string) (depth int) {
	text := strings.Join(lines, "")
	for _, pair := range []string{"()", "[]", "{}"} {
		depth += strings.Count(text, pair[:1]) - strings.Count(text, pair[1:])
	}
	return depth
}

// maxAligned bounds the lines of a run that is looked for, since the time grows with their square.
const maxAligned = 1000

// locate returns the lines of text that are the fewest edits from wanted, near a line of own.
// It returns none if the edits come to over half of wanted. Blank lines do not count.
func locate(wanted, text []string, own map[string]bool) (start, end int) {
	isBlank := func(line string) bool { return plain(line) == "" }
	blankBefore, blankAfter := len(wanted) > 0 && isBlank(wanted[0]), len(wanted) > 0 && isBlank(wanted[len(wanted)-1])
	wanted = slices.DeleteFunc(slices.Clone(wanted), isBlank)
	if len(wanted) > maxAligned {
		return 0, 0
	}
	least := len(wanted)*lineCost/2 + 1
	for i := 0; i < len(text); i++ {
		if !own[plain(text[i])] {
			continue
		}
		reach := 3*len(wanted) + 4
		from, to := max(0, i-reach), min(len(text), i+2*reach)
		a, b, cost := align(wanted, text[from:to])
		if cost < least && slices.ContainsFunc(text[from+a:from+b], func(line string) bool { return own[plain(line)] }) {
			start, end, least = from+a, from+b, cost
		}
		i += reach
	}
	if start < end && blankBefore && start > 0 && isBlank(text[start-1]) {
		start--
	}
	if start < end && blankAfter && end < len(text) && isBlank(text[end]) {
		end++
	}
	return start, end
}

// What it costs to reword a line, to find one more, and to miss one.
const rewordCost, extraCost, lineCost = 1, 2, 3

// align returns the stretch of text with the least edit distance from wanted, by Sellers's algorithm.
func align(wanted, text []string) (start, end, cost int) {
	type cell struct{ cost, start int }
	byCost := func(a, b cell) int { return a.cost - b.cost }
	row, plains := make([]cell, len(text)+1), make([]string, len(text))
	for j := range row {
		row[j].start = j
	}
	for j, line := range text {
		plains[j] = plain(line)
	}
	for _, want := range wanted {
		next, plainWant := []cell{{row[0].cost + lineCost, 0}}, plain(want)
		for j, line := range text {
			match, skip := cell{row[j].cost + 2*lineCost, row[j].start}, cell{next[j].cost + extraCost, next[j].start}
			switch {
			case plains[j] == "":
				skip.cost = next[j].cost
			case plains[j] == plainWant:
				match.cost = row[j].cost
			case alike(want, line):
				match.cost = row[j].cost + rewordCost
			}
			next = append(next, slices.MinFunc([]cell{match, {row[j+1].cost + lineCost, row[j+1].start}, skip}, byCost))
		}
		row = next
	}
	best := slices.MinFunc(row, byCost)
	return best.start, slices.Index(row, best), best.cost
}
