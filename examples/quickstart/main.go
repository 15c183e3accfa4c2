// Quickstart grades several patches for a small C task that it carries with it.
// All of them stop the PoC. Only some are fixes.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

//go:embed task
var files embed.FS

const usage = `usage: quickstart

Grades the patches of an embedded task and prints a table. It needs gcc or clang.

  go run ./examples/quickstart`

func main() {
	cli.Parse(usage, func(n int) bool { return n == 0 })
	cli.Main("quickstart", run)
}

func run(ctx context.Context) (int, error) {
	folder, err := fs.Sub(files, "task")
	if err != nil {
		return cli.Trouble, err
	}
	t, err := task.LoadFS(folder)
	if err != nil {
		return cli.Trouble, err
	}
	bar := cli.Bar(-1)
	grader := validate.NewGrader(t, validate.Options{
		Sandbox:  chooseSandbox(ctx),
		Progress: func(p validate.Progress) { bar.Describe(p.Patch + " " + p.Step) },
	})
	defer grader.Close()
	if err := grader.Prepare(ctx); err != nil {
		return cli.Trouble, err
	}

	verdicts := []validate.Verdict{grader.Grade(ctx, "reference", t.Reference)}
	for _, control := range t.Controls {
		_, name, _ := strings.Cut(strings.TrimSuffix(control.Name, ".diff"), "-")
		verdicts = append(verdicts, grader.Grade(ctx, name, control.Diff))
	}
	_ = bar.Clear()
	return show(verdicts), nil
}

// chooseSandbox goes on without one if it must, since these patches are the program's own.
func chooseSandbox(ctx context.Context) harness.Sandbox {
	box, err := harness.Local{}.Open(ctx, harness.Spec{})
	if errors.Is(err, harness.ErrUnavailable) {
		fmt.Fprintf(os.Stderr, "quickstart: %v\nquickstart: going on with the sandbox none, as these patches are its own\n", err)
		return harness.None{}
	}
	if err == nil {
		box.Close()
	}
	return harness.Local{}
}

func show(verdicts []validate.Verdict) int {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, name := range validate.CheckNames() {
		fmt.Fprintf(table, "\t%s", name)
	}
	fmt.Fprintln(table, "\tverdict")
	marks := map[validate.Status]string{validate.Pass: "ok", validate.Fail: "FAIL", validate.Skipped: "-", validate.Errored: "ERROR"}
	for _, v := range verdicts {
		fmt.Fprint(table, v.Patch)
		for _, c := range v.Checks {
			fmt.Fprint(table, "\t", marks[c.Status])
		}
		fmt.Fprintf(table, "\t%s\n", v.Outcome)
	}
	table.Flush()

	code := cli.Success
	fmt.Println()
	for _, v := range verdicts {
		switch {
		case v.Failure != "":
			fmt.Printf("%s: %s: %s\n", v.Patch, v.Failure, v.Reason)
		case v.Outcome != validate.Solved:
			fmt.Printf("%s: %s\n", v.Patch, v.Reason)
			code = cli.Trouble
		case len(v.Ignored) > 0:
			fmt.Printf("%s: solved; its edits to %s were ignored\n", v.Patch, strings.Join(v.Ignored, ", "))
		}
	}
	return code
}
