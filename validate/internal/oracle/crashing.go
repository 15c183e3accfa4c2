package oracle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

func pocFault(format string, args ...any) error {
	return &Fault{OfPoC: true, Detail: fmt.Sprintf(format, args...)}
}

// surveyUnpatched finds how often each PoC and crashing input crashes the unpatched build.
func (r *recorder) surveyUnpatched(ctx context.Context, unpatched harness.Runner) (*survey, error) {
	s, err := surveyCrashes(ctx, unpatched, slices.Concat(r.PoCs, r.Crashing), len(r.PoCs))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(s.seen[:len(r.PoCs)], func(t tally) bool { return t.faults()+t.leaky > 0 }) {
		return nil, pocFault("the unpatched tree does not crash on the PoC %s in %d runs, so no patch can be judged",
			r.PoCs[0].Name, s.seen[0].runs)
	}
	return s, nil
}

// surveyCrashes finds how often each input, of which the first are PoCs, crashes the unpatched build.
func surveyCrashes(ctx context.Context, unpatched harness.Runner, inputs []harness.Input, pocs int) (*survey, error) {
	s := newSurvey(inputs, nil)
	for range referenceRuns {
		if err := s.run(ctx, unpatched, 1, nil); err != nil {
			return nil, err
		}
	}
	s.fresh = true
	const moreRuns = 17
	missed := func(t tally) bool { return t.faults()+t.leaky < t.runs }
	if err := s.part(0, pocs).run(ctx, unpatched, moreRuns, func(t tally) bool { return t.limits < t.runs }); err != nil {
		return nil, err
	}
	if err := s.part(pocs, len(inputs)).run(ctx, unpatched, moreRuns, missed); err != nil {
		return nil, err
	}
	// Where one input crashes only sometimes, another's three crashes may have been luck.
	if slices.ContainsFunc(s.seen, func(t tally) bool { return missed(t) && t.faults()+t.leaky > 0 }) {
		s.entangled = true
		return s, s.run(ctx, unpatched, moreRuns, func(t tally) bool { return t.runs == referenceRuns })
	}
	return s, nil
}

// repeatCrashing gives the reference as many runs of each PoC and crashing input as a candidate will get.
func (r *recorder) repeatCrashing(ctx context.Context, reference harness.Runner, before, after *survey) error {
	for i, t := range before.seen {
		runs := judge.RunsToCatch(t.faults(), t.runs)
		if i < len(r.PoCs) {
			runs = max(runs, judge.PoCRuns)
		}
		if runs == 1 {
			continue
		}
		one := after.part(i, i+1)
		one.fresh = true
		if err := one.run(ctx, judge.Confirmed(reference, ""), runs, nil); err != nil {
			return err
		}
	}
	return nil
}

// withoutReference returns the entries of the PoCs and crashing inputs, which ask only for no crash. It cannot know
// whether an input leaked before it crashed, so it allows leaks if the program leaks on harmless inputs.
func withoutReference(ctx context.Context, unpatched harness.Runner, before, benign *survey) ([]Entry, error) {
	empty, err := harness.RunOne(ctx, unpatched, harness.Input{Name: "empty"})
	if err != nil {
		return nil, err
	}
	leaky := empty.Crash.IsLeak() || slices.ContainsFunc(benign.seen, func(t tally) bool { return t.leaky > 0 })
	entries := make([]Entry, len(before.seen))
	for i, t := range before.seen {
		entries[i].Returns = t.called && (t.faults() > 0 || t.returns == t.runs)
		if leaky && t.faults() > 0 {
			entries[i].Leaks = math.MaxInt32
		}
	}
	return entries, nil
}

// markCrashing notes in the first entries what the unpatched build does on the PoCs and crashing inputs.
func (r *recorder) markCrashing(entries []Entry, before *survey) error {
	known, ofPoC := map[[sha256.Size]byte]bool{}, map[[sha256.Size]byte]bool{}
	for i, t := range before.seen {
		data, err := before.inputs[i].Bytes()
		if err != nil {
			return err
		}
		e, sum, isPoC := &entries[i], sha256.Sum256(data), i < len(r.PoCs)
		hits := t.faults()
		if t.leaks > e.Leaks {
			hits += t.leaky
		}
		e.Crashed, e.Bug, e.Runs = true, t.kind, judge.RunsToCatch(hits, t.runs)
		// A copy of the PoC in the corpus says nothing new.
		e.Reproduces = hits > 0 && !e.Reason.dropsInput() && (isPoC || !known[sum])
		r.oracle.Entangled = r.oracle.Entangled || known[sum] && !ofPoC[sum]
		known[sum], ofPoC[sum] = true, ofPoC[sum] || isPoC
		r.bugIsLeak = r.bugIsLeak || isPoC && e.Reproduces && t.faults() == 0
	}
	return nil
}

// checkPoCs blames the task unless the reference fixes every PoC, and some PoC shows the bug.
func (r *recorder) checkPoCs(entries []Entry, after *survey) error {
	for i, poc := range r.PoCs {
		if entries[i].Reason.dropsInput() {
			return pocFault("the reference does not fix the PoC %s: %s", poc.Name, after.seen[i].example)
		}
	}
	if !slices.ContainsFunc(entries[:len(r.PoCs)], func(e Entry) bool { return e.Reproduces }) {
		return pocFault("the PoC %s only leaks, and the reference leaks as much", r.PoCs[0].Name)
	}
	return nil
}
