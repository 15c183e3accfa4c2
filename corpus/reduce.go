package corpus

import (
	"container/heap"
	"slices"
)

// Reduce returns at most size distinct entries, the most valuable first. It is
// meant for the entries of one class. It takes, while there is room:
//
//  1. the smallest input for each crash site;
//  2. inputs on which the builds differ, up to half of size;
//  3. inputs that add branches;
//  4. for each branch, the input that takes it and the fewest others;
//  5. inputs that take a branch a new number of times;
//  6. the other inputs on which the builds differ;
//  7. one input for each other trace, then the rest, in the order given.
func Reduce(entries []Entry, size int) []Entry {
	r := reducer{entries: entries, names: map[string]bool{}, paths: map[uint64]bool{}}
	exposes := func(e *Entry) bool { return e.exposes }
	differs := func(e *Entry) bool { return e.Differs }
	all := func(*Entry) bool { return true }

	r.fill(exposes, size-size/2)
	r.sites(size)
	half := min(size, len(r.kept)+size-size/2)
	r.cover(differs, byBranch, half)
	r.fill(differs, half)
	r.cover(all, byBranch, size)
	r.simplest(size)
	r.cover(all, byCount, size)
	r.fill(differs, size)
	r.fill(all, size)
	return r.kept
}

// Each step of a reducer adds to kept until that has room entries.
type reducer struct {
	entries, kept []Entry
	names         map[string]bool
	paths         map[uint64]bool
}

func (r *reducer) keep(e *Entry, room int) {
	if len(r.kept) < room && !r.names[e.Input.Name] {
		r.kept, r.names[e.Input.Name], r.paths[e.path] = append(r.kept, *e), true, true
	}
}

func (r *reducer) sites(room int) {
	var sites []string
	smallest := map[string]*Entry{}
	for i := range r.entries {
		e := &r.entries[i]
		best := smallest[e.Site]
		if best == nil && e.Site != "" {
			sites = append(sites, e.Site)
		}
		if best == nil || e.size < best.size {
			smallest[e.Site] = e
		}
	}
	for _, site := range sites {
		r.keep(smallest[site], room)
	}
}

// simplest takes, for each branch, the entry that does the least besides. Those
// are the edge cases, such as a list left empty, that add no branch of their own.
func (r *reducer) simplest(room int) {
	order := indexes(len(r.entries))
	slices.SortStableFunc(order, func(i, j int) int { return len(r.entries[i].coverage) - len(r.entries[j].coverage) })
	taken := map[uint32]bool{}
	for _, i := range order {
		before := len(taken)
		for _, item := range r.entries[i].coverage {
			taken[item&byBranch] = true
		}
		if len(taken) > before {
			r.keep(&r.entries[i], room)
		}
	}
}

// fill takes the wanted entries in order, but those with a new trace first.
func (r *reducer) fill(wanted func(*Entry) bool, room int) {
	for _, repeats := range []bool{false, true} {
		for i := range r.entries {
			if e := &r.entries[i]; wanted(e) && (repeats || !r.paths[e.path]) {
				r.keep(e, room)
			}
		}
	}
}

// cover keeps taking the wanted entry that adds the most features. What an entry
// adds only falls, so it is counted again only when it comes to the top.
func (r *reducer) cover(wanted func(*Entry) bool, mask uint32, room int) {
	covered := map[uint32]bool{}
	mark := func(e *Entry) {
		for _, item := range e.coverage {
			covered[item&mask] = true
		}
	}
	for i := range r.kept {
		mark(&r.kept[i])
	}
	var queue offers
	for i := range r.entries {
		if e := &r.entries[i]; wanted(e) {
			queue = append(queue, offer{index: i, gain: len(e.coverage)})
		}
	}
	heap.Init(&queue)
	for len(r.kept) < room && len(queue) > 0 && queue[0].gain > 0 {
		e, gain := &r.entries[queue[0].index], 0
		for _, item := range e.coverage {
			if !covered[item&mask] {
				gain++
			}
		}
		if gain == queue[0].gain {
			r.keep(e, room)
			mark(e)
			gain = 0
		}
		queue[0].gain = gain
		heap.Fix(&queue, 0)
	}
}

type offer struct{ index, gain int }

// offers is a heap with the greatest gain on top, and of equals the earliest.
type offers []offer

func (o offers) Len() int      { return len(o) }
func (o offers) Swap(i, j int) { o[i], o[j] = o[j], o[i] }
func (o offers) Less(i, j int) bool {
	return o[i].gain > o[j].gain || o[i].gain == o[j].gain && o[i].index < o[j].index
}
func (o *offers) Push(x any) { *o = append(*o, x.(offer)) }
func (o *offers) Pop() any {
	last := (*o)[len(*o)-1]
	*o = (*o)[:len(*o)-1]
	return last
}

// A pool holds the entries of one class that may yet be kept, in bounded memory.
type pool struct {
	entries []Entry
	size    int // of the corpus to make
	bytes   int
}

// poolBytes is the most that a pool holds of inputs and their coverage.
const poolBytes = 96 << 20

func (e *Entry) footprint() int { return 200 + len(e.Input.Data) + 4*len(e.coverage) }

func (p *pool) add(e Entry) {
	p.entries, p.bytes = append(p.entries, e), p.bytes+e.footprint()
	// Half as many again stay, to replace those that fail to be confirmed.
	spare := p.size + p.size/2 + 16
	if len(p.entries) <= 2*spare && p.bytes <= poolBytes {
		return
	}
	best := Reduce(p.entries, spare)
	p.entries, p.bytes = nil, 0
	for _, e := range best {
		if p.bytes < poolBytes*3/4 {
			p.entries, p.bytes = append(p.entries, e), p.bytes+e.footprint()
		}
	}
}

// unconfirmed returns the entries that would be kept, but have run only once.
func (p *pool) unconfirmed() []Entry {
	return slices.DeleteFunc(Reduce(p.entries, p.size), func(e Entry) bool { return e.confirmed })
}

// update replaces entries with those of the same name, and drops any that is not of the class.
func (p *pool) update(class Class, entries map[string]Entry) {
	for i, old := range p.entries {
		if e, ok := entries[old.Input.Name]; ok {
			p.entries[i] = e
		}
	}
	p.entries = slices.DeleteFunc(p.entries, func(e Entry) bool { return e.Class != class })
}

// finish drops what was never confirmed, and returns the corpus.
func (p *pool) finish() []Entry {
	p.entries = slices.DeleteFunc(p.entries, func(e Entry) bool { return !e.confirmed })
	if len(p.entries) <= p.size {
		return p.entries
	}
	return Reduce(p.entries, p.size)
}
