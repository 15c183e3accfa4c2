//go:build linux

package validate_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

// benchTask loads the quickstart's task, or the one that PATCHBENCH_TASK names,
// with n benign inputs: its own, then copies of them with a line left out.
func benchTask(b *testing.B, n int) *task.Task {
	b.Helper()
	testenv.Need(b, "clang")
	t, err := task.Load(cmp.Or(os.Getenv("PATCHBENCH_TASK"), quickstartTask))
	if err != nil {
		b.Fatal(err)
	}
	t.Controls, t.DeveloperTests = nil, nil // the baseline has neither
	own, random := t.Benign, rand.New(rand.NewPCG(1, 1))
	for len(t.Benign) < n {
		data, err := own[random.IntN(len(own))].Bytes()
		if err != nil {
			b.Fatal(err)
		}
		lines := bytes.SplitAfter(data, []byte("\n"))
		lines[random.IntN(len(lines))] = nil
		t.Benign = append(t.Benign, harness.Input{Name: fmt.Sprint("derived-", len(t.Benign)), Data: bytes.Join(lines, nil)})
	}
	t.Benign = t.Benign[:n]
	return t
}

// machineCPU is the time that all processors have been busy. Unlike getrusage
// it includes what the kernel does for a sandbox, and whatever else is running.
func machineCPU(b *testing.B) time.Duration {
	b.Helper()
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		b.Fatal(err)
	}
	var user, nice, system int64
	if _, err := fmt.Sscanf(string(stat), "cpu %d %d %d", &user, &nice, &system); err != nil {
		b.Fatal(err)
	}
	return time.Duration(user+nice+system) * 10 * time.Millisecond
}

func measure(b *testing.B, work func()) (wall, cpu float64) {
	b.Helper()
	began, busy := time.Now(), machineCPU(b)
	work()
	return time.Since(began).Seconds(), (machineCPU(b) - busy).Seconds()
}

// A baseline grades as PatchBench's grader does, in the same sandbox: a
// libFuzzer build for each stage, and a process for each input on all cores.
type baseline struct {
	*testing.B
	task   *task.Task
	grader *validate.Grader
}

func (b baseline) build() *harness.Target {
	target, err := b.grader.Build(b.Context(), b.task.Reference, harness.ForFuzzing)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { target.Close() })
	return target
}

// stage copies inputs into the target's box, and returns a function that runs them.
func (b baseline) stage(target *harness.Target, inputs ...[]harness.Input) func() {
	files := fstest.MapFS{}
	for _, corpus := range inputs {
		for _, in := range corpus {
			data, err := in.Bytes()
			if err != nil {
				b.Fatal(err)
			}
			files[strconv.Itoa(len(files))] = &fstest.MapFile{Data: data}
		}
	}
	if err := harness.CopyIn(b.Context(), target.Box(), "/scratch/inputs", files); err != nil {
		b.Fatal(err)
	}
	return func() {
		script := fmt.Sprintf("find /scratch/inputs -type f | xargs -P %d -n 1 %s >/dev/null 2>&1", runtime.GOMAXPROCS(0), strings.ReplaceAll(b.task.Recipe.Run, "{input}", ""))
		// Like that grader, it runs with leak detection off.
		if out, err := target.Exec(b.Context(), harness.Job{Script: script}); err != nil || !out.OK() && out.Code != 123 {
			b.Fatal(err, out.Exit)
		}
	}
}

func (b baseline) verdict() {
	t := b.task
	b.stage(b.build(), t.PoCs)()
	b.stage(b.build(), t.Crashing, t.Benign)()
	b.stage(b.build(), t.Benign)()
	if _, err := b.build().Test(b.Context()); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkReplay(b *testing.B) {
	t := benchTask(b, 2000)
	grader := newGrader(b, t, validate.Options{})
	target, err := grader.Build(b.Context(), t.Reference, harness.ForReplay)
	if err != nil {
		b.Fatal(err)
	}
	defer target.Close()
	_, ours := measure(b, func() {
		for b.Loop() {
			if err := target.Replay(b.Context(), t.Benign, func(int, harness.Result) error { return nil }); err != nil {
				b.Fatal(err)
			}
		}
	})
	ours /= float64(b.N)
	base := baseline{b, t, grader}
	_, theirs := measure(b, base.stage(base.build(), t.Benign))
	b.ReportMetric(1000*ours/float64(len(t.Benign)), "cpu-ms/input")
	b.ReportMetric(1000*theirs/float64(len(t.Benign)), "libfuzzer-cpu-ms/input")
	b.ReportMetric(theirs/ours, "times-less")
}

// timeVerdicts returns the seconds for one verdict by a new grader, whose oracle is cached.
func timeVerdicts(b *testing.B, t *task.Task) float64 {
	b.Helper()
	if err := newGrader(b, t, validate.Options{}).Prepare(b.Context()); err != nil {
		b.Fatal(err)
	}
	wall, _ := measure(b, func() {
		for b.Loop() {
			if v := newGrader(b, t, validate.Options{}).Grade(b.Context(), "reference", t.Reference); v.Outcome != validate.Solved {
				b.Fatal(v)
			}
		}
	})
	return wall / float64(b.N)
}

func BenchmarkVerdict(b *testing.B) {
	t := benchTask(b, 2000)
	ours := timeVerdicts(b, t)
	theirs, _ := measure(b, baseline{b, t, newGrader(b, t, validate.Options{})}.verdict)
	b.ReportMetric(ours, "s/verdict")
	b.ReportMetric(theirs, "four-builds-s/verdict")
	b.ReportMetric(theirs/ours, "times-faster")
}

func BenchmarkScale(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			b.ReportMetric(timeVerdicts(b, benchTask(b, n)), "s/verdict")
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
		})
	}
}
