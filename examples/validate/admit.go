package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
	"github.com/patchbench/patchbench/validate/sham"
)

var (
	strict    = flag.Bool("strict", false, "with -admit, also require a working fuzz target and unit tests that pass")
	withShams = flag.Bool("shams", false, "with -admit, try the oracle on generated wrong patches, and list those that survive")
)

type admission struct {
	validate.Admission
	Shams *sham.Report `json:"shams,omitempty"`
}

func admitTask(ctx context.Context, grader *validate.Grader, t *task.Task, opts validate.Options) (int, error) {
	check := grader.Admit
	if *strict {
		check = grader.AdmitStrictly
	}
	var a admission
	var err error
	if a.Admission, err = check(ctx); err == nil && a.Admitted && *withShams {
		a.Shams = new(sham.Report)
		*a.Shams, err = prove.Shams(ctx, t, opts)
	}
	_ = bar.Clear()
	if err != nil {
		return cli.Trouble, err
	}
	code, answer := cli.Success, "admitted"
	if !a.Admitted {
		code, answer = cli.Negative, "rejected"
	}
	if *asJSON {
		return code, json.NewEncoder(os.Stdout).Encode(a)
	}
	fmt.Println(cli.Text(a.Task + ": " + answer))
	for _, line := range append(a.Problems, a.Notes...) {
		fmt.Println("  " + cli.Text(line))
	}
	for _, v := range a.Verdicts {
		fmt.Println("  " + headline(v))
	}
	for _, s := range a.SetAside {
		fmt.Println(cli.Text(fmt.Sprintf("  set aside (%s): %s", strings.TrimSpace(string(s.Reason)+" "+s.Control), s.Name)))
	}
	fmt.Printf("  beyond the crash, %d inputs and %d tests tell the vulnerable build from the reference\n", a.TellingInputs, a.TellingTests)
	if a.Shams != nil {
		fmt.Print(cli.Text(a.Shams.String()))
		for _, r := range a.Shams.With(sham.Survived) {
			fmt.Print(cli.Text(fmt.Sprintf("\n%s:\n%s", r.Name, r.Diff)))
		}
	}
	return code, nil
}
