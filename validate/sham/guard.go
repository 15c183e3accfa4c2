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

// limits are tried from the loosest, which changes least.
var limits = []int{4096, 255, 15, 3}

// maxBounds leaves room among the variants for the limits.
const maxBounds = 5

func (g *generator) guards() {
	for _, s := range g.stack {
		statement := s.statement()
		if statement == nil {
			continue
		}
		var variants [][]patch.Change
		for _, condition := range slices.Concat(g.crashConditions(s), s.overLimit(head(statement))) {
			if test := s.loopTest(statement); test != nil {
				variants = append(variants, s.with(replace(test, "(!("+condition+") && ("+test.Text()+"))")))
				continue
			}
			for _, leave := range s.returns() {
				variants = append(variants, s.with(s.before(statement, s.when(condition, leave))))
			}
		}
		g.add(Guard, s.fn.Name, s.atCrash, variants...)
	}
}

// errorReturns are guards that report a failure, as the function does elsewhere.
// They look like real fixes, and differ from one only if the input is valid.
func (g *generator) errorReturns() {
	for _, s := range g.nearCrash() {
		statement := s.statement()
		failure, imports := s.failure()
		if statement == nil || failure == "" {
			continue
		}
		conditions := g.crashConditions(s)
		if len(conditions) == 0 {
			conditions = s.overLimit(head(statement))
		}
		var variants [][]patch.Change
		for _, condition := range conditions {
			variants = append(variants, s.with(append(imports, s.before(statement, s.when(condition, failure)))...))
		}
		g.add(ErrorReturn, s.fn.Name, s.atCrash, variants...)
	}
}

var (
	failureWord = regexp.MustCompile(`(?i)err|fail|invalid|bad|junk|abort|throw`)
	// These follow the word return. In C a plain 0 may as well mean success.
	failureValue = regexp.MustCompile(`^return\s*\(?(-\s*\w+|NULL|nullptr|false|FALSE|None)\)?;?$`)
	macroCall    = regexp.MustCompile(`^[A-Z][A-Z0-9_]*\(`)
)

// failure returns a statement that leaves the function with an error, and the
// other edits that it needs. It is empty if the function has no known way to fail.
func (s site) failure() (statement string, imports []edit) {
	if s.Language == lang.Go {
		return s.goFailure()
	}
	// Only an earlier statement is sure to use no name that is declared after the site.
	for n := range s.fn.Body.Preorder() {
		text := n.Text()
		leaves := n.Is("return_statement", "return_expression", "goto_statement", "throw_statement") ||
			n.Is("expression_statement") && macroCall.MatchString(text)
		fails := failureValue.MatchString(text) || failureWord.MatchString(text)
		if leaves && fails && (statement == "" || n.Line() <= s.line) {
			statement = strings.TrimSuffix(text, ";") + ";"
		}
	}
	if statement == "" && strings.HasPrefix(s.fn.Node.Child("return_type").Text(), "Option") {
		return "return None;", nil
	}
	return statement, nil
}

func (s site) goFailure() (statement string, imports []edit) {
	results := s.goResults()
	clause := slices.IndexFunc(s.Root.Children, func(n *source.Node) bool { return n.Kind == "package_clause" })
	if len(results) == 0 || results[len(results)-1] != "*new(error)" || clause < 0 {
		return "", nil
	}
	results[len(results)-1] = `stderrors.New("malformed input")`
	imports = []edit{insert(s.Root.Children[clause].End, `; import stderrors "errors"`)}
	return "return " + strings.Join(results, ", "), imports
}

// crashConditions lists conditions under which the site's statement may crash, the likeliest first.
func (g *generator) crashConditions(s site) (conditions []string) {
	nodes := head(s.statement())
	kind := g.Crash.Kind
	nullPointer := kind == "SEGV" || strings.Contains(kind+g.Crash.Message, "nil") || strings.Contains(kind, "null")
	if null := s.isNull(nodes); null != "" && nullPointer {
		conditions = append(conditions, null)
	}
	if !s.Language.IsC() {
		conditions = append(conditions, s.outOfLength(nodes)...)
	}
	for _, b := range s.bounds(nodes) {
		conditions = append(conditions, b.exceeded())
	}
	return conditions[:min(len(conditions), maxBounds)]
}

// loopTest returns the condition of a loop in C or C++, or nil. A guard must be part of it, to hold in every round.
func (s site) loopTest(statement *source.Node) *source.Node {
	if !s.Language.IsC() || !statement.IsLoop() {
		return nil
	}
	return statement.Child("condition")
}

// before returns the edit that runs code just before a statement.
func (s site) before(statement *source.Node, code string) edit {
	if statement.Parent.IsBlock() || !s.Language.IsC() || statement.Kind == "declaration" {
		return insert(statement.Start, code)
	}
	return replace(statement, "{ "+code+statement.Text()+" }")
}

// outOfLength lists conditions under which the nodes reach past a slice, in languages where that knows its length.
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
		case s.Language == lang.Rust && n.Kind == "binary_expression" && operator(n) == "-":
			tests = append(tests, fmt.Sprintf("(%s) < (%s)", n.Child("left").Text(), n.Child("right").Text()))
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
		if n.Is("identifier", "field_expression", "selector_expression") && !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	for _, n := range nodes {
		switch callee := calleeOf(n); {
		case s.Language == lang.Go && n.Kind == "selector_expression" && n.Field != "function":
			add(n.Child("operand"))
		case operator(n) == "->", isDereference(n):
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
	if n.Field == "declarator" || n.Field == "pattern" || n.Parent.Is("expression_list") && n.Parent.Field == "left" {
		return false
	}
	if sizeName.MatchString(n.Text()) || positionName.MatchString(n.Text()) {
		return true
	}
	subtracts := n.Parent.Is("binary_expression") && operator(n.Parent) == "-"
	if n.Parent.Is("compound_assignment_expr") || subtracts && n.Kind != "identifier" {
		return true
	}
	for at := n; at.Parent != nil && !isStatement(at); at = at.Parent {
		if array, _ := subscript(at.Parent); array != nil {
			return array != at
		}
	}
	return false
}
