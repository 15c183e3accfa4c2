package rules

import (
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// Rename gives another name to all the function's variables of one spelling.
func Rename(p *Pass) (all []Proposal) {
	var names []string
	byName := map[string][]*code.Var{}
	for _, v := range p.Vars {
		if byName[v.Name] == nil {
			names = append(names, v.Name)
		}
		byName[v.Name] = append(byName[v.Name], v)
	}
	for _, name := range names {
		proposal := p.rename(name, byName[name])
		proposal.At, proposal.OldName = byName[name][0].Uses[0].Start, name
		all = append(all, *proposal)
	}
	return all
}

func (p *Pass) rename(name string, vars []*code.Var) *Proposal {
	if !unicode.IsLower(rune(name[0])) || name[0] > unicode.MaxASCII {
		return refuse("the name follows a convention of its own")
	}
	for _, v := range vars {
		if v.Pinned != "" {
			return refuse(v.Pinned)
		}
	}
	proposal := &Proposal{NewName: p.renamed(vars[0])}
	if proposal.NewName == "" {
		return refuse(noName)
	}
	for _, v := range vars {
		for _, use := range v.Uses {
			e := Edit{use.Start, use.Start + len(name), proposal.NewName}
			if use.Field > 0 {
				e.Start, e.Text = use.Field, name+": "+p.Text[use.Field:use.Start]+e.Text
			}
			proposal.Edits = append(proposal.Edits, e)
		}
	}
	return proposal
}

// SwapBranches negates the condition of an if and swaps its two branches.
func SwapBranches(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || alternative(n) == nil || isIf(alternative(n)) {
			return nil
		}
		test, yes, no := p.condition(n), n.Child("consequence"), alternative(n)
		if test == nil {
			return refuse(declares)
		}
		opposite := p.negate(test)
		simple := func(n *source.Node) bool { return (n.Is("expression_statement") || jump(n) != "") && p.Single(n) }
		switch {
		case opposite == "":
			return refuse(unknownType)
		case p.HasDirective(n):
			return refuse(directive)
		case len(p.Comments.Between(test.End, yes.Start))+len(p.Comments.Between(yes.End, no.Start)) > 0:
			return refuse("a comment would describe the wrong branch")
		case yes.IsBlock() && no.IsBlock() || simple(yes) && simple(no):
			return rewrite(replace(test, opposite), replace(yes, p.Src(no)), replace(no, p.Src(yes)))
		case !p.Single(yes) || !p.Single(no):
			return refuse(macroShape)
		}
		// Braces keep every else with its own if.
		in := p.indent(n)
		return rewrite(replace(n, p.head("if", opposite)+p.block(in, p.contents(no, p.deeper(in)))+
			p.orElse(in)+p.block(in, p.contents(yes, p.deeper(in)))))
	})
}

func mirrored(op string) string { return strings.NewReplacer("<", ">", ">", "<").Replace(op) }

// SwapOperands mirrors a comparison.
func SwapOperands(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !code.IsComparison(n) {
			return nil
		}
		left, op, right := n.Child("left"), n.Child("operator"), n.Child("right")
		mirror := mirrored(op.Kind)
		commutes := func(a, b *source.Node) bool { return p.Pure(a) && p.ReadOnly(b) || p.Constant(a) }
		switch {
		case !p.isPlainComparison(n):
			return refuse(macroShape)
		case p.mayOverload(left) || p.mayOverload(right):
			return refuse(unknownType)
		case !commutes(left, right) && !commutes(right, left):
			return refuse("the order of two effects or faults might change")
		case p.warnsAs(right, mirror, left) || strings.Contains(p.Src(n), "{") || p.inTemplateArguments(n):
			return refuse("the mirrored comparison would need brackets")
		case p.Src(left) == p.Src(right):
			return nil
		}
		gapBefore, gapAfter := p.Text[left.End:op.Start], p.Text[op.End:right.Start]
		return rewrite(replace(n, p.Src(right)+gapBefore+before(mirror, gapAfter+p.Src(left))))
	})
}

func (p *Pass) inTemplateArguments(n *source.Node) bool {
	for n != p.Body && n.Kind != "template_argument_list" {
		n = n.Parent
	}
	return n != p.Body
}

// DeadCode declares a counter that stays zero, and puts a statement that tests it
// before another.
func DeadCode(p *Pass) []Proposal {
	name := p.fresh("dead", p.Style.Camel,
		around(nil, "pending", "extra", "skipped", "retries", "slack", "carry", "backlog",
			"padding", "deferred", "surplus"),
		around([]string{"count"}, "pending *", "extra *", "skip *", "retry *"))
	return p.each(func(n *source.Node) *Proposal {
		if !isList(n.Parent) || n.Field != "" || n.IsComment() || n == p.Body || n.Is("case_statement", "label") {
			return nil
		}
		switch why := p.whyNoRoomBefore(n); {
		case why != "":
			return refuse(why)
		case name == "":
			return refuse(noName)
		case isIf(n) && p.TokensOf(n)[0].Text != "if":
			return refuse(macroShape)
		case p.isConstexpr():
			return refuse("the function is constexpr")
		case n.Kind == "labeled_statement" || n.Parent.Parent.Kind == "switch_statement" || jump(previous(n)) != "":
			return refuse("the place may be unreachable")
		case p.is(lang.C) && p.MayDeclare(n):
			return refuse("a declaration would follow a statement")
		}
		return p.deadCode(n, name)
	})
}

func (p *Pass) isConstexpr() bool {
	return p.is(lang.CPP) && p.Mentions("constexpr consteval") &&
		p.Holds(0, p.Node.Child("declarator").Child("parameters").Start, "constexpr consteval")
}

func (p *Pass) deadCode(n *source.Node, name string) *Proposal {
	in, typ := p.indent(n), "int"
	keyword, test := "if", name+[]string{" > 0", " != 0"}[p.pick("test", 2)]
	body := name + " = 0"
	if p.pick("loop", 2) == 0 || p.is(lang.Rust) {
		keyword, body = "while", name+"--"
	}
	// Adding to a real variable makes the code look alive.
	if v := p.counterAt(n); v != nil && p.pick("add", 3) > 0 {
		keyword, body, typ = "if", v.Name+" += "+name, v.Type
	}
	var declaration string
	switch p.Lang {
	case lang.Go:
		keyword, declaration = strings.Replace(keyword, "while", "for", 1), name+" := 0"
	case lang.Rust:
		body, declaration = name+" -= 1", "let mut "+name+" = 0usize;"
	default:
		declaration = typ + " " + name + " = 0;"
	}
	statement := func(in string) string {
		return in + p.head(keyword, test) + p.block(in, p.line(p.deeper(in), body)) + "\n"
	}
	if p.Conditional(n) { // the variable must exist only where it is used
		inner := in + p.Style.Indent
		return rewrite(insert(p.Lead(n), in+"{\n"+inner+declaration+"\n"+statement(inner)+in+"}\n"))
	}
	dead := insert(p.Lead(n), statement(in))
	if p.is(lang.Rust) {
		return rewrite(insert(dead.Start, in+declaration+"\n"+dead.Text))
	}
	declare, ok := p.declareAtTop(p.enclosing(n), dead.Start, declaration)
	if !ok {
		return refuse(notInBlock)
	}
	return rewrite(declare, dead)
}

// counterAt returns a C or C++ integer variable that a statement before n may add to.
func (p *Pass) counterAt(n *source.Node) *code.Var {
	if !p.Lang.IsC() || p.enclosing(n) != p.Body || p.Mentions("goto pragma") {
		return nil
	}
	for _, t := range p.Between(n.Start, min(n.End, n.Start+80)) {
		v := p.VarAt(t.Start)
		writable := v != nil && v.Set && v.Mutable && !v.Unsure && !v.Escapes
		if writable && v.Class == code.Int && v.Type != "" && v.Uses[0].Start < n.Start {
			return v
		}
	}
	return nil
}
