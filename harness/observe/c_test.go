package observe_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/observe"
	"github.com/patchbench/patchbench/internal/testenv"
)

const (
	buildC = "$CC $CFLAGS -std=c89 -pedantic -Wall -Wextra -Werror " +
		"lib/lib.c fuzz/*.c $LIB_FUZZING_ENGINE -o $OUT/target"
	buildCPP = "$CXX $CXXFLAGS -O0 -std=c++17 -Wall -Wextra -Werror -c main.cpp && $CXX $CXXFLAGS main.o -o $OUT/target"
)

func tryC(t testing.TB, recipe harness.Recipe, src harness.Source) (*harness.Target, error) {
	t.Helper()
	recipe.Run = "$OUT/target {input}"
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Workers: 1})
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	target, err := builder.Build(t.Context(), src, harness.ForReplay)
	if err == nil {
		t.Cleanup(func() { target.Close() })
	}
	return target, err
}

// builtC builds a folder of testdata, which must be observed unless the recipe says not.
func builtC(t testing.TB, folder string, recipe harness.Recipe) *harness.Target {
	t.Helper()
	if recipe.Observe == harness.ObserveAuto {
		recipe.Observe = harness.ObserveOn
	}
	target, err := tryC(t, recipe, harness.Source{Tree: os.DirFS("testdata/" + folder)})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// resultsOf runs each input, and returns the results by input.
func resultsOf(t *testing.T, target *harness.Target, texts ...string) map[string]harness.Result {
	t.Helper()
	var inputs []harness.Input
	for _, text := range texts {
		inputs = append(inputs, harness.Input{Name: "input", Data: []byte(text)})
	}
	results := map[string]harness.Result{}
	err := target.Replay(t.Context(), inputs, func(i int, r harness.Result) error {
		results[texts[i]] = r
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// A shape is one way for a library to hand back a text. Other is what a difference in the text looks like,
// and refused what a refusal of the text "!" does, in the words of summary.
type shape struct{ letter, name, other, refused string }

var shapesInC = []shape{
	{"r", "an ignored result", "result decisive ??", "result decisive +-"},
	{"e", "a status", "", "result decisive +-"},
	{"t", "a number that the target tests", "", "result decisive +-"},
	{"T", "a failure after many calls", "", "outcome decisive +-; result decisive ++"},
	{"s", "a string", "result decisive ++", "result decisive +-"},
	{"o", "an out-parameter", "argument 2 decisive ??", ""},
	{"b", "a filled buffer", "argument 2 decisive ??", ""},
	{"B", "a buffer in a stream's field", "buffer decisive ??", ""},
	{"p", "a pointer and a length", "argument 2 decisive ??", ""},
	{"l", "a public struct", "argument 2.first->code decisive ??", ""},
	{"g", "a string beside another's length", "result.tag decisive ??", ""},
	{"u", "a tagged union", "result.as.word.text[:length] decisive ??", ""},
	{"U", "a union with a plain number for a tag", "result->as (bits) mild ++", ""},
	{"h", "an opaque handle", "result->body mild ++", ""},
	{"d", "state that is fed in a loop", "decoder.sum mild ??", ""},
	{"E", "an error for a result", "", "result decisive +-"},
	{"w", "a result that is no length", "argument 2 (the rest) mild ??", ""},
	{"v", "a pointer to void", "argument 2->(strings) mild ++", ""},
	{"z", "a reported size", "result mild ??", ""},
	{"c", "a callback", "callback on_output at target.c:11: argument 1 decisive ??", ""},
	{"f", "a stream to /dev/null", "file 1 decisive ??", ""},
	{"n", "the path /dev/null", "file 1 decisive ??", ""},
	{"i", "a descriptor", "file 1 decisive ??", ""},
	{"F", "a named file", "argument 2 (file) decisive ??", ""},
	{"a", "a call inside a macro", "result decisive ??", ""},
	{"H", "a helper in another file", "result decisive ??", ""},
	{"m", "the last of many calls", "result decisive ??", ""},
	{"M", "a macro that cannot be wrapped", "", ""},
	{"D", "a dangling pointer", "", ""},
	{"W", "wild pointers", "result->values[:count] decisive ++", ""},
}

var shapesInCPP = []shape{
	{"s", "a string", "result decisive ??", "outcome decisive +-"},
	{"r", "a status object", "result.words[] decisive ++", "result.status decisive +-"},
	{"v", "a vector by reference", "argument 2[] decisive ??", ""},
	{"m", "a map", "result[].value decisive ??", ""},
	{"l", "a list", "result[] decisive ??", ""},
	{"o", "an optional", "result.value decisive ++", "result (has value) decisive +-"},
	{"S", "a string stream", "argument 2 decisive ??", ""},
	{"n", "a file stream", "file 1 decisive ??", ""},
	{"c", "a virtual method", "callback text at main.cpp:9: argument 1 decisive ??", ""},
	{"f", "a lambda", "callback lambda at main.cpp:26: argument 1 decisive ??", ""},
	{"h", "private fields", "receiver.root->content mild ++", "result decisive +-"},
	{"x", "another exception", "type mild --", ""},
	{"R", "a reader that keeps what it reads", "receiver.kept mild ??", ""},
	{"C", "a constructor", "result.root->content mild ??", "outcome decisive +-"},
	{"M", "an object that cannot move", "result.root->content mild ??", "outcome decisive +-"},
}

var addressLike = regexp.MustCompile(`[ -]\d{13,}\b|-1094795586|\\xbe`)

// checkShapes returns the record of each shape for the text "abc".
func checkShapes(t *testing.T, target *harness.Target, shapes []shape) map[string]observe.Record {
	t.Helper()
	var inputs []string
	for _, s := range shapes {
		inputs = append(inputs, s.letter+"abc", s.letter+"abd")
		if s.refused != "" {
			inputs = append(inputs, s.letter+"!")
		}
	}
	results, records := resultsOf(t, target, inputs...), map[string]observe.Record{}
	for _, s := range shapes {
		r := results[s.letter+"abc"]
		records[s.letter] = r.Record
		if !r.Clean() || r.Record == nil || addressLike.Match(r.Record) {
			t.Errorf("%s: %v with the record\n%s", s.name, r, r.Record)
		}
		if got := summary(r.Record.Diff(results[s.letter+"abd"].Record)); got != s.other {
			t.Errorf("%s: other data gives %q, want %q, in\n%s", s.name, got, s.other, r.Record)
		}
		if got := summary(r.Record.Diff(results[s.letter+"!"].Record)); got != s.refused {
			t.Errorf("%s: a refusal gives %q, want %q, in\n%s", s.name, got, s.refused, r.Record)
		}
	}
	return records
}

func TestC(t *testing.T) {
	t.Parallel()
	clang := builtC(t, "c", harness.Recipe{Build: buildC, Compiler: harness.Clang})
	gcc := builtC(t, "c", harness.Recipe{Build: buildC + " -DRESTRUCTURED", Compiler: harness.GCC})
	want, got := checkShapes(t, clang, shapesInC), checkShapes(t, gcc, shapesInC)
	for _, s := range shapesInC {
		if d := append(want[s.letter].Diff(got[s.letter]), got[s.letter].Diff(want[s.letter])...); len(d) > 0 {
			t.Errorf("%s: another compiler, layout and allocator make a difference: %v", s.name, d)
		}
	}
	if size := len(want["m"]); size > 4096 {
		t.Errorf("5,000 calls take %d bytes", size)
	}

	t.Run("faults stay as they were", func(t *testing.T) {
		plain := builtC(t, "c", harness.Recipe{Build: buildC, Compiler: harness.Clang, Observe: harness.ObserveOff})
		for _, input := range []string{"Xabc", "Labc"} {
			want := stackOf(t, plain, input)
			if diff := cmp.Diff(want, stackOf(t, clang, input)); diff != "" || len(want) < 3 {
				t.Errorf("%s: %v\n%s", input, want, diff)
			}
		}
		if r := resultsOf(t, gcc, "Labc")["Labc"]; r.Crash == nil || !r.Crash.IsLeak() {
			t.Errorf("with gcc a leak gives %v", r)
		}
	})
	t.Run("the tree stays as it was", func(t *testing.T) {
		out, err := clang.Exec(t.Context(), harness.Job{Script: "grep -rli patchbench ."})
		if err != nil || len(out.Stdout) > 0 {
			t.Errorf("%v %s", err, out.Stdout)
		}
	})
}

// stackOf returns the kind of an input's crash, and the frames that are the project's.
func stackOf(t *testing.T, target *harness.Target, input string) []string {
	t.Helper()
	r, err := target.Reproduce(t.Context(), harness.Input{Name: "input", Data: []byte(input)})
	if err != nil || r.Crash == nil {
		t.Fatalf("%s: %v, %v", input, r, err)
	}
	stack := []string{r.Crash.Kind}
	for _, f := range r.Crash.Frames {
		if strings.HasSuffix(f.File, ".c") {
			stack = append(stack, fmt.Sprint(f.Function, " ", f.File, ":", f.Line))
		}
	}
	return stack
}

func TestCPP(t *testing.T) {
	t.Parallel()
	for _, compiler := range []harness.Compiler{harness.Clang, harness.GCC} {
		recipe := harness.Recipe{Language: "cpp", Build: buildCPP, Compiler: compiler}
		checkShapes(t, builtC(t, "cpp", recipe), shapesInCPP)
	}
}

// The second build starts from the first, whose Makefile names the compiler that it found on the PATH.
func TestOldCPPWithSavedTree(t *testing.T) {
	t.Parallel()
	target := `int f(int); struct Bits { int one : 2; };
extern "C" int LLVMFuzzerTestOneInput(const char *, long size) { Bits b = {1};
f(b.one); // cannot be bound to a reference
f(size); return 0; }`
	makefile := "include found\n$(OUT)/target: lib.o target.o; $(CXX) $^ $(LIB_FUZZING_ENGINE) -o $@\n-include *.d\n"
	src := harness.Source{Saved: t.TempDir(), Tree: fstest.MapFS{
		"target.cc": {Data: []byte(target)},
		"lib.cc":    {Data: []byte("int f(int n) { return n + 1; }")},
		"Makefile":  {Data: []byte(makefile)},
	}}
	recipe := harness.Recipe{
		Language: "cpp", Sanitizer: harness.NoSanitizer, Env: []string{"CPPFLAGS=-std=c++98 -Wall -Werror -MMD"},
		Build: `[ -f found ] || echo "CXX = $(command -v $CXX)" >found; make`,
	}
	for _, c := range []struct{ file, text, record string }{
		{"", "", "# record\ncall f at target.cc:4\n\tresult = 3\n"},
		{"lib.cc", "int f(int n) { return n + 2; }", "# record\ncall f at target.cc:4\n\tresult = 4\n"},
		{"target.cc", target + "\n", ""},
	} {
		if c.file != "" {
			src.Edits = []harness.Edit{{Path: c.file, Data: []byte(c.text)}}
		}
		built, err := tryC(t, recipe, src)
		if err == nil && c.file == "" {
			err = built.Save(t.Context(), src.Saved, true)
		}
		if err != nil {
			t.Fatalf("editing %q: %v", c.file, err)
		}
		if got := resultsOf(t, built, "ab")["ab"].Record; string(got) != c.record {
			t.Errorf("editing %q gives the record %q, want %q; %s", c.file, got, c.record, built.Unobserved())
		}
	}
}

func TestUnobservedC(t *testing.T) {
	t.Parallel()
	const build = "echo run >>builds; $CC $CFLAGS lib.c target.c $LIB_FUZZING_ENGINE -o $OUT/target"
	target := []byte("int f(void);\nint LLVMFuzzerTestOneInput(const char *data, long size) { f(); return 0; }\n")
	tree := fstest.MapFS{"target.c": {Data: target}, "lib.c": {Data: []byte("int f(void) { return 1; }\n")}}
	for reason, c := range map[string]struct {
		build string
		edits []harness.Edit
	}{
		"the patch edits the target's own source": {build, []harness.Edit{{Path: "target.c", Data: target}}},
		"find its compiler on the PATH":           {"CC=/usr/bin/gcc; " + build, nil},
		"stripped":                                {build + " -s", nil},
	} {
		recipe := harness.Recipe{Build: c.build, Sanitizer: harness.NoSanitizer}
		built, err := tryC(t, recipe, harness.Source{Tree: tree, Edits: c.edits})
		if err != nil {
			t.Fatal(err)
		}
		builds, _ := built.Exec(t.Context(), harness.Job{Script: "cat builds"})
		r := resultsOf(t, built, "a")["a"]
		if !strings.Contains(built.Unobserved(), reason) || string(builds.Stdout) != "run\n" {
			t.Errorf("%s: got the reason %q and the builds %q", reason, built.Unobserved(), builds.Stdout)
		}
		if !r.Returned || r.Record != nil {
			t.Errorf("%s: got %v and the record %q", reason, r, r.Record)
		}
		recipe.Observe = harness.ObserveOn
		_, err = tryC(t, recipe, harness.Source{Tree: tree, Edits: c.edits})
		if !errors.Is(err, harness.ErrUnobserved) {
			t.Errorf("%s: with observation required the error is %v", reason, err)
		}
	}

	broken := harness.Source{Tree: tree, Edits: []harness.Edit{{Path: "lib.c", Data: []byte("nonsense")}}}
	recipe := harness.Recipe{Build: build + " || { cat builds; false; }", Sanitizer: harness.NoSanitizer}
	_, err := tryC(t, recipe, broken)
	failure, failed := errors.AsType[*harness.BuildError](err)
	if !failed || string(failure.Stdout) != "run\n" ||
		!strings.Contains(err.Error(), "lib.c:1") || strings.Contains(err.Error(), "patchbench") {
		t.Errorf("a library that does not compile gives: %v", err)
	}
}
