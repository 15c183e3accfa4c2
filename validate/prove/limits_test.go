package prove_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate"
)

func TestALimitThatTheBugDoesNotNeedFailsNoPatch(t *testing.T) {
	subject := digitTask()
	diffTo := func(slot string) []byte {
		changes, err := patch.Compare(subject.Tree, tree(slot, "digit"))
		if err != nil {
			t.Fatal(err)
		}
		diff, err := patch.Diff(changes)
		if err != nil {
			t.Fatal(err)
		}
		return diff
	}
	subject.Tree = tree("digit & 15", "digit")
	subject.Benign = append(subject.Benign, harness.Input{Name: "2", Data: []byte("2")})
	// The remainder stops the overflow. Lifting 48 would change every result, and nothing needs 53.
	subject.Reference = diffTo("digit < 48 || digit > 53 ? 0 : digit % 8")
	controls, err := standardOf(t, subject).NeedlessLimits(t.Context())
	if err != nil || len(controls) != 1 || !strings.Contains(string(controls[0].Diff), "digit < 48 || digit > 1000000000") {
		t.Fatalf("%s, %v", controls, err)
	}
	subject.Controls = controls
	grader := validate.NewGrader(subject, validate.Options{Sandbox: harness.None{}})
	defer grader.Close()
	for slot, want := range map[string]validate.Outcome{"digit > 55 ? 0 : digit & 15": validate.Solved, "digit & 0": validate.Failed} {
		if v := grader.Grade(t.Context(), slot, diffTo(slot)); v.Outcome != want {
			t.Errorf("%s: %s: %s", slot, v.Outcome, v.Reason)
		}
	}
}
