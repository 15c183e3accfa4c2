package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/shardflag"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/study"
)

var (
	tasksDir = flag.String("tasks", "", "run on every task in this `folder`")
	samples  = flag.Int("samples", 0, "how many times to run on each task (default 1)")
	part     = shardflag.Register("tasks")
	workers  = flag.Int("workers", 1, "how many tasks to work on at once")
	retry    = flag.Bool("retry", false, "make invalid runs again, as after a provider's outage")
)

func isBatch() bool {
	return flag.NArg() != 1 || *samples != 0 || flag.Lookup("shard").Value.String() != ""
}

// A batch counts what came of many runs.
type batch struct{ made, kept, problems atomic.Int64 }

func runBatch(ctx context.Context, a agent.Agent) (int, error) {
	shard, err := part()
	if err != nil {
		return cli.Trouble, err
	}
	if *samples < 0 || *workers < 1 {
		return cli.Trouble, errors.New("-samples and -workers must be at least 1")
	}
	folders := flag.Args()
	if *tasksDir != "" {
		folders = []string{*tasksDir}
	}
	ids, tasks, err := study.ListTasks(folders...)
	if err != nil {
		return cli.Trouble, err
	}

	var b batch
	var pool errgroup.Group
	pool.SetLimit(*workers)
	for _, id := range ids {
		pool.Go(func() error {
			if shard.Has(id) && ctx.Err() == nil {
				b.runTask(ctx, tasks, id, a)
			}
			return nil
		})
	}
	_ = pool.Wait()
	_ = bar.Clear()
	if shard.Count > 1 {
		fmt.Printf("shard %v: ", shard)
	}
	fmt.Printf("%d run, %d already there, %d not graded\n", b.made.Load(), b.kept.Load(), b.problems.Load())
	if b.problems.Load() > 0 {
		return cli.Trouble, nil
	}
	return cli.Success, nil
}

func (b *batch) runTask(ctx context.Context, tasks study.Tasks, id string, a agent.Agent) {
	t, err := tasks(id)
	if err != nil {
		b.warn(id, err)
		return
	}
	r := newRunner(t, a)
	defer r.close()
	for sample := 1; sample <= max(*samples, 1) && ctx.Err() == nil; sample++ {
		r.opts.Sample = sample
		if err := b.runSample(ctx, r, filepath.Join(*out, folderName(t), strconv.Itoa(sample))); err != nil {
			b.warn(fmt.Sprint(id, " #", sample), err)
		}
	}
}

// runSample does what dir lacks: the run, its verdict, or nothing.
func (b *batch) runSample(ctx context.Context, r *runner, dir string) error {
	result, err := agent.Resume(dir, r.task, r.agent, r.opts, *retry)
	switch {
	case err != nil:
		return err
	case result == nil:
		result, err = r.attempt(ctx, dir)
		if err != nil {
			return err
		}
		b.made.Add(1)
	default:
		b.kept.Add(1)
		if isGraded(dir) {
			return nil
		}
	}
	_, err = r.grade(ctx, dir, result)
	return err
}

func (b *batch) warn(what string, err error) {
	b.problems.Add(1)
	_ = bar.Clear()
	fmt.Fprintln(os.Stderr, cli.Text("agent: "+what+": "+err.Error()))
}

// folderName makes a task's id one name in a path, and not a hidden one.
func folderName(t *task.Task) string {
	name := url.PathEscape(t.ID)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		return "%2E" + rest
	}
	return name
}
