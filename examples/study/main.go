// Study grades many patches on many tasks, on one machine or as one shard of a cluster's job.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/examples/internal/shardflag"
	"github.com/patchbench/patchbench/validate/study"
)

const usage = `usage: study [flags] -tasks DIR -out DIR [LABEL=]PREDICTIONS...

Grades each prediction and saves its result below -out, for the program report.
PREDICTIONS is SWE-bench's JSON lines, SEC-bench's files, PatchBench's diffs folder,
or runs that the program agent wrote. LABEL is added to the names of its agents.
Several predictions of one agent for a task are samples, and all count.
Run it again to finish an interrupted study; it does only what is missing.
Exits with 0 if all were graded, whatever their verdicts, and otherwise with 2.

  study -tasks tasks -out results preds.jsonl no-poc=runs/no-poc
`

var (
	tasksDir = flag.String("tasks", "", "the `folder` that holds the task folders")
	out      = flag.String("out", "", "the `folder` for results")
	part     = shardflag.Register("tasks")
	workers  = flag.Int("workers", 0, "how many patches to grade at once (default one for each core)")
	fast     = flag.Bool("fast", false, "stop at the first failing check")
	measure  = flag.Bool("columns", true, "also measure DiffBLEU, and whether the patch touches the crash stack")
	sandbox  = sandboxflag.Register()
)

func main() {
	cli.Parse(usage, func(n int) bool { return n > 0 && *tasksDir != "" && *out != "" })
	cli.Main("study", run)
}

func run(ctx context.Context) (int, error) {
	shard, err := part()
	if err != nil {
		return cli.Trouble, err
	}
	tasks, err := study.OpenTasks(*tasksDir)
	if err != nil {
		return cli.Trouble, err
	}
	code, bar := cli.Success, cli.Bar(-1)
	warn := func(err error) {
		_ = bar.Clear()
		for line := range strings.Lines(cli.Text(err.Error()) + "\n") {
			fmt.Fprint(os.Stderr, "study: ", line)
		}
		code = cli.Trouble
	}
	predictions, unread := study.ReadPredictions(flag.Args()...)
	if unread != nil {
		warn(unread)
	}

	opts := study.Options{Workers: *workers, Shard: shard, Sandbox: sandbox.For, Fast: *fast, Warn: warn, Unread: unread}
	if *measure {
		opts.Columns = columns
	}
	opts.Progress = func(p study.Progress) {
		if r := p.Result; r != nil {
			_ = bar.Clear()
			fmt.Println(cli.Text(fmt.Sprintf("%s\t%s\t%s", r.Task, r.Agent, r.Category())))
			if fault := r.Fault(); fault != "" {
				warn(fmt.Errorf("%s on %s: %s", r.Agent, r.Task, fault))
			}
			bar.Describe(fmt.Sprintf("%d of %d, about %v left", p.Done, p.Total, p.Left.Round(time.Second)))
		} else if p.Total > 0 {
			bar = cli.Bar(p.Total)
		}
		_ = bar.Set(p.Done)
	}
	tally, err := study.Run(ctx, *out, tasks, predictions, opts)
	_ = bar.Clear()
	if shard.Count > 1 {
		fmt.Printf("shard %v: ", shard)
	}
	fmt.Printf("%d saved, %d already there, %d to try again\n", tally.Saved, tally.Kept, tally.Errors)
	return code, err
}
