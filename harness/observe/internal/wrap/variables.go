package wrap

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// A variable is what its declaration tells without a compiler.
type variable struct {
	name, typeName string
	from, to       int // where it is in scope
	isArray        bool
	isPointer      bool
	isUnset        bool // local, with no initial value
	isLambda       bool
	isInput        bool           // a parameter of the fuzz target
	isShown        bool           // the target has the library print it
	buffers        []*source.Node // what the target assigns to its fields, as in stream.next_out = buffer
}

type variables []*variable

var scopes = []string{
	"compound_statement", "for_statement", "for_range_loop", "if_statement", "while_statement", "switch_statement",
	"function_definition", "lambda_expression", "catch_clause", "translation_unit",
}

func variablesOf(tree *source.Tree) variables {
	var all variables
	for n := range tree.Root.Preorder() {
		if n.Field != "declarator" || !isOneOf(n.Parent, "declaration", "parameter_declaration", "for_range_loop") {
			continue
		}
		isParameter, scope := n.Parent.Kind == "parameter_declaration", enclosing(n, scopes...)
		isPrototype := isParameter && !isOneOf(scope, "function_definition", "lambda_expression", "catch_clause")
		isFunction := n.Kind == "function_declarator" && !all.constructs(n)
		if scope == nil || isPrototype || isFunction || declaredName(n) == "" {
			continue
		}
		v := &variable{name: declaredName(n), typeName: n.Parent.Child("type").Text(), from: n.Start, to: scope.End}
		v.isInput = isParameter && declaredName(scope.Child("declarator")) == Entry
		v.isLambda = isOneOf(n.Child("value"), "lambda_expression")
		v.isUnset = n.Parent.Kind == "declaration" && scope.Kind != "translation_unit" &&
			!isOneOf(n, "init_declarator", "function_declarator") && !hasSpecifier(n.Parent, "static")
		for d := n; d != nil; d = innerDeclarator(d) {
			if isOneOf(d, "array_declarator", "pointer_declarator") { // the innermost says what the name is
				v.isArray = d.Kind == "array_declarator" && !isParameter
				v.isPointer = !v.isArray
			}
		}
		all = append(all, v)
	}
	return all
}

// find returns the variable that an identifier stands for, or nil.
func (all variables) find(n *source.Node) *variable {
	if !isOneOf(n, "identifier", "type_identifier") {
		return nil
	}
	return all.at(n.Text(), n.Start)
}

func (all variables) at(name string, offset int) *variable {
	for _, v := range slices.Backward(all) {
		if v.name == name && v.from <= offset && offset < v.to {
			return v
		}
	}
	return nil
}

// constructs reports whether a declarator is x(data, size), which the parser takes for a function's.
func (all variables) constructs(declarator *source.Node) bool {
	parameters := declarator.Child("parameters")
	if parameters == nil || enclosing(declarator, "compound_statement") == nil {
		return false
	}
	return slices.ContainsFunc(parameters.NamedChildren(), func(p *source.Node) bool {
		return all.find(p.Child("type")) != nil
	})
}

var standardType = regexp.MustCompile(
	`^(::)?std::|^(string|vector|array|unique_ptr|FuzzedDataProvider|[io]?stringstream)\b`)

// isStandard reports whether the variable is declared as one of the standard library's classes.
func (v *variable) isStandard() bool { return v != nil && standardType.MatchString(v.typeName) }

// isLibraryObject reports whether the variable is declared as an object of a class that may be the library's.
func (v *variable) isLibraryObject() bool {
	return !v.isStandard() && !v.isPointer && v.typeName != "auto" && !isBuiltIn.MatchString(v.typeName)
}

func (v *variable) mayBeHandle() bool {
	return !v.isArray && !isBuiltIn.MatchString(v.typeName) && (!v.isStandard() || strings.Contains(v.typeName, "_ptr"))
}

func innerDeclarator(d *source.Node) *source.Node {
	if inner := d.Child("declarator"); inner != nil {
		return inner
	}
	children := d.NamedChildren()
	if len(children) > 0 && isOneOf(d, "reference_declarator", "parenthesized_declarator") {
		return children[len(children)-1]
	}
	return nil
}

// declaredName returns the name in a declarator, without its class or namespace.
func declaredName(d *source.Node) string {
	for ; d != nil; d = innerDeclarator(d) {
		if name := lastName(d); name != "" {
			return name
		}
	}
	return ""
}

// lastName returns "f" for f, ns::f, x.f and f<T>, and "" for what is not a name.
func lastName(n *source.Node) string {
	switch {
	case isOneOf(n, "identifier", "field_identifier", "type_identifier", "operator_name"):
		return n.Text()
	case isOneOf(n, "qualified_identifier", "template_function", "template_method", "template_type"):
		return lastName(n.Child("name"))
	case isOneOf(n, "field_expression"):
		return lastName(n.Child("field"))
	}
	return ""
}

func hasSpecifier(declaration *source.Node, word string) bool {
	return slices.ContainsFunc(declaration.Children, func(c *source.Node) bool {
		return c.End-c.Start == len(word) && c.Text() == word
	})
}

func isOneOf(n *source.Node, kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// isStatement reports whether n is of one of the kinds, and stands in a block, where another statement may follow it.
func isStatement(n *source.Node, kinds ...string) bool {
	return isOneOf(n, kinds...) && !n.HasError && isOneOf(n.Parent, "compound_statement")
}

func contains(n *source.Node, kinds ...string) bool {
	for inner := range n.Preorder() {
		if isOneOf(inner, kinds...) {
			return true
		}
	}
	return false
}
