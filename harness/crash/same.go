package crash

import (
	"path"
	"slices"
	"strings"
)

// SameBug reports whether two crashes, perhaps from different commits, look like
// one bug. It is symmetric, and needs symbolized reports unless both come from
// one build. They are the same if any of these holds:
//
//   - Their signatures are equal.
//   - They have the same innermost function and caller (a frame may have been
//     put between the two), and the same kind or two symptoms of a bad access,
//     such as an overflow and a SEGV.
//   - They have the same kind and access, and their top three frames differ in
//     one name alone, which could be a rename: the file is the same, neither
//     name is on the other stack, and line numbers do not speak against it.
//
// A stack cannot tell apart two bugs in one function, nor two crashes of one
// kind without frames.
func SameBug(a, b *Report) bool {
	if a == nil || b == nil {
		return false
	}
	if a.Signature() == b.Signature() {
		return true
	}
	x, y := a.site(), b.site()
	if len(x) == 0 || len(y) == 0 || a.exhausted() || b.exhausted() ||
		a.Kind != b.Kind && (!isBadAccess(a.Kind) || !isBadAccess(b.Kind)) {
		return false
	}
	if x[0].label() == y[0].label() && (len(x) == 1 && len(y) == 1 || calledFrom(x, y) || calledFrom(y, x)) {
		return true
	}
	sameAccess := a.Access == b.Access || a.Access == "" || b.Access == ""
	return a.Kind == b.Kind && sameAccess && renamed(x, y, a.Frames, b.Frames)
}

// isBadAccess reports whether kind is one of the symptoms that a stray pointer
// or index gives, depending on what it happens to hit.
func isBadAccess(kind string) bool {
	return strings.Contains(kind, "buffer-") || strings.Contains(kind, "use-after-") || slices.Contains([]string{
		"SEGV", "BUS", "SIGSEGV", "SIGBUS", "unknown-crash", "container-overflow", "negative-size-param",
		"memcpy-param-overlap", "double-free", "bad-free", "null-dereference", "object-size",
		"index-out-of-bounds", "index-out-of-range", "slice-bounds-out-of-range",
	}, kind)
}

// calledFrom reports whether x's caller is y's caller, or the one above.
func calledFrom(x, y []Frame) bool {
	return len(x) > 1 && hasLabel(y[1:min(len(y), signatureFrames)], x[1].label())
}

func hasLabel(frames []Frame, label string) bool {
	return slices.ContainsFunc(frames, func(f Frame) bool { return f.label() == label })
}

// renamed reports whether project stacks x and y differ by one renamed function.
// The whole stacks, allX and allY, supply line numbers.
func renamed(x, y, allX, allY []Frame) bool {
	n := min(len(x), signatureFrames)
	if n < 2 || n != min(len(y), signatureFrames) {
		return false
	}
	var differing []int
	for i := range n {
		if x[i].label() != y[i].label() {
			differing = append(differing, i)
		}
	}
	if len(differing) != 1 {
		return false
	}
	i := differing[0]
	before, after := x[i], y[i]
	if before.Function == "" || after.Function == "" || !sameFile(before, after) ||
		hasLabel(y, before.Function) || hasLabel(x, after.Function) {
		return false
	}
	if before.Line == after.Line {
		return true
	}
	// A rename moves with its surroundings. If a line further down the file is
	// where it was, these are two functions of one version.
	below := map[Frame]bool{}
	for _, f := range allX {
		if sameFile(f, before) && f.Line > min(before.Line, after.Line) {
			below[Frame{Function: f.Function, Line: f.Line}] = true
		}
	}
	unmoved := func(f Frame) bool { return sameFile(f, before) && below[Frame{Function: f.Function, Line: f.Line}] }
	if slices.ContainsFunc(allY, unmoved) {
		return false
	}
	// Likewise, two calls from one function are two different places, unless the
	// call has moved about as far as the function it calls.
	if i+1 < n && sameFile(x[i+1], before) && sameFile(y[i+1], after) {
		drift := (after.Line - before.Line) - (y[i+1].Line - x[i+1].Line)
		return max(drift, -drift) <= maxDrift
	}
	return true
}

// maxDrift is how many lines may have come or gone between a renamed function
// and its call.
const maxDrift = 10

func sameFile(a, b Frame) bool { return path.Base(a.File) == path.Base(b.File) }
