package transplant

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// An insertion is one way to write a replacement into a file.
type insertion struct {
	bytes span
	text  string
}

// render settles which bytes a spot replaces, and with what. Of the ways to do
// it, it takes the first that gives just the tokens intended.
func (s *spot) render() error {
	text, tokens := s.renamed()
	f := s.file
	if s.byText {
		// A block that is in the file byte for byte keeps its own line ends.
		s.text = f.lineEnds(s.bytes.from)(text)
		mayKeep := s.text != text && (s.wholeLines || !strings.Contains(text, "\n"))
		if mayKeep && f.byText.contains(s.Before+s.Search+s.After) {
			s.text = text
		}
		return nil
	}
	indent := s.indenter()
	lines := indent.apply(text, tokens)
	ways := slices.Concat(
		s.asSameLines(lines), s.asOtherLines(lines, text, tokens), s.withinLines(indent, text, tokens))
	core := span{s.at, s.at + s.core.len()}
	for _, way := range ways {
		way.text = f.lineEnds(way.bytes.from)(way.text)
		if way.bytes.to == len(f.text) && way.bytes.len() > 0 && !strings.HasSuffix(f.text, "\n") {
			way.text = strings.TrimRight(way.text, "\r\n")
		}
		r := f.rewrite(way.bytes, way.text)
		if f.within(way.bytes) == core && r.local && slices.EqualFunc(r.added, tokens, s.sameToken) {
			s.bytes, s.text = way.bytes, way.text
			return nil
		}
	}
	return s.refuse("fits, but cannot be written without changing the code around it", s.place())
}

// sameToken allows for line ends, and for part of a line not showing that it is in a directive.
func (s *spot) sameToken(a, b source.Token) bool {
	return strings.ReplaceAll(a.Text, "\r", "") == strings.ReplaceAll(b.Text, "\r", "") &&
		(a.InDirective == b.InDirective || !s.wholeLines)
}

// asSameLines finds the lines of Search, however indented, best supported by the context first.
func (s *spot) asSameLines(text string) []insertion {
	if !s.wholeLines {
		return nil
	}
	f, gap := s.file, s.file.gap(s.at)
	var ways []insertion
	support := map[span]int{}
	for from := gap.from; from <= gap.to; from++ {
		if from != source.LineStart(f.text, from) || from == 0 && strings.HasPrefix(f.text, source.ByteOrderMark) {
			continue
		}
		found := firstLines(f.text[from:], strings.Count(s.Search, "\n"))
		if sharedFirstLines(found, s.Search) == strings.Count(s.Search, "\n") {
			bytes := span{from, from + len(found)}
			ways = append(ways, insertion{bytes, text})
			support[bytes] = sharedLastLines(f.text[:from], s.Before) + sharedFirstLines(f.text[bytes.to:], s.After)
		}
	}
	slices.SortStableFunc(ways, func(a, b insertion) int { return support[b.bytes] - support[a.bytes] })
	return ways
}

func sharedFirstLines(a, b string) int { return sharedLines(a, b, firstLines, strings.TrimPrefix) }
func sharedLastLines(a, b string) int  { return sharedLines(a, b, lastLines, strings.TrimSuffix) }

// sharedLines counts the lines at one end of two texts that differ only in indentation.
func sharedLines(a, b string, end func(string, int) string, cut func(string, string) string) int {
	n := 0
	for ; a != "" && b != ""; n++ {
		x, y := end(a, 1), end(b, 1)
		if x == "" || y == "" || strings.TrimSpace(x) != strings.TrimSpace(y) {
			break
		}
		a, b = cut(a, x), cut(b, y)
	}
	return n
}

// asOtherLines replaces the lines that hold the tokens, where their comments or line breaks differ.
func (s *spot) asOtherLines(lines, text string, tokens source.Tokens) []insertion {
	f, o := s.file, s.origin
	if !s.wholeLines {
		return nil
	}
	above, below := f.gap(s.at), f.gap(s.at+s.core.len())
	if s.core.len() == 0 {
		from := source.LineEnd(f.text, above.from)
		return []insertion{{span{from, from}, lines}}
	}
	firstLine := source.LineStart(o.text, o.start(s.core.from))
	if !f.startsLine(s.at) || !f.startsLine(s.at+s.core.len()) || firstLine < s.search.from {
		return nil
	}
	bytes := span{source.LineStart(f.text, above.to), source.LineEnd(f.text, below.from)}
	lead, trail := o.text[s.search.from:firstLine], o.text[o.end(s.core.to-1):s.search.to]
	// A comment that went with the code goes with it still, however it now reads.
	kept := o.commentsIn(span{source.LineEnd(o.text, min(o.gap(s.core.from).from, s.search.from)), s.search.from})
	comments := f.commentsIn(span{min(source.LineEnd(f.text, above.from), bytes.from), bytes.from})
	if strings.TrimSpace(lead) != "" && len(kept) == 0 && len(comments) > 0 && s.left > 0 {
		bytes.from = source.LineStart(f.text, comments[0].from)
		lead = lead[:source.LineStart(lead, len(lead)-len(strings.TrimLeft(lead, " \t\r\n")))]
	}
	bytes.from -= len(lastLines(f.text[:bytes.from], sharedLastLines(f.text[:bytes.from], lead)))
	newTrail := text[tokens.At(len(tokens)-1).End:]
	bothEndLine := strings.Count(trail, "\n") == 1 && strings.Count(newTrail, "\n") == 1
	if len(tokens) > 0 && bothEndLine && strings.TrimSpace(trail) == strings.TrimSpace(newTrail) {
		// The change left the end of the line alone, so the file's comment there stays.
		return []insertion{{span{bytes.from, below.from}, strings.TrimSuffix(lines, newTrail)}}
	}
	rest := f.text[bytes.to:]
	bytes.to += len(firstLines(rest, sharedFirstLines(rest, trail[source.LineEnd(trail, 0):])))
	return []insertion{{bytes, lines}}
}

// withinLines replaces just the tokens, leaving out the comments around the replacement.
func (s *spot) withinLines(indent indenter, text string, tokens source.Tokens) []insertion {
	f := s.file
	bytes := span{f.gap(s.at).to, f.gap(s.at + s.core.len()).from}
	if s.core.len() == 0 {
		bytes.from = bytes.to
	}
	if len(tokens) == 0 {
		return []insertion{{bytes, ""}, {bytes, " "}}
	}
	lines := indent.apply(text, tokens)
	first, last := tokens[0], tokens[len(tokens)-1]
	lines = lines[len(firstLines(lines, strings.Count(text[:first.Start], "\n"))):]
	lines = firstLines(lines, 1+strings.Count(text[first.Start:last.End], "\n"))
	code := strings.TrimSuffix(lines, text[last.End:source.LineEnd(text, last.End)])
	bare, margin := strings.TrimLeft(code, " \t"), source.IndentAt(f.text, bytes.from)
	if s.core.len() == 0 && s.wholeLines {
		if f.startsLine(s.at) {
			return []insertion{{bytes, "\n" + code}}
		}
		return []insertion{{bytes, "\n" + code + "\n" + margin}}
	}
	return []insertion{{bytes, bare}, {bytes, " " + bare + " "}, {bytes, "\n" + code + "\n" + margin}}
}

// lineEnds returns a function that gives text the line ends found at an offset.
func (s *sourceFile) lineEnds(offset int) func(string) string {
	line := s.text[:source.LineEnd(s.text, offset)]
	crlf := strings.HasSuffix(line[:strings.LastIndexByte(line, '\n')+1], "\r\n")
	return func(text string) string {
		text = strings.ReplaceAll(text, "\r\n", "\n")
		if crlf {
			return strings.ReplaceAll(text, "\n", "\r\n")
		}
		return text
	}
}
