package validate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate"
)

// scripted is a runner that echoes its input, but for the runs that odd returns a result for.
// It counts the runs of each input from 1.
func scripted(odd func(input string, run int) *harness.Result) harness.Runner {
	runs := map[string]int{}
	return harness.RunnerFunc(func(_ context.Context, input []byte) (harness.Result, error) {
		runs[string(input)]++
		if r := odd(string(input), runs[string(input)]); r != nil {
			return *r, nil
		}
		return harness.Result{Output: input, CPU: time.Millisecond}, nil
	})
}

// on is a runner that gives r on the listed runs of the input "b".
func on(r harness.Result, runs ...int) harness.Runner {
	return scripted(func(input string, run int) *harness.Result {
		if input == "b" && slices.Contains(runs, run) {
			return &r
		}
		return nil
	})
}

var (
	crashed = harness.Result{Crash: crash.FromSignal(11)}
	hung    = harness.Result{Exit: harness.Exit{Limit: harness.TimeLimit}}
	garbled = harness.Result{Output: []byte("?")}
	crawled = harness.Result{Output: []byte("b"), CPU: 5 * time.Second}
)

func TestWhatCountsAtOnceAndWhatNeedsASecondRun(t *testing.T) {
	cases, _, err := validate.RecordCases(t.Context(), on(crashed), inputs("a", "b", "c"))
	if err != nil {
		t.Fatal(err)
	}
	broken := harness.RunnerFunc(func(context.Context, []byte) (harness.Result, error) { return harness.Result{}, errors.New("no box") })
	for name, c := range map[string]struct {
		check  func(context.Context, harness.Runner, []validate.Case) validate.Check
		runner harness.Runner
		want   validate.Status
	}{
		"a crash on the tenth run of a PoC": {validate.CheckPoC, on(crashed, 10), validate.Fail},
		"no crash in ten":                   {validate.CheckPoC, on(crashed, 11), validate.Pass},
		"one crash":                         {validate.CheckSecurity, on(crashed, 1), validate.Fail},
		"one hang":                          {validate.CheckSecurity, on(hung, 1), validate.Pass},
		"two hangs":                         {validate.CheckSecurity, on(hung, 1, 2), validate.Fail},
		"other output on a crashing input":  {validate.CheckSecurity, on(garbled, 1, 2, 3), validate.Pass},
		"one difference":                    {validate.CheckOutputState, on(garbled, 1), validate.Pass},
		"a difference only beside others":   {validate.CheckOutputState, on(garbled, 1, 2), validate.Pass},
		"a lasting difference":              {validate.CheckOutputState, scripted(func(string, int) *harness.Result { return &garbled }), validate.Fail},
		"an output with several forms":      {validate.CheckOutputState, on(garbled, 1, 2, 3, 4, 5, 7), validate.Pass},
		"one slow run":                      {validate.CheckSanitizerRegression, on(crawled, 1), validate.Pass},
		"a severe slowdown":                 {validate.CheckSanitizerRegression, on(crawled, 1, 2), validate.Fail},
		"a broken sandbox":                  {validate.CheckSanitizerRegression, broken, validate.Errored},
	} {
		if got := c.check(t.Context(), c.runner, cases); got.Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
	cases[1].Runs = 30
	if got := validate.CheckSecurity(t.Context(), on(crashed, 30), cases); got.Status != validate.Fail {
		t.Errorf("a rare crash was missed: %+v", got)
	}
}

func TestRecordCasesSetsAside(t *testing.T) {
	for want, reference := range map[validate.Reason]harness.Runner{
		validate.CrashesReference: on(crashed, 1, 2, 3), validate.UnstableInput: on(crashed, 3), validate.UnstableOutput: on(garbled, 2),
	} {
		cases, aside, err := validate.RecordCases(t.Context(), reference, inputs("a", "b"))
		if err != nil || !slices.Equal(aside, []validate.SetAside{{Name: "in-b", Reason: want}}) || len(cases) == 2 && cases[1].Want != nil {
			t.Errorf("want %s: got %v, %+v, %v", want, aside, cases, err)
		}
	}
}

// However passing hangs fall, every input is still judged.
func TestPassingHangsHideNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fates := rapid.SliceOfN(rapid.SampledFrom([]string{"fine", "slow", "crash", "slow crash"}), 1, 20).Draw(t, "fates")
		var cases []validate.Case
		crashes := 0
		for i, fate := range fates {
			cases = append(cases, validate.Case{Input: inputs(fmt.Sprint(fate, i))[0]})
			crashes += strings.Count(fate, "crash")
		}
		got := validate.CheckSecurity(context.Background(), scripted(func(input string, run int) *harness.Result {
			switch {
			case strings.Contains(input, "slow") && run == 1:
				return &hung
			case strings.Contains(input, "crash"):
				return &crashed
			}
			return nil
		}), cases)
		if (got.Status == validate.Pass) != (crashes == 0) || crashes > 0 && !strings.HasPrefix(got.Detail, fmt.Sprintf("%d of %d ", crashes, len(cases))) {
			t.Fatalf("%d crashes: %+v", crashes, got)
		}
	})
}

func TestTestChecks(t *testing.T) {
	passing := func(names ...string) validate.TestRun { return validate.TestRun{Passed: names} }
	failing := func(name string, passed ...string) validate.TestRun {
		return validate.TestRun{Passed: passed, Failed: []string{name}, Exit: harness.Exit{Code: 1}}
	}
	want := validate.RecordTests(passing("a", "b", "flaky"), passing("a", "b"))
	lying := validate.TestRun{Passed: []string{"a", "b"}, Inconsistency: "totals disagree"}
	late := validate.TestRun{Passed: []string{"a", "b"}, Exit: hung.Exit}
	unbuilt := validate.TestRun{BuildFailed: true, Exit: harness.Exit{Code: 2}}
	for name, c := range map[string]struct {
		runs            []validate.TestRun
		unit, developer validate.Status
	}{
		"all pass, in one run":         {[]validate.TestRun{passing("a", "b", "new")}, validate.Pass, validate.Pass},
		"the unstable test fails":      {[]validate.TestRun{failing("flaky", "a", "b")}, validate.Pass, validate.Pass},
		"a failure is not confirmed":   {[]validate.TestRun{failing("a", "b"), passing("a", "b")}, validate.Pass, validate.Pass},
		"a failure is confirmed":       {[]validate.TestRun{failing("a", "b"), failing("a", "b")}, validate.Fail, validate.Fail},
		"a test vanishes":              {[]validate.TestRun{passing("a"), passing("a")}, validate.Fail, validate.Fail},
		"the totals disagree":          {[]validate.TestRun{lying, lying}, validate.Fail, validate.Fail},
		"the command hangs at its end": {[]validate.TestRun{late, late}, validate.Fail, validate.Fail},
		"the tests do not build":       {[]validate.TestRun{unbuilt, unbuilt}, validate.Fail, validate.Errored},
	} {
		calls := 0
		run := func(context.Context) (validate.TestRun, error) {
			calls++
			return c.runs[(calls-1)%len(c.runs)], nil
		}
		unit, developer := validate.CheckUnitTests(t.Context(), run, want), validate.CheckDeveloperTests(t.Context(), run, want)
		if unit.Status != c.unit || developer.Status != c.developer || calls != 2*len(c.runs) {
			t.Errorf("%s: %+v, %+v after %d runs", name, unit, developer, calls)
		}
	}
}

func TestOutputThatShowsTheMinuteIsSetAside(t *testing.T) {
	clock := scripted(func(string, int) *harness.Result {
		return &harness.Result{Output: []byte(time.Now().UTC().Format("at 15:04\n"))}
	})
	_, aside, err := validate.RecordCases(t.Context(), clock, inputs("a"))
	if err != nil || !slices.Equal(aside, []validate.SetAside{{Name: "in-a", Reason: validate.UnstableOutput}}) {
		t.Error(aside, err)
	}
}
