package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

var characterNames = map[string]string{
	"\x00": "end", "\n": "newline", "\r": "cr", "\t": "tab", " ": "space", `\`: "backslash", "/": "slash", `"`: "quote",
	"'": "quote", "`": "backtick", ".": "dot", ",": "comma", ":": "colon", ";": "semicolon", "-": "dash", "+": "plus", "*": "star",
	"_": "underscore", "#": "hash", "&": "ampersand", "|": "pipe", "=": "equals", "!": "bang", "~": "tilde", "$": "dollar",
	"(": "open paren", ")": "close paren", "[": "open bracket", "]": "close bracket", "{": "open brace", "}": "close brace",
	"<": "open angle", ">": "close angle",
}

// describe lists names for what a condition tests. A conjunction is named after the last part that is worth a word.
func (p *Pass) describe(test *source.Node) [][]string {
	n := code.Unparen(test)
	if !code.IsLogical(n) {
		names, _ := p.describeTest(n)
		return names
	}
	for code.Operator(n) == "&&" && code.IsLogical(n) {
		if names, telling := p.describeTest(code.Unparen(n.Child("right"))); telling {
			return names
		}
		n = code.Unparen(n.Child("left"))
	}
	if names, telling := p.describeTest(n); telling {
		return names
	}
	return nil
}

// describeTest names one comparison or predicate. A name is telling if it says more than that a value is in range.
func (p *Pass) describeTest(n *source.Node) (names [][]string, telling bool) {
	switch inner := code.Negated(n); {
	case code.IsLogical(n), inner != nil && isTest(inner):
		return nil, false
	case inner != nil && p.Class(inner) == code.Pointer:
		return around(p.subjectOf(inner), "no *"), false
	case n.Kind == "call_expression":
		if what, isPredicate := strings.CutPrefix(strings.Join(words(p.TokensOf(n)[0].Text), " "), "is"); isPredicate && len(what) > 3 {
			return around(strings.Fields(what), "is *", "at *"), true
		}
		return nil, false
	case !code.IsComparison(n):
		return nil, false
	}
	subject, op, other := n.Child("left"), code.Operator(n), n.Child("right")
	if p.Constant(subject) {
		subject, op, other = other, mirrored(op), subject
	}
	stem, value := p.subjectOf(subject), p.Src(other)
	if what := p.constantWords(other); what != nil && op == "==" {
		return around(what, "is *", "at *"), true
	} else if what != nil && op == "!=" {
		return around(what, "not *"), true
	}
	isNull := slices.Contains([]string{"NULL", "nil", "nullptr"}, value)
	isLength := slices.ContainsFunc(p.TokensOf(subject), func(t source.Token) bool { return isLengthName(t.Text) })
	switch test := op + " " + value; {
	case len(lastOf(stem)) < 3 && !isLengthName(lastOf(p.subjectOf(other))):
		return nil, false
	case isLength && (test == "== 0" || test == "< 1" || test == "<= 0"):
		return around(nil, "empty", "is empty"), false
	case isLength && (test == "> 0" || test == "!= 0" || test == ">= 1"):
		return around(nil, "non empty", "not empty"), false
	case isNull && op == "==":
		return around(stem, "no *", "* missing"), false
	case isNull:
		return around(stem, "has *", "have *"), false
	case test == "== 0":
		return around(stem, "zero *", "no *"), false
	case test == "< 0":
		return around(nil, "negative"), false
	case op == "==":
		return around(stem, "same *", "* equal"), false
	case op == "!=":
		return around(stem, "* differs", "other *"), false
	case isLength && !isLengthName(lastOf(p.subjectOf(other))):
		return around(nil, map[byte]string{'<': "too short", '>': "long enough"}[op[0]]), false
	case isLengthName(lastOf(p.subjectOf(other))):
		return around(nil, map[byte]string{'<': "in range", '>': "at end"}[op[0]]), false
	}
	return nil, false
}

func lastOf(parts []string) string { return parts[len(parts)-1] }

func isLengthName(name string) bool {
	parts := words(name)
	return len(parts) > 0 && slices.Contains([]string{"len", "length", "size", "sz", "end", "stop", "limit"}, lastOf(parts))
}

// subjectOf returns the last words of the last name in n that is no index and no macro.
func (p *Pass) subjectOf(n *source.Node) []string {
	stem, depth := []string{"value"}, 0
	for _, t := range p.TokensOf(n) {
		depth += strings.Count("[", t.Text) - strings.Count("]", t.Text)
		parts := words(t.Text)
		if t.Kind == source.Ident && depth == 0 && len(parts) > 0 && t.Text != strings.ToUpper(t.Text) {
			stem = parts[max(0, len(parts)-2):]
		}
	}
	return stem
}

// constantWords names a character, which a macro may wrap, or a constant in capitals.
func (p *Pass) constantWords(n *source.Node) []string {
	tokens := p.TokensOf(n)
	if len(tokens) == 1 && source.IsAllCaps(tokens[0].Text) && strings.Contains(strings.Trim(tokens[0].Text, "_"), "_") {
		return []string{lastOf(words(tokens[0].Text))}
	}
	for _, t := range tokens {
		if text, _ := strconv.Unquote(strings.Replace(t.Text, `\0'`, `\x00'`, 1)); t.Kind == source.Char && characterNames[text] != "" {
			return strings.Fields(characterNames[text])
		}
	}
	return nil
}

// boolType is the type in which a condition's value is kept.
func (p *Pass) boolType() string {
	if p.is(lang.C) {
		return "int"
	}
	return "bool"
}
