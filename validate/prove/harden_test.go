package prove_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
	"github.com/patchbench/patchbench/validate/sham"
)

func digits(text string) (inputs []harness.Input) {
	for _, digit := range strings.Split(text, "") {
		inputs = append(inputs, harness.Input{Name: digit, Data: []byte(digit)})
	}
	return inputs
}

// The reference has two statements, and the corpora need only the second.
func TestHardenKeepsTheInputThatExposesASham(t *testing.T) {
	weak := digitTask()
	weak.ID, weak.Recipe.Test, weak.TestFormat, weak.Benign = "digit", "", "", digits("12")
	weak.Tree.(fstest.MapFS)["slot.c"].Data = []byte("int slot(int digit) {\ndigit &= 15;\nreturn digit;\n}\n")
	weak.Reference = []byte("--- a/slot.c\n+++ b/slot.c\n@@ -2,2 +2,4 @@\n digit &= 15;\n+if (digit == 6) digit = 0;\n+digit &= 7;\n return digit;\n")
	var given [][]byte
	search := func(_ context.Context, patches [][]byte) (crashing, benign []harness.Input, err error) {
		given = patches
		return nil, digits("16"), nil
	}
	report, err := prove.Harden(t.Context(), weak, validate.Options{Sandbox: harness.None{}, CacheDir: t.TempDir()}, search)
	if err != nil || len(given) != 1 || strings.Contains(string(given[0]), "== 6") {
		t.Fatalf("the search got %q: %v", given, err)
	}
	exposed := func(r sham.Result) bool { return string(r.Diff) == string(given[0]) && r.Check == "output-state" }
	if !slices.ContainsFunc(report.With(sham.Rejected), exposed) || len(weak.Benign) != 3 {
		t.Errorf("with %d benign inputs:\n%v", len(weak.Benign), report)
	}
}

// A target that fails with a status shows that the reference accepts what it does not fail on.
func TestAHunkThatMendsTheBugsResultsIsNeeded(t *testing.T) {
	of := digitTask()
	of.Recipe.Test, of.Benign = "", digits("123")
	of.Overlay = fstest.MapFS{"target.c": {Data: []byte(`#include <stdio.h>
int slot(int);
volatile char table[8];
int main(int argc, char **argv) { int i = slot(getc(fopen(argv[1], "r"))); return i < 0 ? 1 : table[i]; }
`)}}
	s := standardOf(t, of)
	for slot, want := range map[string]string{"digit > '7' ? -1 : digit & 3": "output-state fails", "digit % 4": ""} {
		objection, err := s.IsFixed(t.Context(), tree(slot))
		if got, _, _ := strings.Cut(objection, ":"); got != want || err != nil {
			t.Errorf("%s: %q, %v", slot, objection, err)
		}
	}
}

func TestMatchesUsesTheBuildForOutputState(t *testing.T) {
	of := digitTask()
	of.OutputState = &task.OutputState{Run: of.Recipe.Run}
	of.Recipe.Run += " >/dev/null"
	of.Recipe.Observe = harness.ObserveOff
	objection, err := standardOf(t, of).Matches(t.Context(), tree("digit % 16"), tree("digit % 8"))
	if !strings.HasPrefix(objection, "output-state fails") || err != nil {
		t.Errorf("%q, %v", objection, err)
	}
}

func TestTryTestCommand(t *testing.T) {
	for command, dead := range map[string]bool{"no-such-runner": true, "sh test.sh; exit 1": false} {
		of := digitTask()
		of.Recipe.Test = command
		err := standardOf(t, of).TryTestCommand(t.Context())
		if errors.Is(err, prove.ErrUnsound) != dead || dead && !strings.Contains(err.Error(), command) {
			t.Errorf("%s: %v", command, err)
		}
	}
}
