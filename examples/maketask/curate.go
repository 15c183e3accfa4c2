package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/validate"
)

func (m *maker) curate(ctx context.Context) (string, error) {
	record := sync.OnceValues(func() (*standard, error) { return m.recordStandard(ctx, m.fix.After, true) })
	err := m.parts.Minimize(ctx, func(ctx context.Context, trial curate.Trial) (string, error) {
		defer m.closeTargets()
		if !trial.Fixed {
			return objection(m.checkBug(ctx, trial.Tree))
		}
		want, err := record()
		if err != nil {
			return "", err
		}
		return objection(m.checkFixed(ctx, trial.Tree, want))
	})
	count := map[curate.Role]int{}
	for _, h := range m.parts.Hunks {
		count[h.Role]++
	}
	return fmt.Sprintf("hunks: %d kept, %d unrelated, %d of tests, %d of notes",
		count[curate.Source], count[curate.Unrelated], count[curate.Test], count[curate.Note]), err
}

// A standard is what a fixed tree does, for others to be held to.
type standard struct {
	crashing, benign []validate.Case
	tests            validate.TestBaseline
	outputs          bool
}

// recordStandard records the corpora, and either the tests or the outputs. A
// hunk that only changes output may be unrelated; a rewrite must change none.
func (m *maker) recordStandard(ctx context.Context, fixed fs.FS, tests bool) (*standard, error) {
	target, err := m.build(ctx, "the fixed tree", fixed, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	s := &standard{outputs: !tests}
	if s.crashing, _, err = validate.RecordCases(ctx, target, slices.Concat(m.recipe.PoCs, m.Crashing.inputs())); err != nil {
		return nil, err
	}
	if s.benign, _, err = validate.RecordCases(ctx, target, m.Benign.inputs()); err != nil || !tests {
		return s, err
	}
	run, err := m.tests(target)(ctx)
	if s.tests = validate.RecordTests(run); err == nil && len(s.tests.Passed) == 0 {
		m.note("no test passes at the fix, so its hunks were judged by the corpora alone")
	}
	return s, errors.Join(err, target.Save(ctx, m.compilerCache(), false))
}

func (m *maker) tests(target *harness.Target) validate.TestRunner {
	return validate.TargetTests(target, m.recipe.TestFormat, m.recipe.TestPattern)
}

// checkFixed rejects a tree that falls short of the standard.
func (m *maker) checkFixed(ctx context.Context, tree fs.FS, want *standard) error {
	target, err := m.buildFixed(ctx, tree)
	if err != nil {
		return err
	}
	checks := []func() validate.Check{
		func() validate.Check { return validate.CheckSecurity(ctx, target, want.crashing) },
		func() validate.Check { return validate.CheckSanitizerRegression(ctx, target, want.benign) },
	}
	if want.outputs {
		checks = append(checks, func() validate.Check { return validate.CheckOutputState(ctx, target, want.benign) })
	} else if len(want.tests.Passed) > 0 {
		checks = append(checks, func() validate.Check { return validate.CheckUnitTests(ctx, m.tests(target), want.tests) })
	}
	for _, check := range checks {
		switch c := check(); c.Status {
		case validate.Fail:
			return reject("%s fails: %s", c.Name, c.Detail)
		case validate.Errored:
			return errors.New(c.Detail)
		}
	}
	return nil
}

// checkBug rejects a tree that does not crash as the bug does.
func (m *maker) checkBug(ctx context.Context, tree fs.FS) error {
	_, report, err := m.buildVulnerable(ctx, tree)
	if err == nil && report.Kind != m.Crash.Kind && !crash.SameBug(report, m.Crash) {
		return reject("the PoC crashes otherwise: %v", report)
	}
	return err
}

// withdrawTests takes the fix's tests and notes out of the final tree, and keeps
// the tests for grading if they fail before the reference and pass after it.
func (m *maker) withdrawTests(ctx context.Context) (string, error) {
	vulnerable, fixed, err := m.trees(ctx)
	if err != nil {
		return "", err
	}
	before, beforeErr := m.parts.Withdraw(vulnerable, undo)
	after, afterErr := m.parts.Withdraw(fixed, undo)
	if err := errors.Join(beforeErr, afterErr); errors.Is(err, curate.ErrEntangled) {
		return "", rejection{err}
	} else if err != nil {
		return "", err
	}
	for _, name := range after.Gone {
		m.note("the tests that the fix put in %s are no longer there", name)
	}
	if err := m.setTrees(ctx, before.Tree, after.Tree); err != nil {
		return "", err
	}
	// Admission would find this too, but only after all the fuzzing.
	good, err := m.runTests(ctx, fixed)
	if err != nil {
		return "", err
	} else if !good.OK() {
		return "", reject("the test command fails at %.7s, even with the fix (%v); failing: %q\n%s", m.Search.Commit, good.Exit, good.Failed[:min(len(good.Failed), 10)], good.Log)
	}
	if after.Tests == nil {
		return "the fix has no tests here", nil
	}
	bad, err := m.runTests(ctx, vulnerable)
	if err != nil {
		return "", err
	}
	telling := slices.DeleteFunc(good.Passed, func(name string) bool { return slices.Contains(bad.Passed, name) })
	if len(telling) == 0 {
		m.note("the fix's tests left the tree but are not developer tests: under the test command, none fails before the fix and passes after it")
		return "the fix's tests do not show the bug", nil
	}
	m.DeveloperTests = after.Tests
	return fmt.Sprintf("the fix's tests are hidden; failing before the reference and passing after it: %d", len(telling)), nil
}

func (m *maker) runTests(ctx context.Context, tree fs.FS) (validate.TestRun, error) {
	target, err := m.build(ctx, "the tree with the fix's tests", tree, harness.ForReplay)
	if err != nil {
		return validate.TestRun{}, err
	}
	run, err := m.tests(target)(ctx)
	return run, errors.Join(err, target.Save(ctx, m.compilerCache(), false))
}

func undo(tree, base fs.FS, diff []byte) (fs.FS, []string, error) {
	applied, err := transplant.Carry(tree, diff, transplant.CarryOptions{Reverse: true, Base: base})
	if _, misfit := errors.AsType[*transplant.PatchError](err); misfit {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	return applied.Tree, applied.Changed, nil
}
