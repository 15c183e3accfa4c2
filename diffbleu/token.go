package diffbleu

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

func isSource(name string) bool {
	return lang.IsSource(cmp.Or(lang.Of(name), lang.C), name) // C for assembly
}

// languageOf takes every project for C++, whose grammar also covers C headers: a
// fragment cannot show which it is, and both patches must be read alike.
func languageOf(name string) lang.Language { return source.LanguageOf(name, lang.CPP, nil) }

// A token is what the metric keeps of a lexeme: a hash in place of its text.
type token struct {
	id     id
	kind   source.Kind
	mark   byte // the character, if it is one of ()[]{};,
	ends   bool // it is the last of a unit: roughly, a statement
	line   int  // from 1
	offset int  // in code.text
}

// shape is the id of a token without its name or value.
func (t token) shape() id {
	if t.kind == source.Keyword || t.kind == source.Operator {
		return t.id
	}
	return id(t.kind)
}

func sameTokens(a, b []token) bool {
	return slices.EqualFunc(a, b, func(x, y token) bool { return x.id == y.id })
}

// samePlace reports whether two tokens of one normalized text are the same token.
func (t token) samePlace(other token) bool {
	return t.id == other.id && t.kind == other.kind && t.offset == other.offset
}

func isOpener(mark byte) bool { return mark == '(' || mark == '[' || mark == '{' }
func isCloser(mark byte) bool { return mark == ')' || mark == ']' || mark == '}' }

func markOf(t source.Lexeme, src []byte) byte {
	b := src[t.Start]
	if t.Kind == source.Operator && (isOpener(b) || isCloser(b) || b == ';' || b == ',') {
		return b
	}
	return 0
}

// goSemicolonBetween reports whether Go reads a semicolon between two tokens.
func goSemicolonBetween(a, b source.Lexeme, src []byte) bool {
	if a.End == 0 || a.Line == b.Line {
		return false
	}
	last := source.Token{Lexeme: a, Text: a.Text(src)}
	return last.EndsGoLine() && b.Line > a.Line+strings.Count(last.Text, "\n")
}

// code is source without what must not count. The parser is given text, so that
// not even its recovery from errors can depend on layout.
type code struct {
	tokens []token
	text   []byte
	// unopened and unclosed are the brackets without partners, in order.
	unopened, unclosed []byte
	depth              int // of the deepest bracket
}

func normalize(l lang.Language, src []byte, stringsCount bool) *code {
	c := &code{tokens: make([]token, 0, len(src)/3+8), text: make([]byte, 0, len(src))}
	var previous source.Lexeme
	var previousMark byte
	isGo := l == lang.Go
	for t := range source.Scan(l, src) {
		if t.Kind == source.Comment {
			continue
		}
		newLine := t.Kind == source.Directive || previous.InDirective && !t.InDirective ||
			isGo && goSemicolonBetween(previous, t, src)
		spelling, mark := t.Bytes(src), markOf(t, src)
		next := token{id: idOf(spelling), kind: t.Kind, mark: mark, line: t.Line}
		if t.Kind == source.String {
			spelling = []byte(`""`)
			if !stringsCount {
				next.id = idOf(spelling)
			}
		}
		switch {
		case newLine:
			c.endUnit()
			c.text = append(c.text, '\n')
		case t.Kind == source.String && previous.Kind == source.String:
			if stringsCount {
				last := &c.tokens[len(c.tokens)-1]
				last.id = last.id.then(next.id)
			}
			continue // the pieces of one literal
		case isCloser(mark) && c.endsInComma():
			// Formatters add this comma when they break a line.
			c.text, c.tokens = c.text[:len(c.text)-1], c.tokens[:len(c.tokens)-1]
		case t.InDirective,
			mark == 0 && previousMark == 0 && (t.Kind == source.Operator) == (previous.Kind == source.Operator):
			c.text = append(c.text, ' ') // or the two would run together
		}
		previous, previousMark, next.offset = t, mark, len(c.text)
		c.text = append(c.text, spelling...)
		if isGo && mark == ';' {
			c.endUnit() // the same as a line end
			continue
		}
		if !t.InDirective {
			c.punctuate(&next)
		}
		c.tokens = append(c.tokens, next)
	}
	c.endUnit()
	c.text = append(c.text, '\n')
	return c
}

func (c *code) endUnit() {
	if n := len(c.tokens); n > 0 {
		c.tokens[n-1].ends = true
	}
}

func (c *code) endsInComma() bool {
	n := len(c.tokens)
	return n > 0 && c.tokens[n-1].mark == ',' && c.tokens[n-1].offset == len(c.text)-1
}

// punctuate follows brackets and marks the ends of units.
func (c *code) punctuate(t *token) {
	open := len(c.unclosed)
	switch {
	case isOpener(t.mark):
		c.unclosed, c.depth = append(c.unclosed, t.mark), max(c.depth, open+1)
	case isCloser(t.mark) && open > 0:
		c.unclosed = c.unclosed[:open-1]
	case isCloser(t.mark):
		c.unopened = append(c.unopened, t.mark)
	}
	switch t.mark {
	case '}':
		c.endUnit()
		t.ends = true
	case '{', ';':
		t.ends = true
	case ',':
		t.ends = open == 0 || c.unclosed[open-1] == '{'
	}
}

// balanced returns the text with the brackets that a fragment lacks, and how many
// bytes were put before it.
func (c *code) balanced() (text []byte, shift int) {
	for i := len(c.unopened) - 1; i >= 0; i-- {
		switch c.unopened[i] {
		case '}':
			text = append(text, "if(_){"...) // an else may follow
		case ')':
			text = append(text, "_("...)
		default:
			text = append(text, "_["...)
		}
	}
	shift = len(text)
	text = append(text, c.text...)
	for i := len(c.unclosed) - 1; i >= 0; i-- {
		text = append(text, ")]}"[strings.IndexByte("([{", c.unclosed[i])])
	}
	return append(text, '\n'), shift
}
