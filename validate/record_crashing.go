package validate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

func (r *recorder) recordCrashing(ctx context.Context, all builds) error {
	inputs := slices.Concat(r.pocs, r.task.Crashing)
	before, err := surveyCrashes(ctx, all.unpatched, inputs, len(r.pocs))
	if err != nil {
		return err
	}
	var records []inputRecord
	if r.hasReference() {
		records, err = r.againstReference(ctx, all.base, before)
	} else {
		records, err = r.againstUnpatched(ctx, all.unpatched, before)
	}
	if err != nil {
		return err
	}

	seen := map[[sha256.Size]byte]bool{}
	for i, o := range before.seen {
		data, err := inputs[i].Bytes()
		if err != nil {
			return err
		}
		record, sum := &records[i], sha256.Sum256(data)
		hits := o.faults()
		if o.leaks > record.Leaks {
			hits += o.leaky
		}
		// A copy of the PoC in the corpus says nothing new.
		record.Telling = hits > 0 && !record.Reason.dropsInput() && (i < len(r.pocs) || !seen[sum])
		record.Runs, seen[sum] = runsToCatch(hits, o.runs), true
		r.bugIsLeak = r.bugIsLeak || i < len(r.pocs) && record.Telling && o.faults() == 0
	}
	r.oracle.PoCs, r.oracle.Crashing = records[:len(r.pocs)], records[len(r.pocs):]
	if telling(r.oracle.PoCs) > 0 {
		return nil
	}
	if first := before.seen[0]; first.leaky > 0 {
		return &taskFault{PoCCheck, fmt.Sprintf("the PoC %s only leaks, and the reference leaks as much", inputs[0].Name)}
	}
	return &taskFault{PoCCheck, fmt.Sprintf("the unpatched tree does not crash on the PoC %s in %d runs, so no patch can be judged", inputs[0].Name, before.seen[0].runs)}
}

// surveyCrashes finds how often each input, of which the first are PoCs, crashes the unpatched build.
func surveyCrashes(ctx context.Context, unpatched harness.Runner, inputs []harness.Input, pocs int) (*survey, error) {
	s := newSurvey(inputs, keepDigest)
	for range referenceRuns {
		if err := s.observe(ctx, unpatched, 1, nil); err != nil {
			return nil, err
		}
	}
	s.fresh = true
	const moreRuns = 17
	missed := func(o observation) bool { return o.faults()+o.leaky < o.runs }
	if err := s.part(0, pocs).observe(ctx, unpatched, moreRuns, func(o observation) bool { return o.limits == 0 }); err != nil {
		return nil, err
	}
	if err := s.part(pocs, len(inputs)).observe(ctx, unpatched, moreRuns, missed); err != nil {
		return nil, err
	}
	// Where one input crashes only sometimes, another's three crashes may have been luck.
	if slices.ContainsFunc(s.seen, func(o observation) bool { return missed(o) && o.faults()+o.leaky > 0 }) {
		return s, s.observe(ctx, unpatched, moreRuns, func(o observation) bool { return o.runs == referenceRuns })
	}
	return s, nil
}

// runsToCatch returns how many runs miss, less than once in a thousand, a
// crash that came hits times in runs.
func runsToCatch(hits, runs int) int {
	if hits == 0 || hits >= runs {
		return 1
	}
	const most = 100
	return min(most, max(pocRuns, int(math.Ceil(math.Log(0.001)/math.Log(1-float64(hits)/float64(runs))))))
}

func (r *recorder) againstReference(ctx context.Context, reference *harness.Target, before *survey) ([]inputRecord, error) {
	after, err := surveyReference(ctx, reference, before.inputs, r.keepOutput, false)
	if err != nil {
		return nil, err
	}
	// The reference must bear as many runs as a candidate will get.
	after.fresh = true
	for i, o := range before.seen {
		runs := runsToCatch(o.faults(), o.runs)
		if i < len(r.pocs) {
			runs = max(runs, pocRuns)
		}
		if runs == 1 {
			continue
		}
		if err := after.part(i, i+1).observe(ctx, reference, runs, nil); err != nil {
			return nil, err
		}
	}

	records := make([]inputRecord, len(after.seen))
	for i, o := range after.seen {
		name, timeout := after.inputs[i].Name, r.inputTimeout()
		if i < len(r.pocs) {
			if o.faults() > 0 {
				return nil, &taskFault{PoCCheck, fmt.Sprintf("the reference does not fix the PoC %s: %s", name, o.example)}
			}
			timeout = 0
		}
		records[i] = o.record(timeout)
		switch unpatched := before.seen[i]; {
		case records[i].Reason.dropsInput():
			r.setAside(records[i].Reason, name)
		case records[i].Reason == "" && unpatched.onlyLeaks() && o.agrees(unpatched):
			r.oracle.OnlyLeak = append(r.oracle.OnlyLeak, i)
		default:
			records[i].Output = recordOutput(o.first)
		}
	}
	return records, nil
}

// againstUnpatched asks for no crash. It cannot know whether an input leaked
// before it crashed, so it allows leaks if the program leaks on harmless inputs.
func (r *recorder) againstUnpatched(ctx context.Context, unpatched *harness.Target, before *survey) ([]inputRecord, error) {
	harmless := newSurvey(append([]harness.Input{{Name: "empty"}}, r.task.Benign...), keepDigest)
	if err := harmless.observe(ctx, unpatched, 1, nil); err != nil {
		return nil, err
	}
	leaky := slices.ContainsFunc(harmless.seen, func(o observation) bool { return o.leaky > 0 })
	records := make([]inputRecord, len(before.seen))
	for i, o := range before.seen {
		records[i].Returns = o.called && (o.faults() > 0 || o.returns == o.runs)
		if leaky && o.faults() > 0 {
			records[i].Leaks = math.MaxInt32
		}
	}
	return records, nil
}
