package corpus

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A tally sums up the runs of one input on one build.
type tally struct {
	runs, faults, limits   int // a fault is a crash or a limit, but not a leak
	ended                  int // the runs without a fault
	fewestLeaks, mostLeaks int
	output                 uint64 // of the first run that ended
	varies                 bool
	crash                  *crash.Report // the latest, without its text; it may be a leak
}

func (t *tally) add(r harness.Result) {
	t.runs++
	if r.Crash != nil {
		t.crash = &crash.Report{Tool: r.Crash.Tool, Kind: r.Crash.Kind, Access: r.Crash.Access, Frames: r.Crash.Frames}
	}
	if r.Limit != "" {
		t.limits++
	}
	if r.Limit != "" || r.Crash != nil && !r.Crash.IsLeak() {
		t.faults++
		return
	}
	leaks := 0
	if r.Crash != nil {
		leaks = max(1, r.Crash.Leaked) // a leaked cycle has no direct leak
	}
	output := outputDigest(r)
	if t.ended++; t.ended == 1 {
		t.output, t.fewestLeaks = output, leaks
	}
	t.varies = t.varies || output != t.output
	t.fewestLeaks, t.mostLeaks = min(t.fewestLeaks, leaks), max(t.mostLeaks, leaks)
}

// worseThan reports whether some run did a wrong that the reference never did.
func (t tally) worseThan(reference tally) bool {
	return t.faults > 0 || t.mostLeaks > reference.mostLeaks
}

func outputDigest(r harness.Result) uint64 {
	h := fnv.New64a()
	h.Write(r.Output)
	if r.NoOutput {
		return ^(h.Sum64() + uint64(r.Code))
	}
	return h.Sum64() ^ uint64(r.Code)<<32
}

// A trial is what one input did on both builds.
type trial struct{ vulnerable, reference tally }

func (t trial) class() Class {
	v, ref := t.vulnerable, t.reference
	switch {
	case ref.faults == ref.runs:
		return Foreign
	case ref.faults > 0:
		return Unstable
	case !v.worseThan(ref):
		return Benign
	case v.ended == 0 || v.fewestLeaks > ref.mostLeaks:
		return Crashing
	}
	return Unstable
}

func (t trial) differs() bool {
	return t.class() == Benign && !t.reference.varies && (t.vulnerable.varies || t.vulnerable.output != t.reference.output)
}

// settled reports whether more runs are not worth their time. Two hangs say all that more would.
func (t trial) settled() bool {
	return t.class() != Crashing && !t.differs() || t.vulnerable.limits >= 2
}

// replay runs the chosen entries, each within timeout unless that is zero.
func replay(ctx context.Context, runner harness.Runner, entries []Entry, chosen []int, timeout time.Duration, each func(i int, r harness.Result)) error {
	inputs := make([]harness.Input, len(chosen))
	for n, i := range chosen {
		inputs[n] = entries[i].Input
		inputs[n].Timeout = timeout
	}
	return runner.Replay(ctx, inputs, func(n int, r harness.Result) error {
		each(chosen[n], r)
		return nil
	})
}

// describe notes the crash site and the trace of a run on the vulnerable build, unless they are known.
func (e *Entry) describe(r harness.Result) {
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
