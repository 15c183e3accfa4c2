package wrap

import (
	"slices"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/source"
)

// An integer does not say whether 0 is success or failure, but the target may: it gives up on one of them.

// failingResult returns the flag for the results of a call on which the target gives up, or "".
func (r *rewriter) failingResult(call *source.Node) string {
	tested := call
	if v := r.receiving(call); v != nil && call.Parent.Parent.Kind != "parenthesized_expression" {
		tested = r.firstUse(v, enclosing(call, "expression_statement", "declaration"))
	} else if v != nil {
		tested = call.Parent
	}
	if tested == nil {
		return ""
	}
	holdsAtZero, statement := false, tested.Parent
	for ; !isOneOf(statement, "if_statement"); statement = statement.Parent {
		operator := statement.Child("operator").Text()
		switch {
		case isOneOf(statement, "parenthesized_expression", "condition_clause"):
		case operator == "!" || operator == "==" && statement.Child("right").Text() == "0":
			holdsAtZero = !holdsAtZero
		case operator == "!=" && statement.Child("right").Text() == "0":
		case operator == "<" && statement.Child("right").Text() == "0" && r.givesUp(statement.Parent.Parent, true):
			return "NEGATIVE_FAILS"
		default:
			return ""
		}
	}
	// A loop may well end on a result that is not 0 because its work is done.
	switch {
	case !r.givesUp(statement, holdsAtZero):
		return ""
	case holdsAtZero:
		return "ZERO_FAILS"
	}
	return "NONZERO_FAILS"
}

// firstUse returns the mention of v in the condition of an if that directly follows the statement, or nil.
func (r *rewriter) firstUse(v *variable, statement *source.Node) *source.Node {
	if statement == nil {
		return nil
	}
	siblings := statement.Parent.NamedChildren()
	next := slices.Index(siblings, statement) + 1
	if next == len(siblings) || siblings[next].Kind != "if_statement" {
		return nil
	}
	for n := range siblings[next].Child("condition").Preorder() {
		if r.variables.find(n) == v {
			return n
		}
	}
	return nil
}

// givesUp reports whether an if statement leaves, having at most cleaned up or asked for the error.
func (r *rewriter) givesUp(statement *source.Node, mayBreak bool) bool {
	if !isOneOf(statement, "if_statement") || statement.Child("alternative") != nil {
		return false
	}
	last := statement.Child("consequence")
	for n := range last.Preorder() {
		if c, ok := r.asCall(n); ok && !names.Release.In(c.name) && !names.Error.In(c.name) {
			return false
		}
	}
	if block := last.NamedChildren(); last.Kind == "compound_statement" && len(block) > 0 {
		last = block[len(block)-1]
	}
	return isOneOf(last, "return_statement", "goto_statement") || mayBreak && isOneOf(last, "break_statement")
}
