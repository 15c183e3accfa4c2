package wrap

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/source"
)

// The inside of a handle is the weakest evidence, since a correct fix may rearrange it.
// So it is read only where the target gives its content no other way out.

// findOutlets notes the variables that the target has printed, and the buffers that it hangs on them.
func (r *rewriter) findOutlets() {
	for n := range r.file.tree.Root.Preorder() {
		if n.Kind == "assignment_expression" {
			r.noteBuffer(n.Child("left"), withoutCasts(n.Child("right")))
		}
		if c, ok := r.asCall(n); ok && names.Shows(c.name) && !strings.Contains(n.Text(), "stderr") {
			for _, v := range r.passed(c) {
				v.isShown = true
			}
		}
	}
}

// handleFlags says whether a call should leave the inside of v alone.
func (r *rewriter) handleFlags(c call, v *variable) (f flagList) {
	isWorking := names.State.Ends(v.typeName) || len(v.buffers) > 0
	f.add("SHOWN", v.isShown || r.isSetup(c) || isWorking && slices.Contains(names.Words(c.name), "set"))
	f.add("SHOWING", v.isShown && names.Shows(c.name))
	f.add("WORKING", isWorking)
	return f
}

// passed returns the variables that a call gets whole, or by their address.
func (r *rewriter) passed(c call) []*variable {
	var all []*variable
	for _, argument := range append(slices.Clone(c.arguments), c.receiver.Child("argument")) {
		if v := r.variables.find(withoutAddress(withoutCasts(argument))); v != nil {
			all = append(all, v)
		}
	}
	return all
}

// noteBuffer notes an assignment such as stream.next_out = buffer.
func (r *rewriter) noteBuffer(left, right *source.Node) {
	if !isOneOf(left, "field_expression") || !names.Output.In(lastName(left)) {
		return
	}
	owner, buffer := r.variables.find(left.Child("argument")), r.variables.in(right)
	if owner == nil || buffer == nil || buffer.isInput || !buffer.isArray && !buffer.isPointer && !buffer.isStandard() {
		return
	}
	isWhole := isOneOf(right, "identifier", "call_expression") || strings.HasSuffix(right.Text(), "[0]")
	isKnown := slices.ContainsFunc(owner.buffers, func(n *source.Node) bool { return r.variables.in(n) == buffer })
	if isWhole && !isKnown {
		owner.buffers = append(owner.buffers, right)
	}
}

// bufferCaptures returns the buffers that a call at offset can reach through v's fields.
func (r *rewriter) bufferCaptures(c call, v *variable, offset int) []capture {
	var all []capture
	for _, n := range v.buffers {
		buffer := r.variables.in(n)
		one, ok := r.capture(c, buffer.name, n)
		if ok && n.Start < offset && r.variables.at(buffer.name, offset) == buffer {
			one.flags.add("INPUT", true)
			all = append(all, one)
		}
	}
	return all
}

// isSetup reports whether a call only makes an empty handle.
func (r *rewriter) isSetup(c call) bool {
	return names.Setup.In(c.name) && !slices.ContainsFunc(c.arguments, func(n *source.Node) bool {
		return r.variables.in(n) != nil && withoutAddress(n) == n || contains(n, "call_expression")
	}) && len(r.passed(c)) <= 1
}

var loops = []string{"for_statement", "for_range_loop", "while_statement", "do_statement"}

// filledInLoop returns the objects that a loop hands to the library again and again. Their
// insides are read in its first rounds only, so they need one more look when it is over.
func (r *rewriter) filledInLoop(loop *source.Node) []capture {
	if !isStatement(loop, loops...) || enclosing(loop, loops...) != nil {
		return nil
	}
	var all []capture
	seen := map[*variable]bool{}
	for n := range loop.Preorder() {
		c, ok := r.asCall(n)
		if !ok || names.Release.In(c.name) {
			continue
		}
		for _, argument := range append(slices.Clone(c.arguments), c.receiver.Child("argument")) {
			v := r.variables.find(withoutAddress(argument))
			if v == nil || seen[v] || v.from > loop.Start || v.isShown || !v.mayBeHandle() {
				continue
			}
			if one, ok := r.capture(c, v.name, argument); ok {
				all, seen[v] = append(all, one), true
			}
		}
	}
	return all
}
