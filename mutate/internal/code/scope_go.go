package code

import "github.com/patchbench/patchbench/internal/source"

func (r *resolver) goFunction(n *source.Node) {
	// Types in the signature are outside the scope of the parameters.
	var names []*source.Node
	for _, field := range []string{"receiver", "parameters", "result"} {
		if list := n.Child(field); list != nil && list.Kind == "parameter_list" {
			for _, p := range list.NamedChildren() {
				names = append(names, p.InField("name")...)
			}
		}
	}
	r.scope = n.Child("body")
	for _, name := range names {
		if v := r.declare(name); name.Parent.Parent.Field == "receiver" {
			v.pin("a receiver is named as in the type's other methods")
		}
	}
	r.children(n.Child("body"))
}

func (r *resolver) goWalk(n *source.Node) {
	if n == nil || r.other(n) {
		return
	}
	switch n.Kind {
	case "identifier":
		r.goName(n)
	case "block", "if_statement", "for_statement", "expression_switch_statement",
		"expression_case", "default_case", "type_case", "communication_case":
		r.within(n, func() { r.children(n) })
	case "func_literal":
		r.within(n, func() { r.goFunction(n) })
	case "type_switch_statement":
		r.within(n, func() {
			for _, c := range n.NamedChildren() {
				if c.Field != "alias" {
					r.goWalk(c)
				}
				if alias := n.Child("alias"); alias != nil && c.Field == "value" {
					r.declare(alias.NamedChildren()[0])
				}
			}
		})
	case "short_var_declaration", "range_clause", "receive_statement":
		r.goWalk(n.Child("right"))
		if left := n.Child("left"); left == nil || r.Between(left.End, n.End)[0].Text != ":=" {
			r.goWalk(left)
		} else {
			for _, name := range left.NamedChildren() {
				if v := r.lookup(r.Src(name)); v != nil && v.Scope == r.scope {
					r.use(name.Start, name.End)
				} else {
					r.declare(name)
				}
			}
		}
	case "var_spec", "const_spec":
		r.goWalk(n.Child("type"))
		r.goWalk(n.Child("value"))
		for _, name := range n.InField("name") {
			if v := r.declare(name); n.Kind == "const_spec" {
				v.doubt("it is a constant")
			}
		}
	case "parameter_list": // of a function type
	default:
		r.children(n)
	}
}

func (r *resolver) goName(n *source.Node) {
	key := n.Parent.Parent
	if key.Kind == "keyed_element" && key.Start == n.Start && r.lookup(r.Src(n)) != nil {
		// Only the literal's type tells a field from a variable.
		if field, known := r.goTypes().isField(n.Start); !known || field {
			r.known[n.Start] = known
			return
		}
	}
	if v := r.use(n.Start, n.End); v != nil {
		// A method call or a slice expression takes an address unseen.
		at := outermost(n, true)
		sliced := at.Parent.Kind == "slice_expression" && at.Field == "operand"
		addressed := at.Parent.Kind == "unary_expression" && r.Text[at.Parent.Start] == '&'
		v.Escapes = v.Escapes || sliced || addressed || at.Kind == "selector_expression"
	}
}
