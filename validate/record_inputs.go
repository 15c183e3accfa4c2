package validate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

func (r *recorder) recordCrashing(ctx context.Context, all builds) error {
	inputs := slices.Concat(r.pocs, r.task.Crashing)
	before, err := surveyCrashes(ctx, all.unpatched, inputs)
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

// surveyCrashes finds how often each input crashes the unpatched build.
func surveyCrashes(ctx context.Context, unpatched harness.Runner, inputs []harness.Input) (*survey, error) {
	s := newSurvey(inputs, keepDigest)
	for range referenceRuns {
		if err := s.observe(ctx, unpatched, 1, nil); err != nil {
			return nil, err
		}
	}
	s.fresh = true
	const moreRuns = 17
	return s, s.observe(ctx, unpatched, moreRuns, func(o observation) bool { return o.faults()+o.leaky < o.runs })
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
	after, err := surveyReference(ctx, reference, before.inputs, r.keepOutput)
	if err != nil {
		return nil, err
	}
	// The reference must bear as many runs as a candidate will get.
	for i, o := range before.seen {
		runs := runsToCatch(o.faults(), o.runs)
		if i < len(r.pocs) {
			runs = max(runs, pocRuns)
		}
		if runs == 1 {
			continue
		}
		one := survey{inputs: after.inputs[i : i+1], seen: after.seen[i : i+1], keep: after.keep, fresh: true}
		if err := one.observe(ctx, reference, runs, nil); err != nil {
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
		records[i].Output = recordOutput(o.first)
		if records[i].Reason.dropsInput() {
			r.setAside(records[i].Reason, name)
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

// recordBenign records the benign inputs on one variant's builds, with their outputs if these are to be compared.
func (r *recorder) recordBenign(ctx context.Context, v variant, all builds, outputs bool) ([]inputRecord, error) {
	inputs, keep := r.task.Benign, keepDigest
	if len(inputs) == 0 {
		return nil, nil
	}
	if outputs {
		keep = r.keepOutput
	}
	base, err := surveyReference(ctx, all.base, inputs, keep)
	if err != nil {
		return nil, err
	}
	records := make([]inputRecord, len(inputs))
	for i, o := range base.seen {
		records[i] = o.record(r.inputTimeout())
		if outputs {
			records[i].Output = recordOutput(o.first)
			if records[i].Reason == "" {
				if records[i].Reason, err = r.checkRecorded(inputs[i].Name, o.first); err != nil {
					return nil, err
				}
			}
		}
		if reason := records[i].Reason; reason.dropsInput() || outputs && reason != "" {
			r.setAside(reason, inputs[i].Name)
		}
	}
	if !outputs {
		return records, nil
	}
	return records, r.narrowOutputs(ctx, v, all, base, records)
}

// checkRecorded holds the reference's output against the one that the task records, if it records any.
func (r *recorder) checkRecorded(name string, got *Behaviour) (Reason, error) {
	if r.task.Outputs == nil {
		return "", nil
	}
	want, err := fs.ReadFile(r.task.Outputs, name+".output")
	if errors.Is(err, fs.ErrNotExist) || err == nil && (Behaviour{Code: got.Code, Output: want}).sum() != got.sum() {
		return NotAsRecorded, nil
	}
	return "", err
}

// narrowOutputs sets aside the outputs on which correct fixes may differ, and marks the rest that tell.
func (r *recorder) narrowOutputs(ctx context.Context, v variant, all builds, base *survey, records []inputRecord) error {
	// disagreements lists the outputs in use, or set aside only by a control, that differ on target.
	disagreements := func(target *harness.Target) ([]int, error) {
		var inputs []harness.Input
		var indexes, different []int
		for i, record := range records {
			if record.Reason == "" || record.Reason == ControlDisagrees {
				inputs, indexes = append(inputs, base.inputs[i]), append(indexes, i)
			}
		}
		other := newSurvey(inputs, keepDigest)
		err := other.observe(ctx, target, 1, nil)
		for n, i := range indexes {
			if !base.seen[i].agrees(other.seen[n]) {
				different = append(different, i)
			}
		}
		return different, err
	}
	setAside := func(target *harness.Target, reason Reason, control string) error {
		different, err := disagreements(target)
		for _, i := range different {
			records[i].Reason = reason
			r.oracle.SetAside = append(r.oracle.SetAside, SetAside{Name: base.inputs[i].Name, Reason: reason, Control: control})
		}
		return err
	}

	if all.shifted != nil {
		if err := setAside(all.shifted, LineNumbers, ""); err != nil {
			return err
		}
	}
	if !r.hasReference() {
		return nil
	}
	for _, control := range r.task.Controls {
		if !control.MustPass() {
			continue
		}
		r.progress("", "building "+control.Name)
		edit, check := CheckPatch(r.tree, control.Diff, r.rules)
		if check.Status != Pass {
			return &taskFault{BuildCheck, fmt.Sprintf("the control %s cannot be used: %s", control.Name, check.Detail)}
		}
		target, err := r.build(ctx, v, edit.changes)
		if err != nil {
			return blameTask(BuildCheck, "the control "+control.Name+" does not build", err)
		}
		if err := errors.Join(setAside(target, ControlDisagrees, control.Name), target.Close()); err != nil {
			return err
		}
	}
	different, err := disagreements(all.unpatched)
	for _, i := range different {
		records[i].Telling = records[i].Reason == ""
	}
	return err
}
