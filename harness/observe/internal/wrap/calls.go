package wrap

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A call is a place where the target turns to the library: a function, a method, a constructor or an operator.
type call struct {
	name      string
	receiver  *source.Node // the whole "x.f" or "x->f"
	arguments []*source.Node
}

// asCall returns the call that a node makes, if that goes to the library.
func (r *rewriter) asCall(n *source.Node) (c call, ok bool) {
	if n == nil || n.HasError || enclosing(n, "compound_statement") == nil {
		return c, false
	}
	switch n.Kind {
	case "call_expression":
		callee := n.Child("function")
		c = call{name: lastName(callee), arguments: n.Child("arguments").NamedChildren()}
		if callee.Kind == "field_expression" {
			c.receiver = callee
		}
		return c, r.isLibrary(callee, c.name)
	case "new_expression":
		class := n.Child("type")
		if n.Child("arguments") == nil || n.Child("declarator") != nil {
			return c, false
		}
		c = call{name: lastName(class), arguments: n.Child("arguments").NamedChildren()}
		return c, r.isLibrary(class, c.name)
	case "binary_expression": // stream >> document
		left, right, operator := n.Child("left"), n.Child("right"), n.Child("operator").Text()
		stream, object := r.variables.find(left), r.variables.find(right)
		ok = (operator == ">>" || operator == "<<") && stream != nil && strings.HasSuffix(stream.typeName, "stream") &&
			object != nil && object.isLibraryObject()
		return call{name: "operator" + operator, arguments: []*source.Node{left, right}}, ok
	}
	return c, false
}

var (
	isBuiltIn = regexp.MustCompile(`^(u?int\d+_t|s?size_t|bool|float|double|char|short|int|long|unsigned|signed)\b`)
	isMacro   = regexp.MustCompile(`^[A-Z_]+$|^[A-Z0-9]+_[A-Z0-9_]+$`)
)

func (r *rewriter) isLibrary(callee *source.Node, name string) bool {
	if callee.Kind == "field_expression" {
		object := callee.Child("argument")
		v := r.variables.find(object)
		switch {
		case name == "" || providerMethod.MatchString(name) || v != nil && r.own[v.typeName] && r.own[name]:
			return false
		case callee.Child("operator").Text() == "->":
			return true
		}
		// The runtime sees the type of a variable, and of nothing else.
		return !v.isStandard() && (r.isRepeatable(object) || !standardMethods[name])
	}
	if v := r.variables.find(callee); v != nil {
		return !v.isLambda
	}
	if standardType.MatchString(callee.Text()) || isBuiltIn.MatchString(name) || isMacro.MatchString(name) {
		return false
	}
	isQualified := callee.Kind == "qualified_identifier" && callee.Child("scope") != nil
	return name != "" && (isQualified || !r.own[name] && !isStandardFunction(name))
}

// watch returns the rewritten text of n, wrapped if n is a call to the library.
func (r *rewriter) watch(n *source.Node, text string) string {
	if captures := r.filledInLoop(n); len(captures) > 0 {
		return text + r.probe(n, "(end of loop)", flagList{"PATCHBENCH_RELEASES"}, captures)
	}
	if c, ok := r.asConstruction(n); ok {
		name := declaredName(n.Child("declarator"))
		begin := fmt.Sprintf("::patchbench::Call patchbench_call(%s, %s); patchbench_call%s;",
			r.site(c.name, n), r.flags(c, n, r.variables.at(name, n.End-1)), cppArguments(r.captures(c)))
		return r.wrap(n, text, macro{cpp: begin}, macro{cpp: "patchbench_call.end(" + name + ");"})
	}
	c, ok := r.asCall(n)
	if !ok {
		return text
	}
	if _, declares := r.asConstruction(n.Parent.Parent); declares && n.Field == "value" {
		return text
	}
	site, flags, captures := r.site(c.name, n), r.flags(c, n, r.receiving(n)), r.captures(c)
	failing := r.failingResult(n)
	flags.add(failing, failing != "")
	var begin, end macro
	begin.cpp = fmt.Sprintf("(::patchbench::Call(%s, %s)%s.%s(),", site, flags, cppArguments(captures), resultUse(n))
	end.cpp = ")"

	// In C the call moves into a block, where a compound literal would die too soon. Only a copy of its
	// text can tell whether it is void, and in that case another copy runs in its place.
	plain, fits := r.oneLine(n.Text())
	rewritten, _ := r.oneLine(text)
	if fits && !contains(n, "compound_literal_expression") {
		begin.c = fmt.Sprintf("__extension__({ enum { patchbench_call_void = PATCHBENCH_IS_VOID(%s) }; "+
			"int patchbench_call = PATCHBENCH_BEGIN(%s, %s); %s "+
			"__auto_type patchbench_call_result = __builtin_choose_expr(patchbench_call_void, (%s, 0),",
			plain, site, flags, cArguments(captures), rewritten)
		end.c = "); PATCHBENCH_END(patchbench_call, patchbench_call_void, patchbench_call_result) })"
	}
	return r.wrap(n, text, begin, end)
}

func (r *rewriter) wrap(n *source.Node, text string, begin, end macro) string {
	end.suffix = "_END"
	id := r.define(n, begin, end)
	return " " + id + " " + text + " " + id + "_END "
}

// asConstruction returns the call in a C++ statement that declares one object: T x(...), or T x = f(...).
// Looking at x afterwards needs no copy or move.
func (r *rewriter) asConstruction(n *source.Node) (c call, ok bool) {
	if r.file.tree.Language != lang.CPP || !isStatement(n, "declaration") {
		return c, false
	}
	declarator, class := n.Child("declarator"), n.Child("type")
	isPlain := isOneOf(declarator.Child("declarator"), "identifier") && !isBuiltIn.MatchString(class.Text())
	if !isPlain || hasSpecifier(n, ",") || hasSpecifier(n, "static") {
		return c, false
	}
	c.name = lastName(class)
	switch value := declarator.Child("value"); {
	case isOneOf(value, "call_expression"):
		return r.asCall(value)
	case isOneOf(value, "argument_list"):
		c.arguments = value.NamedChildren()
	case isOneOf(value, "initializer_list") && !hasSpecifier(declarator, "="):
		c.arguments = value.NamedChildren()
	case declarator.Kind == "function_declarator" && r.variables.constructs(declarator):
		for _, p := range declarator.Child("parameters").NamedChildren() {
			c.arguments = append(c.arguments, p.Child("type"))
		}
	}
	return c, len(c.arguments) > 0 && r.isLibrary(class, c.name)
}

// resultUse says whether a reference to the result is as good as the result; see Call in target.h.
func resultUse(n *source.Node) string {
	switch parent := n.Parent; {
	case parent.Kind == "expression_statement" && !isOneOf(parent.Parent.Parent, "parenthesized_expression"),
		parent.Kind == "field_expression" && parent.Field == "function",
		isOneOf(parent, "assignment_expression", "unary_expression", "condition_clause"):
		return "temporary"
	}
	return "value"
}

// receiving returns the variable that a call's result is put in, or nil.
func (r *rewriter) receiving(n *source.Node) *variable {
	switch n.Parent.Kind {
	case "assignment_expression":
		return r.variables.find(n.Parent.Child("left"))
	case "init_declarator":
		return r.variables.at(declaredName(n.Parent), n.Start)
	}
	return nil
}

// flagList joins the names of the flags that hold.
type flagList []string

func (f *flagList) add(name string, holds bool) {
	if holds {
		*f = append(*f, "PATCHBENCH_"+name)
	}
}

func (f flagList) String() string { return strings.Join(append(f, "0"), " | ") }

func (r *rewriter) flags(c call, n *source.Node, result *variable) flagList {
	var f flagList
	f.add("NEUTRAL", names.Query.In(c.name) && !names.Action.In(c.name) || r.isSetup(c))
	f.add("CAUGHT", enclosing(n, "try_statement") != nil && enclosing(n, "catch_clause") == nil)
	f.add("SIZE", names.Measure.In(c.name) && !names.Action.Ends(c.name))
	f.add("RELEASES", names.Release.In(c.name) && len(c.arguments) <= 1 || names.Free.Ends(c.name))
	f.add("ERROR", result != nil && names.Error.In(result.name))
	f.add("SHOWN", result != nil && result.isShown || r.isSetup(c))
	f.add("LISTENS", len(r.callbacks) > 0)
	return f
}
