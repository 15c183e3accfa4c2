package sham

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

var (
	sizeName     = regexp.MustCompile(`(?i)(size|len|length|count|cap|capacity|limit|max|used)$`)
	positionName = regexp.MustCompile(`(?i)(off|offset|pos|position|index|idx|cursor)$`)
	// limits are tried from the loosest, which changes least.
	limits = []int{4096, 255, 15, 3}
)

// maxBounds leaves room among the variants for the limits.
const maxBounds = 5

func (g *generator) guards() {
	for _, s := range g.stack {
		statement := s.statement()
		if statement == nil {
			continue
		}
		nodes := head(statement)
		conditions := s.outOfBounds(nodes)
		if null := s.isNull(nodes); null != "" && (g.Crash.Kind == "SEGV" || strings.Contains(g.Crash.Kind+g.Crash.Message, "nil") || strings.Contains(g.Crash.Kind, "null")) {
			conditions = slices.Insert(conditions, 0, null)
		}
		conditions = append(conditions[:min(len(conditions), maxBounds)], s.overLimit(nodes)...)
		var variants [][]patch.Change
		for _, condition := range conditions {
			variants = append(variants, s.guarded(statement, condition)...)
		}
		g.add(Guard, s.fn.Name, s.atCrash, variants...)
	}
}

// guarded returns the variants in which the statement is not reached if condition holds.
func (s site) guarded(statement *source.Node, condition string) (variants [][]patch.Change) {
	if test := statement.Child("condition"); s.Language.IsC() && test != nil && is(statement, "while_statement", "for_statement", "do_statement") {
		return [][]patch.Change{s.with(replace(test, "(!("+condition+") && ("+test.Text()+"))"))}
	}
	for _, leave := range s.returns() {
		guard := s.when(condition, leave)
		if isBlock(statement.Parent) || !s.Language.IsC() || statement.Kind == "declaration" {
			variants = append(variants, s.with(insert(statement.Start, guard)))
		} else {
			variants = append(variants, s.with(replace(statement, "{ "+guard+statement.Text()+" }")))
		}
	}
	return variants
}

// isPlace reports whether n is a variable or a chain of fields, and not part of a longer one.
func isPlace(n *source.Node) bool {
	fields := []string{"field_expression", "selector_expression"}
	return (n.Kind == "identifier" || is(n, fields...)) && !is(n.Parent, fields...) && n.Field != "function" && !strings.ContainsAny(n.Text(), "(\n")
}

// places returns the distinct variables and fields among nodes that keep accepts.
func places(nodes []*source.Node, keep func(*source.Node) bool) (texts []string) {
	for _, n := range nodes {
		if isPlace(n) && keep(n) && !slices.Contains(texts, n.Text()) {
			texts = append(texts, n.Text())
		}
	}
	return texts
}

// pure spells an index without its increment.
func pure(n *source.Node) string {
	if is(n, "update_expression") {
		n = n.Child("argument")
	}
	return n.Text()
}

// subscript returns the parts of a[i].
func subscript(n *source.Node) (array, index *source.Node) {
	parts := n.NamedChildren()
	if !is(n, "subscript_expression", "index_expression") || len(parts) != 2 {
		return nil, nil
	}
	if inner := parts[1].NamedChildren(); parts[1].Kind == "subscript_argument_list" && len(inner) == 1 {
		return parts[0], inner[0]
	}
	return parts[0], parts[1]
}

// outOfBounds lists conditions under which the nodes may reach past the end of something.
func (s site) outOfBounds(nodes []*source.Node) (conditions []string) {
	if !s.Language.IsC() {
		return s.outOfLength(nodes)
	}
	var earlier []*source.Node
	for n := range s.fn.Node.Preorder() {
		if n.Line() <= s.line || n.Kind == "field_expression" {
			earlier = append(earlier, n)
		}
	}
	sizes := places(earlier, func(n *source.Node) bool { return sizeName.MatchString(n.Text()) })
	slices.Reverse(sizes)
	past := func(index, size string) {
		if c := fmt.Sprintf("(unsigned long)(%s) >= (unsigned long)(%s)", index, size); index != size && !slices.Contains(conditions, c) {
			conditions = append(conditions, c)
		}
	}
	for _, n := range nodes {
		array, index := subscript(n)
		if array == nil || index.Kind == "number_literal" {
			continue
		}
		if s.declaresArray(unqualified(array.Text())) {
			past(pure(index), fmt.Sprintf("sizeof %s / sizeof *%[1]s", array.Text()))
		}
		for _, size := range sizes {
			past(pure(index), size)
		}
		for field := range s.Root.Preorder() { // what may be the size beside it
			if array.Kind == "field_expression" && field.Kind == "field_identifier" && sizeName.MatchString(field.Text()) {
				past(pure(index), strings.TrimSuffix(array.Text(), array.Child("field").Text())+field.Text())
			}
		}
	}
	// A cursor and a size of one thing, such as p->in_pos and p->in_len, wherever the file uses them.
	fields := places(slices.Collect(s.Root.Preorder()), func(n *source.Node) bool { return n.Kind == "field_expression" })
	for _, p := range s.parameters() {
		for _, position := range fields {
			for _, size := range fields {
				stem := positionName.ReplaceAllString(position, "")
				if stem != position && strings.HasPrefix(stem, p.name+"->") && stem != size && stem == sizeName.ReplaceAllString(size, "") {
					past(position, size)
				}
			}
		}
	}
	return conditions
}

func (s site) declaresArray(name string) bool {
	for n := range s.Root.Preorder() {
		if n.Kind == "array_declarator" && n.Child("declarator").Text() == name {
			return true
		}
	}
	return false
}

// outOfLength is outOfBounds for languages whose slices know their lengths.
func (s site) outOfLength(nodes []*source.Node) []string {
	var tests []string
	for _, n := range nodes {
		array, index := subscript(n)
		switch {
		case n.Kind == "slice_expression":
			length := "len(" + n.Child("operand").Text() + ")"
			low, high := "0", length
			if start := n.Child("start"); start != nil {
				low = "int(" + start.Text() + ")"
			}
			if end := n.Child("end"); end != nil {
				high = "int(" + end.Text() + ")"
			}
			tests = append(tests, fmt.Sprintf("%s < 0 || %[1]s > %s || %[2]s > %s", low, high, length))
		case array == nil:
		case s.Language == lang.Go:
			tests = append(tests, fmt.Sprintf("int(%s) < 0 || int(%[1]s) >= len(%s)", index.Text(), array.Text()))
		default:
			tests = append(tests, fmt.Sprintf("%s.get(%s).is_none()", array.Text(), index.Text()))
		}
	}
	if len(tests) > 1 {
		slices.Reverse(tests) // an inner index is tested before it is used
		return append([]string{strings.Join(tests, " || ")}, tests...)
	}
	return tests
}

// isNull returns a condition that holds if a pointer that the nodes use is null, or "".
func (s site) isNull(nodes []*source.Node) string {
	var tests []string
	add := func(n *source.Node) {
		test := "!" + n.Text()
		if s.Language == lang.Go {
			test = n.Text() + " == nil"
		}
		if is(n, "identifier", "field_expression", "selector_expression") && !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	for _, n := range nodes {
		switch callee := calleeOf(n); {
		case s.Language == lang.Go && n.Kind == "selector_expression" && n.Field != "function":
			add(n.Child("operand"))
		case n.Child("operator").Text() == "->", n.Kind == "pointer_expression" && n.Child("operator").Text() == "*":
			add(n.Child("argument"))
		case strings.HasPrefix(callee, "str"), strings.HasPrefix(callee, "mem"):
			args := n.Child("arguments").NamedChildren()
			for _, arg := range args[:min(len(args), 2)] {
				add(arg)
			}
		}
	}
	slices.SortStableFunc(tests, func(a, b string) int { return len(a) - len(b) }) // p before p->next
	return strings.Join(tests, " || ")
}

// overLimit lists conditions under which a number that the nodes use is large.
// Where they seem to use none, the function's parameters serve.
func (s site) overLimit(nodes []*source.Node) (conditions []string) {
	numbers := places(nodes, s.isNumber)
	if len(numbers) == 0 {
		for _, p := range s.parameters() {
			if sizeName.MatchString(p.name) && !strings.Contains(p.typ, "*") {
				numbers = append(numbers, p.name)
			} else if s.Language == lang.Go && (p.typ == "string" || strings.HasPrefix(p.typ, "[]")) {
				numbers = append(numbers, "len("+p.name+")")
			}
		}
	}
	format := map[lang.Language]string{lang.Go: "uint64(%s) > %d", lang.Rust: "(%s as u64) > %d"}[s.Language]
	if s.Language.IsC() {
		format = "(unsigned long)(%s) > %d"
	}
	for _, limit := range limits {
		var tests []string
		for _, number := range numbers {
			tests = append(tests, fmt.Sprintf(format, number, limit))
		}
		if len(tests) > 0 {
			conditions = append(conditions, strings.Join(tests, " || "))
		}
	}
	return conditions
}

// isNumber guesses, from its name and its use, whether a place holds an integer.
func (s site) isNumber(n *source.Node) bool {
	if n.Field == "declarator" || n.Field == "pattern" || is(n.Parent, "expression_list") && n.Parent.Field == "left" {
		return false
	}
	if sizeName.MatchString(n.Text()) || positionName.MatchString(n.Text()) {
		return true
	}
	if is(n.Parent, "compound_assignment_expr") || is(n.Parent, "binary_expression") && n.Parent.Child("operator").Text() == "-" && n.Kind != "identifier" {
		return true
	}
	for at := n; at.Parent != nil && !isStatement(at); at = at.Parent {
		if array, _ := subscript(at.Parent); array != nil {
			return array != at
		}
	}
	return false
}
