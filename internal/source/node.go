//go:build cgo

package source

import "iter"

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

// IsComment reports whether n is a comment, in any of the languages.
func (n *Node) IsComment() bool {
	return n.Kind == "comment" || n.Kind == "line_comment" || n.Kind == "block_comment"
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
