package transplant

import (
	"slices"
	"strings"
)

// A splicing is one way to write a replacement into a file.
type splicing struct {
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
		if s.text != text && (s.wholeLines || !strings.Contains(text, "\n")) && indexText(f.text, s.Before+s.Search+s.After) >= 0 {
			s.text = text
		}
		return nil
	}
	indent := s.indenter()
	lines := indent.apply(text, tokens)
	ways := slices.Concat(s.asSameLines(lines), s.asOtherLines(lines, text, tokens), s.withinLines(indent, text, tokens))
	core := span{s.at, s.at + s.core.len()}
	for _, way := range ways {
		way.text = f.lineEnds(way.bytes.from)(way.text)
		if way.bytes.to == len(f.text) && way.bytes.len() > 0 && !strings.HasSuffix(f.text, "\n") {
			way.text = strings.TrimRight(way.text, "\r\n")
		}
		r := f.rewrite(way.bytes, way.text)
		if f.within(way.bytes) == core && r.local && slices.EqualFunc(r.added, tokens, func(a, b token) bool {
			return strings.ReplaceAll(a.text, "\r", "") == strings.ReplaceAll(b.text, "\r", "") && (a.directive == b.directive || !s.wholeLines)
		}) {
			s.bytes, s.text = way.bytes, way.text
			return nil
		}
	}
	return s.refuse("fits, but cannot be written without changing the code around it", s.place())
}

// asSameLines finds the lines of Search, however indented, best supported by the context first.
func (s *spot) asSameLines(text string) []splicing {
	if !s.wholeLines {
		return nil
	}
	f, gap := s.file, s.file.gap(s.at)
	var ways []splicing
	support := map[span]int{}
	for from := gap.from; from <= gap.to; from++ {
		if from != lineStart(f.text, from) || from == 0 && strings.HasPrefix(f.text, byteOrderMark) {
			continue
		}
		found := firstLines(f.text[from:], strings.Count(s.Search, "\n"))
		if n := sharedLines(found, s.Search, firstLines, strings.TrimPrefix); n == strings.Count(s.Search, "\n") {
			bytes := span{from, from + len(found)}
			ways = append(ways, splicing{bytes, text})
			support[bytes] = sharedLines(f.text[:from], s.Before, lastLines, strings.TrimSuffix) + sharedLines(f.text[bytes.to:], s.After, firstLines, strings.TrimPrefix)
		}
	}
	slices.SortStableFunc(ways, func(a, b splicing) int { return support[b.bytes] - support[a.bytes] })
	return ways
}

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
func (s *spot) asOtherLines(lines, text string, tokens []token) []splicing {
	f, o := s.file, s.origin
	if !s.wholeLines {
		return nil
	}
	above, below := f.gap(s.at), f.gap(s.at+s.core.len())
	if s.core.len() == 0 {
		from := lineEnd(f.text, above.from)
		return []splicing{{span{from, from}, lines}}
	}
	if !f.startsLine(s.at) || !f.startsLine(s.at+s.core.len()) || lineStart(o.text, o.start(s.core.from)) < s.search.from {
		return nil
	}
	bytes := span{lineStart(f.text, above.to), lineEnd(f.text, below.from)}
	lead, trail := o.text[s.search.from:lineStart(o.text, o.start(s.core.from))], o.text[o.end(s.core.to-1):s.search.to]
	// A comment that went with the code goes with it still, however it now reads.
	if strings.TrimSpace(lead) != "" && len(o.commentsIn(span{lineEnd(o.text, min(o.gap(s.core.from).from, s.search.from)), s.search.from})) == 0 {
		if comments := f.commentsIn(span{min(lineEnd(f.text, above.from), bytes.from), bytes.from}); len(comments) > 0 && s.left > 0 {
			bytes.from = lineStart(f.text, comments[0].from)
			lead = lead[:lineStart(lead, len(lead)-len(strings.TrimLeft(lead, " \t\r\n")))]
		}
	}
	bytes.from -= len(lastLines(f.text[:bytes.from], sharedLines(f.text[:bytes.from], lead, lastLines, strings.TrimSuffix)))
	if len(tokens) > 0 && strings.TrimSpace(trail) == strings.TrimSpace(text[tokens[len(tokens)-1].end():]) && strings.Count(trail, "\n") == 1 && strings.Count(text[tokens[len(tokens)-1].end():], "\n") == 1 {
		// The change left the end of the line alone, so the file's comment there stays.
		return []splicing{{span{bytes.from, below.from}, strings.TrimSuffix(lines, text[tokens[len(tokens)-1].end():])}}
	}
	bytes.to += len(firstLines(f.text[bytes.to:], sharedLines(f.text[bytes.to:], trail[lineEnd(trail, 0):], firstLines, strings.TrimPrefix)))
	return []splicing{{bytes, lines}}
}

// withinLines replaces just the tokens, leaving out the comments around the replacement.
func (s *spot) withinLines(indent indenter, text string, tokens []token) []splicing {
	f := s.file
	bytes := span{f.gap(s.at).to, f.gap(s.at + s.core.len()).from}
	if s.core.len() == 0 {
		bytes.from = bytes.to
	}
	if len(tokens) == 0 {
		return []splicing{{bytes, ""}, {bytes, " "}}
	}
	lines := indent.apply(text, tokens)
	first, last := tokens[0], tokens[len(tokens)-1]
	lines = lines[len(firstLines(lines, strings.Count(text[:first.start], "\n"))):]
	lines = firstLines(lines, 1+strings.Count(text[first.start:last.end()], "\n"))
	code := strings.TrimSuffix(lines, text[last.end():lineEnd(text, last.end())])
	bare, margin := strings.TrimLeft(code, " \t"), indentOf(f.text[lineStart(f.text, bytes.from):])
	if s.core.len() == 0 && s.wholeLines {
		if f.startsLine(s.at) {
			return []splicing{{bytes, "\n" + code}}
		}
		return []splicing{{bytes, "\n" + code + "\n" + margin}}
	}
	return []splicing{{bytes, bare}, {bytes, " " + bare + " "}, {bytes, "\n" + code + "\n" + margin}}
}

// lineEnds returns a function that gives text the line ends found at an offset.
func (s *sourceFile) lineEnds(offset int) func(string) string {
	line := s.text[:lineEnd(s.text, offset)]
	crlf := strings.HasSuffix(line[:strings.LastIndexByte(line, '\n')+1], "\r\n")
	return func(text string) string {
		if text = strings.ReplaceAll(text, "\r\n", "\n"); crlf {
			return strings.ReplaceAll(text, "\n", "\r\n")
		}
		return text
	}
}
