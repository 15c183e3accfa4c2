package source

import (
	"bytes"
	"strings"
)

// A class is a set of properties of a byte.
type class uint16

const (
	letter   class = 1 << iota // starts a word
	inWord                     // continues one
	prefixed                   // after a word, may join it to what follows
	punct                      // starts an operator, and never a directive
	joins                      // may continue an operator, or make it a comment
	alone                      // is an operator whatever follows
	inert                      // cannot end a comment or a literal
	blank
	newline
)

var classes = func() (all [256]class) {
	for i := range all {
		b := byte(i)
		among := func(set string) bool { return strings.IndexByte(set, b) >= 0 }
		for c, has := range map[class]bool{
			letter:   isLetter(b),
			inWord:   isWordByte(b),
			prefixed: among(`\"'#`),
			punct:    isPunct(b) && !among("#%"),
			joins:    among(`=&|<>.+-:#%*^/\`),
			blank:    among(" \t\v\f"),
			newline:  among("\r\n"),
			alone:    among("()[]{};,"),
			inert:    !among("\\\"'>*/\r\n"),
		} {
			if has {
				all[i] |= c
			}
		}
	}
	return all
}()

// skip returns the first index from i on whose byte is not of class c.
func skip(src []byte, i int, c class) int {
	for i < len(src) && classes[src[i]]&c != 0 {
		i++
	}
	return i
}

// fill reads tokens into batch and returns how many there were. Most tokens are
// words and short operators, outside directives and with no splice near. It reads
// those itself, and leaves the rest to token. Without this shortcut lexing takes 1.8
// times as long, and it is half of what placing a hunk in a large file costs.
func (s *scanner) fill(batch []Lexeme) (n int) {
	src, start := s.src, s.pos
	for n < len(batch) && start < len(src) {
		first, end, kind := src[start], start+1, Invalid
		switch c := classes[first]; {
		case c&blank != 0:
			start = skip(src, end, blank)
			continue
		case c&newline != 0:
			s.lineStart, s.inDirective, s.afterHash, s.wantHeader = true, false, false, false
			start = end
			if first == '\n' {
				s.line++
			}
			continue
		case first == '\\':
			end = s.logical(start)
			if end > start {
				s.line += bytes.Count(src[start:end], []byte{'\n'})
				start = end
				continue
			}
		case s.inDirective:
		case c&alone != 0:
			kind = Operator
		case c&letter != 0:
			end = skip(src, end, inWord)
			if end == len(src) || classes[src[end]]&prefixed == 0 {
				kind = Ident
				if s.keywords.has(src[start:end]) {
					kind = Keyword
				}
			}
		case c&punct == 0 || start+2 >= len(src):
		case classes[src[end]]&joins == 0:
			if first != '.' || !isDigit(src[end]) {
				kind = Operator
			}
		case classes[src[end+1]]&joins == 0 && isLongOperator(s.lang, string(src[start:end+1])):
			end, kind = end+1, Operator
		}
		t := &batch[n]
		n++
		if kind == Invalid {
			s.pos = start
			*t = s.token()
			start = s.pos
			continue
		}
		t.Start, t.End, t.Line, t.Kind, t.InDirective, t.spliced = start, end, s.line, kind, false, false
		s.lineStart, s.afterDot = false, first == '.' && end == start+1
		start = end
	}
	s.pos = start
	return n
}
