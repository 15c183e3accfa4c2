package rules

import (
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// SplitCondition turns if (a && b) into nested ifs, and if (a || b) before a jump
// into two in a row.
func SplitCondition(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || p.condition(n) == nil || !code.IsLogical(code.Unparen(p.condition(n))) {
			return nil
		}
		test, body, in := code.Unparen(p.condition(n)), n.Child("consequence"), p.indent(n)
		left, right := test.Child("left"), test.Child("right")
		switch {
		case alternative(n) != nil:
			return refuse("the else branch would be repeated")
		case !p.Closed(test) || !p.Single(body):
			return refuse(macroShape)
		case !p.hasBuiltinLogic(test):
			return refuse(unknownType)
		case p.is(lang.CPP) && !p.ReadOnly(left) || p.Has(test, "{"):
			return refuse("a temporary would die sooner")
		case n.Child("initializer") != nil:
			return refuse(declares)
		}
		guarded := func(test *source.Node, in string) string {
			return p.head("if", p.bare(test)) + p.block(in, p.contents(body, p.deeper(in)))
		}
		if code.Operator(test) == "&&" {
			inner := p.deeper(in)
			return rewrite(replace(n, p.head("if", p.bare(left))+p.block(in, inner+guarded(right, inner)+"\n")))
		}
		if why := p.whyNoRoomBefore(statement(n)); why != "" {
			return refuse(why)
		}
		if !p.onlyLeaves(body) {
			return refuse("the body would be repeated")
		}
		return rewrite(replace(n, guarded(left, in)+"\n"+in+guarded(right, in)))
	})
}

// onlyLeaves reports whether body is one jump, which computes nothing.
func (p *Pass) onlyLeaves(body *source.Node) bool {
	list := statements(body)
	return len(list) == 1 && jump(list[0]) != "" && p.ReadOnly(list[0]) && !p.Has(list[0], "[ * -> . / % + <<")
}

// NestElseIf turns else if into an if inside an else block.
func NestElseIf(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || !isIf(alternative(n)) {
			return nil
		}
		inner, in := alternative(n), p.indent(n)
		if !p.Single(inner) {
			return refuse(macroShape)
		}
		gap := p.Between(n.Child("consequence").End, inner.Start)
		if len(gap) != 1 {
			return refuse(directive)
		}
		return rewrite(Edit{gap[0].End, inner.End, p.block(in, p.lines(inner.Start, inner.End, p.deeper(in)))})
	})
}

// ContinueToElse puts what follows if (c) continue under an else, or under the
// opposite condition.
func ContinueToElse(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || alternative(n) != nil {
			return nil
		}
		body, loop := n.Child("consequence"), statement(n).Parent
		skip := last(statements(body))
		if jump(skip) != "continue" || !loop.IsBlock() || !loop.Parent.IsLoop() {
			return nil
		}
		list := statements(loop)
		rest := list[slices.Index(list, statement(n))+1:]
		test, in := p.condition(n), p.indent(n)
		switch why := p.whyNoRoomBefore(statement(n)); {
		case len(rest) == 0:
			return nil
		case why != "":
			return refuse(why)
		case !p.Single(n):
			return refuse(macroShape)
		case test == nil || n.Child("initializer") != nil:
			return refuse(declares)
		case !p.TokensOf(skip).At(1).Is("", ";") || labelled(loop):
			return refuse(jumpsIn)
		case slices.ContainsFunc(rest, func(s *source.Node) bool { return p.redeclares(s, n) }):
			return refuse("a name would change its meaning in the new block")
		case len(p.Between(statement(n).End, rest[0].Start)) > 0 || p.Hides(last(rest).End, loop.End):
			return refuse(directive)
		}
		end := p.withComment(last(rest).End)
		after := p.block(in, p.lines(statement(n).End, end, p.deeper(in)))
		if len(statements(body)) > 1 {
			kept := p.lines(body.Start+1, skip.Start, p.deeper(in))
			return rewrite(Edit{n.Start, end, p.head("if", p.Src(test)) + p.block(in, kept) + p.orElse(in) + after})
		}
		opposite := p.negate(test)
		if opposite == "" {
			return refuse(unknownType)
		}
		return rewrite(Edit{n.Start, end, p.head("if", opposite) + after})
	})
}

// redeclares reports whether the statement s means something else in an inner
// block that opens at n: a Go := that reuses a variable, or a Rust item.
func (p *Pass) redeclares(s, n *source.Node) bool {
	if s.Kind != "short_var_declaration" {
		return code.IsForeign(s)
	}
	return slices.ContainsFunc(s.Child("left").NamedChildren(), func(name *source.Node) bool {
		v := p.VarAt(name.Start)
		return v != nil && v.Uses[0].Start < n.Start
	})
}
