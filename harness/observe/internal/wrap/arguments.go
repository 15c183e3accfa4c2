package wrap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A capture is an argument that the runtime is shown. It is evaluated a second time for that,
// so the call's own text, and with it the choice among overloads, stays as it was.
type capture struct {
	name, value, extent string
	flags               flagList
}

func cArguments(captures []capture) string {
	var b strings.Builder
	for _, c := range captures {
		fmt.Fprintf(&b, "PATCHBENCH_ARGUMENT(patchbench_call, %q, %s, (%s), %s) ", c.name, c.flags, c.value, c.extent)
	}
	return b.String()
}

func cppArguments(captures []capture) string {
	var b strings.Builder
	for _, c := range captures {
		fmt.Fprintf(&b, ".argument(%q, %s, %s, %s)", c.name, c.flags, c.value, c.extent)
	}
	return b.String()
}

func (r *rewriter) captures(c call) []capture {
	var all []capture
	if receiver, ok := r.capture(c, "receiver", c.receiver.Child("argument")); ok {
		receiver.flags.add("RECEIVER", c.receiver.Child("operator").Text() == ".")
		all = append(all, receiver)
	}
	for i, argument := range c.arguments {
		if one, ok := r.capture(c, fmt.Sprint("argument ", i+1), argument); ok {
			all = append(all, one)
		}
		if v := r.variables.find(withoutAddress(argument)); v != nil {
			all = append(all, r.bufferCaptures(c, v, argument.Start)...)
		}
	}
	return all
}

func (r *rewriter) capture(c call, name string, n *source.Node) (capture, bool) {
	if isOneOf(n, "string_literal") && strings.ContainsAny(n.Text(), "./") && !r.isNullDevice(n) {
		text, ok := r.oneLine(n.Text())
		return capture{name: name, value: "(const char *)" + text, extent: "0", flags: flagList{"PATCHBENCH_PATH"}}, ok
	}
	// A cast would hide the type of an object and the size of an array.
	if inner := withoutCasts(n); withoutAddress(inner) != inner || r.variables.find(inner).isDeclaredArray() {
		n = inner
	}
	if n == nil || !r.isRepeatable(n) || r.variables.in(n) == nil {
		return capture{}, false
	}
	text, ok := r.oneLine(n.Text())
	one := capture{name: name, value: text, extent: "0"}
	object, root := withoutAddress(n), r.variables.in(n)
	v := r.variables.find(object)
	if v.isDeclaredArray() {
		one.value, one.extent = "&"+v.name+"[0]", "sizeof "+v.name
	}
	word := root.name
	if object.Kind == "field_expression" {
		word = lastName(object)
	}
	one.flags.add("ONE", object != n && object.Kind != "subscript_expression" && !v.isDeclaredArray())
	if v != nil && v.isUnset {
		one.flags.add("UNSET", v.isArray)
		one.flags.add("UNSET_IF_PLAIN("+v.name+")", !v.isArray)
	}
	isReportedSize := names.Measure.In(word) && !strings.Contains(strings.ToLower(word), "len")
	one.flags.add("SIZE", names.Capacity.In(word) || isReportedSize)
	one.flags.add("LENGTH", names.Length.In(word) && !names.Capacity.In(word))
	one.flags.add("ERROR", names.Error.In(word))
	one.flags.add("PATH", names.Path.In(word))
	one.flags.add("INPUT", v != nil && v.isInput)
	if v != nil {
		one.flags = append(one.flags, r.handleFlags(c, v)...)
	}
	return one, ok
}

func (v *variable) isDeclaredArray() bool { return v != nil && v.isArray }

// in returns the first variable that an expression mentions, or nil.
func (all variables) in(n *source.Node) *variable {
	for inner := range n.Preorder() {
		if v := all.find(inner); v != nil {
			return v
		}
	}
	return nil
}

// withoutAddress returns x for &x, and any other expression as it is.
func withoutAddress(n *source.Node) *source.Node {
	if isOneOf(n, "pointer_expression") && n.Child("operator").Text() == "&" {
		return n.Child("argument")
	}
	return n
}

// castOperand returns what is cast or put in parentheses, or nil.
func castOperand(n *source.Node) *source.Node {
	var inside []*source.Node
	switch {
	case isOneOf(n, "cast_expression"):
		return n.Child("value")
	case isOneOf(n, "parenthesized_expression"):
		inside = n.NamedChildren()
	case isOneOf(n, "call_expression") && slices.Contains(casts, lastName(n.Child("function"))):
		inside = n.Child("arguments").NamedChildren()
	}
	if len(inside) != 1 {
		return nil
	}
	return inside[0]
}

var casts = []string{"static_cast", "reinterpret_cast", "const_cast"}

func withoutCasts(n *source.Node) *source.Node {
	for castOperand(n) != nil {
		n = castOperand(n)
	}
	return n
}

// isRepeatable reports whether evaluating n once more changes nothing. A name that the file does not
// declare may be a macro, and an operator on a class may be anything.
func (r *rewriter) isRepeatable(n *source.Node) bool {
	if n == nil {
		return false
	}
	if operand := castOperand(n); operand != nil {
		return r.isRepeatable(operand) && (r.hasPlainOperators(operand) || withoutAddress(operand) != operand)
	}
	inner := n.Child("argument")
	switch n.Kind {
	case "number_literal", "sizeof_expression":
		return true
	case "identifier", "type_identifier":
		return r.variables.find(n) != nil
	case "field_expression":
		return r.isRepeatable(inner) && (n.Child("operator").Text() == "." || r.hasPlainOperators(inner))
	case "pointer_expression":
		return r.isRepeatable(inner) && (withoutAddress(n) != n || r.hasPlainOperators(inner))
	case "subscript_expression":
		index := n.Child("index")
		if list := n.Child("indices"); list != nil && len(list.NamedChildren()) == 1 {
			index = list.NamedChildren()[0]
		}
		return r.isRepeatable(inner) && r.hasPlainOperators(inner) && r.isRepeatable(index)
	case "binary_expression":
		left, operator := n.Child("left"), n.Child("operator").Text()
		return (operator == "+" || operator == "-") && r.isRepeatable(left) && r.isRepeatable(n.Child("right")) &&
			r.hasPlainOperators(left) && !r.variables.in(left).isStandard()
	case "call_expression":
		method := n.Child("function")
		return slices.Contains([]string{"data", "get", "c_str"}, lastName(method)) &&
			r.variables.find(method.Child("argument")).isStandard() && len(n.Child("arguments").NamedChildren()) == 0
	}
	return false
}

// hasPlainOperators reports whether *, ->, [] and casts on an expression run none of the library's code.
func (r *rewriter) hasPlainOperators(n *source.Node) bool {
	v := r.variables.in(n)
	return r.file.tree.Language == lang.C ||
		v != nil && (v.isPointer || v.isArray || v.isStandard() && !strings.Contains(v.typeName, "map"))
}
