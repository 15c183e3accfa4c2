package harness_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

// project has each way for an edit to reach a program by a side road.
var project = map[string]string{
	"configure": `#!/bin/sh -e
exec 5>config.log
test -f lib/one.c
echo 'int main(void) { return 0; }' >conftest.c; $CC conftest.c -o conftest >&5; ./conftest; rm conftest conftest.c
mkdir stage; echo "#define LIMIT $(grep -o '[0-9]\+' include/limit.h | tail -n 1)" >stage/config.h; mv stage build
ln -s build current; test ! -e lib/extra.c || echo '#define EXTRA 1' >>build/config.h
echo configured`,
	"Makefile": `CFLAGS += -Ilib -Iinclude -Icurrent
OBJECTS = $(patsubst %.c,%.o,$(sort $(wildcard lib/*.c)))
$(OUT)/target: main.o lib.a; $(CC) $^ -o $@
lib.a: $(OBJECTS); ar rcD $@ $^
lib/two.o: build/table.h
build/table.h: generate table.txt; ./generate <table.txt | sort >$@
lib/parser.c: grammar.y; cp $< $@
tests/unit: tests/unit.o lib.a; $(CC) $^ -o $@
check: tests/unit; @tests/unit
`,
	"generate.c": `#include <stdio.h>
int main(void) { int n = 0; return scanf("%d", &n) != 1 || printf("#define TABLE %d\n", n + 100) < 0; }`,
	"table.txt":        "100\n",
	"grammar.y":        "int parser(void) { return 100; }\n",
	"lib/parser.c":     "int parser(void) { return 100; }\n",
	"include/limit.h":  "#define MOST 100\n",
	"include/shared.h": "#define SHARED 100\n",
	"lib/one.c": `#include "shared.h"
#include "config.h"
#if __has_include("optional.h")
#include "optional.h"
#endif
int one(void) { return SHARED + LIMIT + 100; }`,
	"lib/two.c": "#include <table.h>\nint two(void) { return TABLE + 100; }\n",
	"main.c": `#include <stdio.h>
int one(void), two(void), parser(void);
int main(void) { printf("%d %d %d\n", one(), two(), parser() + 100); }`,
	"tests/unit.c": "#include <shared.h>\n#include <stdio.h>\nint one(void);\nint main(void) { printf(\"%d\\n\", one() + SHARED + 100); }\n",
}

var projectRecipe = harness.Recipe{Build: "./configure && make -s -j2", Test: "make -s check", Compiler: harness.GCC}

func baseOf(files map[string]string) *harness.Base {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: modeOf(text)}
	}
	return &harness.Base{Tree: tree}
}

func modeOf(text string) fs.FileMode {
	if strings.HasPrefix(text, "#!") {
		return 0o755
	}
	return 0o644
}

func write(name, text string) harness.Edit {
	return harness.Edit{Path: name, Data: []byte(text), Mode: modeOf(text)}
}

// renumber changes the last 100 of a file of the project, and so not its size.
func renumber(name string, number int) harness.Edit {
	text := project[name]
	at := strings.LastIndex(text, "100")
	return write(name, fmt.Sprint(text[:at], number, text[at+3:]))
}

// outcome describes all that a build and its tests leave behind.
func outcome(t *testing.T, builder *harness.Builder, src harness.Source) (lines []string, skipped float64) {
	t.Helper()
	target, err := builder.Build(t.Context(), src, harness.ForReplay)
	if _, failed := errors.AsType[*harness.BuildError](err); failed {
		return []string{"the build fails"}, 0
	} else if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	tests, err := target.Test(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	files := run(t, target.Box(), harness.Job{
		Script: `find . /out -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort; make -q OUT=/out >/dev/null; echo $?`,
	})
	skipped, _ = target.Skipped()
	return strings.Split(fmt.Sprintf("%v %s\n%s", tests.Exit, tests.Stdout, files.Stdout), "\n"), skipped
}

// sameAsClean returns how much of the build was skipped.
func sameAsClean(t *testing.T, builder *harness.Builder, base *harness.Base, edits ...harness.Edit) float64 {
	t.Helper()
	want, _ := outcome(t, builder, harness.Source{Tree: base.Tree, Edits: edits})
	got, skipped := outcome(t, builder, harness.Source{Base: base, Edits: edits})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the build differs from a clean one (-clean +incremental):\n%s", diff)
	}
	return skipped
}

func TestABuildFromABaseIsAsIfClean(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "make")
	builder, base := scripted(t, projectRecipe, harness.Options{}), baseOf(project)
	sameAsClean(t, builder, base) // which records the build and the tests

	edits := map[string]harness.Edit{
		"a header that shadows another": write("lib/shared.h", "#define SHARED 7\n"),
		"a header that was looked for":  write("lib/optional.h", "int optional = 1;\n"),
		"a new source":                  write("lib/three.c", "int three;\n"),
		"a file that configure seeks":   write("lib/extra.c", "int extra;\n"),
		"a deleted source":              {Path: "lib/two.c", Remove: true},
		"a date alone":                  write("lib/parser.c", "int parser(void) { return 1; }\n"),
		"the Makefile":                  write("Makefile", project["Makefile"]+"CFLAGS += -O0\n"),
		"code that does not compile":    write("lib/one.c", "int one(void) {"),
	}
	for _, name := range []string{
		"lib/one.c", "include/shared.h", "include/limit.h", "generate.c", "table.txt", "grammar.y", "tests/unit.c",
	} {
		edits[name] = renumber(name, 200)
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			skipped := sameAsClean(t, builder, base, edit)
			if name == "lib/one.c" && skipped < 0.3 {
				t.Errorf("only %.2f of the build was skipped", skipped)
			}
		})
	}

	t.Run("at random", func(t *testing.T) {
		random, names := rand.New(rand.NewPCG(1, 2)), slices.Sorted(maps.Keys(edits))
		for range 6 {
			chosen := map[string]harness.Edit{}
			for range 3 {
				edit := edits[names[random.IntN(len(names))]]
				if strings.Contains(string(edit.Data), "200") {
					edit = renumber(edit.Path, random.IntN(2000))
				}
				chosen[edit.Path] = edit
			}
			sameAsClean(t, builder, base, slices.Collect(maps.Values(chosen))...)
		}
	})

	t.Run("another tree", func(t *testing.T) {
		files := maps.Clone(project)
		files["lib/one.c"] = string(renumber("lib/one.c", 300).Data) // with the same size and date
		tree := baseOf(files).Tree
		want, _ := outcome(t, builder, harness.Source{Tree: tree})
		got, skipped := outcome(t, builder, harness.Source{Tree: tree, Base: base})
		if diff := cmp.Diff(want, got); diff != "" || skipped == 0 {
			t.Errorf("%.2f was skipped (-clean +incremental):\n%s", skipped, diff)
		}
	})
}

// slow is a line of shell that makes a script worth skipping.
const slow = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done\n"

// stamp is a script that shows when it really runs.
const stamp = "#!/bin/sh\n" + slow + `cat input /proc/sys/kernel/random/uuid >"$1"`

func TestWhatIsSkipped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build, test string
		skipped     bool
	}{
		"a plain step":                {build: "./stamp made", skipped: true},
		"one that prints to a file":   {build: "./print >made", skipped: true},
		"one that prints to a pipe":   {build: "./print | tee made", skipped: true},
		"one that reads a pipe":       {build: "cat edited | ./filter"},
		"one that reopens its input":  {build: "./reopen <edited"},
		"one with another descriptor": {build: "./third 3<edited"},
		"one that fails":              {build: "./fail; true"},
		"one that lists the folder":   {build: "./list"},
		"one that asks for a size":    {build: "./size"},
		"one that a link leads":       {build: "./follow"},
		"a test":                      {build: "./stamp other", test: "./stamp made"},
		"the tests' configure":        {build: ":", test: "./configure made", skipped: true},
	} {
		t.Run(name, func(t *testing.T) {
			base := baseOf(map[string]string{
				"input": "x", "edited": "old", "stamp": stamp, "configure": stamp,
				"print":  "#!/bin/sh\n" + slow + "read -r id </proc/sys/kernel/random/uuid; echo $id",
				"filter": "#!/bin/sh\n" + slow + "read -r line; echo $line >made",
				"reopen": "#!/bin/sh\n" + slow + "read -r line </dev/stdin; echo $line >made",
				"third":  "#!/bin/sh\n" + slow + "read -r line <&3; echo $line >made",
				"list":   "#!/bin/sh\n" + slow + "echo * >made",
				"size":   "#!/bin/sh\n" + slow + "stat -c %s edited >made",
				"follow": "#!/bin/sh\n" + slow + "cp link/../link/file made",
				"fail":   "#!/bin/sh\n" + slow + "read -r id </proc/sys/kernel/random/uuid; echo $id >made; exit 1",
				"a/file": "a", "b/file": "b",
			})
			base.Tree.(fstest.MapFS)["link"] = &fstest.MapFile{Data: []byte("a"), Mode: fs.ModeSymlink}
			// The build as a whole reads the edited file.
			builder := scripted(t, harness.Recipe{Build: ": <edited; " + c.build, Test: c.test + "\n:"}, harness.Options{})
			made := func(edits ...harness.Edit) string {
				target := mustBuild(t, builder, harness.Source{Base: base, Edits: edits})
				if _, err := target.Test(t.Context()); err != nil {
					t.Fatal(err)
				}
				return string(run(t, target.Box(), harness.Job{Script: "cat made"}).Stdout)
			}
			first := made()
			second := made(write("edited", "newer"), write("added", ""), harness.Edit{Path: "link", Data: []byte("b"), Mode: fs.ModeSymlink})
			if first == "" || second == "" || (first == second) != c.skipped {
				t.Errorf("the base made %q, and the edited tree %q", first, second)
			}
		})
	}
}

// One command compiles every file, and its passes hand on files of random names.
func TestOneCommandCompilesOnlyTheEditedFile(t *testing.T) {
	t.Parallel()
	files := map[string]string{"main.c": "int main(void) { return 0; }\n"}
	for i := range 6 {
		files[fmt.Sprintf("f%d.c", i)] = fmt.Sprintf("#include <stdlib.h>\nint f%d(int n) { return abs(n) + %[1]d; }\n", i)
	}
	for _, compiler := range []harness.Compiler{harness.GCC, harness.Clang} {
		testenv.Need(t, string(compiler))
		builder := scripted(t, harness.Recipe{Build: "$CC $CFLAGS *.c -o $OUT/target", Compiler: compiler}, harness.Options{})
		if skipped := sameAsClean(t, builder, baseOf(files), write("f3.c", "int f3;\n")); skipped < 0.2 {
			t.Errorf("with %s only %.2f of the build was skipped", compiler, skipped)
		}
	}
}

func TestNothingOfAnEditReachesAnotherBuild(t *testing.T) {
	t.Parallel()
	builder := scripted(t, harness.Recipe{
		Build: "./stamp made; echo 1 >>/steps/content; grep -rl 'secre[t]' /steps /scratch /tmp . >$OUT/found; true",
	}, harness.Options{})
	base := baseOf(map[string]string{"input": "x", "stamp": stamp, "other": "", "notes": ""})
	found := func(edit harness.Edit) string {
		target := mustBuild(t, builder, harness.Source{Base: base, Edits: []harness.Edit{edit}})
		return string(run(t, target.Box(), harness.Job{Script: "cat /out/found"}).Stdout)
	}
	if got := found(write("input", "secret")); !strings.Contains(got, "./made") {
		t.Errorf("the edit's own build finds it in %q", got)
	}
	if got := found(write("other", "y")); got != "" {
		t.Errorf("a later build finds it in %q", got)
	}
}

func TestABuildThatCannotBeSkippedSaysWhy(t *testing.T) {
	t.Parallel()
	for build, want := range map[string]string{
		`./stamp made; [ -z "$LD_AUDIT" ] || cp stamp extra`:      "makes other files",
		`./stamp made; [ -z "$LD_AUDIT" ]`:                        "fails when commands are skipped",
		`./stamp made; grep -q 'TracerPid:.0$' /proc/self/status`: "fails when it is recorded",
		`./stamp made; test -s other`:                             "does not build without the edits",
	} {
		// A process that outlives the script keeps that from being a step itself.
		builder := scripted(t, harness.Recipe{Build: "sleep 9 & " + build}, harness.Options{})
		base := baseOf(map[string]string{"input": "x", "stamp": stamp, "other": ""})
		target := mustBuild(t, builder, harness.Source{Base: base, Edits: []harness.Edit{write("other", "y")}})
		if share, why := target.Skipped(); share != 0 || !strings.Contains(why, want) {
			t.Errorf("%s: %.2f was skipped, since %q", build, share, why)
		}
	}
}

// Such a library cannot be loaded beside the skipper. gcc's LeakSanitizer and ThreadSanitizer are of that kind.
func TestABuiltProgramRunsWithoutTheSkipper(t *testing.T) {
	t.Parallel()
	builder := scripted(t, harness.Recipe{
		Build: "$CC -shared -fPIC -ftls-model=initial-exec big.c -o big.so && $CC main.c ./big.so -o main && ./main <input >made",
	}, harness.Options{})
	base := baseOf(map[string]string{
		"big.c": "__thread char big[1 << 20];\nint first(void) { return big[0]; }", "input": "a",
		"main.c": `#include <stdlib.h>
int first(void); int main(void) { return first() || getenv("LD_AUDIT") || getenv("GLIBC_TUNABLES"); }`,
	})
	if sameAsClean(t, builder, base, write("input", "b")) == 0 {
		t.Error("nothing was skipped")
	}
}

func TestCargoCompilesOnlyTheEditedCrate(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cargo")
	files := map[string]string{
		"Cargo.toml":  "[package]\nname = 'top'\nedition = '2021'\n[dependencies]\n",
		"src/main.rs": `fn main() { print!("{}", a::f() + b::f() + c::f()) }`,
	}
	for _, crate := range []string{"a", "b", "c"} {
		files["Cargo.toml"] += fmt.Sprintf("%s = { path = '%[1]s' }\n", crate)
		files[crate+"/Cargo.toml"] = fmt.Sprintf("[package]\nname = '%s'\nedition = '2021'\n", crate)
		files[crate+"/src/lib.rs"] = "pub fn f() -> usize { std::collections::BTreeSet::from([1]).len() }"
	}
	builder := scripted(t, harness.Recipe{Language: "rust", Build: "cargo build"}, harness.Options{})
	target := mustBuild(t, builder, harness.Source{Base: baseOf(files), Edits: []harness.Edit{write("b/src/lib.rs", "pub fn f() -> usize { 5 }")}})
	got := run(t, target.Box(), harness.Job{Script: "target/debug/top"})
	if share, why := target.Skipped(); string(got.Stdout) != "7" || share < 0.15 {
		t.Errorf("the program prints %q; %.2f was skipped: %s", got.Stdout, share, why)
	}
}
