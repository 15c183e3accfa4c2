package source

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Token is a token with its spelling.
type Token struct {
	Lexeme
	Text string
	Pair int // for an opening bracket, how many tokens on its closer is; else 0
}

// IsWord reports whether t is an identifier or a keyword.
func (t Token) IsWord() bool { return t.Kind == Ident || t.Kind == Keyword }

// Tokens is a run of tokens that may be read past either end.
type Tokens []Token

// At returns the token at i, or the zero Token.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Reads reports whether the tokens from i on are spelled so.
func (ts Tokens) Reads(i int, texts ...string) bool {
	for n, text := range texts {
		if ts.At(i+n).Text != text {
			return false
		}
	}
	return true
}

// After returns the index past the token at i and, if it opens a bracket, past its closer.
func (ts Tokens) After(i int) int { return min(i+ts.At(i).Pair+1, len(ts)) }

// Inside returns what lies within the bracket that opens at i.
func (ts Tokens) Inside(i int) Tokens {
	if ts.At(i).Pair == 0 {
		return nil
	}
	return ts[i+1 : min(i+ts[i].Pair, len(ts))]
}

// Split cuts the run at commas outside brackets.
func (ts Tokens) Split() []Tokens {
	var parts []Tokens
	start := 0
	for i := 0; i < len(ts); i = ts.After(i) {
		if ts[i].Text == "," {
			parts, start = append(parts, ts[start:i]), i+1
		}
	}
	if start < len(ts) {
		parts = append(parts, ts[start:])
	}
	return parts
}

// Has reports whether some token is spelled as one of texts.
func (ts Tokens) Has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return slices.Contains(texts, t.Text) })
}

// Texts returns the spelling of each token.
func (ts Tokens) Texts() []string {
	out := make([]string, len(ts))
	for i, t := range ts {
		out[i] = t.Text
	}
	return out
}

func (ts Tokens) String() string { return strings.Join(ts.Texts(), " ") }

// Paired matches brackets, each sort apart so that one unbalanced by #if spoils no other.
func (ts Tokens) Paired() Tokens {
	var open [3][]int
	for i, t := range ts {
		ts[i].Pair = 0
		if t.Kind != Operator {
			continue
		}
		if n := strings.Index("([{", t.Text); n >= 0 {
			open[n] = append(open[n], i)
		} else if n := strings.Index(")]}", t.Text); n >= 0 && len(open[n]) > 0 {
			last := len(open[n]) - 1
			ts[open[n][last]].Pair = i - open[n][last]
			open[n] = open[n][:last]
		}
	}
	return ts
}

// Unquoted returns the text between a literal's quotes, escapes and all.
func (t Token) Unquoted() string {
	first, last := strings.IndexAny(t.Text, "\"`<"), strings.LastIndexAny(t.Text, "\"`>")
	if t.Kind != String && t.Kind != Header || first >= last {
		return ""
	}
	return t.Text[first+1 : last]
}

// Lex returns the tokens of src, with each directive, less its #, and the comments set apart.
func Lex(l lang.Language, src []byte) (code Tokens, directives []Tokens, comments Tokens) {
	for t := range Scan(l, src) {
		token := Token{Lexeme: t, Text: t.Text(src)}
		if l == lang.Rust && t.Kind == Ident {
			token.Text = strings.TrimPrefix(token.Text, "r#")
		}
		switch last := len(directives) - 1; {
		case t.Kind == Comment:
			comments = append(comments, token)
		case t.Kind == Directive:
			directives = append(directives, nil)
		case t.InDirective:
			directives[last] = append(directives[last], token)
		default:
			code = append(code, token)
		}
	}
	for _, d := range directives {
		d.Paired()
	}
	return code.Paired(), directives, comments
}
