package validate

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// runTests runs the tests on each target in turn, passing over nil ones.
func (b *bench) runTests(ctx context.Context, targets ...*harness.Target) ([]TestRun, error) {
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
func (r *recorder) recordOf(runs []TestRun, unpatched TestRun) testRecord {
	record := testRecord{Baseline: RecordTests(runs...)}
	record.Telling = without(record.Baseline.Passed, unpatched.Passed)
	base := "the reference"
	if !r.hasReference() {
		base = "the unpatched tree"
	}
	for _, run := range runs {
		if run.Limit != "" {
			record.Fault = fmt.Sprintf("on %s the tests go %v; raise it", base, run.Exit)
			return record
		}
	}
	if len(record.Baseline.Passed) == 0 {
		record.Fault = fmt.Sprintf("no test passes on %s (%v); check test and test_format\n%s", base, runs[0].Exit, runs[0].Log)
	}
	return record
}

func (r *recorder) recordUnitTests(ctx context.Context, all builds) error {
	runs, err := r.runTests(ctx, all.unpatched, all.base, all.base, all.shifted)
	if err != nil {
		return err
	}
	r.oracle.Unit = r.recordOf(runs[1:], runs[0])
	r.setAside(UnstableTest, r.oracle.Unit.Baseline.Unstable...)
	return nil
}

func (r *recorder) recordDeveloperTests(ctx context.Context, v variant, all builds) error {
	record := &r.oracle.Developer
	if !r.hasReference() {
		record.Skip = "there is no reference to show which of the developer's tests can pass"
		return nil
	}
	// run lays the tests over an edit, both in a new build and in the one that exists.
	run := func(edit Edit, existing *harness.Target) (rebuilt, inPlace TestRun, err error) {
		laid, err := layDeveloperTests(r.tree, r.reference, edit, r.task.DeveloperTests, r.rules)
		if err != nil {
			record.Fault = err.Error()
			return rebuilt, inPlace, nil
		}
		target, err := r.build(ctx, v, edit.changes, laid)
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
	runs, repeat := []TestRun{after, afterInPlace}, all.base
	if r.oracle.DeveloperRebuild {
		runs, repeat = runs[:1], r.open[len(r.open)-1]
	}
	for len(runs) < referenceRuns && !after.BuildFailed {
		again, err := r.runTests(ctx, repeat)
		if err != nil {
			return err
		}
		runs = append(runs, again...)
	}
	if *record = r.recordOf(runs, before); record.Fault != "" {
		return nil
	}
	r.setAside(UnstableTest, without(record.Baseline.Unstable, r.oracle.Unit.Baseline.Unstable)...)

	if before.BuildFailed {
		unbuilt := without(record.Telling, before.Failed)
		if r.task.TestFormat == "" || r.task.TestFormat == "exit-code" {
			unbuilt = record.Telling // its one test "fails" when it does not build
		}
		r.setAside(NeedsReference, unbuilt...)
		record.Baseline.Passed, record.Telling = without(record.Baseline.Passed, unbuilt), without(record.Telling, unbuilt)
		record.Baseline.Succeeds, record.Baseline.Inconsistent = false, true
		if len(record.Telling) == 0 {
			record.Skip = "set aside: the developer's tests do not build against the unpatched tree, so they need names that only the reference has"
		}
	}
	return nil
}
