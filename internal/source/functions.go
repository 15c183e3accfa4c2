//go:build cgo

package source

import (
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Function is a definition with its nodes.
type Function struct {
	Definition
	// Node is the definition. Where a macro in a C header kept the parser from
	// joining the header to its body, Node is Body.
	Node *Node
	Body *Node // the braces and what is in them; never nil
}

// Functions lists the [Definitions] whose bodies the parser read as code, with the
// methods of a local C++ class after the function that holds them. Where the parser
// also read the header, Start and End are those of Node.
func (t *Tree) Functions() []Function { return t.functionsIn(0, len(t.Source)) }

func (t *Tree) functionsIn(start, end int) (found []Function) {
	for _, d := range Definitions(t.Language, string(t.Source[start:end])) {
		d.Start, d.NameStart, d.BodyStart, d.End = start+d.Start, start+d.NameStart, start+d.BodyStart, start+d.End
		f, ok := t.withNodes(d)
		if !ok {
			continue
		}
		found = append(found, f)
		if t.Language != lang.CPP {
			continue
		}
		f.Body.Walk(func(n *Node) bool {
			isClass := n.Is("class_specifier", "struct_specifier") && n.Start > d.BodyStart && n.End < d.End
			if isClass {
				found = append(found, t.functionsIn(n.Start, n.End)...)
			}
			return !isClass
		})
	}
	return found
}

func (t *Tree) withNodes(d Definition) (f Function, ok bool) {
	body := t.Covering(d.BodyStart, d.BodyStart+1).Parent
	if !body.IsBlock() { // it may be opened again, in another branch of an #if
		body = t.Covering(d.End-1, d.End).Parent
	}
	if !body.IsBlock() || body.Start < d.BodyStart {
		return f, false
	}
	f = Function{Definition: d, Node: body.Parent, Body: body}
	if f.Node.Is("try_statement") { // void f() try {} catch (...) {}
		f.Node = f.Node.Parent
	}
	if !f.Node.IsFunction() {
		f.Node = body
	} else if !slices.ContainsFunc(f.Node.Children, func(c *Node) bool { return c.HasError && c != body }) {
		f.Start = f.Node.Start
	}
	f.End = f.Node.End
	return f, true
}
