package validate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A TestRun is the result of one run of a project's tests.
type TestRun struct {
	harness.Exit
	Passed, Failed []string // skipped tests are in neither
	// Inconsistency says how the log contradicts itself, as when a program prints results of its own.
	Inconsistency string
	// Unread says why part of the log could not be read, if so.
	Unread string
	// BuildFailed says that some tests did not compile or link.
	BuildFailed bool
	// Log is the end of the output, as evidence.
	Log string
}

func (r TestRun) internal() testlog.Run {
	run := judge.EndedWith(r.Exit)
	run.Passed, run.Failed, run.Inconsistency, run.Unread = r.Passed, r.Failed, r.Inconsistency, r.Unread
	run.BuildFailed, run.Log = r.BuildFailed, r.Log
	return run
}

// A TestRunner runs the tests of one build. Tests that fail are a result, not an error.
type TestRunner func(ctx context.Context) (TestRun, error)

func (runner TestRunner) internal(ctx context.Context) func() (testlog.Run, error) {
	return func() (testlog.Run, error) {
		run, err := runner(ctx)
		return run.internal(), err
	}
}

// TargetTests returns a runner for the target's tests, whose output has the
// given test_format (empty means exit-code) and, for "regex", pattern.
func TargetTests(target *harness.Target, format, pattern string) TestRunner {
	return func(ctx context.Context) (TestRun, error) {
		r, exit, err := judge.RunTests(ctx, target, format, pattern)
		return TestRun{exit, r.Passed, r.Failed, r.Inconsistency, r.Unread, r.BuildFailed, r.Log}, err
	}
}

// A TestBaseline is what the tests do on the reference.
type TestBaseline struct {
	// Passed holds the tests that passed in every run, and Unstable those that passed in only some.
	Passed, Unstable []string
	// Succeeds says that the command exits with 0 unless an unstable test fails, so that a patch's must too.
	Succeeds bool
	// Inconsistent says that even the reference's log contradicts itself, so that a patch's may.
	Inconsistent bool
	// Failing holds the tests that failed in some run and passed in none.
	Failing []string
	// Unread says why part of the reference's log could not be read, if so.
	Unread string
	// Repeats is how many runs must show a regression. Zero means two.
	Repeats int
}

// RecordTests makes a baseline from several runs on the reference.
func RecordTests(runs ...TestRun) TestBaseline {
	var converted []testlog.Run
	for _, run := range runs {
		converted = append(converted, run.internal())
	}
	return TestBaseline(testlog.NewBaseline(converted...))
}

// CheckUnitTests fails if, in two runs, a test that passes on the reference fails, is skipped or has vanished, or
// one that the reference does not have fails. So does a command whose exit status or totals contradict its
// results. A baseline without tests is an error.
func CheckUnitTests(ctx context.Context, run TestRunner, want TestBaseline) Check {
	check, _ := checkTests(UnitTestsCheck, run.internal(ctx), testlog.Baseline(want))
	return check
}

// CheckDeveloperTests is [CheckUnitTests] for a tree with the developer's tests
// added, except that tests which do not build are an error: the patch may
// only have renamed something that they use.
func CheckDeveloperTests(ctx context.Context, run TestRunner, want TestBaseline) Check {
	check, _ := checkTests(DeveloperTestsCheck, run.internal(ctx), testlog.Baseline(want))
	return check
}

// checkTests also returns the last run.
func checkTests(name CheckName, run func() (testlog.Run, error), want testlog.Baseline) (Check, testlog.Run) {
	if len(want.Passed) == 0 {
		return name.result(Errored, "no test passes on the reference; check test and test_format"), testlog.Run{}
	}
	r, err := want.Judge(run)
	last := r.Last
	switch failed := testlog.Intersect(last.Failed, want.Passed); {
	case err != nil:
		return name.errored(err), last
	case !r.Found():
		check := name.result(Pass, "%s passed", count(len(want.Passed), "test")).counting(0, len(want.Passed))
		if unread := cmp.Or(want.Unread, last.Unread); unread != "" {
			check.Concern = Concern{Kind: PartialTestLog, Detail: fmt.Sprintf("%s: %s", name, unread)}
			check = check.with(unread)
		}
		return check, last
	case name == DeveloperTestsCheck && last.BuildFailed && len(failed) == 0:
		return name.result(Errored, "the developer's tests do not build with this patch").with(last.Log), last
	case last.Unread != "" && last.Failure == "" && len(failed)+len(r.NewFailures) == 0:
		// The tests that seem to have vanished may be in the part that was lost.
		return name.result(Errored, "%s", last.Unread), last
	case len(r.Lost)+len(r.NewFailures) == 0:
		return name.result(Fail, "%s", r.Contradiction).with(last.Log), last
	}
	return testsFailed(name, r, len(want.Passed)+len(r.NewFailures)), last
}

func testsFailed(name CheckName, r testlog.Regression, total int) Check {
	// Tests that failed say more than tests that never ran, so they come first.
	failed := slices.Concat(testlog.Intersect(r.Lost, r.Last.Failed), r.NewFailures)
	bad := slices.Concat(failed, testlog.Without(r.Lost, failed))
	fate := "failed"
	if len(failed) == 0 {
		fate = "did not run"
	}
	if r.Last.Limited {
		fate += ", and the tests went " + r.Last.Failure
	}
	const moreShown, mostKept = 10, 100
	check := name.result(Fail, "%d of %d tests do not pass; first: %q %s", len(bad), total, bad[0], fate)
	check.Evidence = &Evidence{Tests: bad[:min(len(bad), mostKept)]}
	if len(bad) > 1 {
		check = check.with(fmt.Sprintf("next: %q", bad[1:min(len(bad), 1+moreShown)]))
	}
	if fate == "failed" {
		check.Log = r.Last.OutputOf(bad[0])
	} else {
		check = check.with(r.Last.Log)
	}
	return check.counting(len(bad), total)
}
