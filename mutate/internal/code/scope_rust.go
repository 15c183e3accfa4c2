package code

import (
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/source"
)

// Standard macros that hide no jump. The second kind prints or matches its arguments.
const (
	rustPlainMacros = "format format_args print println eprint eprintln write writeln panic " +
		"unreachable unimplemented todo vec assert_eq assert_ne debug_assert_eq debug_assert_ne"
	rustTextMacros = "assert debug_assert dbg stringify matches cfg concat"
)

func isUnknownRustMacro(tokens source.Tokens, i int) bool {
	t := tokens[i]
	return t.Kind == source.Ident && tokens.Reads(i+1, "!") && !oneOf(t.Text, rustPlainMacros+" "+rustTextMacros)
}

func (r *resolver) rustFunction(n *source.Node) {
	r.rustParameters(n.Child("parameters"))
	r.children(r.Body)
	// A format string names variables: "{x}", "{:width$}".
	for _, t := range r.Tokens {
		if t.Kind != source.String || !strings.Contains(t.Text, "{") {
			continue
		}
		for _, v := range r.Vars {
			if strings.Contains(t.Text, "{"+v.Name) || strings.Contains(t.Text, v.Name+"$") {
				v.pin("a format string may name the variable")
			}
		}
	}
}

func (r *resolver) rustParameters(list *source.Node) {
	for _, p := range list.NamedChildren() {
		if p.Kind == "parameter" {
			r.rustBinding(p, Unknown, "")
		} else if p.Kind != "self_parameter" {
			r.rustPattern(p)
		}
	}
}

// rustBinding declares the pattern of a parameter, let or for. The class and type
// are those of its value.
func (r *resolver) rustBinding(n *source.Node, class Class, typ string) {
	pattern := n.Child("pattern")
	r.rustPattern(pattern)
	v := r.varAt[pattern.Start]
	if v == nil || pattern.Kind != "identifier" {
		return
	}
	if stated := n.Child("type"); stated != nil {
		typ = r.Src(stated)
		class = rustClass(typ)
	}
	v.Class = class
	if class != Unknown {
		v.Type = typ
	}
	v.Mutable = slices.ContainsFunc(n.Children, func(c *source.Node) bool { return c.Kind == "mutable_specifier" })
	v.Set = n.Kind != "let_declaration" || n.Child("value") != nil
	if r.Tokens[r.Tokens.From(n.Start)-1].Text == "]" {
		v.doubt("the variable is declared under an attribute")
	}
}

func rustClass(typ string) Class {
	switch {
	case oneOf(typ, "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize"):
		return Int
	case typ == "bool":
		return Bool
	case typ == "f32" || typ == "f64":
		return Float
	}
	return Unknown
}

func (r *resolver) rustPattern(pattern *source.Node) {
	pattern.Walk(func(n *source.Node) bool {
		switch {
		case n.Field == "type" || n.Field == "condition" || r.other(n) || IsForeign(n) ||
			oneOf(n.Kind, "scoped_identifier macro_invocation range_pattern"):
			return false
		case n.Kind == "shorthand_field_identifier":
			r.declare(n).Uses[0].Field = n.Parent.Start
		case n.Kind == "identifier" && !unicode.IsUpper(rune(r.Text[n.Start])):
			if v := r.declare(n); r.facts.constants[v.Name] {
				v.doubt("the name may belong to something outside the function")
			}
		}
		return true
	})
}

func (r *resolver) rustWalk(n *source.Node) {
	if n == nil || r.other(n) || IsForeign(n) {
		return
	}
	switch n.Kind {
	case "identifier":
		if v := r.use(n.Start, n.End); v != nil {
			if n.Parent.Kind == "shorthand_field_initializer" {
				v.Uses[len(v.Uses)-1].Field = n.Start
			}
			v.Escapes = v.Escapes || outermost(n, false).Parent.Kind == "reference_expression"
		}
	case "scoped_identifier":
	case "block", "while_expression", "async_block":
		r.within(n, func() { r.children(n) })
	case "if_expression":
		r.within(n, func() {
			r.rustWalk(n.Child("condition"))
			r.rustWalk(n.Child("consequence"))
		})
		r.rustWalk(n.Child("alternative"))
	case "let_declaration":
		class, typ := Unknown, ""
		if value := n.Child("value"); value != nil {
			r.rustWalk(value)
			class, typ = r.Class(value), r.rustType(value)
		}
		r.rustWalk(n.Child("alternative"))
		r.rustBinding(n, class, typ)
	case "let_condition":
		r.rustWalk(n.Child("value"))
		r.rustPattern(n.Child("pattern"))
	case "for_expression":
		value := n.Child("value")
		r.rustWalk(value)
		r.within(n, func() {
			ends := value.NamedChildren()
			if value.Kind == "range_expression" && len(ends) == 2 && r.Class(ends[0]) == Int {
				r.rustBinding(n, Int, r.rustType(ends[1]))
			} else {
				r.rustBinding(n, Unknown, "")
			}
			r.rustWalk(n.Child("body"))
		})
	case "match_arm":
		r.within(n, func() {
			r.rustPattern(n.Child("pattern"))
			r.rustWalk(n.Child("pattern").Child("condition"))
			r.rustWalk(n.Child("value"))
		})
	case "closure_expression":
		r.within(n, func() {
			r.rustParameters(n.Child("parameters"))
			r.rustWalk(n.Child("body"))
		})
	case "macro_invocation":
		r.rustMacro(n)
	default:
		r.children(n)
	}
}

// rustMacro binds the names in a call of a standard macro, if they are plain expressions.
func (r *resolver) rustMacro(n *source.Node) {
	name := n.Child("macro")
	tokens := r.Between(name.End, n.End)
	r.known[name.Start] = true
	textual := oneOf(r.Src(name), "assert debug_assert dbg")
	if !textual && !oneOf(r.Src(name), rustPlainMacros) || r.facts.constants[r.Src(name)] {
		return
	}
	for i, t := range tokens {
		if oneOf(t.Text, "| { = :") || t.Text == "!" && i > 0 && tokens[i-1].Kind == source.Ident {
			return
		}
	}
	for i, t := range tokens {
		if t.Kind != source.Ident || tokens.At(i+1).Text == "::" {
			continue
		}
		if v := r.use(t.Start, t.End); v != nil && textual {
			v.pin("a macro uses the variable's name as text")
		}
	}
}

// rustType returns the primitive type of n where the text states it.
func (f *Func) rustType(n *source.Node) string {
	n = Unparen(n)
	if v := f.VarOf(n); v != nil {
		return v.Type
	}
	if n.Kind == "type_cast_expression" && rustClass(f.Src(n.Child("type"))) != Unknown {
		return f.Src(n.Child("type"))
	}
	return ""
}
