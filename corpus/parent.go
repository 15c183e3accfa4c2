package corpus

import (
	"math/rand/v2"
	"slices"
)

// maxUnits is the most pieces that an input is studied in. Up to this size, a piece is a byte.
const maxUnits = 256

// A parent is an input whose variants are being made, and what they have shown of it.
type parent struct {
	data  []byte
	site  string // where it crashes the vulnerable build; empty if it is benign
	trace []uint32
	units []unit
	forks []fork // by position in the trace
	made  int
	turn  int // the next fork to leave the path at
}

// A unit is a piece of a parent.
type unit struct {
	yield
	// steers is the first position in the trace that a change here has altered; past its end if none.
	steers int
}

// A fork is a position in a parent's trace, and the units whose change has left the path there.
type fork struct {
	position int
	units    []int
}

// A yield counts how often a choice led to a new crashing or differing trace.
type yield struct{ tries, finds int }

func (y *yield) note(found bool) {
	y.tries++
	if found {
		y.finds++
	}
}

// choose picks one of n choices in proportion to its yield. None is ever ruled out.
func choose(r *rand.Rand, n int, of func(int) yield) int {
	chosen, total := 0, 0.0
	for i := range n {
		y := of(i)
		weight := (float64(y.finds)+0.25)/float64(y.tries+1) + 0.01
		total += weight
		if r.Float64()*total < weight {
			chosen = i
		}
	}
	return chosen
}

func newParent(data []byte, site string) *parent {
	p := &parent{data: data, site: site, units: make([]unit, min(max(len(data), 1), maxUnits))}
	for i := range p.units {
		p.units[i].steers = 1 << 30
	}
	return p
}

func (p *parent) spent() bool { return p.made > 64+4*len(p.units) }

// offset returns a place in a unit.
func (p *parent) offset(r *rand.Rand, unit int) int {
	from, to := unit*len(p.data)/len(p.units), (unit+1)*len(p.data)/len(p.units)
	return from + r.IntN(max(to-from, 1))
}

// next makes a variant. It first changes each unit alone, to learn which branch
// that steers. After that a third of the variants leave the path at each known
// fork in turn, and the rest edit where edits have paid.
func (p *parent) next(ed *editor) ([]byte, edit) {
	r := ed.rand
	p.made++
	switch {
	case p.made <= len(p.units) && len(p.data) > 0:
		return p.change(ed, p.made-1), edit{unit: p.made - 1, move: noMove, alone: true}
	case len(p.forks) > 0 && r.IntN(3) == 0:
		return p.leave(ed)
	}
	e := edit{unit: choose(r, len(p.units), func(i int) yield { return p.units[i].yield }), move: ed.chooseMove()}
	data := ed.apply(e.move, p.data, p.offset(r, e.unit))
	for r.IntN(4) == 0 {
		data = ed.apply(ed.chooseMove(), data, r.IntN(len(data)+1))
	}
	return data, e
}

func (p *parent) change(ed *editor, unit int) []byte {
	return ed.apply(changeByte, p.data, p.offset(ed.rand, unit))
}

// leave changes a unit that steers the next fork, and sometimes a second. It
// holds still the units that steer an earlier one, so the path is followed that far.
func (p *parent) leave(ed *editor) ([]byte, edit) {
	r := ed.rand
	p.turn %= len(p.forks)
	f := p.forks[p.turn]
	p.turn++
	e := edit{unit: pick(r, f.units), move: noMove, alone: true}
	data := p.change(ed, e.unit)
	if other := r.IntN(len(p.units)); r.IntN(2) == 0 && other != e.unit && p.units[other].steers >= f.position {
		data, e.alone = ed.apply(changeByte, data, p.offset(r, other)), false
	}
	return data, e
}

// learn notes that a variant shared followed branches with the parent, and whether it was a find.
func (p *parent) learn(e edit, followed int, found bool) {
	u := &p.units[e.unit]
	u.note(found)
	if !e.alone || followed >= len(p.trace) {
		return
	}
	u.steers = min(u.steers, followed)
	i, known := slices.BinarySearchFunc(p.forks, followed, func(f fork, at int) int { return f.position - at })
	if !known {
		p.forks = slices.Insert(p.forks, i, fork{position: followed})
	}
	if f := &p.forks[i]; !slices.Contains(f.units, e.unit) {
		f.units = append(f.units, e.unit)
	}
}
