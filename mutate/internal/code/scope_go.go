package code

import "github.com/patchbench/patchbench/internal/source"

func (r *resolver) goFunction(n *source.Node) {
	// Types in the signature are outside the scope of the parameters.
	var names []*source.Node
	for _, field := range []string{"receiver", "parameters", "result"} {
		if list := n.Child(field); list != nil && list.Kind == "parameter_list" {
			for _, p := range list.NamedChildren() {
				for _, c := range p.Children {
					if c.Field == "name" && c.Named {
						names = append(names, c)
					}
				}
			}
		}
	}
	r.scope = n.Child("body")
	for _, name := range names {
		if v := r.declare(name); name.Parent.Parent.Field == "receiver" {
			v.pin("a receiver is named as in the type's other methods")
		}
	}
	r.goChildren(n.Child("body"))
}

func (r *resolver) goChildren(n *source.Node) {
	for _, c := range n.Children {
		if c.Named {
			r.goWalk(c)
		}
	}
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
		r.within(n, func() { r.goChildren(n) })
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
		for _, c := range n.Children {
			if c.Field == "name" && c.Named {
				if v := r.declare(c); n.Kind == "const_spec" {
					v.doubt("it is a constant")
				}
			}
		}
	case "parameter_list": // of a function type
	default:
		r.goChildren(n)
	}
}

func (r *resolver) goName(n *source.Node) {
	if key := n.Parent.Parent; key.Kind == "keyed_element" && key.Start == n.Start && r.lookup(r.Src(n)) != nil {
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
		if sliced || at.Kind == "selector_expression" || at.Parent.Kind == "unary_expression" && r.Text[at.Parent.Start] == '&' {
			v.Escapes = true
		}
	}
}
