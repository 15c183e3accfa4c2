package source

import (
	"bytes"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
)

const (
	smallFile = 256 << 10 // bytes; such a file is lexed whole

	// A table is a run of tokens whose words, strings and comments are all among the last few seen.
	recentWords = 8
	// A table keeps its first and last tokens, and the brackets that pair with a token that is kept.
	keptHead, keptTail = 1024, 32
)

// Skim is [Lex] for checks that look at names. It leaves out the middle of long tables, which
// would take a hundred times their size as tokens. Offsets and lines are those of src.
func Skim(l lang.Language, src []byte) (code Tokens, directives []Tokens, comments Tokens) {
	if len(src) > smallFile {
		src = blankTables(l, src)
	}
	return Lex(l, src)
}

func blankTables(l lang.Language, src []byte) []byte {
	b := blanker{text: bytes.Clone(src)}
	var recent [recentWords][]byte
	var tail [keptTail]Lexeme
	words, length := 0, 0 // length is that of the table so far
	for t := range Scan(l, src) {
		spelling := src[t.Start:t.End]
		isRecent := func(word []byte) bool { return bytes.Equal(word, spelling) }
		if t.Kind == Directive || !isData(t) && !slices.ContainsFunc(recent[:], isRecent) {
			recent[words%recentWords] = spelling
			words, length, b.open = words+1, 0, b.open[:0]
		}
		if length >= keptHead+keptTail {
			b.drop(tail[length%keptTail])
		}
		tail[length%keptTail] = t
		length++
	}
	return b.text
}

// isData reports whether a token is of no interest by itself. No check looks for a name of one or two letters.
func isData(t Lexeme) bool {
	switch t.Kind {
	case Number, Char, Operator, Invalid:
		return true
	}
	return t.Kind == Ident && t.End-t.Start <= 2
}

// A blanker overwrites tokens with spaces.
type blanker struct {
	text []byte
	open []int // offsets of the opening brackets that go if their closers do
}

var openerOf = map[byte]byte{')': '(', ']': '[', '}': '{'}

func (b *blanker) drop(t Lexeme) {
	token := b.text[t.Start:t.End]
	switch token[0] {
	case '(', '[', '{':
		b.open = append(b.open, t.Start)
	case ')', ']', '}':
		last := len(b.open) - 1
		if last >= 0 && b.text[b.open[last]] == openerOf[token[0]] {
			b.text[b.open[last]], token[0] = ' ', ' '
			b.open = b.open[:last]
		}
	default:
		if !bytes.Contains(token, []byte("\n")) { // which line numbers need
			for i := range token {
				token[i] = ' '
			}
		}
	}
}
