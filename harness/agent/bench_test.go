//go:build unix

package agent

import (
	"syscall"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// cpuTime includes the processes that have been waited for.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkRun measures what the harness adds to an agent that takes no time,
// beside the same command in a bare box. An agent that leaves a new file costs
// one more build, on a task's first such run.
func BenchmarkRun(b *testing.B) {
	sandbox, tk := local(b), must(task.Load("../../examples/quickstart/task"))
	const edit, newFile = "echo >>lib/playlist.c", "echo >lib/new.h"
	const repeats = 3
	cost := func(do func()) float64 {
		start := cpuTime()
		for range repeats {
			do()
		}
		return (cpuTime() - start).Seconds() / repeats
	}
	running := func(command string) func() {
		return func() { must(Run(b.Context(), tk, Agent{Command: command}, Options{})) }
	}
	running(edit)() // fills the cache of tools
	for b.Loop() {
		bare := cost(func() {
			box := must(sandbox.Open(b.Context(), harness.Spec{}))
			defer box.Close()
			if err := harness.CopyIn(b.Context(), box, box.Info().Source, tk.Tree); err != nil {
				b.Fatal(err)
			}
			must(harness.Exec(b.Context(), box, harness.Job{Script: edit}))
		})
		report := func(name string, seconds float64) {
			b.ReportMetric(seconds, name+"-cpu-s")
			b.ReportMetric(seconds/bare, name+"/bare")
		}
		b.ReportMetric(bare, "bare-cpu-s")
		report("edit", cost(running(edit)))
		report("first-new-file", cost(func() {
			tk.Recipe.Build += " " // a task that the cache does not know
			running(newFile)()
		}))
		report("new-file", cost(running(newFile)))
	}
}
