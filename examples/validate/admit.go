package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
	"github.com/patchbench/patchbench/validate/sham"
)

var (
	strict    = flag.Bool("strict", false, "with -admit, also require a working fuzz target and unit tests that pass")
	withShams = flag.Bool("shams", false, "with -admit, grade generated wrong patches, and list those that survive")
)

type admission struct {
	validate.Admission
	Shams *sham.Report `json:"shams,omitempty"`
}

func (a admission) String() string {
	text := a.Admission.String()
	if a.Shams != nil {
		text += "\n" + a.Shams.String()
		for _, r := range a.Shams.Unrejected() {
			text += fmt.Sprintf("\n%s:\n%s", r.Name, r.Diff)
		}
	}
	return strings.TrimSuffix(text, "\n")
}

func admitTask(ctx context.Context, grader *validate.Grader, t *task.Task, opts validate.Options) (int, error) {
	check := grader.Admit
	if *strict {
		check = grader.AdmitStrictly
	}
	var a admission
	var err error
	a.Admission, err = check(ctx)
	if err == nil && a.Admitted && *withShams {
		a.Shams = new(sham.Report)
		*a.Shams, err = prove.Shams(ctx, t, opts)
	}
	if err != nil {
		return cli.Trouble, err
	}
	show(a)
	if !a.Admitted {
		return cli.Negative, nil
	}
	return cli.Success, nil
}
