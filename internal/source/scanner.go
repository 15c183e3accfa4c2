package source

import (
	"bytes"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A scanner reads src as if its line splices were not there.
type scanner struct {
	lang     lang.Language
	c        bool // C or C++
	src      []byte
	keywords *wordSet

	pos     int  // the next byte
	end     int  // just past the last byte taken; before pos if a splice follows it
	spliced bool // a splice lies inside the token being read

	line int // of pos, between tokens

	lineStart   bool // only comments so far on this line
	inDirective bool
	afterHash   bool // the next word names a directive
	wantHeader  bool
	afterDot    bool
}

// skipSplices returns the first index from i on that starts no line splice.
// Like gcc and clang, it allows blanks after the backslash.
func skipSplices(src []byte, i int) int {
	for i < len(src) && src[i] == '\\' {
		j := i + 1
		for j < len(src) && (src[j] == ' ' || src[j] == '\t') {
			j++
		}
		switch {
		case j+1 < len(src) && src[j] == '\r' && src[j+1] == '\n':
			i = j + 2
		case j < len(src) && (src[j] == '\n' || src[j] == '\r'):
			i = j + 1
		default:
			return i
		}
	}
	return i
}

func (s *scanner) logical(i int) int {
	if s.c && i < len(s.src) && s.src[i] == '\\' {
		return skipSplices(s.src, i)
	}
	return i
}

func (s *scanner) more() bool { return s.pos < len(s.src) }

// peek returns the byte n places ahead, or 0 past the end.
func (s *scanner) peek(n int) byte {
	i := s.pos
	for ; n > 0; n-- {
		i = s.logical(i + 1)
	}
	if i >= len(s.src) {
		return 0
	}
	return s.src[i]
}

func (s *scanner) take(n int) {
	for ; n > 0 && s.more(); n-- {
		s.spliced = s.spliced || s.end != s.pos
		s.end = s.pos + 1
		s.pos = s.logical(s.end)
	}
}

// takeInert takes the bytes ahead that cannot end a comment or a literal.
func (s *scanner) takeInert() {
	if end := skip(s.src, s.pos, inert); end > s.pos {
		s.spliced = s.spliced || s.end != s.pos
		s.end, s.pos = end, s.logical(end)
	}
}

// takeThrough takes the bytes from i through the next closer, splices and all.
func (s *scanner) takeThrough(i int, closer string) {
	s.end = len(s.src)
	if n := bytes.Index(s.src[i:], []byte(closer)); n >= 0 {
		s.end = i + n + len(closer)
	}
	s.pos = s.logical(s.end)
}

// atNewline reports whether the line ends here. To C, a lone CR ends it.
func (s *scanner) atNewline() bool {
	b := s.peek(0)
	return b == '\n' || b == '\r' && (s.c || s.peek(1) == '\n')
}

// token reads any token, a byte at a time.
func (s *scanner) token() Lexeme {
	start := s.pos
	s.end, s.spliced = start, false
	kind := s.read()
	t := Lexeme{Start: start, End: s.end, Line: s.line, Kind: kind, spliced: s.spliced}
	if kind != Comment {
		s.inContext(&t)
	}
	t.InDirective = s.inDirective
	s.line += bytes.Count(s.src[start:s.pos], []byte{'\n'})
	return t
}

// inContext settles what depends on the tokens before t, and notes what the next one needs.
func (s *scanner) inContext(t *Lexeme) {
	text := t.Bytes(s.src)
	header := false
	switch {
	case t.Kind == Ident && s.afterHash:
		header = slices.Contains([]string{"include", "include_next", "import", "embed"}, string(text))
	case t.Kind == Ident && s.keywords.has(text):
		t.Kind = Keyword
	case t.Kind == Ident:
		header = s.inDirective && (string(text) == "__has_include" || string(text) == "__has_include_next")
	case s.c && s.lineStart && (string(text) == "#" || string(text) == "%:"):
		t.Kind, s.inDirective = Directive, true
	default:
		header = s.wantHeader && string(text) == "("
	}
	s.lineStart, s.afterHash, s.wantHeader, s.afterDot = false, t.Kind == Directive, header, string(text) == "."
}

func (s *scanner) read() Kind {
	switch b := s.peek(0); {
	case isLetter(b):
		return s.word()
	case isDigit(b), b == '.' && s.lang != lang.Rust && isDigit(s.peek(1)):
		s.number()
		return Number
	case b == '/' && s.peek(1) == '/':
		for s.more() && !s.atNewline() {
			s.take(1)
			s.takeInert()
		}
		return Comment
	case b == '/' && s.peek(1) == '*':
		s.blockComment()
		return Comment
	case s.wantHeader && b == '<':
		s.quoted('>', false)
		return Header
	case s.wantHeader && b == '"':
		s.quoted('"', false)
		return Header
	case b == '`' && s.lang == lang.Go:
		s.takeThrough(s.pos+1, "`")
		return String
	case b == '"' || b == '\'':
		return s.literal()
	}
	return s.operator()
}

func (s *scanner) blockComment() {
	s.take(2)
	for depth := 1; depth > 0 && s.more(); {
		switch b := s.peek(0); {
		case b == '*' && s.peek(1) == '/':
			depth--
			s.take(2)
		case b == '/' && s.lang == lang.Rust && s.peek(1) == '*':
			depth++
			s.take(2)
		default:
			s.take(1)
			s.takeInert()
		}
	}
}

func (s *scanner) literal() Kind {
	if s.peek(0) == '"' {
		s.quoted('"', true)
		return String
	}
	if s.lang == lang.Rust && isLetter(s.peek(1)) {
		s.take(1)
		if s.takeWord(); s.peek(0) != '\'' {
			return Lifetime
		}
		s.take(1)
		return Char
	}
	s.quoted('\'', true)
	return Char
}

func (s *scanner) quoted(closer byte, escapes bool) {
	multiline := s.lang == lang.Rust && closer == '"'
	escaped := false
	for s.take(1); s.more() && (multiline || !s.atNewline()); {
		b := s.peek(0)
		if s.take(1); b == closer && !escaped {
			return
		}
		escaped = escapes && !escaped && b == '\\'
		if !escaped {
			s.takeInert()
		}
	}
}

func (s *scanner) takeWord() {
	for isWordByte(s.peek(0)) {
		s.take(1)
	}
}

// word reads an identifier, or a literal that starts with a prefix.
func (s *scanner) word() Kind {
	start := s.pos
	s.takeWord()
	next := s.peek(0)
	if next != '"' && next != '\'' && next != '#' || s.lang == lang.Go {
		return Ident
	}
	switch string(Lexeme{Start: start, End: s.end, spliced: s.spliced}.Bytes(s.src)) {
	case "L", "u", "U", "u8":
		if s.c && next != '#' {
			return s.literal()
		}
	case "R", "LR", "uR", "UR", "u8R": // GNU C has them too
		if s.c && next == '"' {
			return s.cRawString()
		}
	case "b", "c":
		if !s.c && next != '#' {
			return s.literal()
		}
	case "r", "br", "cr":
		if !s.c {
			return s.rustRaw()
		}
	}
	return Ident
}

func (s *scanner) cRawString() Kind {
	const maxDelimiter = 16
	head := s.src[s.pos+1 : min(len(s.src), s.pos+2+maxDelimiter)]
	n := bytes.IndexAny(head, "() \\\t\r\n")
	if n < 0 || head[n] != '(' {
		return Ident
	}
	s.takeThrough(s.pos+n+2, ")"+string(head[:n])+`"`)
	return String
}

// rustRaw reads the rest of a raw string or a raw identifier.
func (s *scanner) rustRaw() Kind {
	rest := bytes.TrimLeft(s.src[s.pos:], "#")
	hashes := len(s.src) - s.pos - len(rest)
	switch {
	case len(rest) > 0 && rest[0] == '"' && hashes < 256:
		s.takeThrough(s.pos+hashes+1, `"`+strings.Repeat("#", hashes))
		return String
	case len(rest) > 0 && hashes == 1 && isLetter(rest[0]):
		s.take(1)
		s.takeWord()
	}
	return Ident
}

// number reads a preprocessing number in C, and a numeric literal elsewhere.
func (s *scanner) number() {
	hex := s.peek(0) == '0' && s.peek(1)|0x20 == 'x'
	dotted := s.afterDot // t.0.1 is two fields
	for prev := byte(0); ; s.take(1) {
		b := s.peek(0)
		switch {
		case isWordByte(b):
		case b == '.' && s.lang != lang.Rust:
		case b == '.' && !dotted && s.peek(1) != '.' && !isLetter(s.peek(1)):
			dotted = true
		case b == '\'' && s.c && isWordByte(s.peek(1)):
		case (b == '+' || b == '-') && s.inExponent(prev|0x20, hex):
		default:
			return
		}
		prev = b
	}
}

// inExponent reports whether the sign ahead continues a number ending in letter.
func (s *scanner) inExponent(letter byte, hex bool) bool {
	switch {
	case s.c:
		return letter == 'e' || letter == 'p'
	case hex:
		return letter == 'p'
	}
	before := s.src[max(s.pos-2, 0)] // a letter in 1usize+2
	return letter == 'e' && (isDigit(before) || before == '.' || before == '_')
}

func (s *scanner) operator() Kind {
	var op [4]byte
	n := 0
	for ; n < len(op) && isPunct(s.peek(n)); n++ {
		op[n] = s.peek(n)
	}
	if n == 0 {
		s.take(1)
		return Invalid
	}
	if string(op[:3]) == "<::" && op[3] != ':' && op[3] != '>' {
		n = 1 // vector<::T> holds no digraph
	}
	for n > 1 && !isLongOperator(s.lang, string(op[:n])) {
		n--
	}
	s.take(n)
	return Operator
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func isLetter(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' || b == '$' || b >= 0x80
}
func isWordByte(b byte) bool { return isLetter(b) || isDigit(b) }

func isPunct(b byte) bool {
	return '!' <= b && b <= '~' && !isWordByte(b) && b != '"' && b != '\'' && b != '\\' && b != '`'
}
