// Package rules holds the built-in rewrites. Each proposes edits for every site of
// its kind in a function, or says why it declines the site.
package rules

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// An Edit replaces the bytes [Start, End) of a function with Text.
type Edit struct {
	Start, End int
	Text       string
}

// A Proposal is a rewrite of one site, or the reason for leaving it alone.
type Proposal struct {
	At               int
	Edits            []Edit
	Helper           string // a declaration to put beside the function
	OldName, NewName string
	Refusal          string
}

// A Pass is one function, for a rule to work on.
type Pass struct {
	*code.Func
	Seed  uint64
	Taken func(name string) bool // reports whether a new name might clash

	// A block may have thousands of sites, so what they all ask of it is worked out once.
	labelledBlocks  map[*source.Node]bool
	blockStatements map[*source.Node][]*source.Node
}

// Reasons that several rules give.
const (
	macroShape  = "a macro may change the shape of the code"
	directive   = "a directive lies in or before the code"
	unknownType = "an operand's type is unknown, and may overload the operator"
	declares    = "the condition declares a variable"
	jumpsIn     = "a label or goto may cross the code"
	noName      = "no plausible name is free"
	notInBlock  = "the statement is not on a line of its own in a block"
	breaks      = "a break would change its target"
	multiline   = "a multi-line literal cannot be indented"
)

func refuse(why string) *Proposal { return &Proposal{Refusal: why} }

func rewrite(edits ...Edit) *Proposal { return &Proposal{Edits: edits} }

func replace(n *source.Node, text string) Edit { return Edit{n.Start, n.End, text} }

func insert(at int, text string) Edit { return Edit{at, at, text} }

// each offers every node of the body to site, which returns nil for one that is
// not of its kind.
func (p *Pass) each(site func(*source.Node) *Proposal) (all []Proposal) {
	p.Body.Walk(func(n *source.Node) bool {
		if !n.Named || code.IsForeign(n) || n.Kind == "token_tree" {
			return false
		}
		if proposal := site(n); proposal != nil {
			if why := p.whyUnsafe(proposal.Edits); why != "" {
				proposal = refuse(why)
			} else if isIf(n) && p.BeforeHiddenElse(n) {
				proposal = refuse(directive)
			}
			for i, e := range proposal.Edits {
				proposal.Edits[i] = p.spaced(e)
			}
			proposal.At = n.Start
			all = append(all, *proposal)
		}
		return true
	})
	return all
}

// whyUnsafe refuses edits that touch a directive or what it governs, lose a comment or indent a literal.
func (p *Pass) whyUnsafe(edits []Edit) string {
	for _, e := range edits {
		if p.Governed(e.Start, e.End) {
			return "a pragma governs the code"
		}
		kept := func(text string) bool {
			return slices.ContainsFunc(edits, func(e Edit) bool { return strings.Contains(e.Text, text) })
		}
		for _, t := range p.Between(e.Start, e.End) {
			if t.InDirective || p.Hidden(t) {
				return directive
			}
			if text := p.Text[t.Start:t.End]; strings.Contains(text, "\n") && !kept(text) {
				return multiline
			}
		}
		for _, c := range p.Comments.Between(e.Start, e.End) {
			if first, _, _ := strings.Cut(c.Text, "\n"); !kept(strings.TrimSpace(first)) {
				return "a comment would be lost"
			}
		}
	}
	return ""
}

// pick returns a number below n that depends only on the seed and key, so that two
// versions of a function make the same choice.
func (p *Pass) pick(key string, n int) int {
	h := fnv.New64a()
	fmt.Fprint(h, key, " ", p.Seed)
	return int((h.Sum64() * 0x9e3779b97f4a7c15 >> 33) % uint64(n))
}

func remember[T any](known *map[*source.Node]T, n *source.Node, work func(*source.Node) T) T {
	if *known == nil {
		*known = map[*source.Node]T{}
	}
	if _, ok := (*known)[n]; !ok {
		(*known)[n] = work(n)
	}
	return (*known)[n]
}

func (p *Pass) is(l lang.Language) bool { return p.Lang == l }

func isIf(n *source.Node) bool { return n.Is("if_statement", "if_expression") }

func followsElse(n *source.Node) bool { return n.Field == "alternative" || n.Parent.Is("else_clause") }

// alternative returns what follows the else of an if, or nil.
func alternative(n *source.Node) *source.Node {
	alt := n.Child("alternative")
	if alt.Is("else_clause") {
		return alt.Children[len(alt.Children)-1]
	}
	return alt
}

// condition returns the expression that an if, while or switch tests, without the
// statement's own brackets. It is nil if the test declares something or is constexpr.
func (p *Pass) condition(n *source.Node) *source.Node {
	c := n.Child("condition")
	switch {
	case c == nil || c.Kind == "let_condition" || c.Kind == "let_chain":
		return nil
	case !p.Lang.IsC():
		return c
	}
	inner := c.NamedChildren()
	if len(inner) != 1 || inner[0].Kind == "declaration" || inner[0].IsBlock() || n.Children[1].Kind == "constexpr" {
		return nil
	}
	return inner[0]
}

// statement returns the statement that the Rust expression n is, or else n.
func statement(n *source.Node) *source.Node {
	if n.Parent.Kind == "expression_statement" {
		return n.Parent
	}
	return n
}

// statements lists what a block or a case runs. Anything else is its own list.
func statements(n *source.Node) []*source.Node {
	if !isList(n) {
		return []*source.Node{n}
	}
	return slices.DeleteFunc(n.NamedChildren(), func(c *source.Node) bool { return c.Field != "" || c.Kind == "label" })
}

func isList(n *source.Node) bool {
	return n.IsBlock() || n.Kind == "case_statement" || strings.HasSuffix(n.Kind, "_case")
}

func last(nodes []*source.Node) *source.Node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[len(nodes)-1]
}

// jump returns "break", "continue", "return", "goto" or "throw" if the statement n is one.
func jump(n *source.Node) string {
	if n == nil {
		return ""
	}
	if n.Kind == "expression_statement" {
		n = n.Children[0]
	}
	switch word, _, _ := strings.Cut(n.Kind, "_"); word {
	case "break", "continue", "return", "goto", "throw":
		return word
	}
	return ""
}

// whyNoRoomBefore says why no statement can be put before n, or returns "".
func (p *Pass) whyNoRoomBefore(n *source.Node) string {
	switch {
	case !isList(n.Parent) || n.Field != "" || !source.StartsLine(p.Text, n.Start):
		return notInBlock
	case p.AfterDirective(n):
		return directive
	}
	if above := previous(n); above != nil && isAttribute(above) {
		return "an attribute governs the statement"
	}
	return ""
}

// previous returns the named sibling before n, comments apart, or nil.
func previous(n *source.Node) *source.Node {
	siblings := n.Parent.Children
	i, _ := slices.BinarySearchFunc(siblings, n.Start, func(c *source.Node, at int) int { return c.Start - at })
	for _, c := range slices.Backward(siblings[:i]) {
		if c.Named && !c.IsComment() {
			return c
		}
	}
	return nil
}

func isAttribute(n *source.Node) bool { return strings.HasSuffix(n.Kind, "attribute_item") }

// labelled reports whether control may enter n other than at its top.
func labelled(n *source.Node) bool {
	for c := range n.Preorder() {
		if c.Is("labeled_statement") || c.Is("case_statement") && c != n && !c.Parent.Parent.Is("switch_statement") {
			return true
		}
	}
	return false
}

// canDeclare reports whether a declaration may stand before the statement n.
func (p *Pass) canDeclare(n *source.Node) bool {
	if p.is(lang.Rust) {
		return true
	}
	if p.Mentions("goto") || n.Parent.Kind == "case_statement" || n.Parent.Parent.Kind == "switch_statement" {
		return false
	}
	return !p.Lang.IsC() || !remember(&p.labelledBlocks, n.Parent, labelled)
}

// isC89 reports whether the function keeps declarations ahead of statements, as C89 demands.
func (p *Pass) isC89() bool {
	if !p.is(lang.C) {
		return false
	}
	for n := range p.Body.Preorder() {
		if n.Kind == "for_statement" && n.Child("initializer").Is("declaration") {
			return false
		}
	}
	return true
}

// enclosing returns the body of the innermost function or closure around n.
func (p *Pass) enclosing(n *source.Node) *source.Node {
	for ; n != p.Body; n = n.Parent {
		if n.Parent.IsClosure() {
			return n
		}
	}
	return n
}

// declareAtTop returns an edit that puts a declaration among those that open body.
func (p *Pass) declareAtTop(body *source.Node, before int, declaration string) (Edit, bool) {
	list := remember(&p.blockStatements, body, statements)
	if !body.IsBlock() || len(list) == 0 || p.Lead(list[0]) < 0 || isAttribute(list[0]) {
		return Edit{}, false
	}
	after := body.Start + 1
	for _, n := range list {
		if n.Kind != "declaration" || n.End > before || p.Conditional(n) || !p.endsLine(n.End) {
			break
		}
		after = n.End
	}
	if !p.endsLine(after) {
		return Edit{}, false
	}
	at := after + strings.IndexByte(p.Text[after:], '\n') + 1
	return insert(at, p.indent(list[0])+declaration+"\n"), true
}
