package code

import (
	"errors"
	"slices"

	"github.com/patchbench/patchbench/internal/source"
)

// mask blanks what would mislead the parser in a C or C++ function: directives,
// all branches of an #if but one, the arguments of macros, and most of the head.
// Offsets are kept.
func (f *Func) mask(src []byte) error {
	blank := func(start, end int) {
		for i := start; i < end; i++ {
			src[i] = ' '
		}
	}
	var b branches
	var shown []Token
	for i := range f.Tokens {
		t := &f.Tokens[i]
		if t.Kind == source.Directive {
			line := f.Tokens[i:directiveEnd(f.Tokens, i)]
			if textAt(line, 1) == "include" {
				f.includes, f.words["goto"] = true, true
			}
			b.read(line)
			blank(t.Start, line[len(line)-1].End)
		}
		if t.Depth, t.Hidden = len(b.open), b.hidden(); t.Hidden {
			blank(t.Start, t.End)
		} else if !t.Directive {
			shown = append(shown, *t)
		}
		if m := f.macroAt(f.Tokens, i); m != nil && !t.Directive {
			f.macroOf[t.Start] = m
		}
	}
	body := len(shown) - 1
	for depth := 0; body > 0; body-- {
		if depth += nesting(shown[body].Text); depth == 0 {
			break
		}
	}
	_, open := signature(shown[:max(body, 0)])
	if open < 0 || shown[open].Start < len("T f") {
		return errors.New("the function does not parse")
	}
	if b.crossed > shown[open].Start || len(b.open) > 0 {
		return errors.New("an #if crosses the function's bounds")
	}
	if slices.ContainsFunc(shown[open:body], func(t Token) bool { return t.Text == "try" }) {
		return errors.New("the function has handlers outside its body")
	}
	end := closing(shown, open)
	blank(0, shown[open].Start)
	copy(src, "T f")
	if name := f.macroOf[shown[open-1].Start]; name != nil && name.function {
		blank(shown[open].End, shown[end].Start)
	}
	if end < body && shown[body-1].Text != ";" {
		blank(shown[end].End, shown[body].Start)
	}
	for i, t := range shown {
		m := f.macroOf[t.Start]
		switch {
		case i < open || src[t.Start] == ' ' && m == nil:
		case m != nil && m.unbalanced:
			return errors.New("a macro opens or closes a block")
		case t.Text == "const" && oneOf(shown[i-1].Text, "unsigned signed long"): // the grammar lacks this order
			blank(t.Start, t.End)
		case i > body && headsBlock(shown, i):
			// FOR_EACH(x) { } is shown as an if, which owns no break or continue.
			blank(t.Start, shown[closing(shown, i+1)].End)
			copy(src[t.Start:], "if(1)")
			if m == nil || !m.loose {
				f.macroOf[t.Start] = unseen(true)
			}
		case m == nil:
		case !m.concrete:
			blank(t.Start, t.End)
		case m.function && textAt(shown, i+1) == "(":
			end := closing(shown, i+1)
			f.calls[shown[i+1].Start] = m
			if t.Text == "offsetof" || t.Text == "_Generic" { // to the grammar, keywords
				src[t.Start] = 'M'
			}
			if blank(shown[i+1].End, shown[end].Start); shown[i-1].Kind == source.String {
				blank(t.Start, shown[end].End)
			}
		}
	}
	for _, m := range f.macroOf {
		f.opaque = f.opaque || m.opaque
		for word := range m.words {
			f.words[word] = true
		}
	}
	if f.Mentions("setjmp _setjmp sigsetjmp vfork") {
		return errors.New("the function may return twice from a call")
	}
	return nil
}

// headsBlock reports whether a statement such as FOR_EACH(x) { } starts at tokens[i].
func headsBlock(tokens []Token, i int) bool {
	if tokens[i].Kind != source.Ident || textAt(tokens, i+1) != "(" || !oneOf(tokens[i-1].Text, "; { }") {
		return false
	}
	end := closing(tokens, i+1)
	return tokens[end].End-tokens[i].Start >= len("if(1)") && textAt(tokens, end+1) == "{" && textAt(tokens, closing(tokens, end+1)+1) != "else"
}
