package patch

import "slices"

// A target is a file in which hunks are looked for. Lines are compared without
// their line ends and trailing blanks, which editors and mail do not keep.
type target struct {
	lines    []string
	places   map[string]occurrences // by line; built by the first search
	next     []int32                // for each line, the next with the same text
	compared int                    // lines, by all searches
}

type occurrences struct{ first, count int32 }

// maxCompared bounds the searches in one file to a few seconds. Only thousands
// of misnumbered hunks in a huge file of very few distinct lines come near it.
const maxCompared = 1 << 29

// trimmed is strings.TrimRight, which takes longer to read its set than a line's end.
func trimmed(line string) string {
	n := len(line)
	for n > 0 && (line[n-1] == '\n' || line[n-1] == ' ' || line[n-1] == '\t' || line[n-1] == '\r') {
		n--
	}
	return line[:n]
}

func (t *target) matches(want []string, at int) bool {
	if at < 0 || at+len(want) > len(t.lines) {
		return false
	}
	return slices.EqualFunc(want, t.lines[at:at+len(want)], func(a, b string) bool {
		t.compared++
		return trimmed(a) == trimmed(b)
	})
}

// search returns up to two of the places where want is found. It tries only
// those that have want's rarest line. If it gives up, t.exhausted says so.
func (t *target) search(want []string) []int {
	if t.places == nil {
		t.index()
	}
	rarest, places := 0, t.places[trimmed(want[0])]
	for i, line := range want {
		if p := t.places[trimmed(line)]; p.count < places.count {
			rarest, places = i, p
		}
	}
	var found []int
	for at, left := places.first, places.count; left > 0 && len(found) < 2 && !t.exhausted(); left-- {
		if start := int(at) - rarest; t.matches(want, start) {
			found = append(found, start)
		}
		at = t.next[at]
	}
	return found
}

func (t *target) index() {
	t.places, t.next = make(map[string]occurrences, min(len(t.lines), 1<<17)), make([]int32, len(t.lines))
	for i, line := range slices.Backward(t.lines) {
		later := t.places[trimmed(line)]
		t.places[trimmed(line)], t.next[i] = occurrences{int32(i), later.count + 1}, later.first
	}
}

func (t *target) exhausted() bool { return t.compared > maxCompared }
