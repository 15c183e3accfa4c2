package code

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// findCDefs finds C and C++ functions from tokens alone: export macros and
// directives often keep a parser from seeing them.
func findCDefs(tokens []Token) (defs []*Def) {
	type scope struct {
		name  string
		class bool
	}
	var scopes []scope
	var head, oldStyle []Token // since the last declaration ended; since f(a, b) int a;
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.Directive {
			continue
		}
		switch t.Text {
		case ";":
			if _, open := signature(head); open >= 0 && oldStyleParams(head, open) {
				oldStyle = slices.Clone(head)
			}
			head = head[:0]
		case "}":
			scopes, head, oldStyle = scopes[:max(0, len(scopes)-1)], head[:0], nil
		case "{":
			if len(head) == 0 {
				head = oldStyle
			}
			name, open := signature(head)
			if open >= 0 && decoratesType(head, open) {
				head, open = slices.Delete(head, open-1, closing(head, open)+1), -1
			}
			kind, label := container(head, open)
			switch {
			case kind != "":
				scopes = append(scopes, scope{label, kind == "class"})
			case unclosed(head) || open >= 0 && initializesMember(head, open):
				end := bodyEnd(tokens, i)
				head, i = append(head, t, tokens[end]), end
				continue
			case open >= 0:
				i = bodyEnd(tokens, i)
				if shouts(name) && textAt(tokens, i+1) == ";" {
					break // DECLARE_STRUCT(s) { };
				}
				d := &Def{Name: name, Start: head[0].Start, End: tokens[i].End}
				for _, s := range slices.Backward(scopes) {
					if d.Member = d.Member || s.class; s.name != "" {
						d.Name = s.name + "::" + d.Name
					}
				}
				defs = append(defs, d)
			default:
				i = bodyEnd(tokens, i)
			}
			head, oldStyle = head[:0], nil
		default:
			if head = append(head, t); t.Text == ":" && oneOf(textAt(head, len(head)-2), "public private protected") {
				head = head[:0]
			}
		}
	}
	return defs
}

// bodyEnd returns the index of the brace that closes tokens[open].
func bodyEnd(tokens []Token, open int) int {
	var b branches
	depth := 0
	for i := open; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Kind == source.Directive:
			b.read(tokens[i:directiveEnd(tokens, i)])
		case t.Directive || b.hidden():
		case t.Text == "{":
			depth++
		case t.Text == "}":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens) - 1
}

func unclosed(head []Token) bool {
	depth := 0
	for _, t := range head {
		depth += nesting(t.Text)
	}
	return depth > 0
}

// initializesMember reports whether a brace after head is the one in T() : x{1}.
func initializesMember(head []Token, open int) bool {
	last := head[len(head)-1]
	return (last.Kind == source.Ident || last.Text == ">") &&
		slices.ContainsFunc(head[closing(head, open):], func(t Token) bool { return t.Text == ":" })
}

// decoratesType reports whether the bracket at open belongs to a macro in the head
// of a type or a namespace, as in struct ALIGNED(8) s.
func decoratesType(head []Token, open int) bool {
	return oneOf(textAt(head, open-2), "struct class union enum") ||
		slices.ContainsFunc(head[:open], func(t Token) bool { return oneOf(t.Text, "namespace typedef :") })
}

// container reports whether head opens a namespace or a class, and its name.
func container(head []Token, open int) (kind, name string) {
	if n := len(head); n >= 2 && head[n-2].Text == "extern" && head[n-1].Kind == source.String {
		return "namespace", ""
	}
	for i := len(head) - 1; i > open; i-- {
		switch text := head[i].Text; {
		case text == "=" || text == "enum" || open >= 0 && i <= closing(head, open):
			return "", ""
		case oneOf(text, "namespace class struct union") && textAt(head, i-1) != "enum":
			for i++; i < len(head) && head[i].Kind == source.Ident && head[i].Text != "final"; i++ {
				name = head[i].Text
			}
			if text != "namespace" {
				text = "class"
			}
			return text, name
		}
	}
	return "", ""
}

// signature finds the function that head declares, and the index of the bracket
// that opens its parameters, or -1.
func signature(head []Token) (name string, open int) {
	open, angles := -1, 0
	for i := 0; i < len(head); i++ {
		switch t := head[i]; {
		case t.Text == "operator":
			start := i
			for i += 2; i < len(head) && head[i].Text != "("; {
				i++
			}
			if i >= len(head) {
				return "", -1
			}
			name = qualified(head, start)
			for _, part := range head[start+1 : i] {
				name += part.Text
			}
			return name, i
		case t.Text == "<":
			angles++
		case t.Text == ">" || t.Text == ">>":
			angles -= len(t.Text)
		case t.Text == "=" && angles <= 0:
			return "", -1
		case open >= 0 && (t.Text == ":" || t.Text == "->"):
			return name, open
		case nesting(t.Text) > 0:
			at := i - 1
			if textAt(head, at) == ")" && textAt(head, at-2) == "(" {
				at-- // int (f)(void)
			}
			if t.Text == "(" && angles <= 0 && at >= 0 && head[at].Kind == source.Ident && !strings.HasPrefix(head[at].Text, "__attr") &&
				(open < 0 || shouts(name) || !shouts(head[at].Text)) {
				name, open = qualified(head, at), i
			}
			i = closing(head, i)
		}
	}
	return name, open
}

// qualified returns the name at head[i] with the scopes written before it.
func qualified(head []Token, i int) string {
	name := head[i].Text
	if textAt(head, i-1) == "~" {
		name, i = "~"+name, i-1
	}
	for ; i >= 2 && head[i-1].Text == "::" && head[i-2].Kind == source.Ident; i -= 2 {
		name = head[i-2].Text + "::" + name
	}
	return name
}

// oldStyleParams reports whether head is like f(a, b) int a.
func oldStyleParams(head []Token, open int) bool {
	end := closing(head, open)
	for i := open + 1; i < end; i += 2 {
		if head[i].Kind != source.Ident || i+1 < end && head[i+1].Text != "," {
			return false
		}
	}
	return end > open+1 && end+2 < len(head)
}
