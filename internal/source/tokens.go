package source

import (
	"slices"
	"sort"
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

// Is reports whether t is spelled as one of texts.
func (t Token) Is(texts ...string) bool { return slices.Contains(texts, t.Text) }

// EndsGoLine reports whether Go puts a semicolon at a line end after t.
func (t Token) EndsGoLine() bool {
	return t.Kind != Keyword && t.Kind != Operator ||
		t.Is("break", "continue", "fallthrough", "return", "++", "--", ")", "]", "}")
}

// Nesting is +1 for an opening bracket, -1 for a closing one, and otherwise 0.
func (t Token) Nesting() int {
	switch t.Text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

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

// Closer returns the index of the bracket that closes the one at i, or the last index if none does.
func (ts Tokens) Closer(i int) int {
	if ts[i].Pair == 0 {
		return len(ts) - 1
	}
	return ts.After(i) - 1
}

// From returns the index of the first token that starts at or after offset.
func (ts Tokens) From(offset int) int {
	return sort.Search(len(ts), func(i int) bool { return ts[i].Start >= offset })
}

// Between returns the tokens that start in the bytes [start, end).
func (ts Tokens) Between(start, end int) Tokens { return ts[ts.From(start):ts.From(end)] }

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
	return slices.ContainsFunc(ts, func(t Token) bool { return t.Is(texts...) })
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

// Paired sets Pair in place. It matches each shape of bracket apart, so that one
// unbalanced by #if spoils no other.
func (ts Tokens) Paired() Tokens {
	// Until it is closed, an opener's Pair holds the index of the one of its shape around it.
	round, square, curly := -1, -1, -1
	for i := range ts {
		switch t := &ts[i]; t.Text {
		case "(":
			t.Pair, round = round, i
		case "[":
			t.Pair, square = square, i
		case "{":
			t.Pair, curly = curly, i
		case ")":
			round = ts.close(round, i)
		case "]":
			square = ts.close(square, i)
		case "}":
			curly = ts.close(curly, i)
		default:
			t.Pair = 0
		}
	}
	for _, unclosed := range [...]int{round, square, curly} {
		for unclosed >= 0 {
			unclosed = ts.close(unclosed, unclosed)
		}
	}
	return ts
}

// close pairs an opener, unless it is -1, and returns the one around it.
func (ts Tokens) close(opener, closer int) int {
	if opener < 0 {
		return -1
	}
	outer := ts[opener].Pair
	ts[opener].Pair = closer - opener
	return outer
}

// Unquoted returns the text between a literal's quotes, escapes and all.
func (t Token) Unquoted() string {
	first, last := strings.IndexAny(t.Text, "\"`<"), strings.LastIndexAny(t.Text, "\"`>")
	if t.Kind != String && t.Kind != Header || first >= last {
		return ""
	}
	return t.Text[first+1 : last]
}

// roomFor counts the tokens of a large file, since growing a slice to that size would allocate five times as much.
func roomFor(l lang.Language, src []byte) Tokens {
	const large = 64 << 10
	if len(src) < large {
		return nil
	}
	n := 0
	for range Scan(l, src) {
		n++
	}
	return make(Tokens, 0, n)
}

// Tokenize returns the tokens of src, directives among them, with the comments
// set apart. Brackets are not paired.
func Tokenize(l lang.Language, src string) (tokens, comments Tokens) {
	data := []byte(src)
	tokens = roomFor(l, data)
	for t := range Scan(l, data) {
		if t.Kind == Comment {
			comments = append(comments, t.Token(src))
		} else {
			tokens = append(tokens, t.Token(src))
		}
	}
	return tokens, comments
}

// Lex returns the tokens of src, with each directive, less its #, and the comments
// set apart. Brackets are paired, and Rust's r#name is spelled as name.
func Lex(l lang.Language, src []byte) (code Tokens, directives []Tokens, comments Tokens) {
	text := string(src)
	code = roomFor(l, src)
	for t := range Scan(l, src) {
		token := t.Token(text)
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
