//go:build linux

package validate_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

// loadBenchTask loads the quickstart's task, or the one that PATCHBENCH_TASK names, without its controls.
func loadBenchTask(b *testing.B) *task.Task {
	b.Helper()
	t, err := task.Load(cmp.Or(os.Getenv("PATCHBENCH_TASK"), quickstartTask))
	if err != nil {
		b.Fatal(err)
	}
	t.Controls = nil
	return t
}

// benchTask is loadBenchTask with n benign inputs: its own, then copies of them with a line left out.
func benchTask(b *testing.B, n int) *task.Task {
	b.Helper()
	testenv.Need(b, "clang")
	t := loadBenchTask(b)
	t.DeveloperTests = nil // the baseline has none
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

// busy returns the seconds for which the machine's processors were busy during work.
func busy(b *testing.B, work func()) float64 {
	b.Helper()
	before := machineCPU(b)
	work()
	return (machineCPU(b) - before).Seconds()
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
	ours := busy(b, func() {
		for b.Loop() {
			if err := target.Replay(b.Context(), t.Benign, func(int, harness.Result) error { return nil }); err != nil {
				b.Fatal(err)
			}
		}
	})
	ours /= float64(b.N * len(t.Benign))
	base := baseline{b, t, grader}
	var sample []harness.Input
	for some := range slices.Chunk(t.Benign, 10) {
		sample = append(sample, some[0])
	}
	theirs := busy(b, base.stage(base.build(), sample))
	theirs /= float64(len(sample))
	b.ReportMetric(1000*ours, "cpu-ms/input")
	b.ReportMetric(1000*theirs, "libfuzzer-cpu-ms/input")
	b.ReportMetric(theirs/ours, "times-less")
}

// verdict records the oracle, and returns a function that grades the reference with a new grader.
func verdict(b *testing.B, t *task.Task, opts validate.Options) func() {
	b.Helper()
	if err := newGrader(b, t, opts).Prepare(b.Context()); err != nil {
		b.Fatal(err)
	}
	return func() {
		grader := validate.NewGrader(t, opts)
		defer grader.Close()
		if v := grader.Grade(b.Context(), "reference", t.Reference); v.Outcome != validate.Solved {
			b.Fatal(v)
		}
	}
}

// A cost adds up the seconds of some work: on the clock, and on the processors for this process and its children.
type cost struct{ wall, cpu float64 }

func (c *cost) add(b *testing.B, work func()) {
	b.Helper()
	used := func() float64 {
		self, children := usage(b, syscall.RUSAGE_SELF), usage(b, syscall.RUSAGE_CHILDREN)
		return time.Duration(self.Utime.Nano() + self.Stime.Nano() + children.Utime.Nano() + children.Stime.Nano()).Seconds()
	}
	began, before := time.Now(), used()
	work()
	c.wall, c.cpu = c.wall+time.Since(began).Seconds(), c.cpu+used()-before
}

func usage(b *testing.B, who int) (u syscall.Rusage) {
	b.Helper()
	check(b, syscall.Getrusage(who, &u))
	return u
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkVerdict(b *testing.B) {
	t := benchTask(b, 2000)
	grade := verdict(b, t, validate.Options{})
	var ours, theirs cost
	for b.Loop() {
		ours.add(b, grade)
		theirs.add(b, baseline{b, t, newGrader(b, t, validate.Options{Clean: true})}.verdict)
	}
	b.ReportMetric(ours.wall/float64(b.N), "s/verdict")
	b.ReportMetric(theirs.wall/float64(b.N), "four-builds-s/verdict")
	b.ReportMetric(theirs.wall/ours.wall, "times-faster")
}

// addBare adds the cost of the task's own commands on the reference, in a box that is ready:
// the build, one replay of every input, the tests, and the tests again with the developer's.
func (c *cost) addBare(b *testing.B, t *task.Task) {
	b.Helper()
	ctx, tree := b.Context(), t.Tree
	edits := func(diff []byte) (all []harness.Edit) {
		applied, err := patch.Apply(tree, diff, patch.Options{})
		check(b, err)
		tree = patch.Overlay(tree, applied.Changes)
		for _, change := range applied.Changes {
			edit := harness.Edit{Path: change.Path, Remove: change.New == nil}
			if !edit.Remove {
				edit.Data, edit.Mode = change.New.Data, change.New.Mode
			}
			all = append(all, edit)
		}
		return all
	}
	builder, err := harness.NewBuilder(ctx, t.Recipe, harness.Options{})
	check(b, err)
	target, err := builder.Stage(ctx, harness.Source{Tree: t.Tree, Overlay: t.Overlay, Edits: edits(t.Reference)}, harness.ForReplay)
	check(b, err)
	defer target.Close()
	test := func() {
		_, err := target.Test(ctx)
		check(b, err)
	}
	c.add(b, func() {
		check(b, target.Build(ctx))
		check(b, target.Replay(ctx, slices.Concat(t.PoCs, t.Crashing, t.Benign), func(int, harness.Result) error { return nil }))
		test()
	})
	if t.DeveloperTests != nil {
		check(b, target.Edit(ctx, edits(t.DeveloperTests)))
		c.add(b, test)
	}
}

func BenchmarkOverhead(b *testing.B) {
	t := loadBenchTask(b)
	grade := verdict(b, t, validate.Options{Clean: true})
	var ours, bare cost
	for b.Loop() {
		ours.add(b, grade)
		bare.addBare(b, t)
	}
	b.ReportMetric(ours.wall/float64(b.N), "s/verdict")
	b.ReportMetric(bare.wall/float64(b.N), "bare-s")
	b.ReportMetric(bare.cpu/float64(b.N), "bare-cpu-s")
	b.ReportMetric(ours.wall/bare.wall, "times-bare")
	b.ReportMetric(ours.cpu/bare.cpu, "times-bare-cpu")
}

func BenchmarkScale(b *testing.B) {
	gradeFew, gradeMany := verdict(b, benchTask(b, 1000), validate.Options{}), verdict(b, benchTask(b, 10000), validate.Options{})
	var few, many cost
	for b.Loop() {
		few.add(b, gradeFew)
		many.add(b, gradeMany)
	}
	b.ReportMetric(many.wall/float64(b.N), "s/verdict")
	b.ReportMetric(many.wall/few.wall, "times-a-tenth")
	b.ReportMetric(float64(usage(b, syscall.RUSAGE_SELF).Maxrss)/1024, "peak-MB")
}
