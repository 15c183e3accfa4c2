package code

import (
	"errors"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

func (r *resolver) cFunction(n *source.Node) {
	if params := n.Child("declarator").Child("parameters"); params != nil {
		for _, p := range params.NamedChildren() {
			if p.Kind != "identifier" {
				r.cWalk(p)
			}
		}
		for _, c := range n.Children {
			if c.Kind == "declaration" { // int f(a) int a; {
				r.cWalk(c)
			}
		}
		for _, v := range r.Vars {
			v.Set = true
		}
		for _, p := range params.NamedChildren() {
			if p.Kind == "identifier" && r.lookup(r.Src(p)) != nil {
				r.use(p.Start, p.End)
			}
		}
	}
	r.children(r.Body)
}

func (r *resolver) cWalk(n *source.Node) {
	if n == nil || r.other(n) || IsForeign(n) {
		return
	}
	switch n.Kind {
	case "identifier":
		if v := r.use(n.Start, n.End); v != nil && r.cEscapes(n, v) {
			v.Escapes = true
		}
	case "compound_statement", "for_statement", "if_statement", "while_statement", "switch_statement",
		"catch_clause", "lambda_expression":
		r.within(n, func() { r.children(n) })
	case "for_range_loop":
		r.within(n, func() {
			r.cWalk(n.Child("initializer"))
			r.cWalk(n.Child("right"))
			r.cDeclaration(n)
			r.cWalk(n.Child("body"))
		})
	case "declaration", "parameter_declaration", "optional_parameter_declaration":
		r.cDeclaration(n)
	case "lambda_capture_specifier":
		for _, c := range n.NamedChildren() {
			if c.Kind != "assignment_expression" {
				r.cWalk(c)
			}
		}
	case "abstract_function_declarator":
		if n.Parent.Kind == "lambda_expression" {
			r.children(n)
		}
	case "enumerator", "type_definition", "gnu_asm_expression", "attribute_specifier",
		"attribute_declaration", "using_declaration":
		// Their names stay unknown, which casts doubt on variables spelled alike.
	case "argument_list":
		if m := r.calls[n.Start]; m != nil {
			r.macroArguments(n, m)
		}
		r.children(n)
	default:
		r.children(n)
	}
}

// macroArguments binds the names in the arguments of a macro, which are not parsed.
func (r *resolver) macroArguments(n *source.Node, m *macro) {
	tokens := r.TokensOf(n)
	if slices.ContainsFunc(tokens, func(t source.Token) bool { return t.InDirective || t.Is("{", ";") }) {
		return
	}
	textual := m.textual
	for _, t := range tokens {
		if inner := r.macroOf[t.Start]; inner != nil {
			textual = textual || inner.textual
		}
	}
	escapes := r.Lang == lang.CPP || m.may("&") || r.Has(n, "&")
	for _, t := range tokens {
		if t.Kind != source.Ident {
			continue
		}
		if v := r.use(t.Start, t.End); v != nil {
			v.Escapes = v.Escapes || escapes
			if textual {
				v.pin("a macro uses the variable's name as text")
			}
		}
	}
}

func (r *resolver) cEscapes(n *source.Node, v *Var) bool {
	n = outermost(n, v.Class != Pointer)
	op := r.Src(n.Parent.Child("operator"))
	switch n.Parent.Kind {
	case "pointer_expression":
		return op == "&"
	case "binary_expression":
		// (T)&x is parsed as a conjunction, and a stream reads into a reference.
		afterCast := op == "&" && n.Parent.Child("left").Kind == "parenthesized_expression"
		return n.Field == "right" && (afterCast || op == ">>" && r.Lang == lang.CPP)
	case "argument_list", "initializer_list", "conditional_expression", "return_statement":
		return r.Lang == lang.CPP
	case "init_declarator":
		return n.Parent.Child("declarator").Kind == "reference_declarator"
	}
	return false
}

func (r *resolver) cDeclaration(n *source.Node) {
	typ := n.Child("type")
	r.cWalk(typ)
	for _, c := range n.Children {
		if c.Field != "declarator" {
			continue
		}
		if n.Kind == "declaration" && typ.Kind == "type_identifier" && r.isStatementMacro(typ, c) {
			r.err = errors.New("a macro stands for a statement")
		}
		r.cDeclarator(n, c)
	}
	r.cWalk(n.Child("value"))
	r.cWalk(n.Child("default_value"))
}

// isStatementMacro reports whether what parsed as the type of a declarator is a statement of its own.
func (r *resolver) isStatementMacro(typ, declarator *source.Node) bool {
	if m := r.macroOf[typ.Start]; m != nil && m.words[";"] {
		return true
	}
	return source.IsAllCaps(r.Src(typ)) && declarator == typ.Parent.Child("declarator") &&
		strings.Contains(r.Text[typ.End:declarator.Start], "\n")
}

func (r *resolver) cDeclarator(decl, top *source.Node) {
	stars, plain, function := 0, true, false
	name := top
	for name.Kind != "identifier" {
		switch name.Kind {
		case "init_declarator":
		case "pointer_declarator":
			stars, function = stars+1, false
		case "structured_binding_declarator":
			for _, c := range name.NamedChildren() {
				r.declare(c).Escapes = true
			}
			r.cWalk(top.Child("value"))
			return
		case "array_declarator", "reference_declarator", "parenthesized_declarator", "function_declarator":
			plain = false
			function = name.Kind == "function_declarator" || function && name.Kind == "parenthesized_declarator"
			r.cWalk(name.Child("size"))
		default:
			return
		}
		name = name.InnerDeclarator()
		if name == nil {
			return
		}
	}
	v := r.declare(name)
	typ := decl.Child("type")
	has := func(words string) bool { return r.Holds(decl.Start, typ.End, words) }
	v.Set = decl.Kind != "declaration" || top.Kind == "init_declarator" || decl.Child("value") != nil
	v.Volatile = r.Holds(decl.Start, name.Start, "volatile _Atomic")
	v.Mutable = !r.Holds(decl.Start, name.Start, "const constexpr")
	// A cleanup function gets the address, and its attribute may be hidden in a macro.
	cleanup := r.Mentions("__attribute__") && r.Mentions("cleanup __cleanup__")
	v.Escapes = !plain || cleanup || has("static thread_local _Thread_local")
	switch {
	case function || has("extern"):
		v.doubt("the name may belong to something outside the function")
	case r.Conditional(name):
		v.doubt("the variable is declared under an #if")
	case plain && !v.Volatile:
		r.cType(v, decl, stars)
	}
	r.cWalk(top.Child("value"))
}

// cType works out the class and the spelling of the type of a plain variable.
func (r *resolver) cType(v *Var, decl *source.Node, stars int) {
	typ := decl.Child("type")
	words := r.TokensOf(typ)
	localTypes := r.Mentions("typedef using")
	builtin := !slices.ContainsFunc(words, func(t source.Token) bool {
		return builtinClass(t.Text) == Unknown && !t.Is("std", "::", "void")
	})
	if stars > 0 {
		v.Class = Pointer
	} else if builtin || !localTypes && r.Lang == lang.C {
		v.Class = r.wordsClass(words, 0)
	}
	mayBeLocal := localTypes || r.Lang == lang.CPP || len(words) > 1 && !r.facts.outer[words[1].Text]
	if v.Class == Unknown || !builtin && mayBeLocal || stars > 1 {
		return
	}
	// A macro among the qualifiers was not parsed, and may lie before the declaration.
	for _, t := range r.Tokens[max(0, r.Tokens.From(decl.Start)-1):r.Tokens.From(v.Uses[0].Start)] {
		if m := r.macroOf[t.Start]; m != nil && (!m.concrete || m.function) {
			return
		}
	}
	v.Type = r.Src(typ)
	if stars > 0 {
		if r.Holds(decl.Start, decl.Child("declarator").Start, "const") {
			v.Type = "const " + v.Type
		}
		v.Type += " *"
	}
}

func builtinClass(word string) Class {
	switch word {
	case "char", "short", "int", "long", "signed", "unsigned",
		"size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t", "off_t",
		"int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t":
		return Int
	case "bool", "_Bool":
		return Bool
	case "float", "double":
		return Float
	}
	return Unknown
}

// typeClass returns the class on which all definitions of a type's name agree.
func (f *File) typeClass(name string, depth int) Class {
	if class := builtinClass(name); class != Unknown || depth > 8 {
		return class
	}
	spellings := slices.Clone(f.facts.typedefs[name])
	for _, d := range f.facts.macros[name] {
		spellings = append(spellings, d.Body)
	}
	class := Unknown
	for i, words := range spellings {
		c := f.wordsClass(words, depth+1)
		if c == Unknown || i > 0 && c != class {
			return Unknown
		}
		class = c
	}
	return class
}

func (f *File) wordsClass(words source.Tokens, depth int) Class {
	class := Unknown
	for _, t := range words {
		if t.Text == "std" || t.Text == "::" {
			continue
		}
		c := f.typeClass(t.Text, depth)
		if c == Unknown {
			return Unknown
		}
		class = max(class, c) // long double
	}
	return class
}
