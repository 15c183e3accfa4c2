package observe_test

import (
	"cmp"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// BenchmarkReplayC compares the processor time of an input with and without records, on the
// harmless inputs of the quickstart's task or of the one that PATCHBENCH_TASK names.
func BenchmarkReplayC(b *testing.B) {
	t, err := task.Load(cmp.Or(os.Getenv("PATCHBENCH_TASK"), "../../examples/quickstart/task"))
	if err != nil {
		b.Fatal(err)
	}
	var targets []*harness.Target
	for _, t.Recipe.Observe = range []harness.Observe{harness.ObserveOff, harness.ObserveOn} {
		builder, err := harness.NewBuilder(b.Context(), t.Recipe, harness.Options{Workers: 1})
		if err != nil {
			b.Fatal(err)
		}
		target, err := builder.Build(b.Context(), harness.Source{Tree: t.Tree, Overlay: t.Overlay}, harness.ForReplay)
		if err != nil {
			b.Fatal(err)
		}
		defer target.Close()
		targets = append(targets, target)
	}
	if len(t.Benign) == 0 {
		b.Fatal("the task has no benign inputs")
	}
	inputs := slices.Repeat(t.Benign, 1+200/len(t.Benign))
	var cpu [2]time.Duration
	for b.Loop() {
		for i := range 6 { // in turns, so that a change in the machine's load meets both
			err := targets[i%2].Replay(b.Context(), inputs, func(_ int, r harness.Result) error {
				cpu[i%2] += r.CPU
				return nil
			})
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(cpu[0].Microseconds())/float64(3*b.N*len(inputs)), "plain-cpu-µs/input")
	b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "observed/plain")
}
