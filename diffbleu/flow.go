package diffbleu

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A tracer walks a tree in the order of execution. The four grammars share many
// kinds and never use one name for unlike things, so one walk serves them all.
type tracer struct {
	state
	outline  *outline
	language lang.Language
}

func traceFlow(tree *source.Tree, o *outline) ([]definition, []use) {
	t := &tracer{outline: o, language: tree.Language}
	t.names, t.definitions = map[string]*variable{}, []definition{outside: {}}
	t.uses = make([]use, 0, len(o.tokens)/4)
	t.scope(func() { t.walk(tree.Root) })
	return t.definitions, t.uses
}

func (t *tracer) walk(n *source.Node) {
	if n != nil && n.Named && !t.control(n) && !t.declaration(n) && !t.expression(n) {
		t.children(n)
	}
}

// children walks the children of n that are not in the given fields.
func (t *tracer) children(n *source.Node, except ...string) {
	for _, c := range n.Children {
		if !slices.Contains(except, c.Field) {
			t.walk(c)
		}
	}
}

func (t *tracer) later(n *source.Node) func() { return func() { t.walk(n) } }

// control handles the nodes that open scopes or steer execution.
func (t *tracer) control(n *source.Node) bool {
	switch n.Kind {
	case "function_definition", "function_declaration", "method_declaration", "function_item":
		t.try(func() { t.function(n) })
	case "lambda_expression", "func_literal", "closure_expression":
		t.branch(false, func() { t.function(n) })
	case "compound_statement", "block":
		t.scope(func() { t.children(n) })
	case "switch_statement":
		t.scope(func() { t.cases(n) })
	case "if_statement", "if_expression", "conditional_expression":
		t.scope(func() { t.conditional(n) })
	case "preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef":
		t.preprocessor(n)
	case "catch_clause":
		t.branch(false, func() { t.children(n) })
		t.returned = false
	case "expression_switch_statement", "type_switch_statement", "select_statement", "match_expression":
		t.scope(func() { t.selection(n) })
	case "for_statement", "while_statement", "do_statement", "for_range_loop",
		"for_expression", "while_expression", "loop_expression":
		t.scope(func() { t.iteration(n) })
	case "return_statement", "return_expression", "throw_statement":
		t.children(n)
		t.returned = true
	case "labeled_statement":
		t.returned = false
		t.children(n)
	default:
		return false
	}
	return true
}

func (t *tracer) function(n *source.Node) {
	lists := []*source.Node{n.Child("receiver"), n.Child("parameters"), n.Child("result")}
	for d := n.Child("declarator"); d != nil; d = d.InnerDeclarator() {
		lists[1] = cmp.Or(d.Child("parameters"), lists[1])
	}
	position := id(0)
	for _, list := range lists {
		if list == nil || !strings.Contains(list.Kind, "parameter") {
			continue
		}
		for _, p := range list.NamedChildren() {
			for _, name := range t.parameterNames(p) {
				position++
				t.bind(name, position)
			}
		}
	}
	t.children(n, "receiver", "parameters", "result", "declarator", "name", "body")
	if body := n.Child("body"); body != nil && isList(body.Kind) {
		t.children(body) // in the scope of the parameters
	} else {
		t.walk(body)
	}
}

func (t *tracer) conditional(n *source.Node) {
	consequence := t.later(n.Child("consequence"))
	if condition := n.Child("condition"); condition != nil && strings.HasPrefix(condition.Kind, "let_") {
		// What Rust's "if let" binds is not in scope after "else".
		consequence = func() { t.children(n, "alternative") }
	} else {
		t.children(n, "consequence", "alternative")
	}
	t.branch(true, consequence, t.later(n.Child("alternative")))
}

// unscoped walks code that may be skipped but whose declarations outlive it.
func (t *tracer) unscoped(walk func()) {
	mark, returned := len(t.trail), t.returned
	walk()
	for _, r := range t.trail[mark:len(t.trail):len(t.trail)] {
		r.variable.reaching = union(r.variable.reaching, r.definitions)
	}
	t.returned = returned
}

func (t *tracer) preprocessor(n *source.Node) {
	t.unscoped(func() { t.children(n, "condition", "name", "alternative") })
	t.unscoped(t.later(n.Child("alternative")))
}

// cases handles C's switch. Cases that run on into each other form one path, which
// may be entered at any of them.
func (t *tracer) cases(n *source.Node) {
	t.walk(n.Child("condition"))
	var paths []func()
	exhaustive, start := false, 0
	cases := n.Child("body").NamedChildren()
	for i, last := range cases {
		exhaustive = exhaustive || last.Kind == "case_statement" && last.Child("value") == nil
		if i+1 < len(cases) && !endsInJump(last) {
			continue
		}
		before := cases[start:i]
		start = i + 1
		paths = append(paths, func() {
			for _, c := range before {
				t.unscoped(t.later(c))
			}
			t.walk(last)
		})
	}
	t.branch(exhaustive, paths...)
}

func endsInJump(n *source.Node) bool {
	for n.Kind == "case_statement" || n.Kind == "compound_statement" {
		named := n.NamedChildren()
		if len(named) == 0 {
			return false
		}
		n = named[len(named)-1]
	}
	return n.Is("break_statement", "continue_statement", "goto_statement", "return_statement", "throw_statement")
}

// selection handles Go's switch and select and Rust's match, whose arms exclude each other.
func (t *tracer) selection(n *source.Node) {
	t.walk(n.Child("initializer"))
	t.walk(n.Child("value"))
	t.bindAll(n.Child("alias").NamedChildren())
	var arms []func()
	exhaustive := n.Kind == "match_expression"
	for _, arm := range cmp.Or(n.Child("body"), n).Children {
		if arm.Kind == "match_arm" || strings.HasSuffix(arm.Kind, "_case") {
			exhaustive = exhaustive || arm.Kind == "default_case"
			arms = append(arms, func() {
				t.bindAll(patternNames(arm.Child("pattern")))
				t.walk(arm.Child("pattern").Child("condition"))
				t.children(arm, "pattern")
			})
		}
	}
	t.branch(exhaustive, arms...)
}

func (t *tracer) iteration(n *source.Node) {
	head, body := n, n.Child("body")
	if clause := n.Children[min(1, len(n.Children)-1)]; clause.Is("for_clause", "range_clause") {
		head = clause
	}
	t.walk(head.Child("initializer"))
	t.loop(func() {
		switch head.Kind {
		case "for_range_loop":
			t.walk(head.Child("right"))
			t.bindAll(declaratorNames(head.Child("declarator")))
		case "for_expression":
			t.walk(head.Child("value"))
			t.bindAll(patternNames(head.Child("pattern")))
		case "range_clause":
			t.assignment(head)
		case "do_statement":
			t.children(head)
			return
		default:
			t.children(head, "initializer", "update", "body")
		}
		t.walk(body)
		t.walk(head.Child("update"))
	})
}
