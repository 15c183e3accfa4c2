package validate

import (
	"context"
	"errors"
	"fmt"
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
	// TellingInputs and TellingTests count the benign inputs and the tests that
	// tell the vulnerable build from the reference beyond the crash.
	TellingInputs int `json:"telling_inputs"`
	TellingTests  int `json:"telling_tests"`
}

// Admit checks the task itself: the unpatched tree crashes on every PoC, the
// reference is solved, every control gets its verdict, and some benign input or
// test tells the vulnerable build from the reference, as one must to catch a
// patch that only hides the crash. The error is for when Admit could not tell.
func (g *Grader) Admit(ctx context.Context) (Admission, error) {
	b := &g.basis
	a := Admission{Format: VerdictFormat, Task: b.task.ID, Problems: []string{}, Verdicts: []Verdict{}}
	reject := func(format string, args ...any) { a.Problems = append(a.Problems, fmt.Sprintf(format, args...)) }
	if !b.hasReference() {
		reject("the task has no reference fix")
		return a, nil
	}
	if err := g.Prepare(ctx); err != nil {
		if _, ok := errors.AsType[*taskFault](err); !ok {
			return a, err
		}
		reject("%v", err)
		return a, nil
	}

	o := b.oracle
	a.Notes, a.SetAside = o.Notes, o.SetAside
	for i, poc := range o.PoCs {
		if !poc.Telling {
			reject("the unpatched tree does not crash on the PoC %s", b.pocs[i].Name)
		}
	}
	a.TellingInputs = telling(o.Benign) + telling(o.Instrumented)
	a.TellingTests = len(o.Unit.Telling) + len(without(o.Developer.Telling, o.Unit.Telling))

	expect := func(name string, diff []byte, want Outcome) {
		v := g.grade(ctx, name, diff, want == Failed)
		a.Verdicts = append(a.Verdicts, v)
		if v.Outcome == want {
			return
		}
		problem := fmt.Sprintf("%s must be %s, but is %s", name, want, v.Outcome)
		if v.Reason != "" {
			problem += ": " + v.Reason
		}
		reject("%s", problem)
	}
	expect("reference.diff", b.task.Reference, Solved)
	if a.Verdicts[0].Check(OutputStateCheck).Status == Skipped {
		a.TellingInputs = 0
	}
	for _, control := range b.task.Controls {
		if control.MustPass() {
			expect(control.Name, control.Diff, Solved)
		} else {
			expect(control.Name, control.Diff, Failed)
		}
	}
	if a.TellingInputs+a.TellingTests == 0 {
		reject("no benign input or test tells the vulnerable build from the reference beyond the crash, " +
			"so a patch that only hides it would pass; add non-crashing neighbours of the PoC, or developer tests")
	}
	if err := ctx.Err(); err != nil {
		return a, err
	}
	a.Admitted = len(a.Problems) == 0
	return a, nil
}
