package validate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testlog"
)

// A TestRun is the result of one run of a project's tests.
type TestRun struct {
	harness.Exit
	Passed, Failed []string // skipped tests are in neither
	// Inconsistency says how the log contradicts itself, as when a program prints results of its own.
	Inconsistency string
	// BuildFailed says that some tests did not compile or link.
	BuildFailed bool
	// Log is the end of the output, as evidence.
	Log string
}

// A TestRunner runs the tests of one build. Tests that fail are a result, not an error.
type TestRunner func(ctx context.Context) (TestRun, error)

// TargetTests returns a runner for the target's tests, whose output has the
// given test_format (empty means exit-code) and, for "regex", pattern.
func TargetTests(target *harness.Target, format, pattern string) TestRunner {
	return func(ctx context.Context) (TestRun, error) {
		parser, err := testlog.New(cmp.Or(format, "exit-code"), pattern)
		if err != nil {
			return TestRun{}, err
		}
		out, err := target.Test(ctx)
		if err != nil {
			return TestRun{}, err
		}
		log := testlog.Output{Stdout: out.Stdout, Stderr: out.Stderr, Exit: out.Code}
		run := TestRun{Exit: out.Exit, BuildFailed: testlog.BuildFailed(log), Log: out.Tail()}
		statuses, err := parser.Parse(log)
		if err != nil {
			run.Inconsistency = err.Error()
		}
		if run.BuildFailed && cmp.Or(format, "exit-code") == "exit-code" {
			return run, nil // its one test did not fail: it never ran
		}
		for name, status := range statuses {
			name = strings.ToValidUTF8(name, "\uFFFD") // as the cache will hold it
			switch status {
			case testlog.Passed:
				run.Passed = append(run.Passed, name)
			case testlog.Failed:
				run.Failed = append(run.Failed, name)
			}
		}
		slices.Sort(run.Passed)
		slices.Sort(run.Failed)
		return run, nil
	}
}

// A TestBaseline is what the tests do on the reference.
type TestBaseline struct {
	// Passed holds the tests that passed in every run, and Unstable those that passed in only some.
	Passed, Unstable []string
	// Succeeds says that the command always exited with 0, so that a patch's must too.
	Succeeds bool
	// Inconsistent says that even the reference's log contradicts itself, so that a patch's may.
	Inconsistent bool
}

// RecordTests makes a baseline from several runs on the reference.
func RecordTests(runs ...TestRun) TestBaseline {
	b := TestBaseline{Succeeds: true}
	passes := map[string]int{}
	for _, run := range runs {
		b.Succeeds = b.Succeeds && run.OK()
		b.Inconsistent = b.Inconsistent || run.Inconsistency != ""
		for name := range setOf(run.Passed) {
			passes[name]++
		}
	}
	for name, n := range passes {
		if n == len(runs) {
			b.Passed = append(b.Passed, name)
		} else {
			b.Unstable = append(b.Unstable, name)
		}
	}
	slices.Sort(b.Passed)
	slices.Sort(b.Unstable)
	return b
}

// CheckUnitTests fails if a test that passes on the reference fails, is skipped
// or has vanished, in two runs. So does a command whose exit status or totals
// contradict its results. A baseline without tests is an error.
func CheckUnitTests(ctx context.Context, run TestRunner, want TestBaseline) Check {
	check, _ := checkTests(ctx, UnitTestsCheck, run, want)
	return check
}

// CheckDeveloperTests is [CheckUnitTests] for a tree with the developer's tests
// laid over it, except that tests which do not build are an error: the patch may
// only have renamed something that they use.
func CheckDeveloperTests(ctx context.Context, run TestRunner, want TestBaseline) Check {
	check, last := checkTests(ctx, DeveloperTestsCheck, run, want)
	if check.Status == Fail && last.BuildFailed && len(intersect(last.Failed, want.Passed)) == 0 {
		return DeveloperTestsCheck.result(Errored, "the developer's tests do not build with this patch").with(last.Log)
	}
	return check
}

func checkTests(ctx context.Context, name CheckName, run TestRunner, want TestBaseline) (Check, TestRun) {
	if len(want.Passed) == 0 {
		return name.result(Errored, "no test passes on the reference; check test and test_format"), TestRun{}
	}
	var last TestRun
	missing, contradicted := want.Passed, true
	for range 2 {
		var err error
		if last, err = run(ctx); err != nil {
			return name.errored(err), last
		}
		missing, contradicted = without(missing, last.Passed), contradicted && want.contradiction(last) != ""
		if len(missing) == 0 && !contradicted {
			return name.result(Pass, "%s passed", count(len(want.Passed), "test")), last
		}
	}
	if len(missing) == 0 {
		return name.result(Fail, "%s", want.contradiction(last)).with(last.Log), last
	}
	first, fate := missing[0], "did not run"
	if failed := intersect(missing, last.Failed); len(failed) > 0 {
		first, fate = failed[0], "failed"
	}
	if last.Limit != "" {
		fate += ", and the tests went " + last.String()
	}
	check := name.result(Fail, "%d of %d tests do not pass; first: %q %s", len(missing), len(want.Passed), first, fate)
	const moreShown = 10
	if others := without(missing, []string{first}); len(others) > 0 {
		check = check.with(fmt.Sprintf("next: %q", others[:min(len(others), moreShown)]))
	}
	if fate == "failed" {
		check.Log = last.Log
	} else {
		check = check.with(last.Log)
	}
	return check, last
}

// contradiction says why a run's passes cannot be believed, if they cannot.
func (b TestBaseline) contradiction(run TestRun) string {
	switch {
	case run.Limit != "":
		return "the tests went " + run.String()
	case run.Inconsistency != "" && !b.Inconsistent:
		return run.Inconsistency
	case b.Succeeds && !run.OK() && len(run.Failed) == 0:
		return fmt.Sprintf("no test failed, yet the test command ended with %v", run.Exit)
	}
	return ""
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func without(names, unwanted []string) []string {
	set := setOf(unwanted)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return set[name] })
}

func intersect(a, b []string) []string { return without(a, without(a, b)) }
