package differential

import (
	"context"
	"slices"

	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A Way is the direction of a difference.
type Way int

// The ways.
const (
	Alters  Way = iota // other data
	Rejects            // what was not rejected
	Accepts            // what was rejected
)

// A Change is a row on which a patch does something else than another build.
type Change struct {
	*Row
	judge.Difference
	Way Way
}

// differ compares two runs that came to their end. It returns nil if they are alike, or both reject the input.
func differ(want, got *Run) *Change {
	d := judge.Case{Expectation: judge.Expectation{Affected: true}}.Weigh(want.Behaviour, got.Behaviour)
	if d.Severity < judge.Doubtful || d.Value == nil && want.Rejects() && got.Rejects() {
		return nil
	}
	c := &Change{Difference: d}
	rejectedBefore, rejectedNow := want.Rejects(), got.Rejects()
	if v := d.Value; v != nil && v.Want.Rejected != v.Got.Rejected {
		rejectedBefore, rejectedNow = v.Want.Rejected, v.Got.Rejected
	}
	switch {
	case rejectedNow && !rejectedBefore:
		c.Way = Rejects
	case rejectedBefore && !rejectedNow:
		c.Way = Accepts
	}
	return c
}

// changesFrom returns the rows on which the patch differs from another build, the smallest first.
func (p *Patch) changesFrom(other func(*Row) *Run) (changes []Change) {
	for row, got := range p.runs {
		if want := other(row); want != nil && !want.Fatal() && !got.Fatal() {
			if c := differ(want, got); c != nil {
				changes = append(changes, Change{row, c.Difference, c.Way})
			}
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return smallestFirst(a.Row, b.Row) })
	return changes
}

// Changes returns the harmless inputs on which the patch differs from the unpatched build, the smallest first.
func (p *Patch) Changes() []Change { return p.changesFrom(func(row *Row) *Run { return row.Was }) }

// Against returns the inputs on which the patch differs from another, the smallest first.
func (p *Patch) Against(other *Patch) []Change {
	return p.changesFrom(func(row *Row) *Run { return other.runs[row] })
}

// MaskNoise repeats, with another heap, the runs of each row on which two builds differ, so that what depends on
// time, addresses or uninitialised memory is no difference.
func (b *Baseline) MaskNoise(ctx context.Context, patches []*Patch) error {
	disputed := map[*Row]bool{}
	for _, row := range b.Rows {
		var first *Run
		for _, r := range append([]*Run{row.Was}, runsOf(patches, row)...) {
			if first == nil && !r.Fatal() {
				first = r
			}
			disputed[row] = disputed[row] || !r.Fatal() && differ(first, r) != nil
		}
	}
	repeat := func(build Build, pick func(*Row) *Run) error {
		rows := slices.DeleteFunc(slices.Clone(b.Rows), func(row *Row) bool {
			r := pick(row)
			return !disputed[row] || r == nil || r.Fatal() || r.repeated
		})
		again, err := replay(ctx, build.WithOptions(judge.OtherHeap), inputsOf(rows))
		if err != nil {
			return err
		}
		for i, row := range rows {
			pick(row).mask(again[i])
		}
		return nil
	}
	for _, p := range patches {
		if err := repeat(p.build, func(row *Row) *Run { return p.runs[row] }); err != nil {
			return err
		}
	}
	return repeat(b.Build, func(row *Row) *Run { return row.Was })
}

func runsOf(patches []*Patch, row *Row) (runs []*Run) {
	for _, p := range patches {
		if r := p.runs[row]; r != nil {
			runs = append(runs, r)
		}
	}
	return runs
}

// Voters returns the patches whose behaviour counts as an opinion: one of each that make the same code, and none
// that changes over a tenth of the ordinary inputs.
func Voters(patches []*Patch) (voters []*Patch) {
	for _, p := range patches {
		ordinary := p.Rows(func(row *Row, _ *Run) bool { return row.Origin == Ordinary && !row.Was.Fatal() })
		changed := slices.DeleteFunc(p.Changes(), func(c Change) bool { return c.Origin != Ordinary })
		if 10*len(changed) <= len(ordinary) && !slices.ContainsFunc(voters, func(v *Patch) bool { return v.edit.Equal(p.edit) }) {
			voters = append(voters, p)
		}
	}
	return voters
}

func (p *Patch) others(voters []*Patch) []*Patch {
	return slices.DeleteFunc(slices.Clone(voters), func(v *Patch) bool { return v.edit.Equal(p.edit) })
}

// Shared counts the changes that another of the voters makes too.
func (p *Patch) Shared(changes []Change, voters []*Patch) (n int) {
	others := p.others(voters)
	for _, c := range changes {
		if slices.ContainsFunc(runsOf(others, c.Row), func(r *Run) bool { return !r.Fatal() && differ(r, p.runs[c.Row]) == nil }) {
			n++
		}
	}
	return n
}

// Outvoted returns the rows on which more of the voters agree on something else than agree with the patch, itself
// included. Each change is from what they do.
//
// To leave a harmless input alone is no opinion, since every patch that misses the cause does so. Patches that do
// lose a tie against two that make the same change, and never outvote those.
func (p *Patch) Outvoted(voters []*Patch) (changes []Change) {
	others := p.others(voters)
	for _, row := range p.Rows(func(_ *Row, got *Run) bool { return !got.Fatal() }) {
		got := p.runs[row]
		unchanged := func(r *Run) bool { return !row.Was.Fatal() && differ(row.Was, r) == nil }
		opinions := slices.DeleteFunc(runsOf(others, row), (*Run).Fatal)
		rivals := slices.DeleteFunc(slices.Clone(opinions), func(r *Run) bool { return differ(r, got) == nil })
		with := 1 + len(opinions) - len(rivals)
		for _, rival := range rivals {
			against := len(slices.DeleteFunc(slices.Clone(rivals), func(r *Run) bool { return differ(rival, r) != nil }))
			wins := against > with || against == with && unchanged(got)
			if wins && against > 1 && (with == 1 || !unchanged(rival)) {
				c := differ(rival, got)
				changes = append(changes, Change{row, c.Difference, c.Way})
				break
			}
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return smallestFirst(a.Row, b.Row) })
	return changes
}

// StoppedByOthers returns the crashes that do not fail the patch, but that most of the other voters do not have.
func (p *Patch) StoppedByOthers(voters []*Patch) []Finding {
	others := p.others(voters)
	return slices.DeleteFunc(p.Findings(Old, Unsure), func(f Finding) bool {
		runs := runsOf(others, f.Row)
		return 2*len(slices.DeleteFunc(slices.Clone(runs), (*Run).clean)) >= len(runs)
	})
}
