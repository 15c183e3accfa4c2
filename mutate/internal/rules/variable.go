package rules

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// firstOperands returns what the if statement n is sure to evaluate before anything that may
// fault or have an effect. Such an operand can move to just before n, and back.
func (p *Pass) firstOperands(n *source.Node) []*source.Node {
	if !isIf(n) || followsElse(n) || p.condition(n) == nil || n.Child("initializer") != nil || !p.Closed(p.condition(n)) {
		return nil
	}
	first := code.Unparen(p.condition(n))
	for code.IsLogical(first) {
		first = code.Unparen(first.Child("left"))
	}
	if !code.IsComparison(first) || !p.isPlainComparison(first) {
		return nil
	}
	var operands []*source.Node
	left, right := first.Child("left"), first.Child("right")
	if p.Pure(right) {
		operands = append(operands, left)
	}
	if p.Pure(left) {
		operands = append(operands, right)
	}
	return operands
}

// loaded returns the words for a value that a variable can hold with no change of type: a
// member, or in Go also a length. In C it returns the member's type too.
func (p *Pass) loaded(n *source.Node) (name []string, typ string) {
	switch {
	case p.is(lang.C) && p.MemberType(n) != "":
		return words(p.Src(n.Child("field"))), p.MemberType(n)
	case !p.is(lang.Go):
	case n.Kind == "selector_expression" && p.VarOf(n.Child("operand")) != nil:
		return words(p.Src(n.Child("field"))), ""
	case n.Kind == "call_expression" && p.Pure(n): // len of a variable
		of := n.Child("arguments").NamedChildren()[0]
		if p.TypeAt(of.Start) == "string" || strings.HasPrefix(p.TypeAt(of.Start), "[]") { // an array's is a constant
			return append(words(p.Src(of)), "len"), ""
		}
	}
	return nil, ""
}

// ExtractVariable keeps the first value that a condition loads in a new variable.
func ExtractVariable(p *Pass) []Proposal {
	isC89 := p.isC89()
	return p.each(func(n *source.Node) *Proposal {
		for _, operand := range p.firstOperands(n) {
			stem, typ := p.loaded(operand)
			if len(stem) == 0 {
				continue
			}
			name := p.fresh("variable", p.Style.Camel, [][]string{stem}, alike(stem), around(stem, "cur *"))
			switch why := p.whyNoRoomBefore(n); {
			case why != "":
				return refuse(why)
			case name == "":
				return refuse(noName)
			case p.is(lang.Go) && !p.canDeclare(n):
				return refuse(jumpsIn)
			}
			proposal := &Proposal{NewName: name}
			assign, declaration := name+" := ", strings.Replace(typ+" "+name, "* "+name, "*"+name, 1)
			switch {
			case p.is(lang.Go):
			case !isC89 && p.canDeclare(n):
				assign = declaration + " = "
			default:
				declare, ok := p.declareAtTop(p.Body, n.Start, declaration+";")
				if !ok || p.Conditional(n) || p.Mentions("omp") || strings.HasSuffix(typ, "const") {
					return refuse(directive)
				}
				proposal.Edits, assign = append(proposal.Edits, declare), name+" = "
			}
			text := p.line("", assign+p.Src(operand)) + p.indent(n) + p.Text[n.Start:operand.Start] + name
			proposal.Edits = append(proposal.Edits, Edit{n.Start, operand.End, text})
			return proposal
		}
		return nil
	})
}

// InlineVariable is the reverse of [ExtractVariable], for a variable that only the next condition uses.
func InlineVariable(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		for _, operand := range p.firstOperands(n) {
			v, declaration := p.VarOf(operand), previous(n)
			if v == nil || len(v.Uses) != 2 || v.Pinned != "" || declaration == nil || !isList(n.Parent) {
				continue
			}
			name, value := soleDefinition(declaration)
			if name == nil || name.Start != v.Uses[0].Start {
				continue
			}
			squeeze := func(typ string) string { return strings.ReplaceAll(typ, " ", "") }
			if stem, typ := p.loaded(value); stem == nil || p.is(lang.C) && squeeze(typ) != squeeze(v.Type) {
				return refuse("the value is not a member of the variable's own type")
			}
			if p.Conditional(declaration) || p.Lead(declaration) != source.LineStart(p.Text, declaration.Start) {
				return refuse(notInBlock)
			}
			return rewrite(Edit{declaration.Start, operand.End, p.Text[n.Start:operand.Start] + p.Src(value)})
		}
		return nil
	})
}

// soleDefinition returns the name and the value in a statement that defines one variable, or nil.
func soleDefinition(n *source.Node) (name, value *source.Node) {
	if n.Kind == "short_var_declaration" {
		if all := slices.Concat(n.Child("left").NamedChildren(), n.Child("right").NamedChildren()); len(all) == 2 {
			return all[0], all[1]
		}
	} else if all := n.InField("declarator"); n.Kind == "declaration" && len(all) == 1 && all[0].Kind == "init_declarator" {
		for name = all[0]; name != nil && name.Kind != "identifier"; {
			name = name.InnerDeclarator()
		}
		return name, all[0].Child("value")
	}
	return nil, nil
}
