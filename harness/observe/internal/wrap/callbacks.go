package wrap

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/source"
)

// A callback is a function of the target that the library may call: one whose address is taken, a method or a lambda.
// It is recorded only if it runs while a call to the library is under way.
type callback struct {
	name       string
	parameters []*source.Node
}

func parametersOf(function *source.Node) []*source.Node {
	for d := function.Child("declarator"); d != nil; d = innerDeclarator(d) {
		if list := d.Child("parameters"); list != nil {
			return slices.DeleteFunc(list.NamedChildren(), func(p *source.Node) bool {
				return p.Kind != "parameter_declaration" || p.Text() == "void"
			})
		}
	}
	return nil
}

var allocates = regexp.MustCompile(`return\s+(std::)?(m|c|re)alloc\s*\(`)

func asCallback(n *source.Node, mentioned map[string]bool) (c callback, ok bool) {
	body := n.Child("body")
	if !isOneOf(n, "function_definition", "lambda_expression") || !isOneOf(body, "compound_statement") {
		return c, false
	}
	c = callback{name: cmp.Or(declaredName(n.Child("declarator")), "lambda"), parameters: parametersOf(n)}
	isQualified := isOneOf(n.Child("declarator").Child("declarator"), "qualified_identifier")
	isMethod := n.Child("type") != nil && (isQualified || enclosing(n, "field_declaration_list") != nil)
	ok = n.Kind == "lambda_expression" || isMethod || mentioned[c.name] && c.name != Entry
	return c, ok && !names.Service.In(c.name) && !allocates.MatchString(body.Text()) && !c.fillsBuffer(body)
}

var copiers = []string{"memcpy", "memmove", "fread", "ConsumeData"}

// fillsBuffer reports whether the callback feeds the library, which may ask for its input in any pieces.
func (c callback) fillsBuffer(body *source.Node) bool {
	for n := range body.Preorder() {
		copies := n.Kind == "call_expression" && slices.Contains(copiers, lastName(n.Child("function")))
		if !copies || len(n.Child("arguments").NamedChildren()) == 0 {
			continue
		}
		to := withoutCasts(n.Child("arguments").NamedChildren()[0]).Text()
		isParameter := slices.ContainsFunc(c.parameters, func(p *source.Node) bool { return parameterName(p) == to })
		if isParameter && !names.Context.In(to) {
			return true
		}
	}
	return false
}

func parameterName(p *source.Node) string {
	return cmp.Or(declaredName(p.Child("declarator")), fmt.Sprint("patchbench_parameter_", p.Start))
}

// canBeNamed reports whether a parameter has a name, or can get one at its end.
func canBeNamed(p *source.Node) bool {
	return declaredName(p.Child("declarator")) != "" || !strings.ContainsAny(p.Text(), "([")
}

// missingName returns a name for a callback's parameter that has none, as C++ allows.
func (r *rewriter) missingName(n *source.Node) string {
	if n.Kind != "parameter_declaration" || declaredName(n.Child("declarator")) != "" || !canBeNamed(n) {
		return ""
	}
	body := enclosing(n, "function_definition", "lambda_expression").Child("body")
	if !slices.Contains(r.callbacks[body].parameters, n) {
		return ""
	}
	return " " + parameterName(n)
}

// opening returns what goes first in a block. In C it is a declaration, since others may follow.
func (r *rewriter) opening(body *source.Node) string {
	if body.Parent.Kind == "function_definition" && declaredName(body.Parent.Child("declarator")) == Entry {
		p := parametersOf(body.Parent)
		if len(p) != 2 || declaredName(p[0].Child("declarator")) == "" || declaredName(p[1].Child("declarator")) == "" {
			return ""
		}
		enter := fmt.Sprintf("PATCHBENCH_ENTER(%s, %s)", parameterName(p[0]), parameterName(p[1]))
		return " " + r.define(body, macro{c: enter, cpp: enter}) + " "
	}
	if body.Parent.Kind == "catch_clause" {
		return r.probe(body, "(catch)", flagList{"PATCHBENCH_CATCH"}, nil)
	}
	c, ok := r.callbacks[body]
	if !ok {
		return ""
	}
	flags := flagList{"PATCHBENCH_CALLBACK"}
	flags.add("SIZE", names.Message.In(c.name))
	flags.add("STREAM", names.Stream.In(c.name))
	return r.probe(body.Parent, "callback "+c.name, flags, c.captures())
}

// probe returns a statement that only shows values to the runtime.
func (r *rewriter) probe(n *source.Node, name string, flags flagList, captures []capture) string {
	site := r.site(name, n)
	return " " + r.define(n, macro{
		c: fmt.Sprintf("int patchbench_call_done __attribute__((unused)) = __extension__({ "+
			"int patchbench_call = PATCHBENCH_BEGIN(%s, %s); %s "+
			"if (patchbench_call) patchbench_end(patchbench_call, 0, 0); 0; });",
			site, flags, cArguments(captures)),
		cpp: fmt.Sprintf("::patchbench::Call(%s, %s)%s.value();", site, flags, cppArguments(captures)),
	}) + " "
}

func (c callback) captures() []capture {
	var all []capture
	for i, p := range c.parameters {
		name := parameterName(p)
		if !canBeNamed(p) || names.Context.In(name) {
			continue
		}
		one := capture{name: fmt.Sprint(": argument ", i+1), value: name, extent: "0"}
		isUnnamed := declaredName(p.Child("declarator")) == ""
		isLengthByType := (isUnnamed || len(name) <= 2) && names.Length.In(p.Child("type").Text())
		one.flags.add("LENGTH", names.Length.In(name) || isLengthByType)
		all = append(all, one)
	}
	return all
}
