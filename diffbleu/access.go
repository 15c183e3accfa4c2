package diffbleu

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// declaration handles the nodes that bring variables into scope.
func (t *tracer) declaration(n *source.Node) bool {
	switch n.Kind {
	case "declaration", "parameter_declaration": // C, C++; a parameter here is a catch clause's
		t.walk(n.Child("value"))
		for _, d := range n.InField("declarator") {
			for inner := d; inner != nil; inner = inner.InnerDeclarator() {
				t.walk(cmp.Or(inner.Child("value"), inner.Child("size")))
			}
			t.bindAll(declaratorNames(d))
		}
	case "var_spec", "const_spec": // Go
		t.walk(n.Child("value"))
		t.bindAll(n.InField("name"))
	case "let_declaration", "let_condition": // Rust
		t.walk(n.Child("value"))
		t.try(t.later(n.Child("alternative"))) // it cannot fall through
		t.bindAll(patternNames(n.Child("pattern")))
	default:
		return false
	}
	return true
}

func declaratorNames(d *source.Node) []*source.Node {
	for ; d != nil; d = d.InnerDeclarator() {
		switch d.Kind {
		case "identifier":
			return []*source.Node{d}
		case "structured_binding_declarator":
			return d.NamedChildren()
		}
	}
	return nil
}

// patternNames takes a capital letter for the mark of a variant or a constant.
func patternNames(pattern *source.Node) (names []*source.Node) {
	pattern.Walk(func(n *source.Node) bool {
		if n.Field == "type" || n.Field == "condition" || n.Kind == "scoped_identifier" {
			return false
		}
		isName := n.Is("identifier", "shorthand_field_identifier", "self") && n.Named && !n.Missing
		if isName && !unicode.IsUpper(rune(n.Text()[0])) {
			names = append(names, n)
		}
		return true
	})
	return names
}

func (t *tracer) parameterNames(p *source.Node) []*source.Node {
	switch t.language {
	case lang.Rust:
		return patternNames(p)
	case lang.Go:
		return p.InField("name")
	}
	return declaratorNames(cmp.Or(p.Child("declarator"), p)) // an old-style parameter is a bare name
}

func (t *tracer) bindAll(names []*source.Node) {
	for _, name := range names {
		t.bind(name, 0)
	}
}

// bind declares a variable. Parameters have a position, from 1.
func (t *tracer) bind(name *source.Node, position id) {
	t.write(t.declare(name.Text()), name, position, true)
}

// write describes a definition by the shape of its statement, not by a name.
func (t *tracer) write(v *variable, at *source.Node, position id, total bool) {
	if i := t.outline.tokenAt(at); i >= 0 && v != nil {
		owner := t.outline.owners[i]
		t.define(v, definition{owner, t.outline.statements[owner].shape.then(position)}, total)
	}
}

// read describes a use by its statement's kind and its place in its expression.
func (t *tracer) read(v *variable, at *source.Node) {
	if i := t.outline.tokenAt(at); i >= 0 && v != nil {
		owner := t.outline.owners[i]
		shape := t.outline.statements[owner].kind.then(idOf(at.Parent.Kind)).then(idOf(at.Field))
		if len(at.Parent.Children) <= 3 { // only these have an operator, and a list may be long
			shape = shape.then(idOf(at.Parent.Child("operator").Text()))
		}
		t.use(v, owner, shape)
	}
}

// expression handles the nodes that read and write variables.
func (t *tracer) expression(n *source.Node) bool {
	switch n.Kind {
	case "identifier", "self", "this", "field_expression", "selector_expression":
		t.read(t.variable(n), n)
	case "assignment_expression", "compound_assignment_expr", "assignment_statement",
		"short_var_declaration", "receive_statement":
		t.assignment(n)
	case "update_expression", "inc_statement", "dec_statement":
		for _, target := range n.NamedChildren() {
			t.assign(target, true)
		}
	case "pointer_expression", "unary_expression", "reference_expression":
		named := n.NamedChildren()
		takesAddress := len(named) > 0 && n.Children[0].Kind == "&"
		if !takesAddress || t.language == lang.Rust && named[0].Kind != "mutable_specifier" {
			return false
		}
		// Whoever gets the address may write through it.
		operand := named[len(named)-1]
		t.write(t.readBase(operand), operand, 0, false)
	case "qualified_identifier", "scoped_identifier", "preproc_def", "preproc_function_def",
		"attribute_item", "use_declaration", "function_declarator":
	default:
		return false
	}
	return true
}

// variable returns the variable that n names, or nil, and reads what leads to it.
func (t *tracer) variable(n *source.Node) *variable {
	switch n.Kind {
	case "identifier", "self", "this":
		name := n.Text()
		// In these places a name that is not a local is seldom a variable.
		doubtful := n.Field == "function" || n.Field == "macro" || n.Field == "name" ||
			n.Parent.Is("token_tree", "literal_element")
		if name == "_" || n.Missing || doubtful && !t.isLocal(name) {
			return nil
		}
		return t.lookup(name)
	case "field_expression", "selector_expression":
		base := t.variable(n.Children[0])
		t.read(base, n.Children[0])
		if base == nil || n.Field == "function" {
			return nil
		}
		return base.member(n.Child("field").Text())
	}
	t.walk(n)
	return nil
}

// readBase reads n and returns the variable it is, or is an element or the pointee of.
func (t *tracer) readBase(n *source.Node) *variable {
	if named := n.NamedChildren(); len(named) > 0 {
		switch n.Kind {
		case "subscript_expression", "index_expression", "pointer_expression", "unary_expression",
			"parenthesized_expression":
			for _, index := range named[1:] {
				t.walk(index)
			}
			return t.readBase(named[0])
		}
	}
	v := t.variable(n)
	t.read(v, n)
	return v
}

func (t *tracer) assign(target *source.Node, alsoReads bool) {
	switch target.Kind {
	case "identifier", "field_expression", "selector_expression":
		v := t.variable(target)
		if alsoReads {
			t.read(v, target)
		}
		t.write(v, target, 0, true)
	case "expression_list", "tuple_expression":
		for _, each := range target.NamedChildren() {
			t.assign(each, alsoReads)
		}
	default:
		t.write(t.readBase(target), target, 0, false)
	}
}

func (t *tracer) assignment(n *source.Node) {
	t.walk(n.Child("right"))
	left := n.Child("left")
	switch {
	case left == nil:
	case slices.ContainsFunc(n.Children, func(c *source.Node) bool { return c.Kind == ":=" }):
		for _, name := range left.NamedChildren() {
			if v := t.names[name.Text()]; v != nil && v.scope == t.depth {
				t.assign(name, false) // Go reuses a variable of the same scope
			} else {
				t.bind(name, 0)
			}
		}
	default:
		t.assign(left, strings.TrimSuffix(n.Child("operator").Text(), "=") != "")
	}
}
