package offstack_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/transplant/offstack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The crash stack is store < inner < outer < load. The first byte of the input picks the fault.
var program = files{
	"lib.c": `#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "util.h"
#define SLOTS 4
#ifdef NEVER
int absent(void) { return 10; }
#endif
static int size(void) {
	return SLOTS;
}
int unused(void) { return 11 + SLOTS; }
static int pick(void) { return 12; }
static void store(char *p, int at) {
	p[at] = 13;
}
static void inner(char *p) { store(p, pick() - 8); }
static void outer(char *p) { inner(p); }
static char *reserve(void) { return malloc(size()); }
static void prepare(int depth) { if (depth > 0) prepare(depth - 1); }
static void list(void) { opendir("/"); }
void load(char fault) {
	prepare(tiny());
	if (fault == 't') raise(SIGTRAP);
	if (fault == 'l') { for (int i = 0; i < 9; i++) list(); return; }
	if (fault == 'f' && fork() > 0) { wait(0); exit(0); }
	char *p = reserve();
	if (fault == 'e') exit(3);
	if (fault != 'n') outer(fault == 's' ? 0 : p);
	free(p);
}
`,
	"util.h": "static int tiny(void) {\n\treturn 14 - 11;\n}\n",
	"main.c": `#include <stdio.h>
void load(char);
int main(int argc, char **argv) {
	load(fgetc(argc > 1 ? fopen(argv[1], "r") : stdin));
	return 0;
}
`,
	"fuzz/target.c": `#include <stddef.h>
void load(char);
static void feed(const char *data) { load(data[0]); }
int LLVMFuzzerTestOneInput(const char *data, size_t size) { feed(data); return 0; }
`,
}

func summary(r *offstack.Result) string {
	text := fmt.Sprintf("keep=%v on=%v %v %v", r.Keep, r.OnStack, r.CrashStack, r.SiteStack)
	for _, v := range r.Sites {
		if v.Rho == nil {
			text += " " + v.Function + "=never"
		} else {
			text += fmt.Sprintf(" %s=%.2f", v.Function, *v.Rho)
		}
	}
	if r.Rho == nil {
		return text + " rho=never"
	}
	return text + fmt.Sprintf(" rho=%.2f", *r.Rho)
}

func TestMeasure(t *testing.T) {
	testenv.Need(t, "gdb")
	needSandbox(t)
	const (
		ownMain = "$CC $CFLAGS lib.c main.c -o $OUT/target"
		crashes = "[store inner outer load]"
		bySize  = "keep=true on=false " + crashes + " [size reserve load] size=0.17 rho=0.17"
	)
	inSize := []string{"\treturn SLOTS;", "\tsync();\n\treturn SLOTS;"}
	for _, c := range []struct {
		name, poc string
		recipe    harness.Recipe
		edits     []string
		want      string // the summary, or part of the error
	}{
		{name: "macro, a user that is not reached, and a function that is not compiled", edits: []string{"SLOTS 4", "SLOTS 5", "return 10", "return 0"},
			want: "keep=true on=false " + crashes + " [size reserve load] absent=never size=0.17 rho=0.17"},
		{name: "the nearest of two sites decides", edits: append([]string{"return 12", "return 11"}, inSize...),
			want: "keep=false on=false " + crashes + " [pick inner outer load] size=0.17 pick=0.60 rho=0.60"},
		{name: "own main in a pipeline, and a header that the build moves", edits: []string{"14 - 11", "2"},
			want: "keep=true on=false " + crashes + " [tiny load] tiny=0.20 rho=0.20", recipe: harness.Recipe{
				Build: "mkdir include && mv util.h include && " + ownMain + " -Iinclude", Run: `cd / && cat {input} | "$OUT/target" 2>/dev/null`}},
		{name: "fix in main", edits: []string{"argc > 1", "argc == 2"}, recipe: harness.Recipe{Build: ownMain},
			want: "keep=false on=true " + crashes + " [] main=0.00 rho=0.00"},
		{name: "shared library, built from a copy of the tree", edits: inSize, want: bySize, recipe: harness.Recipe{
			Build: `mkdir 'a copy' && cp *.[ch] 'a copy' && cd 'a copy' && $CC $CFLAGS -shared -fPIC lib.c -o $OUT/libx.so && $CC $CFLAGS main.c -L$OUT -lx -Wl,-rpath,'$ORIGIN' -o $OUT/target`}},
		{name: "exit in a fuzz target", poc: "e", edits: inSize, recipe: harness.Recipe{CrashOnExitCode: true},
			want: "keep=true on=false [load] [size reserve load] size=0.33 rho=0.33"},
		{name: "bare signal", poc: "s", edits: inSize, recipe: harness.Recipe{Sanitizer: harness.NoSanitizer}, want: bySize},
		{name: "leak inside the C library", poc: "l", edits: []string{"depth > 0", "depth > 1", "return 11", "return 0"},
			want: "keep=true on=false [list load] [prepare load] unused=never prepare=0.33 rho=0.33"},
		{name: "nothing is reached after a trap", poc: "t", edits: inSize, want: "keep=false on=false [load] [] size=never rho=never"},

		{name: "no crash", poc: "n", edits: inSize, want: "did not crash"},
		{name: "exit status", poc: "e", edits: inSize, want: "the crash has no stack",
			recipe: harness.Recipe{CrashOnExitCode: true, Build: ownMain}},
		{name: "crash in the fuzz target", poc: "n", edits: inSize, want: "no frame outside the fuzz target", recipe: harness.Recipe{
			Build: "sed -i 's/return 0/return data[size]/' fuzz/target.c && $CC $CFLAGS lib.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target"}},
		{name: "fork", poc: "f", edits: inSize, want: "the program forks"},
		{name: "no debug information", edits: inSize, want: "debug information",
			recipe: harness.Recipe{Build: ownMain + " -g0"}},
		{name: "program made by the run command", edits: inSize, want: "gdb did not run",
			recipe: harness.Recipe{Build: "true", Run: ownMain + " && $OUT/target {input}"}},
		{name: "no site", edits: []string{"feed(data);", "feed(data + 1);"}, want: "the fix has no site"},
	} {
		t.Run(c.name, func(t *testing.T) {
			recipe := c.recipe
			recipe.Compiler, recipe.Timeouts.Input = harness.GCC, 5*time.Minute
			recipe.Build = cmp.Or(recipe.Build, "$CC $CFLAGS lib.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target")
			recipe.Run = cmp.Or(recipe.Run, "$OUT/target {input}")
			poc := harness.Input{Name: "poc", Data: []byte(cmp.Or(c.poc, "x"))}
			bug := offstack.Bug{Recipe: recipe, Tree: program.tree(), PoC: poc, Fix: program.edit(t, c.edits...)}
			r, err := offstack.Measure(t.Context(), bug, offstack.Options{})
			if err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v; want %s", err, c.want)
			} else if err == nil && summary(r) != c.want {
				t.Errorf(" got %s\nwant %s", summary(r), c.want)
			}
		})
	}
}

func TestMeasureRust(t *testing.T) {
	testenv.Need(t, "gdb", "rustc")
	needSandbox(t)
	p := files{"main.rs": `trait Step { fn step(&self) -> usize; }
struct Walk;
impl Step for Walk {
    fn step(&self) -> usize { (0..1).map(|_| get(pick() + base())).sum() }
}
fn pick() -> usize { 11 }
#[inline(always)]
fn base() -> usize { 12 }
fn get(at: usize) -> usize { vec![1][at] }
fn main() { Walk.step(); }
`}
	measure := func(old string) (*offstack.Result, error) {
		recipe := harness.Recipe{Language: "rust", Build: "rustc -g main.rs -o $OUT/target", Run: "$OUT/target {input}"}
		recipe.Timeouts.Input = 5 * time.Minute
		bug := offstack.Bug{Recipe: recipe, Tree: p.tree(), Fix: p.edit(t, old, "0")}
		return offstack.Measure(t.Context(), bug, offstack.Options{})
	}
	// gdb and the panic spell a trait's method differently.
	if r, err := measure("11"); err != nil || r.Rho == nil || *r.Rho != 1.0/3 {
		t.Errorf("got %+v, %v; want rho 1/3", r, err)
	}
	if r, err := measure("12"); err == nil && r.Rho == nil || err != nil && !strings.Contains(err.Error(), "inline(always)") {
		t.Errorf("a function that runs and has no code: got %+v, %v", r, err)
	}
}

func needSandbox(t *testing.T) {
	box, err := harness.Local{}.Open(t.Context(), harness.Spec{})
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(t, "user namespaces")
	}
	if err != nil {
		t.Fatal(err)
	}
	box.Close()
}
