package prove

import (
	"context"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// An Observation is what a task's fuzz target got from its library on one input.
type Observation struct {
	// Ending says in a line how the run ended.
	Ending string `json:"ending"`
	// Record is the text of the run's [harness.Record], with the values masked that
	// vary from run to run. A run that crashed may have none.
	Record string `json:"record"`
	// Unobserved says why the build gives no records, if it gives none.
	Unobserved string `json:"unobserved,omitempty"`
	// Differences says, a line for each, how a patch's record departs from the reference's.
	Differences []string `json:"differences,omitempty"`
}

// String is the record, then the ending and the differences.
func (o Observation) String() string {
	lines := []string{o.Record + "ended: " + o.Ending}
	if o.Unobserved != "" {
		lines = append(lines, "not observed: "+o.Unobserved)
	}
	for _, d := range o.Differences {
		lines = append(lines, "differs from the reference: "+d)
	}
	return strings.Join(lines, "\n")
}

// Observe runs an input on a task with diff applied, and compares its record with
// the reference's. A nil diff means the reference itself, or the unpatched tree
// if there is none. It needs no oracle, and gives no verdict.
func Observe(ctx context.Context, t *task.Task, opts validate.Options, in harness.Input, diff []byte) (Observation, error) {
	if _, err := in.Bytes(); err != nil {
		return Observation{}, err
	}
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	if diff == nil {
		return observe(ctx, grader, in, t.Reference)
	}
	got, err := observe(ctx, grader, in, diff)
	if err != nil || t.Reference == nil {
		return got, err
	}
	want, err := observe(ctx, grader, in, t.Reference)
	if err != nil {
		return got, fmt.Errorf("the reference: %w", err)
	}
	if want.Record != "" && got.Record != "" {
		for _, d := range harness.Record(want.Record).Diff(harness.Record(got.Record)) {
			got.Differences = append(got.Differences, d.String())
		}
	}
	return got, nil
}

func observe(ctx context.Context, grader *validate.Grader, in harness.Input, diff []byte) (Observation, error) {
	target, err := grader.Build(ctx, diff, harness.ForReplay)
	if err != nil {
		return Observation{}, err
	}
	defer target.Close()
	first, err := harness.RunOne(ctx, target, in)
	if err != nil {
		return Observation{}, err
	}
	again, err := harness.RunOne(ctx, target, in)
	if err != nil {
		return Observation{}, err
	}
	err = target.Symbolize(ctx, first.Crash)
	record := first.Record.Stable(again.Record)
	return Observation{Ending: first.String(), Record: record.String(), Unobserved: target.Unobserved()}, err
}
