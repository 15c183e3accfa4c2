package rules

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

const skipsStep = "a continue would skip the step"

// LoopForm turns a counting loop into a conditional one, and a conditional loop
// into a counting or an endless one.
func LoopForm(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		switch {
		case !n.IsLoop() || n.Kind == "do_statement" || n.Kind == "loop_expression":
			return nil
		case p.AfterDirective(n):
			return refuse(directive)
		case n.Kind == "for_range_loop":
			return refuse("the loop has no step")
		case n.Kind == "while_statement":
			return p.whileToFor(n)
		case n.Kind == "while_expression":
			return p.whileToEndless(n, p.condition(n), "loop")
		case n.Kind == "for_expression":
			return p.rangeToWhile(n)
		case p.is(lang.Go):
			return p.goLoop(n)
		}
		return p.forToWhile(n, n)
	})
}

func (p *Pass) goLoop(n *source.Node) *Proposal {
	switch clause := n.NamedChildren()[0]; clause.Kind {
	case "block":
		return nil
	case "range_clause":
		return refuse("the loop has no step")
	case "for_clause":
		return p.forToWhile(n, clause)
	default:
		return p.whileToEndless(n, clause, "for")
	}
}

// forToWhile rewrites the C or Go loop n, whose three parts are in clause.
func (p *Pass) forToWhile(n, clause *source.Node) *Proposal {
	init, test, step := clause.Child("initializer"), clause.Child("condition"), clause.Child("update")
	body := n.Child("body")
	for _, part := range []*source.Node{init, test, step, body} {
		if part != nil && !p.Single(part) {
			return refuse(macroShape)
		}
	}
	if why := p.whyStepCannotMove(step, body); why != "" {
		return refuse(why)
	}
	if why := p.whyNoRoomBefore(n); why != "" && (init != nil || n.Parent.Kind == "labeled_statement") {
		return refuse(why)
	}
	loop := func(in string) string {
		head := p.head("while", p.Src(test))
		if p.is(lang.Go) {
			head = strings.TrimSpace("for " + p.Src(test))
		} else if test == nil {
			head = p.head("while", "1")
		}
		lines := p.contents(body, p.deeper(in))
		if step != nil {
			lines += p.line(p.deeper(in), p.Src(step))
		}
		return head + p.block(in, lines)
	}
	in := p.indent(n)
	if init == nil {
		return rewrite(replace(n, loop(in)))
	}
	first := strings.TrimSuffix(p.Src(init), ";")
	if !strings.HasSuffix(init.Kind, "declaration") {
		return rewrite(replace(n, p.line("", first)+in+loop(in)))
	}
	hoist := p.canDeclare(n)
	for _, v := range p.VarsOf(n) {
		if p.is(lang.Go) && v.Escapes {
			return refuse("each iteration has a variable of its own, which may be captured")
		}
		hoist = hoist && !v.Escapes && (v.Class != code.Unknown || p.is(lang.Go)) && p.onlyMeaning(v)
	}
	if hoist {
		return rewrite(replace(n, p.line("", first)+in+loop(in)))
	}
	// A block gives the variables the scope and the lifetime that they had.
	inner := in + p.Style.Indent
	return rewrite(replace(n, "{\n"+p.line(inner, first)+inner+loop(inner)+"\n"+in+"}"))
}

// onlyMeaning reports whether v is all that its name means in the function.
func (p *Pass) onlyMeaning(v *code.Var) bool {
	return v.Pinned == "" && p.Spellings(v.Name) == len(v.Uses)
}

// whyStepCannotMove says why step means something else at the end of body than after it.
func (p *Pass) whyStepCannotMove(step, body *source.Node) string {
	switch {
	case step == nil:
		return ""
	case p.Jumps(body, "continue"):
		return skipsStep
	case jump(last(statements(body))) != "":
		return "the step would be unreachable"
	}
	for _, v := range p.VarsOf(body) {
		switch {
		case p.Has(step, v.Name):
			return "a variable of the body would capture the step"
		case p.Lang.IsC() && (v.Escapes || p.is(lang.CPP) && v.Class == code.Unknown):
			return "a variable of the body would outlive the step"
		}
	}
	for _, s := range statements(body) {
		if p.Lang.IsC() && s.Kind != "declaration" && p.MayDeclare(s) {
			return macroShape
		}
	}
	return ""
}

func (p *Pass) whileToFor(n *source.Node) *Proposal {
	test, body := p.condition(n), n.Child("body")
	if test == nil {
		return refuse(declares)
	}
	head := Edit{n.Start, n.Child("condition").End, p.head("for", "; "+p.Src(test)+";")}
	if text := p.Src(test); text == "1" || text == "true" {
		head.Text = p.head("for", ";;")
		return rewrite(head)
	}
	if end := p.finalStep(body); end != nil {
		head.Text = p.head("for", "; "+p.Src(test)+"; "+p.Src(end.Children[0]))
		return rewrite(head, Edit{len(strings.TrimRight(p.Text[:end.Start], " \t\n")), end.End, ""})
	}
	return rewrite(head)
}

// finalStep returns the last statement of a loop's body, such as i++, if it can become the step.
func (p *Pass) finalStep(body *source.Node) *source.Node {
	const longest = 40 // bytes; nobody writes a longer step
	list := statements(body)
	end := last(list)
	if !body.IsBlock() || len(list) < 2 {
		return nil
	}
	if !end.Is("expression_statement") || list[len(list)-2].Is("labeled_statement") {
		return nil
	}
	step := end.Children[0]
	switch {
	case !step.Is("update_expression", "assignment_expression") || len(p.Src(step)) >= longest:
	case p.Text[end.End] != '\n' || p.Lead(end) != source.LineStart(p.Text, end.Start): // it has a comment
	case p.Conditional(end) || p.Hides(body.Start, body.End) || !p.Single(end):
	case p.whyNoRoomBefore(end) == "" && p.whyStepCannotMove(step, body) == "":
		return end
	}
	return nil
}

// whileToEndless moves the test of a Go or Rust loop into its body.
func (p *Pass) whileToEndless(n, test *source.Node, keyword string) *Proposal {
	if test == nil {
		return refuse(declares)
	}
	opposite, body := p.negate(test), n.Child("body")
	if opposite == "" {
		return refuse(unknownType)
	}
	if p.is(lang.Rust) && p.Has(test, "break continue") {
		return refuse(breaks)
	}
	in := p.deeper(p.indent(n))
	exit := in + p.head("if", opposite) + p.block(in, p.line(p.deeper(in), "break")) + "\n"
	start := n.Children[slices.Index(n.Children, test)-1].Start
	return rewrite(Edit{start, n.End, keyword + p.block(p.indent(n), exit+p.contents(body, in))})
}

// rangeToWhile rewrites the Rust loop for i in a..b.
func (p *Pass) rangeToWhile(n *source.Node) *Proposal {
	over, body, v := n.Child("value"), n.Child("body"), p.VarOf(n.Child("pattern"))
	if over.Kind != "range_expression" || len(over.Children) != 3 || over.Children[1].Kind != ".." || v == nil {
		return refuse("the loop has no step")
	}
	from, to := over.Children[0], over.Children[2]
	limit := p.VarOf(to)
	end := last(statements(body))
	switch why := p.whyNoRoomBefore(statement(n)); {
	case why != "":
		return refuse(why)
	case v.Class != code.Int || p.Class(to) != code.Int:
		return refuse(unknownType)
	case !p.Constant(to) && (limit == nil || limit.Mutable):
		return refuse("the bound may change while the loop runs")
	case n.Children[0].Kind == "label" || p.Jumps(body, "continue"):
		return refuse(skipsStep)
	case v.Escapes || v.Mutable || v.Name[0] == '_' || !p.onlyMeaning(v):
		return refuse("the loop's variable cannot move to the outer scope")
	case end == nil || end.Kind != "expression_statement" || jump(end) != "":
		return refuse("the step would be unreachable")
	}
	in, name := p.indent(n), v.Name
	if v.Type != "" {
		name += ": " + v.Type
	}
	lines := p.contents(body, p.deeper(in)) + p.line(p.deeper(in), v.Name+" += 1")
	loop := p.head("while", v.Name+" < "+p.Src(to)) + p.block(in, lines)
	return rewrite(replace(n, p.line("", "let mut "+name+" = "+p.bare(from))+in+loop))
}
