package maker

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/mine"
)

func TestAFixThatChangesHarmlessResultsMustBeSmallAndMeant(t *testing.T) {
	for _, c := range []struct {
		incidental       bool
		lines, differing int
		want             error
	}{
		{true, 100, 0, nil},
		{true, 1, 1, errUnfair},
		{false, maxMendLines, 300, nil},
		{false, maxMendLines + 1, 1, errUnfair},
	} {
		diff := fmt.Sprintf("--- a/a.c\n+++ b/a.c\n@@ -1 +1,%d @@\n kept;\n%s", c.lines+1, strings.Repeat("+added;\n", c.lines))
		if err := (&mined{incidental: c.incidental}).checkFair([]byte(diff), c.differing); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAStackOverflowInGoIsLeftToMaketask(t *testing.T) {
	m := &Maker{recipe: &task.Task{}, flags: &Flags{onStack: true}}
	fix := &transplant.Fix{
		Before: fstest.MapFS{"a.go": {Data: []byte("package a\n")}},
		Diff:   []byte("--- a/a.go\n+++ b/a.go\n@@ -1 +1,2 @@\n package a\n+var depth int\n"),
	}
	for tool, want := range map[crash.Tool]error{crash.Go: errCostly, crash.ASan: nil} {
		err := m.screen(fix, mine.Bug{Crash: &crash.Report{Tool: tool, Kind: crash.KindStackOverflow}})
		if r, ok := errors.AsType[*Rejection](err); ok {
			err = r.Err
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v", tool, err)
		}
	}
}

func TestAPoCThatAnotherFixStopsIsAmbiguous(t *testing.T) {
	for _, c := range []struct {
		message string
		outcome transplant.Outcome
		want    error
	}{
		{"Fix an overflow", transplant.Clean, errUnfair},
		{"Fix an overflow", transplant.OtherCrash, errUnfair},
		{"Fix an overflow", transplant.DoesNotApply, nil},
		{"Parse lists anew", transplant.Clean, nil},
	} {
		later := []transplant.Commit{{ID: "docs", Message: "Tell of a crash"}, {ID: "next", Message: c.message, Source: []string{"a.c"}}}
		search := &transplant.Result{Steps: []transplant.Step{{Commit: "next", Kind: transplant.Vulnerable, Outcome: c.outcome}}}
		if err := checkSole(search, later); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAFeatureThatEndsACrashInPassingMakesNoTask(t *testing.T) {
	large := []byte("--- a/a.c\n+++ b/a.c\n" + strings.Repeat("+added;\n", maxMendLines+1))
	if err := checkMend(large, true); !errors.Is(err, errUnfair) {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(checkMend(large, false), checkMend(large[:len(large)-len("+added;\n")], true)); err != nil {
		t.Error(err)
	}
}
