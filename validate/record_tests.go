package validate

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// runTests runs the tests on each target in turn, passing over nil ones.
func (b *basis) runTests(ctx context.Context, targets ...*harness.Target) ([]TestRun, error) {
	var runs []TestRun
	for _, target := range targets {
		if target == nil {
			continue
		}
		run, err := b.tests(target)(ctx)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// recordOf makes the record of the reference's runs, given a run on the unpatched tree.
func (r *recorder) recordOf(runs []TestRun, unpatched TestRun) (testRecord, error) {
	record := testRecord{Baseline: RecordTests(runs...)}
	record.Telling = without(record.Baseline.Passed, unpatched.Passed)
	base := "the reference"
	if !r.hasReference() {
		base = "the unpatched tree"
	}
	for _, run := range runs {
		if run.Limit != "" {
			// The machine may only have been busy, so this is not kept.
			return record, fmt.Errorf("on %s the tests went %v; raise it", base, run.Exit)
		}
	}
	if len(record.Baseline.Passed) == 0 {
		record.Fault = fmt.Sprintf("no test passes on %s (%v); check test and test_format\n%s", base, runs[0].Exit, runs[0].Log)
	}
	return record, nil
}

// repeatTests adds runs of the tests until there are enough: in target, or in
// new builds with the changes if the tests work only once in a tree.
func (r *recorder) repeatTests(ctx context.Context, v variant, runs []TestRun, target *harness.Target, changes ...[]patch.Change) (_ []TestRun, err error) {
	for len(runs) < referenceRuns {
		if r.oracle.TestsRunOnce {
			if target, err = r.build(ctx, v, changes...); err != nil {
				return nil, err
			}
		}
		run, err := r.tests(target)(ctx)
		if err != nil {
			return nil, err
		}
		if !r.oracle.TestsRunOnce && len(run.Passed) == 0 && len(runs[0].Passed) > 0 {
			r.oracle.TestsRunOnce = true
			continue
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (r *recorder) recordUnitTests(ctx context.Context, v variant, all builds) error {
	runs, err := r.runTests(ctx, all.base, all.shifted)
	if err != nil {
		return err
	}
	if runs, err = r.repeatTests(ctx, v, runs, all.base, r.reference.kept.Changes); err != nil {
		return err
	}
	unpatched := runs[0]
	if r.hasReference() {
		if unpatched, err = r.tests(all.unpatched)(ctx); err != nil {
			return err
		}
	}
	r.oracle.Unit, err = r.recordOf(runs, unpatched)
	r.setAside(UnstableTest, r.oracle.Unit.Baseline.Unstable...)
	return err
}

func (r *recorder) recordDeveloperTests(ctx context.Context, v variant, all builds) error {
	record := &r.oracle.Developer
	if !r.hasReference() {
		record.Skip = "there is no reference to show which of the developer's tests can pass"
		return nil
	}
	// run lays the tests over an edit, both in a new build and in the one that exists.
	var laid []patch.Change
	var target *harness.Target
	run := func(edit Edit, existing *harness.Target) (rebuilt, inPlace TestRun, err error) {
		laid, err = policy.DeveloperTests(r.tree, r.reference.kept, edit.kept, r.task.DeveloperTests, policy.Rules(r.rules))
		if err != nil {
			record.Fault = err.Error()
			return rebuilt, inPlace, nil
		}
		target, err = r.build(ctx, v, edit.kept.Changes, laid)
		if isBuildFailure(err) {
			return TestRun{BuildFailed: true, Exit: harness.Exit{Code: 1}, Log: err.Error()}, inPlace, nil
		} else if err != nil {
			return rebuilt, inPlace, err
		}
		if err := existing.Edit(ctx, boxEdits(laid)); err != nil {
			return rebuilt, inPlace, err
		}
		runs, err := r.runTests(ctx, target, existing)
		if err != nil {
			return rebuilt, inPlace, err
		}
		return runs[0], runs[1], nil
	}
	before, beforeInPlace, err := run(Edit{}, all.unpatched)
	if err != nil || record.Fault != "" {
		return err
	}
	after, afterInPlace, err := run(r.reference, all.base)
	if err != nil || record.Fault != "" {
		return err
	}

	// A candidate is spared a second build only where that is seen to change nothing.
	same := func(a, b TestRun) bool { return a.Exit == b.Exit && slices.Equal(a.Passed, b.Passed) }
	r.oracle.DeveloperRebuild = !same(before, beforeInPlace) || !same(after, afterInPlace)
	runs := []TestRun{after}
	if !r.oracle.DeveloperRebuild {
		runs = append(runs, afterInPlace)
	}
	if target != nil {
		if runs, err = r.repeatTests(ctx, v, runs, target, r.reference.kept.Changes, laid); err != nil {
			return err
		}
	}
	if *record, err = r.recordOf(runs, before); err != nil || record.Fault != "" {
		return err
	}
	r.setAside(UnstableTest, without(record.Baseline.Unstable, r.oracle.Unit.Baseline.Unstable)...)

	if before.BuildFailed {
		unbuilt := without(record.Telling, before.Failed)
		r.setAside(NeedsReference, unbuilt...)
		record.Baseline.Passed, record.Telling = without(record.Baseline.Passed, unbuilt), without(record.Telling, unbuilt)
		record.Baseline.Succeeds, record.Baseline.Inconsistent = false, true
		if len(record.Telling) == 0 {
			record.Skip = "set aside: the developer's tests do not build against the unpatched tree, so they need names that only the reference has"
		}
	}
	return nil
}
