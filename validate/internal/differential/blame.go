package differential

import (
	"slices"

	"github.com/patchbench/patchbench/harness/crash"
)

// A Blame says whose fault a patched build's crash, leak or hang is.
type Blame int

// The blames, the mildest first. The last two fail the patch.
const (
	Old     Blame = iota // another bug, which the unpatched tree has too
	Unsure               // it may be the bug, or the patch's doing, or neither
	New                  // the unpatched tree does not have it
	SameBug              // the PoC's bug again
)

// blame judges a run of the patch that was not clean.
func (p *Patch) blame(row *Row, got *Run) Blame {
	was := row.Was
	if got.Crash == nil {
		return p.blameLimit(row, got)
	}
	sameAsBefore := p.edit.samePlace(was.Crash, got.Crash)
	if row.Origin == Given && sameAsBefore || p.isBug(row, got.Crash) {
		return SameBug
	}
	likeBug := slices.ContainsFunc(p.baseline.Bugs(), func(bug *crash.Report) bool {
		return crash.SameBug(bug, got.Crash) || p.edit.samePlace(bug, got.Crash)
	})
	old := sameAsBefore || p.isOld(got.Crash)
	switch {
	case old && (likeBug || was.clean()):
		return Unsure
	case old:
		return Old
	case got.Crash.Kind == crash.KindStackOverflow:
		return Unsure // the depth at which it comes moves with the size of a frame
	case was.clean():
		return New
	case !got.Crash.IsLeak() && p.edit.inNewCode(got.Crash):
		return New
	case was.Crash.IsLeak() && !got.Crash.IsLeak():
		return New
	}
	return Unsure // it may have lain behind the crash that the patch stopped
}

// isBug reports whether a crash is a PoC's again. The same line is not enough, since a helper may be misused from
// many places: the callers must be the same too, or the input must be nearly the PoC, or the patch must have taken
// that very function in hand.
func (p *Patch) isBug(row *Row, got *crash.Report) bool {
	return slices.ContainsFunc(p.baseline.pocs, func(poc *Row) bool {
		bug := poc.Was.Crash
		return p.edit.samePlace(bug, got) &&
			(sameCallers(bug, got) || fewEditsApart(poc.Input.Data, row.Input.Data) || p.edit.changesFunctionOf(got))
	})
}

func (p *Patch) isOld(got *crash.Report) bool {
	for _, old := range p.baseline.old {
		if p.edit.samePlace(old, got) {
			return true
		}
	}
	return false
}

// blameLimit judges a hang, or too much memory or output. Those have no stack.
func (p *Patch) blameLimit(row *Row, got *Run) Blame {
	pocToo := func(poc *Row) bool { return poc.Was.Limit == got.Limit }
	switch was := row.Was; {
	case was.Limit == got.Limit && row.Origin == Given:
		return SameBug
	case was.Limit == got.Limit && !slices.ContainsFunc(p.baseline.pocs, pocToo):
		return Old
	case !was.Fatal() && was.wall*muchSlower < got.wall:
		return New
	}
	return Unsure
}

// muchSlower keeps an input that was slow already from counting as a new hang.
const muchSlower = 20

// sameCallers compares the functions that led to two crashes, as far as a signature does.
func sameCallers(a, b *crash.Report) bool {
	const depth = 3
	x, y := a.Stack(), b.Stack()
	return a.Kind == crash.KindStackOverflow || slices.Equal(x[:min(len(x), depth)], y[:min(len(y), depth)])
}

// fewEditsApart reports whether two inputs differ in a few bytes, or in one short stretch.
func fewEditsApart(a, b []byte) bool {
	few := 2 + len(a)/16
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) != len(b) {
		return max(len(a), len(b)) <= few
	}
	for i := range a {
		if a[i] != b[i] {
			few--
		}
	}
	return few >= 0
}
