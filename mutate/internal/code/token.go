package code

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A Token is a lexical token with its spelling.
type Token struct {
	Text       string
	Start, End int
	Kind       source.Kind
	Directive  bool // part of a preprocessor line
	Hidden     bool // in a branch of an #if that the tree leaves out
	Depth      int  // how many #ifs inside the function enclose it
}

func scan(l lang.Language, text string) (tokens, comments []Token) {
	src := []byte(text)
	tokens = make([]Token, 0, len(text)/4)
	for t := range source.Scan(l, src) {
		tok := Token{Text: text[t.Start:t.End], Start: t.Start, End: t.End, Kind: t.Kind, Directive: t.InDirective}
		if t.Kind == source.Comment {
			comments = append(comments, tok)
		} else {
			tokens = append(tokens, tok)
		}
	}
	return tokens, comments
}

// from returns the index of the first token that starts at or after offset.
func from(tokens []Token, offset int) int {
	i, _ := slices.BinarySearchFunc(tokens, offset, func(t Token, at int) int { return t.Start - at })
	return i
}

// textAt returns the spelling of tokens[i], or "" if there is none.
func textAt(tokens []Token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].Text
}

// nesting is +1 for an opening bracket and -1 for a closing one.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// closing returns the index of the bracket that closes tokens[open], or the last index.
func closing(tokens []Token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		if depth += nesting(tokens[i].Text); depth == 0 {
			return i
		}
	}
	return len(tokens) - 1
}

// directiveEnd returns the index just past the preprocessor line that starts at i.
func directiveEnd(tokens []Token, i int) int {
	for i++; i < len(tokens) && tokens[i].Directive && tokens[i].Kind != source.Directive; {
		i++
	}
	return i
}

// branches follows #if, #else and #endif, and shows one branch of each: the
// first, or after #if 0 the second.
type branches struct {
	open    []struct{ hidden, shown bool }
	crossed int // where a branch last ended that began earlier, or 0
}

func (b *branches) read(line []Token) {
	switch name := textAt(line, 1); {
	case strings.HasPrefix(name, "if"):
		never := len(line) == 3 && line[2].Text == "0"
		b.open = append(b.open, struct{ hidden, shown bool }{never, !never})
	case name != "else" && name != "endif" && !strings.HasPrefix(name, "elif"):
	case len(b.open) == 0:
		b.crossed = line[0].End
		if name != "endif" {
			b.open = append(b.open, struct{ hidden, shown bool }{true, true})
		}
	case name == "endif":
		b.open = b.open[:len(b.open)-1]
	default:
		top := &b.open[len(b.open)-1]
		top.hidden, top.shown = top.shown, true
	}
}

func (b *branches) hidden() bool {
	for _, branch := range b.open {
		if branch.hidden {
			return true
		}
	}
	return false
}

// LineStart returns the offset of the first byte of the line that holds offset.
func LineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// StartsLine reports whether only white space precedes offset on its line.
func StartsLine(text string, offset int) bool {
	before := strings.TrimRight(text[:offset], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

// IndentAt returns the indentation of the line that holds offset.
func IndentAt(text string, offset int) string {
	line := text[LineStart(text, offset):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// leadStart returns the start of the first line of the comments directly above
// offset, or of its own line. It is -1 if offset does not start its line.
func leadStart(text string, comments []Token, offset int) int {
	if !StartsLine(text, offset) {
		return -1
	}
	for i := from(comments, offset) - 1; i >= 0; i-- {
		c := comments[i]
		gap := text[c.End:offset]
		if c.Directive || strings.TrimSpace(gap) != "" || strings.Count(gap, "\n") > 1 || !StartsLine(text, c.Start) {
			break
		}
		offset = c.Start
	}
	return LineStart(text, offset)
}

// oneOf reports whether word is in list, which is separated by single spaces.
func oneOf(word, list string) bool {
	for w := range strings.SplitSeq(list, " ") {
		if w == word {
			return true
		}
	}
	return false
}

// shouts reports whether name is spelled like a macro.
func shouts(name string) bool {
	return len(name) > 1 && strings.ToUpper(name) == name && strings.ToLower(name) != name
}
