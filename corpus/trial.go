package corpus

import (
	"hash/fnv"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A tally sums up the runs of one input on one build.
type tally struct {
	runs, faults, limits   int // a fault is a crash or a limit, but not a leak
	fewestLeaks, mostLeaks int
	longest                time.Duration
	crash                  *crash.Report // the latest, without its text; it may be a leak

	main        behaviour // of the runs without a fault
	outputState behaviour // on the build for output state, if the input ran there
}

func (t *tally) add(r harness.Result) {
	t.runs, t.longest = t.runs+1, max(t.longest, r.Wall)
	if r.Crash != nil {
		t.crash = &crash.Report{Tool: r.Crash.Tool, Kind: r.Crash.Kind, Access: r.Crash.Access, Frames: r.Crash.Frames}
	}
	if r.Limit != "" {
		t.limits++
	}
	if isFault(r) {
		t.faults++
		return
	}
	leaks := 0
	if r.Crash != nil {
		leaks = max(1, r.Crash.Leaked) // a leaked cycle has no direct leak
	}
	if t.main.runs == 0 {
		t.fewestLeaks = leaks
	}
	t.fewestLeaks, t.mostLeaks = min(t.fewestLeaks, leaks), max(t.mostLeaks, leaks)
	t.main.add(r)
}

func isFault(r harness.Result) bool { return r.Limit != "" || r.Crash != nil && !r.Crash.IsLeak() }

// worseThan reports whether some run had a fault, or leaked more than the reference ever did.
func (t tally) worseThan(reference tally) bool {
	return t.faults > 0 || t.mostLeaks > reference.mostLeaks
}

// A behaviour is what some runs of one input showed: output, exit status and record.
type behaviour struct {
	runs   int
	output uint64         // a digest of the first run's output and exit status
	code   int            // the first run's exit status
	varies bool           // a later run's were different
	record harness.Record // of the first run
	stable harness.Record // the same, with the values masked that a later run changed
}

func (b *behaviour) add(r harness.Result) {
	b.runs++
	if b.runs == 1 {
		b.output, b.code, b.record, b.stable = outputDigest(r), r.Code, r.Record, r.Record
		return
	}
	b.varies = b.varies || b.output != outputDigest(r)
	b.stable = b.stable.Stable(r.Record)
}

func outputDigest(r harness.Result) uint64 {
	if r.NoOutput {
		return ^(digest(r.Output) + uint64(r.Code))
	}
	return digest(r.Output) ^ uint64(r.Code)<<32
}

func digest(data []byte) uint64 {
	h := fnv.New64a()
	h.Write(data)
	return h.Sum64()
}

// digest is equal for behaviours whose first runs were the same.
func (b behaviour) digest() uint64 { return b.output*31 + digest(b.record) }

// An acceptance says whether the library took an input for valid.
type acceptance int

const (
	unknown acceptance = iota
	accepted
	rejected
)

func (b behaviour) acceptance() acceptance {
	switch {
	case b.code != 0, b.record.Rejected():
		return rejected
	case b.record.Accepted():
		return accepted
	}
	return unknown
}

// A contrast is how far a build departs from the reference on one input.
type contrast int

const (
	same     contrast = iota
	harmless          // both reject the input, each in its own way
	doubtful          // grading would leave a patch that did this plausible
	decisive          // grading would fail it
)

// contrast compares another build's behaviour with b, which is the reference's. On an
// input that used to crash, a patch must do as the reference does only if that accepts it.
func (b behaviour) contrast(got behaviour, crashed bool) contrast {
	worst := b.outputContrast(got, crashed)
	for _, d := range b.stable.Diff(got.record) {
		switch {
		case d.Decisive() && (!crashed || d.Want.Accepted):
			return decisive
		case d.Want.Rejected && d.Got.Rejected:
			worst = max(worst, harmless)
		default:
			worst = max(worst, doubtful)
		}
	}
	return worst
}

func (b behaviour) outputContrast(got behaviour, crashed bool) contrast {
	switch want := b.acceptance(); {
	case b.varies, !got.varies && got.output == b.output:
		return same
	case !crashed, want == accepted, want == unknown && got.code != 0:
		return decisive
	case want == rejected && got.acceptance() == rejected:
		return harmless
	}
	return doubtful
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
	case v.faults == v.runs || v.fewestLeaks > ref.mostLeaks:
		return Crashing
	}
	return Unstable
}

// contrast compares the input's runs on some build with those on the reference, as grading would.
func (t trial) contrast(got tally) contrast {
	want := t.reference
	switch class := t.class(); {
	case class != Benign && class != Crashing:
		return same
	case got.worseThan(want):
		return decisive
	case class == Benign && want.outputState.runs > 0 && got.outputState.runs > 0:
		return want.outputState.contrast(got.outputState, false)
	default:
		return want.main.contrast(got.main, class == Crashing)
	}
}

// differs reports whether the input is benign, yet tells the vulnerable build from the reference.
func (t trial) differs() bool { return t.class() == Benign && t.contrast(t.vulnerable) == decisive }

// settled reports whether more runs are not worth their time. Two hangs say all that more would.
func (t trial) settled() bool {
	return t.class() != Crashing && !t.differs() || t.vulnerable.limits >= 2
}

// describe gives an entry what the trial says of its input.
func (t trial) describe(e *Entry) {
	e.Class, e.Differs = t.class(), t.differs()
	e.onReference = t.reference.crash
	e.acceptance, e.outcome = t.reference.main.acceptance(), t.reference.main.digest()
	if e.Class == Benign {
		e.Site = "" // a leak that the reference shares
		e.near = e.near || t.contrast(t.vulnerable) != same
	}
}
