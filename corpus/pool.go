package corpus

import "slices"

// A pool holds the entries of one class that may yet be kept, in bounded memory.
type pool struct {
	entries   []Entry
	size      int // of the corpus to make
	bytes     int
	unbounded bool // it holds all that it is given until the end
}

// poolBytes is the most that a pool holds of inputs and their coverage.
const poolBytes = 96 << 20

func (e *Entry) footprint() int { return 200 + len(e.Input.Data) + 4*len(e.coverage) }

func (p *pool) add(e Entry) {
	p.entries, p.bytes = append(p.entries, e), p.bytes+e.footprint()
	// Half as many again stay, to replace those that fail to be confirmed.
	spare := p.size + p.size/2 + 16
	if p.unbounded || len(p.entries) <= 2*spare && p.bytes <= poolBytes {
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
