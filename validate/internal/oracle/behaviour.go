package oracle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// recordInputs returns the entries of one variant, with the reference's behaviour if that is to be compared.
// Before is what the main build of the unpatched tree does on the PoCs and crashing inputs.
func (r *recorder) recordInputs(ctx context.Context, all *builds, before *survey, compared bool) ([]Entry, error) {
	entries, after, err := r.surveyBase(ctx, all, before, compared)
	if err != nil {
		return nil, err
	}
	if err := r.markCrashing(entries, before); err != nil {
		return nil, err
	}
	if isMain := all.Builder == r.Main.Builder; isMain {
		if err := r.checkPoCs(entries, after); err != nil {
			return nil, err
		}
	}
	for i, in := range r.inputs() {
		if i >= len(before.inputs) {
			if err := r.checkRecorded(in.Name, &entries[i]); err != nil {
				return nil, err
			}
		}
		if entries[i].Reason != "" {
			r.oracle.SetAside = append(r.oracle.SetAside, SetAside{in.Name, entries[i].Reason, "", r.oracle.IDs[i]})
		}
	}
	if compared {
		r.oracle.Unobserved = all.base.Unobserved()
	}

	// Each other build loosens the entries wherever a correct fix may differ from the reference.
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Want != nil }) || r.Recipe.Test != "" {
		if err := r.buildShifted(ctx, all); err != nil {
			return nil, err
		}
	}
	if all.shifted != nil && compared {
		if err := r.compareShifted(ctx, all.shifted, entries); err != nil {
			return nil, err
		}
	}
	if !r.HasReference() {
		return entries, nil
	}
	if err := r.compareUnpatched(ctx, all.unpatched, entries, before); err != nil {
		return nil, err
	}
	if err := r.compareControls(ctx, all.Variant, entries); err != nil {
		return nil, err
	}
	return entries, r.markAccepted(entries)
}

// surveyBase runs the reference on every input; or without one, the unpatched tree on the benign inputs.
func (r *recorder) surveyBase(ctx context.Context, all *builds, before *survey, compared bool) ([]Entry, *survey, error) {
	inputs, store := r.Benign, r.store
	if r.HasReference() {
		inputs = r.inputs()
	}
	if !compared || len(inputs) == 0 {
		store = nil
	}
	after, err := surveyReference(ctx, all.base, inputs, store)
	if err != nil {
		return nil, nil, err
	}
	var entries []Entry
	r.oracle.Entangled = r.oracle.Entangled || r.oracle.Serial || before.entangled || after.entangled
	if r.HasReference() {
		err = r.repeatCrashing(ctx, all.base, before, after)
	} else {
		entries, err = withoutReference(ctx, all.unpatched, before, after)
		r.oracle.Entangled = r.oracle.Entangled || slices.ContainsFunc(entries, func(e Entry) bool { return e.Leaks > 0 })
	}
	for _, t := range after.seen {
		timeout := cmp.Or(r.Recipe.Timeouts.Input, harness.DefaultInputTimeout)
		if len(entries) < len(r.PoCs) {
			timeout = 0 // a PoC cannot be left out
		}
		entries = append(entries, t.entry(timeout))
	}
	return entries, after, err
}

// checkRecorded holds the reference's output against the one that the task records, if it records any.
func (r *recorder) checkRecorded(name string, e *Entry) error {
	if r.Outputs == nil || e.Reason != "" || e.Want == nil {
		return nil
	}
	output, err := fs.ReadFile(r.Outputs, name+".output")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if recorded := (judge.Behaviour{Code: e.Want.Code, Output: output}); err != nil || recorded.Sum() != e.Want.Digest {
		e.Reason, e.Want = NotAsRecorded, nil
	}
	return nil
}

// replay runs the wanted inputs, of those in use, once on another build. It passes each run that came to its end to
// each, with how it differs from the reference's.
func (r *recorder) replay(ctx context.Context, target *harness.Target, entries []Entry, wanted func(int) bool,
	each func(i int, result harness.Result, d judge.Difference) error,
) error {
	var inputs []harness.Input
	var indexes []int
	for i, in := range r.inputs() {
		if !entries[i].Reason.dropsInput() && wanted(i) {
			inputs, indexes = append(inputs, in), append(indexes, i)
		}
	}
	return judge.Confirmed(target, "").Replay(ctx, inputs, func(n int, result harness.Result) error {
		if judge.Fatal(result) {
			return nil
		}
		d, err := entries[indexes[n]].asCase(inputs[n], r.store).Compare(result)
		if err != nil {
			return err
		}
		return each(indexes[n], result, d)
	})
}

// listSetAside lists the marked inputs in the task's order, whichever worker ran them first.
func (r *recorder) listSetAside(marked map[int]bool, reason Reason, control string) {
	for i, in := range r.inputs() {
		if marked[i] {
			r.oracle.SetAside = append(r.oracle.SetAside, SetAside{in.Name, reason, control, r.oracle.IDs[i]})
		}
	}
}

// compareShifted sets aside the outputs and the values that show line numbers.
func (r *recorder) compareShifted(ctx context.Context, shifted *harness.Target, entries []Entry) error {
	marked := map[int]bool{}
	compared := func(i int) bool { return entries[i].Want != nil }
	err := r.replay(ctx, shifted, entries, compared, func(i int, _ harness.Result, d judge.Difference) error {
		e := &entries[i]
		_, err := r.store.mask(e.Want, d.Got.Record)
		if !d.Want.AnyOutput && d.Want.Sum() != d.Got.Sum() {
			e.ignoreOutput(LineNumbers)
			marked[i] = true
		}
		return err
	})
	r.listSetAside(marked, LineNumbers, "")
	return err
}

// compareUnpatched marks the inputs whose behaviour the reference changes, and those on which the bug only leaks.
func (r *recorder) compareUnpatched(ctx context.Context, unpatched *harness.Target, entries []Entry, before *survey) error {
	crashing := len(before.seen)
	ends := func(i int) bool { return i >= crashing || before.seen[i].faults() == 0 }
	leaks := leakAllowance{}
	err := r.replay(ctx, unpatched, entries, ends, func(i int, result harness.Result, d judge.Difference) error {
		e := &entries[i]
		if i < crashing {
			e.OnlyLeaks = d.Severity == judge.Same
			return nil
		}
		e.Affected, e.Distinguishes = d.Severity != judge.Same, d.Severity == judge.Wrong
		leaks[i] = judge.Leaked(result)
		return nil
	})
	r.allowLeaks(entries, leaks)
	return err
}

// compareControls sets aside the inputs on which a fix that must be solved differs from the reference.
func (r *recorder) compareControls(ctx context.Context, v Variant, entries []Entry) error {
	for _, control := range r.passControls() {
		r.progress("building " + control.Name)
		edit, err := policy.Apply(r.Tree, control.Diff, r.Rules)
		if err != nil {
			return faultf("the control %s cannot be used: %v", control.Name, err)
		}
		target, err := r.build(ctx, v, edit.Changes)
		if err != nil {
			return blameTask("the control "+control.Name+" does not build", err)
		}
		marked, leaks := map[int]bool{}, leakAllowance{}
		all := func(int) bool { return true }
		err = r.replay(ctx, target, entries, all, func(i int, result harness.Result, d judge.Difference) error {
			e := &entries[i]
			if d.Severity >= judge.Doubtful {
				e.Reason, e.Want, e.Distinguishes = ControlDisagrees, nil, false
				marked[i] = true
			}
			if !e.Crashed {
				leaks[i] = judge.Leaked(result)
			}
			return nil
		})
		r.listSetAside(marked, ControlDisagrees, control.Name)
		r.allowLeaks(entries, leaks)
		if err := errors.Join(err, target.Close()); err != nil {
			return err
		}
	}
	return nil
}

// A leakAllowance holds how many objects another build leaks on each benign input, by the index of its entry.
type leakAllowance map[int]int

// allowLeaks tolerates leaks that the reference mends in passing, since they are
// not new. Crashing inputs, whose old leaks cannot be seen, get the largest allowance.
func (r *recorder) allowLeaks(entries []Entry, leaks leakAllowance) {
	if r.bugIsLeak {
		return
	}
	most := 0
	for i, leaked := range leaks {
		more := max(0, leaked-entries[i].Leaks)
		entries[i].Leaks += more
		most = max(most, more)
	}
	r.oracle.Entangled = r.oracle.Entangled || most > 0
	for i := range len(r.PoCs) + len(r.Crashing) {
		entries[i].Leaks += most
	}
}

// markAccepted marks the crashing inputs that the reference processes to the end, which a guard would turn down.
// Where its results do not say that it accepts them, they count only if they differ from input to input: a
// constant is as likely to be the reference's own way of turning them down.
func (r *recorder) markAccepted(entries []Entry) error {
	var unsure []int
	var cases []judge.Case
	for i, e := range entries {
		if !e.Reproduces || e.OnlyLeaks || e.Want == nil {
			continue
		}
		want, err := r.store.load(*e.Want)
		switch {
		case err != nil:
			return err
		case want.Rejects():
		case want.Record.Accepted():
			entries[i].Distinguishes = true
		default:
			unsure, cases = append(unsure, i), append(cases, e.asCase(harness.Input{}, r.store))
		}
	}
	varied, err := judge.Varied(cases)
	for _, i := range unsure {
		entries[i].Distinguishes = varied
	}
	return err
}
