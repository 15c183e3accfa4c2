package rules

import (
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

func (p *Pass) indent(n *source.Node) string { return source.IndentAt(p.Text, n.Start) }

// deeper returns the indentation of the statements that one at indent governs.
func (p *Pass) deeper(indent string) string { return indent + p.Style.BraceIndent + p.Style.Indent }

// endsLine reports whether at most a comment follows offset on its line.
func (p *Pass) endsLine(offset int) bool {
	end := strings.IndexByte(p.Text[offset:], '\n') + offset
	if end < offset || len(p.Between(offset, end)) > 0 {
		return false
	}
	comments := p.Comments.Between(offset, end)
	return len(comments) == 0 || comments[len(comments)-1].End <= end
}

// withComment returns end, or the end of the comment that trails it on its line.
func (p *Pass) withComment(end int) int {
	if p.endsLine(end) {
		if comments := p.Comments.Between(end, end+strings.IndexByte(p.Text[end:], '\n')); len(comments) > 0 {
			return comments[len(comments)-1].End
		}
	}
	return end
}

// spaced keeps the text of e from running into the word before it, as in return(a) < b.
func (p *Pass) spaced(e Edit) Edit {
	inWord := func(b byte) bool { return b == '_' || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }
	if e.Start > 0 && e.Text != "" && inWord(p.Text[e.Start-1]) && inWord(e.Text[0]) {
		e.Text = " " + e.Text
	}
	return e
}

// before writes a comparison's operator before the rest of it, without forming <- or <<.
func before(op, rest string) string {
	if op == "<" && (rest[0] == '-' || rest[0] == '<') {
		op += " "
	}
	return op + rest
}

// head writes "if (test)" and the like.
func (p *Pass) head(keyword, test string) string {
	return keyword + p.Style.Open + test + p.Style.Close
}

// block writes braces around lines, to follow a head that is at indent.
func (p *Pass) block(indent, lines string) string {
	if p.Style.BraceBelow {
		indent += p.Style.BraceIndent
		return "\n" + indent + "{\n" + lines + indent + "}"
	}
	return " {\n" + lines + indent + "}"
}

// orElse writes the else that follows a block.
func (p *Pass) orElse(indent string) string {
	if p.Style.ElseBelow {
		return "\n" + indent + "else"
	}
	return " else"
}

// line writes one simple statement.
func (p *Pass) line(indent, text string) string {
	if p.is(lang.Go) {
		return indent + text + "\n"
	}
	return indent + text + ";\n"
}

// lines returns the code in [start, end) as whole lines, moved to indent.
func (p *Pass) lines(start, end int, indent string) string {
	text := strings.TrimLeft(p.Text[start:end], " \t\n")
	start = end - len(text)
	text = strings.TrimRight(text, " \t\n")
	if text == "" {
		return ""
	}
	from := source.IndentAt(p.Text, start)
	if tokens := p.Between(start, end); len(tokens) > 0 {
		from = source.IndentAt(p.Text, tokens[0].Start)
	}
	all := strings.Split(text, "\n")
	all[0] = from + all[0]
	for i, line := range all {
		if rest, ok := strings.CutPrefix(line, from); ok && strings.TrimSpace(line) != "" {
			all[i] = indent + rest
		}
	}
	return strings.Join(all, "\n") + "\n"
}

// contents returns what a block holds, or a lone statement, as lines at indent.
func (p *Pass) contents(n *source.Node, indent string) string {
	if n.IsBlock() {
		return p.lines(n.Start+1, n.End-1, indent)
	}
	return p.lines(n.Start, n.End, indent)
}

// operand writes n so that it stays whole beside any binary operator.
func (p *Pass) operand(n *source.Node) string {
	if p.isPrimary(n) {
		return p.Src(n)
	}
	return "(" + p.Src(n) + ")"
}

func (p *Pass) isPrimary(n *source.Node) bool {
	switch n.Kind {
	case "identifier", "parenthesized_expression", "call_expression", "field_expression", "selector_expression",
		"subscript_expression", "index_expression", "sizeof_expression", "nil", "null", "true", "false":
		return p.Closed(n)
	}
	return strings.HasSuffix(n.Kind, "_literal")
}

// bare writes n without brackets around the whole, unless they may be needed:
// around an assignment, or a literal with braces.
func (p *Pass) bare(n *source.Node) string {
	if inner := code.Unparen(n); inner.Kind != "assignment_expression" && !strings.Contains(p.Src(n), "{") {
		return p.Src(inner)
	}
	return p.Src(n)
}

// hasBuiltinLogic reports whether !n, and n beside && or ||, surely use the built-in operators.
func (p *Pass) hasBuiltinLogic(n *source.Node) bool {
	n = code.Unparen(n)
	if code.IsLogical(n) && p.is(lang.CPP) {
		return p.hasBuiltinLogic(n.Child("left")) && p.hasBuiltinLogic(n.Child("right"))
	}
	return !p.is(lang.CPP) || code.IsComparison(n) || code.Negated(n) != nil || p.Class(n) != code.Unknown
}

// mayOverload reports whether an operator on n may be the program's own.
func (p *Pass) mayOverload(n *source.Node) bool {
	return (p.is(lang.CPP) || p.is(lang.Rust)) && p.Class(n) == code.Unknown
}

// negate writes the opposite of a condition, or returns "" if it cannot.
func (p *Pass) negate(test *source.Node) string {
	n := code.Unparen(test)
	if !p.hasBuiltinLogic(n) {
		return ""
	}
	if operand := code.Negated(n); operand != nil && p.Closed(n) {
		if !p.mayOverload(operand) {
			return p.bare(operand)
		}
		return ""
	}
	if code.IsComparison(n) && p.isPlainComparison(n) && !strings.Contains(p.Src(n), "{") {
		left, op, right := n.Child("left"), n.Child("operator"), n.Child("right")
		total := func(n *source.Node) bool { return p.Class(n) == code.Int || p.Class(n) == code.Pointer }
		// With NaN, !(a < b) is not a >= b.
		if op.Is("==", "!=") && (p.is(lang.C) || p.is(lang.Go)) || total(left) && total(right) {
			opposite := map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}[op.Kind]
			if !p.warnsAs(left, opposite, right) {
				return p.Text[n.Start:op.Start] + before(opposite, p.Text[op.End:n.End])
			}
		}
	}
	return "!" + p.operand(test)
}

// warnsAs reports whether a compiler would balk at left op right.
func (p *Pass) warnsAs(left *source.Node, op string, right *source.Node) bool {
	if p.is(lang.Rust) { // in "n as u8 < m", the bracket opens type arguments
		return op == "<" && left.Kind != "parenthesized_expression" && p.Has(left, "as")
	}
	return p.Lang.IsC() && code.Negated(left) != nil && code.Negated(right) == nil // -Wlogical-not-parentheses
}

// isPlainComparison reports whether the tree surely shows the operands of the
// comparison n. It may not: (T)&x == y parses as (T) & (x == y).
func (p *Pass) isPlainComparison(n *source.Node) bool {
	isOperand := code.Operator(n.Parent) != "" && !code.IsLogical(n.Parent)
	if isOperand || !p.Closed(n) || code.IsComparison(n.Child("left")) || code.IsComparison(n.Child("right")) {
		return false
	}
	depth := 0
	tokens := p.TokensOf(n)
	for i, t := range tokens {
		depth += strings.Count("([", t.Text) - strings.Count(")]", t.Text)
		if p.Lang.IsC() && depth == 0 && i > 0 && tokens[i-1].Text == ")" && (t.Text == "&" || t.Text == "&&") {
			return false
		}
	}
	return true
}
