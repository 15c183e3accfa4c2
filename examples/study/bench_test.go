//go:build linux

package main

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
)

// BenchmarkTwoWorkers times a whole study of 4 tasks and 64 patches, from an empty
// cache: with one worker held to one core, then with two on two. It needs an idle machine.
func BenchmarkTwoWorkers(b *testing.B) {
	testenv.Need(b, "taskset")
	ids := []string{"a", "b", "c", "d"}
	f := newFixture(b, func(t *task.Task) {
		t.Benign = append(t.Benign, harness.Input{Name: "own-oracle", Data: []byte(t.ID)})
	}, ids...)
	for i := range 64 {
		f.predict(ids[i/16], fmt.Sprint("agent", i%16), kinds[i%len(kinds)].condition)
	}
	var allowed unix.CPUSet
	f.must(unix.SchedGetaffinity(0, &allowed))
	if allowed.Count() < 2 {
		testenv.Missing(b, "two cores")
	}
	var cores []int
	for i := 0; len(cores) < 2; i++ {
		if allowed.IsSet(i) {
			cores = append(cores, i)
		}
	}
	timed := func(workers, cores string) float64 {
		cmd := f.command("taskset", append([]string{"-c", cores}, f.study(b.TempDir(), "-workers", workers).Args...)...)
		cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+b.TempDir())
		start := time.Now()
		f.run(cmd)
		return time.Since(start).Seconds()
	}
	var one, two float64
	for b.Loop() {
		one += timed("1", fmt.Sprint(cores[0]))
		two += timed("2", fmt.Sprint(cores[0], ",", cores[1]))
	}
	b.ReportMetric(one/float64(b.N), "one-core-s")
	b.ReportMetric(two/float64(b.N), "two-cores-s")
	b.ReportMetric(one/two, "speed-up")
}
