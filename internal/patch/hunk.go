package patch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var hunkHeader = regexp.MustCompile(`^@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))? *(?:@@|$)`)

// A tally counts a hunk's lines on each side.
type tally struct{ before, after int }

func (t *tally) count(line string) {
	if !strings.HasPrefix(line, `\`) {
		if !strings.HasPrefix(line, "+") {
			t.before++
		}
		if !strings.HasPrefix(line, "-") {
			t.after++
		}
	}
}

func isChange(line string) bool { return strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") }

// hunk reads one hunk. Where the header's counts and the lines disagree, the
// lines are believed, unless there are signs that some are missing.
func (p *parser) hunk(f *File) error {
	h, want := readHunkHeader(p.line(p.at))
	name, number := f.Name(), len(f.Hunks)+1
	start := p.at + 1
	end, counted := p.extent(start, want)
	closed := p.isBoundary(end) || p.isSignature(end)

	exact := counted >= 0 && !slices.ContainsFunc(p.lines[counted:end], isChange) &&
		(counted == end || strings.TrimSpace(p.lines[counted]) == "")
	p.setting = inDiff
	if exact {
		if p.line(counted) == "" {
			p.setting = inProse
		}
		end = counted
	}
	for !exact && end > start && p.line(end-1) == "" {
		end--
	}
	if end == start {
		return errorf(name, number, "is cut off: it has no lines")
	}
	var got tally
	for _, line := range p.lines[start:end] {
		got.count(line)
	}
	last := p.lines[end-1]
	short := got.before < want.before || got.after < want.after
	whole := strings.HasSuffix(last, "\n") || last[0] == '\\'
	switch {
	case exact:
	case short && !closed && (isChange(last) || !slices.ContainsFunc(p.lines[start:end], isChange)):
		return errorf(name, number, "is cut off before its end, at line %d of the patch", end)
	case !closed && isChange(last) && p.line(end) != "":
		return errorf(name, number, "breaks off at line %d of the patch, "+
			"which may have been wrapped or have lost its first column", end+1)
	case !closed && isChange(last) && counted >= 0 && p.line(counted) == "":
		return errorf(name, number, "ends at line %d of the patch by its counts, "+
			"but what look like changed lines follow", counted)
	case h.OldStart < 0:
		p.repairs.add("%s: hunk %d has no line numbers", quote(name), number)
	default:
		p.repairs.add("%s: hunk %d has wrong line counts; recounted", quote(name), number)
	}
	if !whole {
		p.repairs.add("added the patch's missing final newline")
	}
	h.ragged = short && !closed || !whole
	h.Lines = p.body(p.lines[start:end], name)
	f.Hunks = append(f.Hunks, h)
	p.at = end
	return nil
}

// readHunkHeader gives counts of -1 for a header with no numbers.
func readHunkHeader(line string) (Hunk, tally) {
	_, section, _ := strings.Cut(line[2:], "@@")
	h := Hunk{OldStart: -1, NewStart: -1, Section: strings.TrimSpace(section)}
	m := hunkHeader.FindStringSubmatch(line)
	if m == nil {
		return h, tally{-1, -1}
	}
	number := func(digits string) int {
		if n, err := strconv.Atoi(digits); err == nil {
			return n
		}
		return 1 // a count of one is left out
	}
	h.OldStart, h.NewStart = number(m[1]), number(m[3])
	return h, tally{number(m[2]), number(m[4])}
}

// extent returns where the lines that could belong to a hunk end, and where
// its counts are met, or -1 if they never are.
func (p *parser) extent(start int, want tally) (end, counted int) {
	var got tally
	counted = -1
	hasContext := false
	for end = start; end < len(p.lines); end++ {
		line := p.line(end)
		couldBelong := line == "" || strings.ContainsAny(line[:1], " \t+-") || strings.HasPrefix(line, `\ `)
		if !couldBelong || p.isSignature(end) {
			break
		}
		// "-- x" replaced by "++ y" reads like a file header. A hunk can end that
		// way right before another only if it has no context.
		if p.isNames(end) && p.has(end+2, "@@") && (hasContext || want != tally{got.before + 1, got.after + 1}) {
			break
		}
		hasContext = hasContext || strings.HasPrefix(line, " ")
		got.count(line)
		if got == want {
			counted = end + 1
		}
	}
	return end, counted
}

func (p *parser) body(raw []string, name string) []Line {
	lines := make([]Line, 0, len(raw))
	for _, text := range raw {
		if p.crlf {
			text = chomp(text) + "\n"
		} else if !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		switch op := Op(text[0]); op {
		case Context, Delete, Add:
			lines = append(lines, Line{op, text[1:]})
		case '\\':
			if n := len(lines); n > 0 {
				lines[n-1].Text = strings.TrimSuffix(lines[n-1].Text, "\n")
			}
		default:
			p.repairs.add("%s: restored the leading space of context lines", quote(name))
			lines = append(lines, Line{Context, text})
		}
	}
	return lines
}
