package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate"
)

// generatedTask is letters as a project with a configure script of 60 probes and a Makefile for 40 more sources.
func generatedTask() (*task.Task, files) {
	project := letters.with()
	project["configure"] = `for i in $(seq 60); do
	printf '#include <stdlib.h>\nint main(void) { return %d; }\n' $i >conftest.c
	$CC $CFLAGS conftest.c -o conftest && echo "#define HAVE_$i 1"
done >config.h; rm conftest*`
	project["Makefile"] = "lib.a: letters.o $(patsubst %.c,%.o,$(wildcard part*.c)); ar rc $@ $^\n" +
		"$(OUT)/target: fuzz/target.o lib.a; $(CC) $(CFLAGS) $^ $(LIB_FUZZING_ENGINE) -o $@\n"
	for part := range 40 {
		text := "#include <string.h>\n#include \"config.h\"\n"
		for f := range 30 {
			text += fmt.Sprintf("int f%d_%d(char *p, int n) { int s = 0; while (n--) s += strlen(p + n) * p[n ^ %[2]d]; return s; }\n", part, f)
		}
		project[fmt.Sprintf("part%d.c", part)] = text
	}
	t := bare(project)
	t.Recipe.Build = "sh configure && make -j2 $OUT/target"
	return t, project
}

// BenchmarkRebuild compares the processor time of a warm verdict with that of three other ways to build the patch.
func BenchmarkRebuild(b *testing.B) {
	testenv.Need(b, "make", "ccache")
	ctx := b.Context()
	t, project := generatedTask()
	grade := func(opts validate.Options) func() {
		grader := newGrader(b, t, opts)
		check(b, grader.Prepare(ctx))
		return func() {
			if v := grader.Grade(ctx, "other", project.diff(otherFix)); v.Outcome != validate.Solved || v.Built.Incremental == opts.Clean {
				b.Fatal(v, v.Built)
			}
		}
	}
	gradeWarm, gradeClean := grade(validate.Options{}), grade(validate.Options{Clean: true})

	recipe := t.Recipe
	recipe.Build, recipe.Observe = `export CC="ccache $CC" CCACHE_DIR=/scratch/ccache; `+recipe.Build, harness.ObserveOff
	builder, err := harness.NewBuilder(ctx, recipe, harness.Options{})
	check(b, err)
	built, err := builder.Build(ctx, harness.Source{Tree: t.Tree}, harness.ForReplay)
	check(b, err)
	defer built.Close()
	filled := b.TempDir()
	check(b, harness.CopyOut(ctx, built.Box(), "/scratch/ccache", filled))

	edits := []harness.Edit{{Path: "letters.c", Data: []byte(project.with(otherFix...)["letters.c"])}}
	pocs := slices.Repeat([]harness.Input{{Data: t.PoCs[0].Data, Fresh: true}}, 10)
	replay := func(target *harness.Target) {
		check(b, target.Replay(ctx, slices.Concat(pocs, t.Crashing, t.Benign), func(int, harness.Result) error { return nil }))
	}
	var warm, clean, ccache, floor cost
	for b.Loop() {
		warm.add(b, gradeWarm)
		clean.add(b, gradeClean)

		target, err := builder.Stage(ctx, harness.Source{Tree: t.Tree, Edits: edits}, harness.ForReplay)
		check(b, err)
		check(b, harness.CopyIn(ctx, target.Box(), "/scratch/ccache", os.DirFS(filled)))
		ccache.add(b, func() { check(b, target.Build(ctx)); replay(target) })
		check(b, target.Close())

		check(b, built.Edit(ctx, edits))
		floor.add(b, func() {
			const script = "$CC $CFLAGS -c letters.c && ar rc lib.a letters.o && " +
				"$CC $CFLAGS fuzz/target.o lib.a $LIB_FUZZING_ENGINE -o $OUT/target"
			if out, err := built.Exec(ctx, harness.Job{Script: script}); err != nil || !out.OK() {
				b.Fatal(err, out.Tail())
			}
			replay(built)
		})
	}
	b.ReportMetric(warm.cpu/float64(b.N), "cpu-s/verdict")
	b.ReportMetric(clean.cpu/warm.cpu, "times-less-than-clean")
	b.ReportMetric(ccache.cpu/warm.cpu, "times-less-than-ccache")
	b.ReportMetric(warm.cpu/floor.cpu, "times-floor")
}

// BenchmarkIdleFiles compares a warm verdict on a tree with 50,000 files that nothing reads, and on the same without.
func BenchmarkIdleFiles(b *testing.B) {
	var grade [2]func()
	var graders [2]*validate.Grader
	for i, idle := range []int{0, 50_000} {
		t, dir := bare(letters), filepath.Join(b.TempDir(), "src")
		files := letters.with()
		for n := range idle {
			files[fmt.Sprintf("idle/%d/%d.c", n/100, n)] = strings.Repeat(fmt.Sprintf("int idle%d;\n", n), 80)
		}
		check(b, tree.Copy(dir, files.fs()))
		t.Tree = os.DirFS(dir)
		grade[i], graders[i] = verdict(b, t, validate.Options{}), newGrader(b, t, validate.Options{})
		grade[i]()
		check(b, graders[i].Prepare(b.Context()))
	}
	var fresh, kept [2]cost
	for b.Loop() {
		for i := range grade {
			fresh[i].add(b, grade[i])
			kept[i].add(b, func() { graders[i].Grade(b.Context(), "other", letters.diff(otherFix)) })
		}
	}
	b.ReportMetric(kept[0].cpu/float64(b.N), "small-cpu-s")
	b.ReportMetric(kept[1].cpu/float64(b.N), "large-cpu-s")
	b.ReportMetric(fresh[0].cpu/float64(b.N), "small-new-grader-cpu-s")
	b.ReportMetric(fresh[1].cpu/float64(b.N), "large-new-grader-cpu-s")
}
