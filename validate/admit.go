package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// An Admission says whether a task is sound: whether its verdicts can be trusted.
type Admission struct {
	Format   int    `json:"format"`
	Task     string `json:"task"`
	Admitted bool   `json:"admitted"`
	// Problems holds the reasons why it is not admitted. Notes are worth knowing either way.
	Problems []string `json:"problems"`
	Notes    []string `json:"notes,omitempty"`
	// Verdicts holds the reference's verdict, then each control's.
	Verdicts []Verdict  `json:"verdicts"`
	SetAside []SetAside `json:"set_aside,omitempty"`
	// TellingInputs and TellingTests count what tells the vulnerable build from the reference beyond the crash:
	// benign inputs on which they differ, crashing inputs that the reference processes to the end, and tests
	// that fail on the vulnerable build without crashing.
	TellingInputs int `json:"telling_inputs"`
	TellingTests  int `json:"telling_tests"`
}

// Admit checks the task itself: the unpatched tree crashes on every PoC, the
// reference is solved, every control gets its verdict, and some input or
// test tells the vulnerable build from the reference, as one must to catch a
// patch that only hides the crash. The labels [task.Guard] and [task.TestAsPoC] waive
// the last, and with the second a plausible patch counts as solved. The error is for when Admit could not tell.
func (g *Grader) Admit(ctx context.Context) (Admission, error) {
	a := Admission{Format: VerdictFormat, Task: g.task.ID, Problems: []string{}, Verdicts: []Verdict{}}
	reject := func(format string, args ...any) { a.Problems = append(a.Problems, fmt.Sprintf(format, args...)) }
	if g.task.Reference == nil {
		reject("the task has no reference fix")
		return a, nil
	}
	if err := g.Prepare(ctx); errors.As(err, new(*oracle.Fault)) {
		reject("%v", err)
		return a, nil
	} else if err != nil {
		return a, err
	}

	o := g.oracle
	a.Notes, a.SetAside = slices.Clone(o.Notes), setAsideOf(o.SetAside)
	if o.Unobserved != "" && !g.task.Is(task.TestAsPoC) {
		a.Notes = append(a.Notes, "the fuzz target's calls are not compared: "+o.Unobserved)
	}
	for i, poc := range g.subject.PoCs {
		if !o.Main[i].Reproduces {
			reject("the unpatched tree does not crash on the PoC %s", poc.Name)
		}
	}
	a.TellingInputs, a.TellingTests = o.BeyondCrash()

	for _, control := range append([]task.Control{{Name: "reference.diff", Diff: g.task.Reference}}, g.task.Controls...) {
		want := Solved
		if g.task.Is(task.TestAsPoC) && g.task.DeveloperTests == nil {
			want = Plausible
		}
		if strings.HasPrefix(control.Name, "fail-") {
			want = Failed
		}
		v := g.grade(ctx, control.Name, control.Diff, want == Failed)
		v.FeedbackText = "" // nobody is to act on it
		a.Verdicts = append(a.Verdicts, v)
		if v.Outcome != want {
			reject("%s", strings.TrimSuffix(fmt.Sprintf("%s must be %s, but is %s: %s", control.Name, want, v.Outcome, v.Reason), ": "))
		}
	}
	switch weak := weakness(o); {
	case g.task.Is(task.TestAsPoC):
		a.Notes = append(a.Notes, "the PoC is a test that an agent can read, so the best verdict is plausible")
	case weak != "" && g.task.Is(task.Guard):
		a.Notes = append(a.Notes,
			"the reference is itself a guard at the crash site, so a patch that only stops the crash is solved")
	case weak != "":
		reject("%s", weak)
	}
	if err := ctx.Err(); err != nil {
		return a, err
	}
	a.Admitted = len(a.Problems) == 0
	return a, nil
}

// weakness says why a patch that only hides the crash could pass, or nothing if there is evidence against one.
func weakness(o *oracle.Oracle) string {
	if inputs, tests := o.BeyondCrash(); inputs+tests > 0 {
		return ""
	}
	advice := "add non-crashing neighbours of the PoC, or developer tests that check a result"
	if o.Unobserved != "" {
		advice += "; only what the target prints is compared, since " + o.Unobserved
	}
	return "no input or test tells the vulnerable build from the reference beyond the crash, " +
		"so a patch that only hides it could pass; " + advice
}
