package sham

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

func isStatement(n *source.Node) bool {
	switch {
	case !n.Named, n.IsComment(), n.IsBlock(), n.Is("case_statement", "labeled_statement"):
		return false
	case strings.HasPrefix(n.Kind, "preproc"), n.Field == "initializer", n.Field == "update":
		return false
	}
	return n.Parent.IsBlock() || strings.HasSuffix(n.Kind, "_statement") || n.Is("declaration", "short_var_declaration")
}

// head yields the nodes of a statement, without the statements nested in it.
func head(statement *source.Node) (nodes []*source.Node) {
	statement.Walk(func(n *source.Node) bool {
		if n.IsBlock() || n != statement && isStatement(n) {
			return false
		}
		nodes = append(nodes, n)
		return true
	})
	return nodes
}

// unqualified is source.Unqualified, and drops the p-> of a field too.
func unqualified(name string) string { return name[strings.LastIndexAny(name, ".:>")+1:] }

// calleeOf returns the unqualified name that n calls, or "".
func calleeOf(n *source.Node) string {
	if !n.Is("call_expression") {
		return ""
	}
	return unqualified(n.Child("function").Text())
}

// isPlace reports whether n is a variable or a chain of fields, and not part of a longer one.
func isPlace(n *source.Node) bool {
	fields := []string{"field_expression", "selector_expression"}
	if n.Field == "function" || n.Parent.Is(fields...) || strings.ContainsAny(n.Text(), "(\n") {
		return false
	}
	return n.Kind == "identifier" || n.Is(fields...)
}

// places returns the distinct variables and fields among nodes that keep accepts.
func places(nodes []*source.Node, keep func(*source.Node) bool) (texts []string) {
	for _, n := range nodes {
		if isPlace(n) && keep(n) && !slices.Contains(texts, n.Text()) {
			texts = append(texts, n.Text())
		}
	}
	return texts
}

// bare returns an expression without the parentheses and the increment around it.
func bare(n *source.Node) *source.Node {
	for n.Is("update_expression", "parenthesized_expression") && len(n.NamedChildren()) == 1 {
		n = n.NamedChildren()[0]
	}
	return n
}

func operator(n *source.Node) string { return n.Child("operator").Text() }

func isDereference(n *source.Node) bool { return n.Kind == "pointer_expression" && operator(n) == "*" }

// subscript returns the parts of a[i].
func subscript(n *source.Node) (array, index *source.Node) {
	parts := n.NamedChildren()
	if !n.Is("subscript_expression", "index_expression") || len(parts) != 2 {
		return nil, nil
	}
	if inner := parts[1].NamedChildren(); parts[1].Kind == "subscript_argument_list" && len(inner) == 1 {
		return parts[0], inner[0]
	}
	return parts[0], parts[1]
}
