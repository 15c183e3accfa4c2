package corpus

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// noteRun notes the crash site and the trace of a run on the vulnerable build, unless they are known.
func (e *Entry) noteRun(r harness.Result) {
	switch {
	case e.Site != "":
	case r.Limit != "":
		e.Site = string(r.Limit) + " limit"
	case r.Crash != nil:
		e.Site = r.Crash.Signature()
	}
	if e.path == 0 && len(r.Trace) > 0 {
		e.path, e.coverage = pathOf(r.Trace), coverageOf(r.Trace)
	}
}

func pathOf(trace []uint32) uint64 {
	h := fnv.New64a()
	_ = binary.Write(h, binary.LittleEndian, trace) // a hash takes everything
	return h.Sum64() | 1
}

// The masks that make a feature of a coverage item: its branch, or also how often that was taken.
const (
	byBranch uint32 = math.MaxUint32 &^ 7
	byCount  uint32 = math.MaxUint32
)

// coverageOf returns an item for each branch of a trace, with the logarithm of its count in the low three bits.
func coverageOf(trace []uint32) []uint32 {
	sorted := slices.Clone(trace)
	slices.Sort(sorted)
	items := sorted[:0]
	for i := 0; i < len(sorted); {
		branch, count := sorted[i]&byBranch, uint(0)
		for ; i < len(sorted) && sorted[i]&byBranch == branch; i++ {
			count++
		}
		items = append(items, branch|uint32(min(7, bits.Len(count-1))))
	}
	return slices.Clone(items)
}

// nearSlack is how many more of the bug's branches a near input may miss than the nearest one does.
const nearSlack = 2

// A bugPath finds the benign inputs that run the faulty code. The fix can change
// what is observed only on those, so they are where a difference is sought.
type bugPath struct {
	// branches holds those that every crashing input has taken. The faulty code is among them.
	branches map[uint32]bool
	// fewest is the least number of them that a benign input has missed. Accepted
	// inputs compete only with one another, since a valid input is harder to come by.
	fewest map[acceptance]int
	// last is the branch after which the first PoC crashes.
	last uint32
}

// onward identifies the branches that a trace takes straight after the crash site.
func (p *bugPath) onward(trace []uint32) uint64 {
	var next []uint32
	for i := 1; i < len(trace); i++ {
		if trace[i-1] == p.last {
			next = append(next, trace[i])
		}
	}
	slices.Sort(next)
	return pathOf(slices.Compact(next))
}

// learn takes in an entry whose class is known.
func (p *bugPath) learn(e *Entry) {
	switch {
	case len(e.coverage) == 0:
	case e.Class == Crashing:
		taken := map[uint32]bool{}
		for _, item := range e.coverage {
			taken[item&byBranch] = true
		}
		if p.branches == nil {
			p.branches, p.fewest = taken, map[acceptance]int{}
		}
		maps.DeleteFunc(p.branches, func(branch uint32, _ bool) bool { return !taken[branch] })
	case e.Class == Benign && p.branches != nil:
		missed := p.missed(e)
		if fewest, ok := p.fewest[e.acceptance]; !ok || missed < fewest {
			p.fewest[e.acceptance] = missed
		}
	}
}

// passesNear reports whether e is benign, and comes about as near to the bug as any such input has.
func (p *bugPath) passesNear(e *Entry) bool {
	return e.Class == Benign && len(e.coverage) > 0 && p.branches != nil &&
		p.missed(e) <= p.fewest[e.acceptance]+nearSlack
}

func (p *bugPath) missed(e *Entry) int {
	missed := len(p.branches)
	for _, item := range e.coverage {
		if p.branches[item&byBranch] {
			missed--
		}
	}
	return missed
}
