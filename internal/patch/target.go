package patch

import (
	"index/suffixarray"
	"slices"
)

// A target is a file in which hunks are looked for. Lines are compared without
// their line ends and trailing blanks, which editors and mail do not keep.
type target struct {
	lines    []string
	compared int                // lines, by scan
	codes    map[string][4]byte // built, with index, once scanning has cost as much
	index    *suffixarray.Index
}

// trimmed is strings.TrimRight, which takes longer to read its set than a line's end.
func trimmed(line string) string {
	n := len(line)
	for n > 0 && (line[n-1] == '\n' || line[n-1] == ' ' || line[n-1] == '\t' || line[n-1] == '\r') {
		n--
	}
	return line[:n]
}

func (t *target) matches(want []string, at int) bool {
	return at >= 0 && at+len(want) <= len(t.lines) &&
		slices.EqualFunc(want, t.lines[at:at+len(want)], func(a, b string) bool { return trimmed(a) == trimmed(b) })
}

// search returns up to two of the places where want is found. For a few hunks it
// scans the file. An index then keeps it fast, however repetitive the file is.
func (t *target) search(want []string) []int {
	const scansPerIndex = 16
	var places []int
	for at := 0; at+len(want) <= len(t.lines) && len(places) < 2; at++ {
		if t.compared > scansPerIndex*len(t.lines) {
			return t.lookUp(want)
		}
		n := 0
		for n < len(want) && trimmed(want[n]) == trimmed(t.lines[at+n]) {
			n++
		}
		if t.compared += n + 1; n == len(want) {
			places = append(places, at)
		}
	}
	return places
}

func (t *target) lookUp(want []string) []int {
	if t.index == nil {
		t.codes = map[string][4]byte{}
		text := make([]byte, 0, 4*len(t.lines))
		for _, line := range t.lines {
			code, ok := t.codes[trimmed(line)]
			if !ok {
				// Only a code's first byte has its top bit set, so matches are aligned.
				n := len(t.codes)
				code = [4]byte{byte(n>>21) | 0x80, byte(n>>14) & 0x7f, byte(n>>7) & 0x7f, byte(n) & 0x7f}
				t.codes[trimmed(line)] = code
			}
			text = append(text, code[:]...)
		}
		t.index = suffixarray.New(text)
	}
	var pattern []byte
	for _, line := range want {
		code, ok := t.codes[trimmed(line)]
		if !ok {
			return nil
		}
		pattern = append(pattern, code[:]...)
	}
	places := t.index.Lookup(pattern, 2)
	for i := range places {
		places[i] /= 4
	}
	slices.Sort(places)
	return places
}
