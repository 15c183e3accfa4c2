package source

import (
	"bytes"
	"iter"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Kind is a class of tokens.
type Kind uint8

// The kinds.
const (
	Invalid   Kind = iota // a byte that starts no token
	Ident                 // also the name of a directive, even "if"
	Keyword               // reserved everywhere in the language
	Number                // with its suffix
	String                // with its prefix and quotes
	Char                  // with its prefix and quotes
	Operator              // or punctuation
	Comment               // without the newline that ends it
	Directive             // the # that starts a preprocessor line
	Header                // <name> or "name" after #include or __has_include
	Lifetime              // Rust's 'a, also as a label
)

func (k Kind) String() string {
	return [...]string{"invalid", "ident", "keyword", "number", "string", "char", "operator",
		"comment", "directive", "header", "lifetime"}[k]
}

// A Lexeme is a token without its spelling: the bytes src[Start:End]. Only white
// space, line splices and a byte order mark lie between tokens.
type Lexeme struct {
	Start, End int
	Line       int // of the first byte, from 1
	Kind       Kind
	// InDirective is set on every token of a preprocessor line, its # included.
	InDirective bool
	spliced     bool
}

// Bytes returns the token's spelling without line splices. The result may
// share memory with src.
func (t Lexeme) Bytes(src []byte) []byte {
	raw := src[t.Start:t.End:t.End]
	if !t.spliced {
		return raw
	}
	out := make([]byte, 0, len(raw))
	for i := skipSplices(raw, 0); i < len(raw); i = skipSplices(raw, i+1) {
		out = append(out, raw[i])
	}
	return out
}

// Text is like Bytes, but gives a digraph as the operator it stands for.
func (t Lexeme) Text(src []byte) string {
	text := t.Bytes(src)
	if t.Kind == Operator || t.Kind == Directive {
		switch string(text) {
		case "<:":
			return "["
		case ":>":
			return "]"
		case "<%":
			return "{"
		case "%>":
			return "}"
		case "%:":
			return "#"
		case "%:%:":
			return "##"
		}
	}
	return string(text)
}

// Token returns the lexeme with its spelling, which as a rule shares memory with src.
func (t Lexeme) Token(src string) Token { return Token{Lexeme: t, Text: t.textIn(src)} }

func (t Lexeme) textIn(src string) string {
	text := src[t.Start:t.End]
	if t.spliced || len(text) > 1 && (t.Kind == Operator || t.Kind == Directive) && strings.ContainsAny(text, ":%") {
		return Lexeme{End: len(text), Kind: t.Kind, spliced: t.spliced}.Text([]byte(text))
	}
	return text
}

// Scan yields the tokens of src, comments included, one at a time.
// An unknown language is read as C.
func Scan(l lang.Language, src []byte) iter.Seq[Lexeme] {
	if !l.Valid() {
		l = lang.C
	}
	return func(yield func(Lexeme) bool) {
		s := scanner{lang: l, c: l.IsC(), src: src, keywords: keywordsOf(l), line: 1, lineStart: true}
		if bytes.HasPrefix(src, []byte(ByteOrderMark)) {
			s.pos = len(ByteOrderMark)
		}
		// Batches start small, for a caller that wants only the first tokens.
		var batch [64]Lexeme
		for size := 1; s.more(); size = min(2*size, len(batch)) {
			for i := range s.fill(batch[:size]) {
				if !yield(batch[i]) {
					return
				}
			}
		}
	}
}
