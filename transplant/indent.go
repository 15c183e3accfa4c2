package transplant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// An indenter turns the origin's indentation into the file's. The zero value changes nothing.
type indenter struct {
	pairs    [][2]string // how matched lines are indented there and here, nearest first
	was, now string      // one level, there and here
}

func (s *spot) indenter() indenter {
	f, o := s.file, s.origin
	if o.lang == "" {
		return indenter{}
	}
	var in indenter
	add := func(i int) {
		at := s.at + i - s.core.from
		matched := s.matched().holds(i) && s.context.holds(i)
		if matched && o.startsLine(i) && f.startsLine(at) && !o.tokens[i].inDirective {
			was, now := source.IndentAt(o.text, o.start(i)), source.IndentAt(f.text, f.start(at))
			in.pairs = append(in.pairs, [2]string{was, now})
		}
	}
	for i := s.core.from; i < s.core.to; i++ {
		add(i)
	}
	for n := range max(s.left, s.right) {
		add(s.core.from - 1 - n)
		add(s.core.to + n)
	}
	if len(in.pairs) == 0 || !slices.ContainsFunc(in.pairs, func(p [2]string) bool { return p[0] != p[1] }) &&
		slices.ContainsFunc(in.pairs, func(p [2]string) bool { return p[0] != "" }) {
		return indenter{}
	}
	const around = 40
	here := f.gap(s.at).to
	in.was = oneLevel(s.Before + s.Replace + s.After + s.Before + s.Search + s.After)
	in.now = cmp.Or(oneLevel(lastLines(f.text[:here], around)+firstLines(f.text[here:], around)), in.was)
	return in
}

func width(indent string) int { return len(indent) + 7*strings.Count(indent, "\t") }

// oneLevel returns what is most often added to the indentation from one line to the next.
func oneLevel(text string) string {
	counts, best, last := map[string]int{}, "", ""
	for line := range strings.Lines(text) {
		if code := strings.TrimSpace(line); code == "" || code[0] == '*' || code[0] == '#' {
			continue
		}
		indent := source.IndentAt(line, 0)
		if more, ok := strings.CutPrefix(indent, last); ok && more != "" {
			counts[more]++
			if counts[more] > counts[best] || counts[more] == counts[best] && len(more) < len(best) {
				best = more
			}
		}
		last = indent
	}
	return best
}

// apply indents text, whose tokens are given, but for blank lines, lines
// inside a literal and preprocessor lines at the margin.
func (in indenter) apply(text string, tokens source.Tokens) string {
	if len(in.pairs) == 0 {
		return text
	}
	var out strings.Builder
	offset := 0
	for line := range strings.Lines(text) {
		for len(tokens) > 0 && tokens[0].End <= offset {
			tokens = tokens[1:]
		}
		indent := source.IndentAt(line, 0)
		stays := len(tokens) > 0 && (line[0] == '#' && tokens[0].InDirective || tokens[0].Start < offset)
		if stays || strings.TrimSpace(line) == "" {
			out.WriteString(line)
		} else {
			out.WriteString(in.convert(indent) + line[len(indent):])
		}
		offset += len(line)
	}
	return out.String()
}

func (in indenter) convert(indent string) string {
	if i := slices.IndexFunc(in.pairs, func(p [2]string) bool { return p[0] == indent }); i >= 0 {
		return in.pairs[i][1]
	}
	was, now := in.pairs[0][0], in.pairs[0][1]
	if in.was == "" {
		return now + strings.TrimPrefix(indent, was)
	}
	deeper := width(indent) - width(was)
	levels, align := deeper/width(in.was), deeper%width(in.was)
	if align < 0 {
		levels, align = levels-1, align+width(in.was)
	}
	for ; levels < 0; levels++ {
		now = strings.TrimSuffix(now, in.now)
	}
	return now + strings.Repeat(in.now, levels) + strings.Repeat(" ", align)
}
