package corpus

import (
	"container/heap"
	"slices"
)

// Reduce returns at most size distinct entries, the most valuable first. It is
// meant for the entries of one class. It takes the smallest input for each crash
// site, and inputs on which the builds differ, up to half of size.
//
// The rest of the room is shared evenly among groups: inputs with the same crash
// site that the reference accepts, or that it rejects, which get half a share.
// From each group it takes, while there is room:
//
//  1. inputs that add branches;
//  2. for each branch, the input that takes it and the fewest others;
//  3. inputs that take a branch a new number of times;
//  4. the other inputs on which the builds differ;
//  5. one input for each other trace, then for each other behaviour of the reference;
//  6. the rest, in the order given.
func Reduce(entries []Entry, size int) []Entry {
	r := newReducer(entries)
	r.fill(func(e *Entry) bool { return e.exposes }, size-size/2)
	r.sites(size)
	half := min(size, len(r.kept)+size-size/2)
	r.cover(differing, byBranch, half)
	r.fill(differing, half)
	r.shareAmongGroups(size)
	return r.kept
}

func differing(e *Entry) bool { return e.Differs }

func every(*Entry) bool { return true }

// Each step of a reducer adds to kept until that has room entries.
type reducer struct {
	entries, kept   []Entry
	names           map[string]bool
	paths, outcomes map[uint64]bool
}

func newReducer(entries []Entry) *reducer {
	return &reducer{entries: entries, names: map[string]bool{}, paths: map[uint64]bool{}, outcomes: map[uint64]bool{}}
}

func (r *reducer) keep(e *Entry, room int) {
	if len(r.kept) < room && !r.names[e.Input.Name] {
		r.kept = append(r.kept, *e)
		r.names[e.Input.Name], r.paths[e.path], r.outcomes[e.outcome] = true, true, true
	}
}

// shareAmongGroups takes the best remaining entry of each group in turn.
func (r *reducer) shareAmongGroups(room int) {
	var queues [][]Entry
	index := map[group]int{}
	for _, e := range r.entries {
		i, known := index[e.group()]
		if !known {
			i, queues = len(queues), append(queues, nil)
			index[e.group()] = i
		}
		queues[i] = append(queues[i], e)
	}
	for i, members := range queues {
		queues[i] = filter(mostDiverse(members, room), func(e Entry) bool { return !r.names[e.Input.Name] })
	}
	for round := 0; len(r.kept) < room; round++ {
		queues = slices.DeleteFunc(queues, func(queue []Entry) bool { return len(queue) == 0 })
		if len(queues) == 0 {
			return
		}
		for i, queue := range queues {
			// Any patch may reject such an input in its own way, so it proves less.
			if queue[0].acceptance == rejected && round%2 == 1 {
				continue
			}
			r.keep(&queue[0], room)
			queues[i] = queue[1:]
		}
	}
}

// mostDiverse returns up to size of a group's entries, in the order of the steps that [Reduce] lists.
func mostDiverse(members []Entry, size int) []Entry {
	r := newReducer(members)
	r.cover(every, byBranch, size)
	r.simplest(size)
	r.cover(every, byCount, size)
	r.fill(differing, size)
	r.fill(every, size)
	return r.kept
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

// fill takes the wanted entries in order: first those with a new trace, then those
// on which the reference does something new, then the rest.
func (r *reducer) fill(wanted func(*Entry) bool, room int) {
	newPath := func(e *Entry) bool { return !r.paths[e.path] }
	newOutcome := func(e *Entry) bool { return !r.outcomes[e.outcome] }
	for _, preferred := range []func(*Entry) bool{newPath, newOutcome, every} {
		for i := range r.entries {
			if e := &r.entries[i]; wanted(e) && preferred(e) {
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
