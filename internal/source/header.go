//go:build cgo

package source

import (
	"slices"
)

// maxHeader is how many tokens before a body are searched for its header.
const maxHeader = 400

// A headerReader reads from tokens the C function headers that the parser could not.
type headerReader struct {
	tree   *Tree
	tokens []Lexeme // without comments and directives; nil until needed
}

func (h *headerReader) text(i int) string {
	if i < 0 {
		return ""
	}
	return h.tokens[i].Text(h.tree.Source)
}

// before returns the name and the start of the header whose body opens at offset,
// or "" if there is none.
func (h *headerReader) before(offset int) (name string, start int) {
	if h.tokens == nil {
		h.tokens = slices.DeleteFunc(Lexemes(h.tree.Language, h.tree.Source), func(t Lexeme) bool {
			return t.Kind == Comment || t.InDirective
		})
	}
	brace, _ := slices.BinarySearchFunc(h.tokens, offset, func(t Lexeme, at int) int { return t.Start - at })
	oldStyle := h.text(brace-1) == ";"
	at, depth, closing := -1, 0, 0
search:
	for i := brace - 1; i > max(0, brace-maxHeader); i-- {
		switch h.text(i) {
		case "{", "}":
			break search
		case ";":
			if !oldStyle {
				break search
			}
		case ":": // what followed were a constructor's initializers
			if depth == 0 && h.text(i-1) == ")" {
				at = -1
			}
		case ")":
			if depth++; depth == 1 {
				closing = i
			}
		case "(":
			// Only an old-style parameter list is followed by a declaration.
			declares := closing+1 < brace && h.tokens[closing+1].Kind != Operator
			if depth--; depth == 0 && at < 0 && h.tokens[i-1].Kind == Ident && h.text(i-1) != "__attribute__" && (declares || !oldStyle) {
				at, oldStyle = i-1, false
			}
		}
	}
	if at < 0 {
		return "", offset
	}
	name = h.text(at)
	if h.text(at-1) == "~" {
		name, at = "~"+name, at-1
	}
	for ; at >= 2 && h.text(at-1) == "::" && h.tokens[at-2].Kind == Ident; at -= 2 {
		name = h.text(at-2) + "::" + name
	}
	for at > max(0, brace-maxHeader) && (h.tokens[at-1].Kind != Operator || h.text(at-1) == "*" || h.text(at-1) == "&") {
		at--
	}
	return name, h.tokens[at].Start
}
