// Mine makes a set of tasks from the fixed bugs of a history.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/maker"
	"github.com/patchbench/patchbench/examples/internal/shardflag"
	"github.com/patchbench/patchbench/transplant/mine"
)

const usage = `usage: mine [flags] -repo DIR -recipe DIR -out DIR

Finds fixed bugs in a history, from its tests and by fuzzing old versions, and makes a
task of each, as maketask does. The recipe needs no PoC, and the repository is only read.
Prints a line for each bug: its task, or the step that rejected it and why.
-time is spent once to find bugs, and again on each task. Run it again to go on.
Exits with 0 if there is a task, 1 if there is none, and 2 if it could not tell.

  mine -time 5m -on-stack -repo ring -recipe recipes/ring -out tasks
`

var (
	flags  = maker.Register()
	out    = flag.String("out", "", "the `folder` for the tasks and their data sheet")
	asJSON = flag.Bool("json", false, "print a JSON object for each bug")
	hunt   = flag.Duration("hunt", 0, "how long to fuzz for bugs (default as -time)")
	steps  = flag.Bool("steps", false, "also print each task's steps, on stderr")
	part   = shardflag.Register("fixes")
	job    mine.Job
	bar    = cli.Bar(-1)
)

func main() {
	flag.StringVar(&job.Since, "since", "", "look only for fixes after this `commit`")
	flag.IntVar(&job.Versions, "versions", mine.DefaultVersions, "how many old versions share the time to fuzz for bugs")
	flag.DurationVar(&job.Budget, "budget", 0, "stop after this long, of which the search may use half (default no limit)")
	flag.IntVar(&job.Tasks, "tasks", 0, "stop after this many tasks (default no limit)")
	cli.Parse(usage, func(n int) bool {
		return n == 0 && flags.Valid() && *out != "" && job.Versions > 0 && min(job.Budget, *hunt) >= 0 && job.Tasks >= 0
	})
	cli.Main("mine", run)
}

func run(ctx context.Context) (int, error) {
	shard, err := part()
	if err != nil {
		return cli.Trouble, err
	}
	showStep := func(line string) {
		if *steps {
			tell(line)
		}
	}
	m, err := flags.Open(ctx, showStep, func(text string) { bar.Describe(cli.Text(text)) })
	if err != nil {
		return cli.Trouble, err
	}
	defer m.Repo.Close()
	job.Wanted, job.Report = shard.Has, report
	records, notes, err := m.Mine(ctx, *out, job, *hunt)
	for _, note := range notes {
		tell("note: " + note)
	}
	if err != nil {
		return cli.Trouble, err
	}
	tasks := slices.DeleteFunc(slices.Clone(records), func(r mine.Record) bool { return r.Task == "" })
	tell(fmt.Sprintf("bugs: %d; tasks: %d; see %s", len(records), len(tasks), filepath.Join(*out, mine.SheetFile)))
	switch {
	case len(tasks) > 0:
		return cli.Success, nil
	case slices.ContainsFunc(records, func(r mine.Record) bool { return r.Step == "error" }):
		return cli.Trouble, nil
	case shard.Count > 1: // a cluster would take a shard without tasks for one that failed
		return cli.Success, nil
	}
	return cli.Negative, nil
}

func report(r mine.Record) {
	_ = bar.Clear()
	if *asJSON {
		_ = json.NewEncoder(os.Stdout).Encode(r) // a closed pipe ends the context
	} else {
		fmt.Println(cli.Text(r.String()))
	}
}

func tell(line string) {
	_ = bar.Clear()
	fmt.Fprintln(os.Stderr, cli.Text(line))
}
