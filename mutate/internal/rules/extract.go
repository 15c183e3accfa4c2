package rules

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// isTest reports whether n is a comparison or a logical expression, and so 0 or 1.
func isTest(n *source.Node) bool {
	n = code.Unparen(n)
	return code.IsComparison(n) || code.IsLogical(n) || code.Negated(n) != nil
}

// ExtractCondition moves the condition of an if into a function of its own.
func ExtractCondition(p *Pass) []Proposal { return p.extractCondition(p.Pure) }

// ConditionHelper is [ExtractCondition] for a condition that reads memory, in C and Go.
// A fault in the condition still happens, one frame deeper.
func ConditionHelper(p *Pass) []Proposal {
	return p.extractCondition(func(test *source.Node) bool {
		if !code.IsLogical(code.Unparen(test)) || p.Pure(test) {
			return code.IsLogical(code.Unparen(test)) // nobody gives one comparison a function
		}
		tokens := p.TokensOf(test)
		for i, t := range tokens { // a parameter has another address
			afterOperand := tokens.At(i-1).Kind == source.Ident || tokens.At(i-1).Is("]")
			if p.Holds(t.Start, t.End, "&") && (t.Text != "&" || !afterOperand) {
				return false
			}
		}
		return (p.is(lang.C) || p.is(lang.Go)) && p.ReadOnly(test) && !p.Mentions("typedef enum __LINE__ __func__") &&
			(p.is(lang.C) || !p.Mentions("type"))
	})
}

// variablesOf lists what test uses, directly or through a macro. It reports false if that is not certain.
func (p *Pass) variablesOf(test *source.Node) (uses []code.Use, certain bool) {
	tokens := p.TokensOf(test)
	for i, t := range tokens {
		if p.VarAt(t.Start) != nil {
			uses = append(uses, code.Use{Start: t.Start})
		}
		for _, v := range p.Vars {
			switch captured := t.Text != v.Name; {
			case !p.Holds(t.Start, t.End, v.Name), tokens.At(i-1).Is(".", "->"):
			case v.Unsure, captured && !p.isSoleParameter(v):
				return nil, false
			case captured:
				uses = slices.Insert(uses, 0, v.Uses[0])
			}
		}
	}
	return uses, true
}

func (p *Pass) isParameter(v *code.Var) bool { return v.Uses[0].Start < p.Body.Start }

func (p *Pass) isSoleParameter(v *code.Var) bool {
	return p.isParameter(v) && !slices.ContainsFunc(p.Vars, func(other *code.Var) bool { return other != v && other.Name == v.Name })
}

// isSafeToPass reports whether the variable used at an offset of test has a value, or is read there in any case.
func (p *Pass) isSafeToPass(at int, test *source.Node) bool {
	v := p.VarAt(at)
	if !p.is(lang.C) {
		return v.Set && (p.is(lang.Go) || !v.Escapes && (p.is(lang.Rust) || !p.Mentions("goto")))
	}
	first := code.Unparen(test)
	for code.IsLogical(first) {
		first = code.Unparen(first.Child("left"))
	}
	isRead := first.Start <= at && at < first.End && !p.Has(first, "&& || sizeof")
	return isRead || p.isParameter(v) || v.Set && !p.Mentions("goto")
}

func (p *Pass) extractCondition(movable func(test *source.Node) bool) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || p.condition(n) == nil || !isTest(p.condition(n)) {
			return nil
		}
		test := p.condition(n)
		if why := p.whyNoHelper(); why != "" {
			return refuse(why)
		}
		switch {
		case p.Conditional(n) || !p.Closed(test):
			return refuse(macroShape)
		case !movable(test):
			return refuse("the condition may fault or have an effect, which must stay in this function")
		case p.is(lang.Go) && !p.isPlainBool(test):
			return refuse(unknownType)
		}
		uses, certain := p.variablesOf(test)
		if !certain {
			return refuse(macroShape)
		}
		var names, params []string
		for _, use := range uses {
			v := p.VarAt(use.Start)
			if slices.Contains(names, v.Name) {
				continue
			}
			typ := p.TypeAt(use.Start)
			switch {
			case typ == "" || p.shadows(strings.TrimLeft(typ, "[]*")):
				return refuse("a variable's type cannot be named outside the function")
			case !p.isSafeToPass(use.Start, test):
				return refuse("passing a variable might read it before it is set")
			case p.is(lang.Go):
				params = append(params, v.Name+" "+typ)
			case p.is(lang.Rust):
				params = append(params, v.Name+": "+typ)
			default:
				params = append(params, strings.Replace(typ+" "+v.Name, "* ", "*", 1))
			}
			names = append(names, v.Name)
		}
		if len(names) == 0 {
			return nil
		}
		name := p.helperName(test)
		if name == "" {
			return refuse(noName)
		}
		proposal := rewrite(replace(test, name+"("+strings.Join(names, ", ")+")"))
		proposal.NewName = name
		return p.addHelper(proposal, name+"("+strings.Join(params, ", ")+")", test)
	})
}

func (p *Pass) shadows(name string) bool {
	return slices.ContainsFunc(p.Vars, func(v *code.Var) bool { return v.Name == name })
}

func (p *Pass) whyNoHelper() string {
	header := p.Between(0, p.Body.Start)
	switch {
	case p.is(lang.Rust):
		if p.Between(p.Node.Start, p.Node.Child("name").Start).Has("const") {
			return "the function is constexpr"
		}
	case p.is(lang.Go):
		if source.Unqualified(p.Def.Name) == "init" || source.Unqualified(p.Def.Name) == "_" {
			return noName
		}
	case p.isConstexpr():
		return "the function is constexpr"
	case p.Def.Member, p.Def.Lead < 0, lang.IsHeader(p.Path), header.Has("#"), p.Mentions("define undef"),
		p.Mentions("inline __inline __inline__") && !header.Has("static"):
		return "a static function cannot be put before this one"
	}
	return ""
}

func (p *Pass) helperName(test *source.Node) string {
	names := p.describe(test)
	if len(names) == 0 {
		names = around(p.subjectOf(test), "* matches", "test *", "check *")
	}
	camel := p.Style.Camel
	if p.is(lang.Go) {
		// The function's own name keeps the helper's apart from those in other files.
		owner := words(p.Def.Name[strings.Index(p.Def.Name, ".")+1:])
		for i := range names {
			names[i] = slices.Concat(owner, names[i])
		}
	}
	var longer [][]string
	for _, name := range names {
		longer = append(longer, slices.Concat(name, []string{"here"}), slices.Concat([]string{"check"}, name))
	}
	name := p.fresh("helper", camel, names, longer)
	if p.InPackage(name) {
		return ""
	}
	return name
}

func (p *Pass) addHelper(proposal *Proposal, signature string, test *source.Node) *Proposal {
	body := p.bare(test)
	switch in := p.indent(p.Node); p.Lang {
	case lang.Go:
		proposal.Helper = "func " + signature + " bool {\n\treturn " + body + "\n}"
	case lang.Rust:
		// A nested function needs no place in an impl or a trait.
		in = p.deeper(in)
		declare, ok := p.declareAtTop(p.Body, 0, "fn "+signature+" -> bool"+p.block(in, p.deeper(in)+body+"\n")+"\n")
		if !ok {
			return refuse(notInBlock)
		}
		proposal.Edits = append(proposal.Edits, declare)
	default:
		in, brace := source.IndentAt(p.Text, 0), " {\n"
		if source.StartsLine(p.Text, p.Body.Start) {
			brace = "\n" + in + "{\n"
		}
		header := in + "static " + p.boolType() + " " + signature
		proposal.Helper = header + brace + p.line(in+p.Style.Indent, "return "+body) + in + "}"
	}
	return proposal
}

// IntroduceTemporary keeps the condition of an if in a new variable.
func IntroduceTemporary(p *Pass) []Proposal {
	isC89 := p.isC89()
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || p.condition(n) == nil || !isTest(p.condition(n)) || followsElse(n) {
			return nil
		}
		test, at := p.condition(n), statement(n)
		switch why := p.whyNoRoomBefore(at); {
		case why != "":
			return refuse(why)
		case n.Child("initializer") != nil:
			return refuse(declares)
		case !p.Closed(test) || p.Lang.IsC() && !p.isZeroOrOne(test):
			return refuse(macroShape)
		case !p.is(lang.Go) && p.Has(test, "{"):
			return refuse("a temporary would live longer")
		case p.isConstexpr():
			return refuse("the function is constexpr")
		case !p.is(lang.C) && !p.canDeclare(at):
			return refuse(jumpsIn)
		}
		name := p.fresh("temporary", p.Style.Camel, p.describe(test), around(nil, "cond", "match", "hit", "test"))
		if name == "" {
			return refuse(noName)
		}
		proposal := &Proposal{NewName: name}
		value := strings.ReplaceAll(p.bare(test), "\n", "\n"+p.Style.Indent)
		if slices.ContainsFunc(p.TokensOf(test), func(t source.Token) bool { return t.Kind == source.String }) {
			value = p.bare(test) // a line break may be inside the string
		}
		var assign string
		switch {
		case p.is(lang.Go):
			assign = name + " := " + value
		case p.is(lang.Rust):
			assign = "let " + name + " = " + value
		case p.is(lang.CPP) && p.Class(test) != code.Bool:
			assign = "const bool " + name + "(" + value + ")" // converts as a condition does
		case !isC89 && p.canDeclare(at):
			assign = "const " + p.boolType() + " " + name + " = " + value
		default:
			declare, ok := p.declareAtTop(p.Body, n.Start, "int "+name+";")
			if !ok || p.Conditional(n) || p.Mentions("omp") { // threads would share the variable
				return refuse(directive)
			}
			proposal.Edits, assign = append(proposal.Edits, declare), name+" = "+value
		}
		text := p.line("", assign) + p.indent(n) + p.Text[n.Start:test.Start] + name
		proposal.Edits = append(proposal.Edits, Edit{n.Start, test.End, text})
		return proposal
	})
}

// isZeroOrOne reports whether the C test n surely has the shape that the tree shows.
func (p *Pass) isZeroOrOne(n *source.Node) bool {
	n = code.Unparen(n)
	return p.Closed(n) && (!code.IsComparison(n) || p.isPlainComparison(n))
}

// ExpandAssignment turns x += y into x = x + y.
func ExpandAssignment(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !n.Is("assignment_expression", "assignment_statement", "compound_assignment_expr") {
			return nil
		}
		left, op, right := n.Child("left"), strings.TrimSuffix(p.Src(n.Child("operator")), "="), n.Child("right")
		if op == "" || strings.HasSuffix(op, "eq") {
			return nil
		}
		if p.is(lang.Go) {
			left, right = left.NamedChildren()[0], right.NamedChildren()[0]
		}
		v := p.VarOf(left)
		switch {
		case v == nil || v.Volatile:
			return refuse("the target is not a plain local variable, and would be evaluated twice")
		case !p.is(lang.Go) && v.Class == code.Unknown, p.mayOverload(right):
			return refuse(unknownType)
		case !p.Closed(right):
			return refuse(macroShape)
		case !p.ReadOnly(right) && (v.Escapes || p.Has(right, v.Name)):
			return refuse("the right side may change the target")
		}
		return rewrite(replace(n, v.Name+" = "+v.Name+" "+op+" "+p.operand(right)))
	})
}
