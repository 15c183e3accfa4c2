package diffbleu

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// Code nested deeper than this is compared by its tokens.
const (
	maxBrackets  = 256
	maxTreeDepth = 2048
)

// A statement is the unit of slicing: also a declaration, a parameter, a field or
// an element of a table. The statements nested in it are not part of it.
type statement struct {
	kind     id
	parent   int
	shape    id
	subtrees []id
	function bool
	broken   bool
}

// An outline divides parsed code into statements. Statement 0 is the root.
type outline struct {
	statements []statement
	tokens     []token
	owners     []int // the statement of each token
	shift      int   // of the tree's offsets from the tokens'
	tooDeep    bool
}

func newOutline(root *source.Node, tokens []token, shift int) *outline {
	o := &outline{tokens: tokens, owners: make([]int, 0, len(tokens)), shift: shift}
	o.statements = slices.Grow([]statement{{function: true}}, len(tokens)/6)
	o.visit(root, 0, 0)
	for len(o.owners) < len(tokens) {
		o.owners = append(o.owners, 0)
	}
	return o
}

// isList reports whether the named children of a node are statements.
func isList(kind string) bool {
	switch kind {
	case "translation_unit", "source_file", "compound_statement", "block", "else_clause", "match_block",
		"declaration_list", "field_declaration_list", "enumerator_list", "enum_variant_list",
		"parameter_list", "parameters", "initializer_list", "literal_value":
		return true
	}
	return false
}

func isSeparator(kind string) bool {
	return kind == "{" || kind == "}" || kind == ";" || kind == "," || kind == "\n"
}

func isStatement(n *source.Node) bool {
	if !n.Named || n.Parent == nil || isList(n.Kind) {
		return false
	}
	switch parent := n.Parent.Kind; {
	case isList(parent), n.IsFunction(), strings.HasSuffix(n.Kind, "_case"):
		return true
	case parent == "case_statement", strings.HasSuffix(parent, "_case"),
		strings.HasPrefix(parent, "preproc_if"), strings.HasPrefix(parent, "preproc_el"):
		return n.Field == "" || n.Field == "alternative"
	}
	inLoopHeader := n.Field == "initializer" || n.Field == "update"
	return !inLoopHeader && (strings.HasSuffix(n.Kind, "_statement") || n.Kind == "declaration" && n.Field == "")
}

// visit returns the shape of n: kinds, keywords and operators, without names,
// values or nested statements. It returns 0 if n adds nothing to its parent's.
func (o *outline) visit(n *source.Node, owner, depth int) id {
	if depth > maxTreeDepth {
		o.tooDeep = true
		return 0
	}
	starts := isStatement(n)
	if starts {
		kind := n.Kind
		if kind == "expression_statement" && len(n.Children) > 0 {
			kind = n.Children[0].Kind
		}
		s := statement{kind: idOf(kind), parent: owner, function: n.IsFunction(), subtrees: make([]id, 0, 4)}
		o.statements = append(o.statements, s)
		owner = len(o.statements) - 1
	}
	if n.Missing || n.Kind == "ERROR" {
		o.statements[owner].broken = true
	}
	shape := idOf(n.Kind)
	for _, c := range n.Children {
		if part := o.visit(c, owner, depth+1); part != 0 {
			shape = shape.then(idOf(c.Field)).then(part)
		}
	}
	for len(o.owners) < len(o.tokens) && o.tokens[len(o.owners)].offset+o.shift < n.End {
		if n.Kind == "preproc_arg" { // the parser does not enter a macro's body
			shape = shape.then(o.tokens[len(o.owners)].shape())
		}
		o.owners = append(o.owners, owner)
	}
	if isList(n.Kind) || isSeparator(n.Kind) {
		return 0
	}
	s := &o.statements[owner]
	if starts || len(n.Children) > 0 {
		s.subtrees = append(s.subtrees, shape)
	}
	if starts {
		s.shape = shape
		return 0
	}
	return shape
}

// tokenAt returns the index of the token that n starts with, or -1 if n is in the
// brackets that were put around a fragment.
func (o *outline) tokenAt(n *source.Node) int {
	i, ok := slices.BinarySearchFunc(o.tokens, n.Start-o.shift, func(t token, at int) int { return t.offset - at })
	if !ok {
		return -1
	}
	return i
}
