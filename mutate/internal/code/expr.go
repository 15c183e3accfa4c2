package code

import (
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A Class is a kind of built-in type, whose operators cannot be overloaded.
type Class int

// The classes. Of two operands, the greater class is that of their sum.
const (
	Unknown Class = iota
	Bool
	Int
	Float
	Pointer
)

// Unparen strips the brackets around an expression.
func Unparen(n *source.Node) *source.Node {
	for n.Kind == "parenthesized_expression" {
		inner := n.NamedChildren()
		if len(inner) != 1 || inner[0].IsBlock() {
			break
		}
		n = inner[0]
	}
	return n
}

// Operator returns the operator of a binary expression, or "".
func Operator(n *source.Node) string {
	if n.Kind != "binary_expression" {
		return ""
	}
	return n.Child("operator").Kind
}

// IsComparison reports whether n compares two operands.
func IsComparison(n *source.Node) bool { return oneOf(Operator(n), "== != < <= > >=") }

// IsLogical reports whether n is a conjunction or a disjunction.
func IsLogical(n *source.Node) bool { return Operator(n) == "&&" || Operator(n) == "||" }

// Negated returns x if n is !x, and otherwise nil.
func Negated(n *source.Node) *source.Node {
	if n.Kind == "unary_expression" && n.Children[0].Kind == "!" {
		return n.Children[len(n.Children)-1]
	}
	return nil
}

func literalClass(n *source.Node, text string) (class Class, ok bool) {
	switch n.Kind {
	case "number_literal":
		text = strings.ToLower(strings.TrimLeft(text, "+-"))
		if strings.Contains(text, "_") { // user-defined
			return Unknown, false
		} else if strings.ContainsAny(text, ".p") || !strings.HasPrefix(text, "0x") && strings.Contains(text, "e") {
			return Float, true
		}
		return Int, true
	case "integer_literal": // also Rust's 1f32
		if strings.Contains(text, "f") && !strings.HasPrefix(text, "0x") {
			return Float, true
		}
		return Int, true
	case "int_literal", "rune_literal", "char_literal":
		return Int, true
	case "float_literal":
		return Float, true
	case "true", "false", "boolean_literal":
		return Bool, true
	case "null", "nullptr", "nil":
		return Pointer, true
	}
	return Unknown, n.Kind == "interpreted_string_literal"
}

// Class returns the class of the value of n.
func (f *Func) Class(n *source.Node) Class {
	n = Unparen(n)
	if f.Lang == lang.Go {
		if Negated(n) != nil || IsComparison(n) || IsLogical(n) {
			return Bool
		}
		return f.goTypes().class(n.Start, n.End)
	}
	isRustChar := f.Lang == lang.Rust && n.Kind == "char_literal" && f.Text[n.Start] != 'b'
	if class, ok := literalClass(n, f.Src(n)); ok && !isRustChar {
		return class
	}
	if v := f.VarOf(n); v != nil {
		return v.Class
	}
	switch n.Kind {
	case "identifier":
		if _, ok := f.IntValue(n); ok {
			return Int
		}
	case "sizeof_expression":
		return Int
	case "type_cast_expression":
		return rustClass(f.Src(n.Child("type")))
	case "unary_expression":
		class := f.Class(n.Children[len(n.Children)-1])
		if f.Lang.IsC() && Negated(n) != nil && (class != Unknown || f.Lang == lang.C) {
			return Bool
		} else if class != Pointer {
			return class
		}
	case "binary_expression":
		left, right := f.Class(n.Child("left")), f.Class(n.Child("right"))
		switch test := IsComparison(n) || IsLogical(n); {
		case test && (f.Lang != lang.CPP || left != Unknown && right != Unknown):
			return Bool
		case left == Unknown || right == Unknown || !f.Closed(n) || Operator(n) == "<=>":
		case left == Pointer && right == Pointer:
			return Int
		case f.Lang == lang.Rust:
			return left
		default:
			return max(left, right, Int)
		}
	}
	return Unknown
}

// TypeAt returns a spelling, valid outside the function, of the type of the
// variable used at offset, or "".
func (f *Func) TypeAt(offset int) string {
	if f.Lang != lang.Go {
		return f.varAt[offset].Type
	}
	if object := f.goTypes().objects[offset]; object != nil {
		return f.goTypes().spell(object.Type())
	}
	return ""
}

// Constant reports whether n is a literal, or names a constant from outside the function.
func (f *Func) Constant(n *source.Node) bool {
	n = Unparen(n)
	if _, ok := literalClass(n, f.Src(n)); ok {
		return true
	}
	switch {
	case n.Kind == "unary_expression" && n.Children[0].Kind == "-":
		_, ok := literalClass(n.Children[len(n.Children)-1], "")
		return ok
	case n.Kind != "identifier" || f.varAt[n.Start] != nil:
		return false
	case f.Lang == lang.Go:
		return f.goTypes().isConstant(n.Start)
	}
	m := f.macroOf[n.Start]
	return m != nil && !m.variable && !slices.ContainsFunc(f.Vars, func(v *Var) bool { return m.words[v.Name] })
}

// Pure reports whether n only computes with constants and local variables, so
// that it neither has an effect nor faults. Arithmetic may overflow, and is not pure.
func (f *Func) Pure(n *source.Node) bool {
	n = Unparen(n)
	if v := f.VarOf(n); v != nil {
		return !v.Volatile && (f.Lang == lang.C || f.Lang == lang.Go || v.Class != Unknown)
	}
	switch operand := Negated(n); {
	case operand != nil:
		return f.Pure(operand)
	case IsComparison(n) || IsLogical(n) || oneOf(Operator(n), "& | ^"):
		left, right := n.Child("left"), n.Child("right")
		if !f.Pure(left) || !f.Pure(right) {
			return false
		}
		// Comparing two Go interfaces may panic.
		mayPanic := f.Lang == lang.Go && IsComparison(n)
		return !mayPanic || f.Constant(left) || f.Constant(right) || f.Class(left) != Unknown
	case f.isLen(n):
		return f.VarOf(n.Child("arguments").NamedChildren()[0]) != nil
	}
	return f.Constant(n) && (f.Lang != lang.CPP || f.Class(n) != Unknown)
}

func (f *Func) isLen(n *source.Node) bool {
	return f.Lang == lang.Go && n.Kind == "call_expression" && f.Src(n.Child("function")) == "len" &&
		f.varAt[n.Start] == nil && len(n.Child("arguments").NamedChildren()) == 1
}

// ReadOnly reports whether n writes nothing and calls nothing, overloaded operators
// apart. It may read memory, and so fault.
func (f *Func) ReadOnly(n *source.Node) bool {
	const writes = "= += -= *= /= %= &= |= ^= <<= >>= ++ -- <- new delete throw co_await await ? asm __asm__ {"
	tokens := f.TokensOf(n)
	for i, t := range tokens {
		// In C the tokens tell, since the tree leaves out the arguments of macros.
		m := f.macroOf[t.Start]
		if m != nil && m.calls || f.Lang.IsC() && f.opensCall(tokens, i) {
			return false
		}
	}
	for c := range n.Preorder() {
		isCall := c.Kind == "call_expression" && !f.isLen(c) && f.calls[c.Child("arguments").Start] == nil
		if isCall || c.Kind == "macro_invocation" {
			return false
		}
	}
	return !f.Has(n, writes)
}

// IntValue returns the value of a small literal, or of a macro that stands for one.
func (f *Func) IntValue(n *source.Node) (int64, bool) {
	text := f.Src(n)
	if defs := f.facts.macros[text]; len(defs) == 1 && !defs[0].Function {
		body := slices.DeleteFunc(slices.Clone(defs[0].Body), func(t source.Token) bool { return t.Nesting() != 0 })
		if len(body) == 1 {
			text = body[0].Text
		}
	}
	return parseInt(f.Lang, text)
}

func parseInt(l lang.Language, text string) (int64, bool) {
	if l == lang.Rust {
		if strings.HasPrefix(text, "b'") {
			text = text[1:]
		} else if len(text) > 1 && text[0] == '0' && text[1] <= '9' {
			return 0, false // decimal, not octal
		}
	}
	if strings.HasPrefix(text, "'") {
		char, err := strconv.Unquote(strings.Replace(text, `'\0'`, `'\x00'`, 1))
		if err != nil || len(char) != 1 || char[0] > 127 {
			return 0, false
		}
		return int64(char[0]), true
	}
	value, err := strconv.ParseInt(text, 0, 32)
	return value, err == nil
}
