package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

const notOneVariable = "the tests do not compare one local integer with distinct small constants"

// An arm is a branch of an if chain or of a switch.
type arm struct {
	tests      []string // none for the last else or the default
	start, end int      // of its statements
	body       *source.Node
}

// IfToSwitch turns an if chain into a switch or a match.
func IfToSwitch(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		if !isIf(n) || !isIf(alternative(n)) || followsElse(n) {
			return nil
		}
		var arms []arm
		var tests []*source.Node
		link := n
		for ; isIf(link); link = alternative(link) {
			if p.condition(link) == nil || link.Child("initializer") != nil {
				return refuse(declares)
			}
			tests, arms = append(tests, p.condition(link)), append(arms, arm{body: link.Child("consequence")})
		}
		if link != nil {
			arms = append(arms, arm{body: link})
		}
		switch {
		case !p.is(lang.Rust) && p.Jumps(n, "break"):
			return refuse(breaks)
		case p.Lang.IsC() && (labelled(n) || p.Has(n, "case default")):
			return refuse(jumpsIn)
		case !p.Single(n):
			return refuse(macroShape)
		}
		subject := p.sharedSubject(tests, arms)
		if subject == "" {
			if !p.is(lang.Go) {
				return refuse(notOneVariable)
			}
			for i, test := range tests {
				// A case is compared with true, which a named boolean type does not allow.
				if t := code.Unparen(test); !code.IsComparison(t) && !p.isPlainBool(t) {
					return refuse(unknownType)
				}
				arms[i].tests = []string{p.Src(test)}
			}
		}
		return rewrite(replace(n, p.writeSwitch(p.indent(n), subject, arms)))
	})
}

func (p *Pass) isPlainBool(n *source.Node) bool {
	n = code.Unparen(n)
	if code.IsLogical(n) {
		return p.isPlainBool(n.Child("left")) && p.isPlainBool(n.Child("right"))
	} else if operand := code.Negated(n); operand != nil {
		return p.isPlainBool(operand)
	}
	return code.IsComparison(n) || p.VarOf(n) != nil && p.TypeAt(n.Start) == "bool"
}

// sharedSubject returns the variable that all tests compare with constants, and
// puts those in arms. It returns "" if there is none.
func (p *Pass) sharedSubject(tests []*source.Node, arms []arm) string {
	var subject *code.Var
	seen := map[int64]bool{}
	var read func(n *source.Node, into *arm) bool
	read = func(n *source.Node, into *arm) bool {
		n = code.Unparen(n)
		if code.Operator(n) == "||" {
			return read(n.Child("left"), into) && read(n.Child("right"), into)
		} else if code.Operator(n) != "==" {
			return false
		}
		name, constant := n.Child("left"), n.Child("right")
		if p.VarOf(name) == nil {
			name, constant = constant, name
		}
		v := p.VarOf(name)
		value, ok := p.IntValue(constant)
		small := ok && 0 <= value && value <= 127 // every integer type holds these
		if v == nil || subject != nil && v != subject || !small || seen[value] || p.Class(name) != code.Int {
			return false
		}
		subject, seen[value], into.tests = v, true, append(into.tests, p.Src(constant))
		return true
	}
	for i, test := range tests {
		if !read(test, &arms[i]) {
			return ""
		}
	}
	return subject.Name
}

func (p *Pass) writeSwitch(in, subject string, arms []arm) string {
	var b strings.Builder
	label := p.deeper(in)
	if arms[len(arms)-1].tests != nil && !p.is(lang.Go) {
		arms = append(arms, arm{})
	}
	for _, a := range arms {
		body := ""
		if a.body != nil {
			body = p.contents(a.body, label+p.Style.Indent)
		}
		switch {
		case p.is(lang.Rust) && a.body == nil:
			b.WriteString(label + "_ => {}\n")
		case p.is(lang.Rust) && a.tests == nil:
			b.WriteString(label + "_ =>" + p.block(label, body) + "\n")
		case p.is(lang.Rust):
			b.WriteString(label + strings.Join(a.tests, " | ") + " =>" + p.block(label, body) + "\n")
		case p.is(lang.Go) && a.tests == nil:
			b.WriteString(in + "default:\n" + p.contents(a.body, label))
		case p.is(lang.Go):
			b.WriteString(in + "case " + strings.Join(a.tests, ", ") + ":\n" + p.contents(a.body, label))
		default:
			b.WriteString(p.writeCase(label, a, body))
		}
	}
	if p.is(lang.Rust) {
		return "match " + subject + p.block(in, b.String())
	}
	return strings.TrimSpace(p.head("switch", subject)) + p.block(in, b.String())
}

func (p *Pass) writeCase(in string, a arm, body string) string {
	labels := in + "default:"
	if a.tests != nil {
		labels = in + "case " + strings.Join(a.tests, ":\n"+in+"case ") + ":"
	}
	var list []*source.Node
	if a.body != nil {
		list = statements(a.body)
	}
	if jump(last(list)) == "" {
		body += p.line(in+p.Style.Indent, "break")
	}
	// Braces keep the lifetimes of variables and of compound literals.
	if slices.ContainsFunc(list, func(s *source.Node) bool { return p.MayDeclare(s) || p.Has(s, "{") }) {
		return labels + p.block(in, body) + "\n"
	}
	return labels + "\n" + body
}

// SwitchToIf turns a switch or a match into an if chain.
func SwitchToIf(p *Pass) []Proposal {
	return p.each(func(n *source.Node) *Proposal {
		var arms []arm
		var why string
		switch n.Kind {
		case "switch_statement":
			arms, why = p.cArms(n)
		case "expression_switch_statement":
			arms, why = p.goArms(n)
		case "match_expression":
			arms, why = p.rustArms(n)
		default:
			return nil
		}
		if why != "" {
			return refuse(why)
		}
		if i := slices.IndexFunc(arms, func(a arm) bool { return a.tests == nil }); i >= 0 {
			if fallback := arms[i]; strings.TrimSpace(p.Text[fallback.start:fallback.end]) == "" {
				arms = slices.Delete(arms, i, i+1)
			} else {
				arms = append(slices.Delete(arms, i, i+1), fallback)
			}
		}
		tooLong := len(arms) > 6 || slices.ContainsFunc(arms, func(a arm) bool { return len(a.tests) > 4 })
		if len(arms) == 0 || arms[0].tests == nil || tooLong {
			return refuse("the chain would be empty or unnaturally long")
		}
		in, text := p.indent(n), ""
		for i, a := range arms {
			if i > 0 {
				text += p.orElse(in)
			}
			if a.tests != nil {
				text += strings.Repeat(" ", min(i, 1)) + p.head("if", strings.Join(a.tests, " || "))
			}
			text += p.block(in, p.lines(a.start, a.end, p.deeper(in)))
		}
		return rewrite(replace(n, text))
	})
}

const repeatsSubject = "the subject is not a plain local variable, and would be evaluated again"

func (p *Pass) cArms(n *source.Node) (arms []arm, why string) {
	subject, body := p.condition(n), n.Child("body")
	switch {
	case subject == nil || p.VarOf(subject) == nil || !p.Pure(subject):
		return nil, repeatsSubject
	case !isList(n.Parent) || !body.IsBlock():
		return nil, notInBlock
	case labelled(body):
		return nil, jumpsIn
	}
	var open arm // labels that have no statements yet
	cases, fallback, hasDefault := statements(body), false, false
	for i, c := range cases {
		if c.Kind != "case_statement" {
			return nil, macroShape
		}
		if value := c.Child("value"); value == nil {
			fallback, hasDefault = true, true
		} else if !p.Closed(value) || p.Has(value, "- ~") && p.VarOf(subject).Type != "int" {
			return nil, "a case may be converted differently in a comparison"
		} else {
			open.tests = append(open.tests, p.Src(subject)+" == "+p.operand(value))
		}
		list := statements(c)
		if len(list) == 0 && i < len(cases)-1 {
			continue
		}
		colon := slices.IndexFunc(c.Children, func(t *source.Node) bool { return t.Kind == ":" })
		open.start, open.end = c.Children[colon].End, p.withComment(c.End)
		if len(list) == 1 && list[0].IsBlock() {
			open.start, open.end, list = list[0].Start+1, list[0].End-1, statements(list[0])
		} else if slices.ContainsFunc(list, p.MayDeclare) || slices.ContainsFunc(list, hasCompoundLiteral) {
			return nil, "a variable is shared between cases"
		}
		if end := last(list); jump(end) == "break" {
			open.end, list = end.Start, list[:len(list)-1]
		} else if jump(end) == "" && i < len(cases)-1 {
			return nil, "a case falls through"
		}
		if slices.ContainsFunc(list, func(s *source.Node) bool { return p.Jumps(s, "break") || p.Has(s, "case") }) {
			return nil, breaks
		}
		if fallback {
			open.tests = nil
		}
		arms, open, fallback = append(arms, open), arm{}, false
	}
	if !hasDefault && p.Class(subject) != code.Int {
		return nil, "the compiler may know that the cases cover an enumeration"
	}
	return arms, ""
}

func hasCompoundLiteral(n *source.Node) bool { return n.Holds("compound_literal_expression") }

func (p *Pass) goArms(n *source.Node) (arms []arm, why string) {
	subject := n.Child("value")
	switch {
	case n.Child("initializer") != nil:
		return nil, declares
	case subject != nil && p.VarOf(subject) == nil:
		return nil, repeatsSubject
	case n.Parent.Kind == "labeled_statement":
		return nil, breaks
	}
	for _, c := range n.NamedChildren() {
		if !isList(c) {
			continue
		}
		colon := slices.IndexFunc(c.Children, func(t *source.Node) bool { return t.Kind == ":" })
		a := arm{start: c.Children[colon].End, end: p.withComment(c.Children[colon].End)}
		for _, s := range statements(c) {
			a.end = p.withComment(s.End)
			if s.Kind == "fallthrough_statement" {
				return nil, "a case falls through"
			} else if p.Jumps(s, "break") {
				return nil, breaks
			}
		}
		if values := c.Child("value"); values != nil {
			for _, value := range values.NamedChildren() {
				switch {
				case strings.Contains(p.Src(value), "{") || subject != nil && !p.ReadOnly(value):
					return nil, repeatsSubject
				case subject == nil:
					a.tests = append(a.tests, p.Src(value))
				default:
					a.tests = append(a.tests, p.Src(subject)+" == "+p.operand(value))
				}
			}
		}
		arms = append(arms, a)
	}
	return arms, ""
}

// rustLiteral matches a pattern that is one number or byte.
var rustLiteral = regexp.MustCompile(`^-?(b'|\d)[^ \n|]*$`)

func (p *Pass) rustArms(n *source.Node) (arms []arm, why string) {
	subject := n.Child("value")
	if p.VarOf(subject) == nil || p.Class(subject) != code.Int {
		return nil, repeatsSubject
	}
	if !isList(statement(n).Parent) && n.Parent.Kind != "let_declaration" {
		return nil, notInBlock
	}
	for _, c := range n.Child("body").NamedChildren() {
		pattern, value := c.Child("pattern"), c.Child("value")
		if pattern == nil || pattern.Start != c.Start || len(arms) > 0 && arms[len(arms)-1].tests == nil {
			return nil, notOneVariable
		}
		a := arm{start: value.Start, end: value.End}
		if value.IsBlock() && p.Text[value.Start] == '{' {
			a.start, a.end = a.start+1, a.end-1
		}
		for part := range strings.SplitSeq(p.Src(pattern), " | ") {
			if part == "_" && part == p.Src(pattern) {
				break
			}
			if !rustLiteral.MatchString(part) || strings.Contains(part, "..") {
				return nil, notOneVariable
			}
			a.tests = append(a.tests, p.Src(subject)+" == "+part)
		}
		arms = append(arms, a)
	}
	if len(arms) == 0 || arms[len(arms)-1].tests != nil {
		return nil, notOneVariable
	}
	return arms, ""
}
