package code

import (
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// keptRows is how many constant elements of a list are read. The others would add nothing
// that a rule asks about, and in a generated table they would take hundreds of megabytes.
const keptRows = 64

// A list is an open bracket, with the state of its current element.
type list struct {
	start, first, firstComment int // where the element starts: in the text, among the tokens and among the comments
	constantRows               int // how many constant elements came just before
}

// scan is [source.Tokenize] without the bulk of long tables. It also returns text with those rows blanked.
func scan(l lang.Language, text string) (tokens, comments source.Tokens, src masked) {
	src = masked(text)
	tokens = make(source.Tokens, 0, min(len(text)/4, 1<<12))
	open, seen := []list{{}}, map[string]bool{}
	variable := -1 // the last token that is not constant
	for lexeme := range source.Scan(l, []byte(text)) {
		t := lexeme.Token(text)
		if t.Kind == source.Comment {
			comments = append(comments, t)
			continue
		}
		if !isConstant(t, tokens.At(len(tokens)-1), seen) {
			variable = len(tokens)
		}
		tokens = append(tokens, t)
		switch top := &open[len(open)-1]; {
		case t.Nesting() > 0:
			open = append(open, list{t.End, len(tokens), len(comments), 0})
		case t.Nesting() < 0 && len(open) > 1:
			open = open[:len(open)-1]
		case t.Text != ",":
		case variable >= top.first:
			*top = list{t.End, len(tokens), len(comments), 0}
		case top.constantRows < keptRows:
			*top = list{t.End, len(tokens), len(comments), top.constantRows + 1}
		default:
			source.Blank(src[top.start:t.End])
			top.start = t.End
			tokens, comments = tokens[:top.first], comments[:top.firstComment]
		}
	}
	return tokens, comments, src
}

// isConstant reports whether t may be part of a row that is left out. A name in
// capitals may, once it has been seen: no rule renames it, and a macro is known by then.
func isConstant(t, previous source.Token, seen map[string]bool) bool {
	switch {
	case t.InDirective || t.Text == "(" && previous.Kind == source.Ident:
		return false
	case t.Kind == source.Number || t.Kind == source.Char:
		return true
	case t.Kind == source.String:
		return t.End-t.Start == len(t.Text) && !strings.Contains(t.Text, "\n") // on one line, so safe to indent
	case t.Kind == source.Ident && source.IsAllCaps(t.Text):
		known := seen[t.Text]
		seen[t.Text] = true
		return known
	}
	return t.Nesting() != 0 || t.Is(",", "-", "+", "|", ":", "true", "false", "nil", "nullptr")
}
