//go:build cgo

package source

import (
	"iter"
	"slices"
)

// A Node is the bytes [Start, End) of its tree's source. It must not be modified.
type Node struct {
	Kind       string // the grammar's name, such as "if_statement"; for a token such as "(", its text
	Field      string // its role in the parent, such as "condition"; often empty
	Start, End int
	Named      bool // false for keywords and punctuation
	Missing    bool // an empty token that the parser made up to recover
	HasError   bool // it or a descendant is an ERROR or is missing
	Parent     *Node
	Children   []*Node // in order, with tokens and comments

	tree    *Tree
	subtree []Node // itself and its descendants, in preorder
}

// Child returns the first child in the given field. It returns nil if there is
// none or n is nil, so calls may be chained.
func (n *Node) Child(field string) *Node {
	if n == nil {
		return nil
	}
	for _, c := range n.Children {
		if c.Field == field {
			return c
		}
	}
	return nil
}

// InField returns all the children in the given field, without punctuation.
func (n *Node) InField(field string) []*Node {
	return slices.DeleteFunc(n.NamedChildren(), func(c *Node) bool { return c.Field != field })
}

// InnerDeclarator returns what a C or C++ declarator wraps, such as the p of *p or of (&p), or nil.
func (n *Node) InnerDeclarator() *Node {
	if n.Is("reference_declarator", "parenthesized_declarator") {
		if named := n.NamedChildren(); len(named) > 0 {
			return named[len(named)-1] // after any calling convention
		}
	}
	return n.Child("declarator")
}

// NamedChildren returns the children that are not keywords, punctuation or comments.
func (n *Node) NamedChildren() []*Node {
	if n == nil {
		return nil
	}
	var named []*Node
	for _, c := range n.Children {
		if c.Named && !c.IsComment() {
			named = append(named, c)
		}
	}
	return named
}

// Is reports whether n is of one of the kinds. A nil n is of none.
func (n *Node) Is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// IsComment reports whether n is a comment, in any of the languages.
func (n *Node) IsComment() bool { return n.Is("comment", "line_comment", "block_comment") }

// IsBlock reports whether n is statements in braces.
func (n *Node) IsBlock() bool { return n.Is("compound_statement", "block") }

// IsFunction reports whether n defines a function or a method.
func (n *Node) IsFunction() bool {
	return n.Is("function_definition", "function_declaration", "method_declaration", "function_item")
}

// IsClosure reports whether n is a function written as an expression.
func (n *Node) IsClosure() bool {
	return n.Is("lambda_expression", "func_literal", "closure_expression", "async_block")
}

// IsLoop reports whether n is a loop.
func (n *Node) IsLoop() bool {
	return n.Is("for_statement", "while_statement", "do_statement", "for_range_loop",
		"for_expression", "while_expression", "loop_expression")
}

// Holds reports whether n or a descendant is of the given kind.
func (n *Node) Holds(kind string) bool {
	for d := range n.Preorder() {
		if d.Kind == kind {
			return true
		}
	}
	return false
}

// Text returns the node's source, or "" if n is nil.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return string(n.tree.Source[n.Start:n.End])
}

// Line returns the line of the node's first byte, from 1.
func (n *Node) Line() int { return n.tree.Line(n.Start) }

// EndLine returns the line of the node's last byte, from 1.
func (n *Node) EndLine() int { return n.tree.Line(max(n.Start, n.End-1)) }

// Preorder yields n and its descendants, parents first. A nil n has none.
func (n *Node) Preorder() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n == nil {
			return
		}
		for i := range n.subtree {
			if !yield(&n.subtree[i]) {
				return
			}
		}
	}
}

// Walk visits n and its descendants, parents first, and skips the descendants of
// a node for which visit returns false. It does not recurse.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil {
		return
	}
	for i := 0; i < len(n.subtree); {
		if at := &n.subtree[i]; visit(at) {
			i++
		} else {
			i += len(at.subtree)
		}
	}
}
