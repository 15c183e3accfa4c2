package patch

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A placed hunk has been found in its file.
type placed struct {
	number     int
	lines      []Line // without leading and trailing context
	start, end int    // the file's lines that these stand for
	shift      int    // how far this is from the stated line
	eol        string // if set, the line end that added lines take
}

// An editor applies one file's hunks, each located in the original text.
type editor struct {
	target
	name    string
	size    int  // in bytes
	known   bool // the file is the very one that the patch was made from
	repairs *notes
}

const alreadyApplied = "is already applied"

// locate returns the index of the line at which the hunk's old side starts.
// shift is how far the hunk before it was from its stated line.
func (e *editor) locate(h Hunk, number, shift int) (int, error) {
	before, after := h.Old(), h.New()
	stated := h.OldStart - 1
	if len(before) == 0 {
		switch {
		case len(e.lines) == 0 && h.OldStart <= 1:
			return 0, nil
		case h.OldStart < 0 || h.OldStart > len(e.lines):
			return 0, errorf(e.name, number, "has no context, and no line number that is in the file")
		case !e.known && h.OldStart == 0 && slices.Equal(after, e.lines):
			return 0, errorf(e.name, number, alreadyApplied)
		}
		return h.OldStart, nil
	}
	if e.matches(before, stated) {
		if shift != 0 && e.matches(before, stated+shift) {
			return 0, errorf(e.name, number, "matches at lines %d and %d, "+
				"and the hunk before it shows that line numbers are off", stated+1, stated+shift+1)
		}
		return stated, nil
	}
	places := e.search(before)
	last := len(e.lines) - len(before)
	if !strings.HasSuffix(before[len(before)-1], "\n") && e.matches(before, last) {
		places = []int{last}
	}
	lead, trail := margins(h.Lines)
	// The new side is evidence only if it is more than context on one side.
	distinctive := len(after) > lead+trail || lead > 0 && trail > 0
	done := distinctive && e.matches(after, h.NewStart-1)
	switch {
	case len(places) == 1 && (!done || places[0] < h.NewStart-1+len(after) && h.NewStart-1 < places[0]+len(before)):
		return places[0], nil
	case done, len(places) == 0 && distinctive && len(e.search(after)) > 0:
		return 0, errorf(e.name, number, alreadyApplied)
	case len(places) > 0:
		return 0, errorf(e.name, number, "matches more than one place (lines %d and %d) "+
			"and its line number picks none: add context", places[0]+1, places[1]+1)
	case h.ragged:
		return 0, errorf(e.name, number, "matches nowhere in the file, and may be cut off")
	}
	for _, line := range before {
		if len(e.search([]string{line})) == 0 {
			return 0, errorf(e.name, number, "matches nowhere in the file, which has no line %.100q", chomp(line))
		}
	}
	return 0, errorf(e.name, number, "matches nowhere in the file")
}

// margins counts the context lines before the first change and after the last.
func margins(lines []Line) (lead, trail int) {
	for lead < len(lines) && lines[lead].Op == Context {
		lead++
	}
	for lead+trail < len(lines) && lines[len(lines)-1-trail].Op == Context {
		trail++
	}
	return lead, trail
}

func (e *editor) place(h Hunk, number, shift int) (placed, error) {
	at, err := e.locate(h, number, shift)
	if err != nil {
		return placed{}, err
	}
	before, after := h.Old(), h.New()
	lead, trail := margins(h.Lines)
	// An insertion with context on one side only still matches once it is made.
	grown := len(after) - len(before)
	if !e.known && grown > 0 && lead+trail == len(before) &&
		(lead > 0 && trail == 0 && e.matches(after, at) || lead == 0 && trail > 0 && e.matches(after, at-grown)) {
		return placed{}, errorf(e.name, number, alreadyApplied)
	}
	p := placed{number: number, start: at + lead, end: at + len(before) - trail}
	p.lines = h.Lines[lead : len(h.Lines)-trail]
	if h.OldStart >= 0 && len(before) > 0 && at != h.OldStart-1 {
		p.shift = at - (h.OldStart - 1)
		e.repairs.add("%s: hunk %d applied at line %d, not %d", quote(e.name), number, at+1, h.OldStart)
	}
	for i, want := range before {
		have := e.lines[at+i]
		switch {
		case want == have:
		case chomp(want) != chomp(have):
			e.repairs.add("%s: hunk %d differs from the file in trailing white space", quote(e.name), number)
		case lineEnd(want) == "" || lineEnd(have) == "":
			e.repairs.add("%s: hunk %d is wrong about the file's final newline", quote(e.name), number)
		}
		if lineEnd(want) != "" && lineEnd(have) != "" && lineEnd(want) != lineEnd(have) {
			p.eol = lineEnd(have)
		}
	}
	// A hunk that shows none of the file's line ends goes by the line before it.
	if (len(before) == 0 || lineEnd(e.lines[at]) == "") && e.eolNear(at) == "\r\n" {
		p.eol = "\r\n"
	}
	return p, nil
}

func lineEnd(line string) string {
	if !strings.HasSuffix(line, "\n") {
		return ""
	}
	return line[len(chomp(line)):]
}

func (e *editor) eolNear(at int) string {
	if len(e.lines) == 0 {
		return "\n"
	}
	return cmp.Or(lineEnd(e.lines[max(0, min(at-1, len(e.lines)-2))]), "\n")
}

// applyHunks returns data with the hunks applied. Of f, it reads the index line.
func applyHunks(name string, data []byte, hunks []Hunk, f *File, repairs *notes) ([]byte, error) {
	e := &editor{name: name, size: len(data), known: hasID(data, f.oldID), repairs: repairs}
	e.lines = splitLines(string(data))
	var all []placed
	shift, moved, blind := 0, false, 0
	for i, h := range hunks {
		p, err := e.place(h, i+1, shift)
		if e.exhausted() {
			return nil, errorf(name, i+1, "takes too long to find in so repetitive a file: correct the line numbers")
		}
		if err != nil {
			return nil, err
		}
		shift, moved = p.shift, moved || p.shift != 0
		if len(h.Old()) == 0 {
			blind = i + 1
		}
		if len(p.lines) > 0 {
			all = append(all, p)
		}
	}
	if moved && blind > 0 {
		return nil, errorf(name, blind, "has no context, and other hunks show that line numbers are off")
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for i := 1; i < len(all); i++ {
		if prev := all[i-1]; all[i].start < prev.end || all[i].end == prev.start {
			return nil, errorf(name, all[i].number, "changes the same lines as hunk %d", prev.number)
		}
	}
	// Mixed line ends are meant if they give the result on the index line.
	if e.known && slices.ContainsFunc(all, func(p placed) bool { return p.eol != "" }) {
		if out := e.splice(all, false); hasID(out, f.newID) {
			return out, nil
		}
	}
	return e.splice(all, true), nil
}

func (e *editor) splice(all []placed, adaptEnds bool) []byte {
	var out bytes.Buffer
	out.Grow(e.size + e.size/16)
	at := 0
	write := func(line string) {
		if n := out.Len(); n > 0 && out.Bytes()[n-1] != '\n' {
			out.WriteString(e.eolNear(at))
			e.repairs.add("%s: ended a line that is not the file's last", quote(e.name))
		}
		out.WriteString(line)
	}
	copyTo := func(end int) {
		for ; at < end; at++ {
			write(e.lines[at])
		}
	}
	for _, p := range all {
		copyTo(p.start)
		for _, line := range p.lines {
			switch end := lineEnd(line.Text); {
			case line.Op == Context:
				copyTo(at + 1)
			case line.Op == Delete:
				at++
			case adaptEnds && p.eol != "" && end != "" && end != p.eol:
				write(chomp(line.Text) + p.eol)
				e.repairs.add("%s: gave the added lines the file's own line ends", quote(e.name))
			default:
				write(line.Text)
			}
		}
	}
	copyTo(len(e.lines))
	return out.Bytes()
}

// hasID reports whether id, from an index line, is git's name for data.
func hasID(data []byte, id string) bool {
	return id != "" && strings.HasPrefix(objectID(&Blob{Data: data}), id)
}
