package validate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/patchbench/patchbench/harness"
)

// recordBenign records the benign inputs on one variant's builds, with their outputs if these are to be compared.
func (r *recorder) recordBenign(ctx context.Context, v variant, all builds, outputs bool) ([]inputRecord, error) {
	inputs, keep := r.compared(&r.oracle), keepDigest
	if len(inputs) == 0 {
		return nil, nil
	}
	if outputs {
		keep = r.keepOutput
	}
	base, err := surveyReference(ctx, all.base, inputs, keep, outputs)
	if err != nil {
		return nil, err
	}
	records := make([]inputRecord, len(inputs))
	for i, o := range base.seen {
		records[i] = o.record(r.inputTimeout())
		records[i].Guest = i >= len(r.task.Benign)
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
	return records, r.compareBuilds(ctx, v, all, benignRecords{base, records})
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

// benignRecords are the records of a survey of the reference.
type benignRecords struct {
	base    *survey
	records []inputRecord
}

// differences runs the inputs in use on another build. It returns those whose
// recorded output differs there, and how many more objects each input leaks.
func (b benignRecords) differences(ctx context.Context, target *harness.Target) (different []int, moreLeaks map[int]int, err error) {
	var inputs []harness.Input
	var indexes []int
	for i, record := range b.records {
		if !record.Reason.dropsInput() {
			inputs, indexes = append(inputs, b.base.inputs[i]), append(indexes, i)
		}
	}
	other := newSurvey(inputs, keepDigest)
	err = other.observe(ctx, target, 1, nil)
	moreLeaks = map[int]int{}
	for n, i := range indexes {
		record := b.records[i]
		if record.Output != nil && (record.Reason == "" || record.Reason == ControlDisagrees) && !b.base.seen[i].agrees(other.seen[n]) {
			different = append(different, i)
		}
		if more := other.seen[n].leaks - record.Leaks; more > 0 && !record.Guest {
			moreLeaks[i] = more
		}
	}
	return different, moreLeaks, err
}

// compareBuilds loosens the records wherever a correct fix may differ from the
// reference, and marks the remaining outputs that tell.
func (r *recorder) compareBuilds(ctx context.Context, v variant, all builds, b benignRecords) error {
	setAside := func(target *harness.Target, reason Reason, control string) error {
		different, moreLeaks, err := b.differences(ctx, target)
		r.allowLeaks(b.records, moreLeaks)
		for _, i := range different {
			b.records[i].Reason = reason
			r.oracle.SetAside = append(r.oracle.SetAside, SetAside{Name: b.base.inputs[i].Name, Reason: reason, Control: control})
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
		target, err := r.build(ctx, v, edit.kept.Changes)
		if err != nil {
			return blameTask("the control "+control.Name+" does not build", err)
		}
		if err := errors.Join(setAside(target, ControlDisagrees, control.Name), target.Close()); err != nil {
			return err
		}
	}
	different, moreLeaks, err := b.differences(ctx, all.unpatched)
	r.allowLeaks(b.records, moreLeaks)
	for _, i := range different {
		if record := &b.records[i]; record.Guest {
			record.Output = nil // on this build the bug shows in it
		} else {
			record.Telling = record.Reason == ""
		}
	}
	return err
}

// allowLeaks tolerates leaks that the reference mends in passing, since they are
// not new. Crashing inputs, whose old leaks cannot be seen, get the largest allowance.
func (r *recorder) allowLeaks(records []inputRecord, more map[int]int) {
	if r.bugIsLeak || !r.hasReference() {
		return
	}
	most := 0
	for i, n := range more {
		records[i].Leaks, most = records[i].Leaks+n, max(most, n)
	}
	for _, crashing := range [][]inputRecord{r.oracle.PoCs, r.oracle.Crashing} {
		for i := range crashing {
			crashing[i].Leaks += most
		}
	}
}

// disturbOneAnother reports whether some inputs give varying output side by side
// but not one at a time, as when the target writes a file of a fixed name.
func disturbOneAnother(ctx context.Context, target *harness.Target, inputs []harness.Input) (bool, error) {
	varying := func(runner harness.Runner) (int, error) {
		s := newSurvey(inputs[:min(len(inputs), 100)], keepDigest)
		for range 2 {
			if err := s.observe(ctx, runner, 1, nil); err != nil {
				return 0, err
			}
		}
		return s.varying(), nil
	}
	together, err := varying(target)
	if err != nil || together == 0 {
		return false, err
	}
	alone, err := varying(target.OneAtATime())
	return alone < (together+1)/2, err
}
