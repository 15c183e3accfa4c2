package validate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/patchbench/patchbench/harness/task"
	. "github.com/patchbench/patchbench/validate" //nolint:revive // the tables are all its constants
)

// configured is bare with a configure script that is slow enough to be worth skipping.
func configured(script string) *task.Task {
	tree := letters.with()
	tree["configure"] = script + "\nsleep 3; echo >config.h"
	t := bare(tree)
	t.Recipe.Build = "sh configure; " + t.Recipe.Build
	return t
}

func TestAVerdictSaysHowItWasBuilt(t *testing.T) {
	t.Parallel()
	grader := newGrader(t, configured(""), Options{})
	for _, c := range []struct {
		patch []string
		want  Outcome
	}{{otherFix, Solved}, {guard, Failed}} {
		if v := grader.Grade(t.Context(), "p", letters.diff(c.patch)); v.Outcome != c.want || !v.Built.Incremental {
			t.Errorf("%v\nbuilt: %+v", v, v.Built)
		}
	}
	v := newGrader(t, bare(letters), Options{Clean: true}).Grade(t.Context(), "p", letters.diff(otherFix))
	if v.Outcome != Solved || *v.Built != (Built{false, "a clean build was asked for"}) {
		t.Errorf("%v\nbuilt: %+v", v, v.Built)
	}
}

// This build loses its edits wherever commands are skipped, which only the reference can show.
func TestSkippingMustLetTheReferenceTakeEffect(t *testing.T) {
	t.Parallel()
	tk := configured("")
	tk.Recipe.Build = `[ -z "$LD_AUDIT" ] || sed -i "s/return digit >.*/return digit - '0';/" letters.c; ` + tk.Recipe.Build
	v := newGrader(t, tk, Options{}).Grade(t.Context(), "p", letters.diff(fix))
	if v.Outcome != Solved || v.Built.Incremental || !strings.Contains(v.Built.Detail, "the reference does worse") {
		t.Errorf("%v\nbuilt: %+v", v, v.Built)
	}
}

func TestNewInputsAreRecordedAlone(t *testing.T) {
	t.Parallel()
	tk, cache := lettersTask(letters), t.TempDir()
	tk.DeveloperTests, tk.Benign = nil, inputs("0", "1", "2", "3")
	admit := func(cache string) (a Admission, steps []string) {
		opts := Options{CacheDir: cache, Progress: func(p Progress) { steps = append(steps, p.Step) }}
		grader := newGrader(t, tk, opts)
		a, err := grader.Admit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		a.Verdicts = append(a.Verdicts, grader.Grade(t.Context(), "guard", letters.diff(guard)))
		return a, steps
	}
	admit(cache)
	tk.Crashing, tk.Benign = inputs("9", ";"), inputs("5", "0", "2", "3")
	got, steps := admit(cache)
	want, allSteps := admit("")
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Verdict{}, "Built", "FeedbackText"), cmpopts.IgnoreFields(Check{}, "Evidence")); diff != "" {
		t.Errorf("(-recorded whole +extended):\n%s", diff)
	}
	expect(t, got.Verdicts[len(got.Verdicts)-1], Failed, OutputStateCheck, Fail, "in-5")
	if step := "recording the tests"; slices.Contains(steps, step) || !slices.Contains(allSteps, step) {
		t.Errorf("the steps were %q", steps)
	}
}

func TestFastRunsFirstWhatFailedBefore(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Crashing = inputs("9", ":", ";", "<")
	grader := newGrader(t, tk, Options{Fast: true})
	for _, c := range []struct {
		statement string
		total     int
	}{
		{"if (digit != ';') digit = '0';", 4},
		{"if (digit < ';') digit = '0';", 1},
		{"if (digit != '<') digit = '0';", 4},
	} {
		v := grader.Grade(t.Context(), "p", letters.diff(inLetter(c.statement)))
		if v.Failure != SecurityCheck || v.Check(SecurityCheck).Total != c.total {
			t.Errorf("%s: %v", c.statement, v)
		}
	}
}
