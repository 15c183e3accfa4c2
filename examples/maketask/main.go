// Maketask makes a task, and proves it, from a commit that fixed a bug.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/maker"
	"github.com/patchbench/patchbench/harness/task"
)

const usage = `usage: maketask [flags] -repo DIR -fix COMMIT -recipe DIR -out TASK

Brings a fixed bug back at the newest commit that can have it, rewrites the code
around it, grows its corpora and proves its oracle. The repository is only read.
A recipe with no poc/ takes the PoC from the fix's own tests. After an interruption,
a rejection or a change, the command does only the steps that are missing or affected.
Exits with 0 if the task is admitted, 1 if it is rejected, and 2 if it could not tell.

  maketask -time 2m -repo ring -fix 4be1c07 -recipe recipes/ring -out tasks/ring
`

var (
	flags   = maker.Register()
	commits = flag.String("fix", "", "the fix's `commit`, or several with commas between")
	outDir  = flag.String("out", "", "the task's `folder`, which must not exist")
	bar     = cli.Bar(-1)
)

func main() {
	cli.Parse(usage, func(n int) bool { return n == 0 && flags.Valid() && *commits != "" && *outDir != "" })
	cli.Main("maketask", run)
}

func run(ctx context.Context) (int, error) {
	m, err := flags.Open(ctx, say, func(text string) { bar.Describe(cli.Text(text)) })
	if err != nil {
		return stop(err)
	}
	defer m.Repo.Close()
	id, err := m.Make(ctx, strings.Split(*commits, ","), *outDir)
	if err != nil {
		return stop(err)
	}
	say(fmt.Sprintf("%s: admitted; review %s/%s", id, *outDir, task.ReviewFile))
	return cli.Success, nil
}

func stop(err error) (int, error) {
	if _, rejected := errors.AsType[*maker.Rejection](err); !rejected {
		return cli.Trouble, err
	}
	say(err.Error())
	return cli.Negative, nil
}

func say(line string) {
	_ = bar.Clear()
	fmt.Println(cli.Text(line))
}
