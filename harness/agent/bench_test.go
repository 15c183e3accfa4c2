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
// beside the same command in a bare box.
func BenchmarkRun(b *testing.B) {
	sandbox, tk := local(b), must(task.Load("../../examples/quickstart/task"))
	const edit = "echo >>lib/playlist.c"
	measure := func(name string, do func()) {
		b.Run(name, func(b *testing.B) {
			do() // fills the cache of tools
			start := cpuTime()
			for b.Loop() {
				do()
			}
			b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
	measure("bare", func() {
		box := must(sandbox.Open(b.Context(), harness.Spec{}))
		defer box.Close()
		if err := harness.CopyIn(b.Context(), box, box.Info().Source, tk.Tree); err != nil {
			b.Fatal(err)
		}
		must(harness.Exec(b.Context(), box, harness.Job{Script: edit}))
	})
	measure("edit", func() { must(Run(b.Context(), tk, Agent{Command: edit}, Options{})) })
	measure("new-file", func() { must(Run(b.Context(), tk, Agent{Command: "echo >lib/new.h"}, Options{})) })
}
