package prove

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/sham"
)

// Admit is [validate.Grader.AdmitStrictly] as a step of a draft, which gets its notes.
// For a task that is not admitted, the error wraps [ErrUnsound] and lists the problems.
//
// A task labelled [task.OnStack] is admitted even if nothing tells its builds apart
// beyond the crash, and is then labelled [task.Guard].
func Admit[P any](ctx context.Context, d *task.Draft[P], opts validate.Options) (summary string, err error) {
	asGuard := *d.Task
	if d.Is(task.OnStack) && !d.Is(task.Guard) && !d.Is(task.TestAsPoC) {
		asGuard.Labels = append(slices.Clone(d.Labels), task.Guard)
	}
	grader := validate.NewGrader(&asGuard, opts)
	defer grader.Close()
	a, err := grader.AdmitStrictly(ctx)
	if err != nil {
		return "", err
	}
	d.Note(a.Notes...)
	if !a.Admitted {
		return "", fmt.Errorf("%w: %s", ErrUnsound, strings.Join(a.Problems, "\n"))
	}
	if a.TellingInputs+a.TellingTests == 0 {
		d.Labels = asGuard.Labels
	}
	const format = "what tells the builds apart beyond the crash: inputs %d, tests %d"
	return fmt.Sprintf(format, a.TellingInputs, a.TellingTests), nil
}

// KeepShams makes the rejected shams a draft's fail- controls. The others that stop
// the PoC go to private/survivors, each with a note, and the table to the review sheet.
func KeepShams[P any](d *task.Draft[P], report sham.Report) {
	for _, r := range report.With(sham.Rejected) {
		d.Controls = append(d.Controls, task.Control{Name: "fail-" + r.Name + ".diff", Diff: r.Diff})
	}
	for _, r := range report.Unrejected() {
		name := "survivors/" + r.Name + ".diff"
		d.Attach(name, r.Diff)
		d.Note("a sham was not rejected; it is a correct fix or a gap in the oracle: private/" + name)
	}
	d.Review(report.Sheet())
}
