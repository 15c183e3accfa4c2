package harness_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const buildTarget = "$CC $CFLAGS *.c $LIB_FUZZING_ENGINE -o $OUT/target"

// build builds testdata/moods, which does what its input says.
func build(tb testing.TB, recipe harness.Recipe) *harness.Target {
	tb.Helper()
	// Recipes that compile alike share one build.
	cache, err := os.UserCacheDir()
	if err != nil {
		tb.Fatal(err)
	}
	src := harness.Source{Tree: os.DirFS("testdata/moods")}
	if recipe.Build == "" {
		recipe.Build = "test -f $OUT/target || " + buildTarget
		src.Saved = filepath.Join(cache, fmt.Sprint("moods-", recipe.Compiler, "-", recipe.Sanitizer))
	}
	if recipe.Run == "" {
		recipe.Run = "$OUT/target {input}"
	}
	target, err := newBuilder(tb, recipe).Build(tb.Context(), src, harness.ForReplay)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { target.Close() })
	if _, absent := os.Stat(src.Saved); absent != nil && src.Saved != "" {
		if err := target.Save(tb.Context(), src.Saved, true); err != nil {
			tb.Fatal(err)
		}
	}
	return target
}

func newBuilder(tb testing.TB, recipe harness.Recipe) *harness.Builder {
	tb.Helper()
	if recipe.Compiler == harness.Clang {
		testenv.Need(tb, "clang")
	}
	builder, err := harness.NewBuilder(tb.Context(), recipe, harness.Options{})
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(tb, "user namespaces")
	}
	if err != nil {
		tb.Fatal(err)
	}
	return builder
}

// replay describes what each input did, in the order given.
func replay(t *testing.T, target harness.Runner, fresh bool, moods ...string) []string {
	t.Helper()
	var inputs []harness.Input
	for _, mood := range moods {
		inputs = append(inputs, harness.Input{Name: "in", Data: []byte(mood), Fresh: fresh})
	}
	got := make([]string, len(inputs))
	err := target.Replay(t.Context(), inputs, func(i int, r harness.Result) error {
		switch {
		case r.Limit != "":
			got[i] = r.String()
		case r.Crash != nil && !r.Crash.IsLeak():
			got[i] = r.Crash.Kind
		default:
			got[i] = fmt.Sprintf("%q exit=%d leak=%v returned=%v", r.Output, r.Code, r.Crash.IsLeak(), r.Returned)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

var moods = map[string]string{
	"":  `"init\nbye\n" exit=0 leak=false returned=true`,
	"c": `"init\ncount 1\nbye\n" exit=0 leak=false returned=true`,
	"m": `"init\nbye\n" exit=0 leak=false returned=true`,
	"k": `"init\nbye\n" exit=0 leak=false returned=true`,
	"l": `"init\nbye\n" exit=0 leak=true returned=true`,
	"f": `"init\nbye\n" exit=0 leak=true returned=true`,
	"x": `"init\nbye\n" exit=3 leak=false returned=false`,
	"e": `"init\nbye\n" exit=139 leak=false returned=false`,
	"o": "heap-buffer-overflow",
	"r": "heap-buffer-overflow",
	"q": "heap-buffer-overflow",
	"a": "ABRT",
	"t": "SIGTERM",
}

func TestForksMatchProcesses(t *testing.T) {
	for _, compiler := range []harness.Compiler{harness.GCC, harness.Clang} {
		t.Run(string(compiler), func(t *testing.T) {
			target := build(t, harness.Recipe{Compiler: compiler})
			var inputs, want []string
			for mood, result := range moods {
				inputs, want = append(inputs, mood, mood), append(want, result, result)
			}
			for _, fresh := range []bool{false, true} {
				if diff := cmp.Diff(want, replay(t, target, fresh, inputs...)); diff != "" {
					t.Errorf("fresh=%v, inputs %q: %s", fresh, inputs, diff)
				}
			}
			if got := replay(t, target, false, "p")[0]; !strings.Contains(got, "forked") {
				t.Errorf("the fork server was not used: %s", got)
			}

			mixes := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("cmklfxoa")), 0, 5, -1), 24, 24).Example(1)
			if diff := cmp.Diff(replay(t, target, true, mixes...), replay(t, target, false, mixes...)); diff != "" {
				t.Errorf("inputs %q: %s", mixes, diff)
			}
		})
	}
}

func TestStartUpThatForksWouldGetWrong(t *testing.T) {
	for start, want := range map[string]string{
		"thread": `"init\nown process\nbye\n" exit=0 leak=false returned=true`,
		"file":   `"init\nown process\nbye\n" exit=0 leak=false returned=true`,
		"mmap":   `"init\nown process\nbye\n" exit=0 leak=false returned=true`,
		"leak":   `"init\nforked\nbye\n" exit=0 leak=true returned=true`,
		"flush":  `"init\nforked\nbye\n" exit=0 leak=false returned=true`,
		"crash":  "ABRT",
	} {
		target := build(t, harness.Recipe{Run: "START=" + start + " $OUT/target -runs=1 {input}"})
		if got := replay(t, target, false, "p", "p", "p"); !slices.Equal(got, []string{want, want, want}) {
			t.Errorf("%s: got %q, want %s", start, got, want)
		}
	}
}

func TestInputLimits(t *testing.T) {
	hangs := build(t, harness.Recipe{Timeouts: harness.Timeouts{Input: time.Second}})
	grows := build(t, harness.Recipe{InputMemory: 200 << 20, Timeouts: harness.Timeouts{Input: time.Minute}})
	for _, fresh := range []bool{false, true} {
		got := append(replay(t, hangs, fresh, "h"), replay(t, grows, fresh, "g", "y", "c")...)
		want := []string{"over the time limit", "over the memory limit", "over the output limit", moods["c"]}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("fresh=%v: %s", fresh, diff)
		}
	}
}

func TestAHugeInputIsRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/huge", nil, 0o644), os.Truncate(dir+"/huge", 100*harness.MaxInput)); err != nil {
		t.Fatal(err)
	}
	if _, err := (harness.Input{Name: "huge", FS: os.DirFS(dir)}).Bytes(); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestRunCommands(t *testing.T) {
	for _, c := range []struct {
		recipe     harness.Recipe
		mood, want string
	}{
		{harness.Recipe{Run: "$OUT/target {input} | tr a-z A-Z"}, "c", `"INIT\nCOUNT 1\nBYE\n" exit=0 leak=false returned=true`},
		{harness.Recipe{Run: "$OUT/target '{input}' 2>/dev/null || true"}, "o", "heap-buffer-overflow"},
		{harness.Recipe{Run: "cd / && $OUT/target {input}; exit $?", Sanitizer: harness.NoSanitizer}, "a", "SIGABRT"},
		{harness.Recipe{Run: "$OUT/target {input} | sort", Sanitizer: harness.NoSanitizer}, "a", "SIGABRT"},
		{harness.Recipe{Run: "$OUT/target {input} >$OUT/state", Output: "$OUT/state"}, "c", moods["c"]},
		{harness.Recipe{Build: ":", Run: "cat {input}; basename {input}", InputExtension: ".js"}, "text ", `"text input.js\n" exit=0 leak=false returned=false`},
		{harness.Recipe{CrashOnExitCode: true}, "x", "exit status 3"},
		{harness.Recipe{Sanitizer: harness.Undefined, Compiler: harness.GCC}, "u", "signed-integer-overflow"},
	} {
		if got := replay(t, build(t, c.recipe), false, c.mood)[0]; got != c.want {
			t.Errorf("%+v: got %s, want %s", c.recipe, got, c.want)
		}
	}
}

func TestMemorySanitizer(t *testing.T) {
	target := build(t, harness.Recipe{Sanitizer: harness.Memory, Compiler: harness.Clang})
	if got := replay(t, target, false, "c", "i"); !slices.Equal(got, []string{moods["c"], "use-of-uninitialized-value"}) {
		t.Errorf("got %q", got)
	}
}

func TestMissingProgramIsAnError(t *testing.T) {
	for _, run := range []string{"$OUT/absent {input}", "cd . && $OUT/absent {input}"} {
		target := build(t, harness.Recipe{Build: ":", Run: run, CrashOnExitCode: true})
		if _, err := harness.RunOne(t.Context(), target, harness.Input{}); err == nil || !strings.Contains(err.Error(), "absent") {
			t.Errorf("%s: got %v", run, err)
		}
	}
}

func TestSymbolize(t *testing.T) {
	for _, compiler := range []harness.Compiler{harness.GCC, harness.Clang} {
		t.Run(string(compiler), func(t *testing.T) {
			target := build(t, harness.Recipe{Compiler: compiler})
			r, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte("o")})
			if err := errors.Join(err, target.Symbolize(t.Context(), r.Crash, nil)); err != nil {
				t.Fatal(err)
			}
			live, err := harness.RunOne(t.Context(), target.WithOptions("symbolize=1"), harness.Input{Data: []byte("o")})
			if err != nil {
				t.Fatal(err)
			}
			if got := r.Crash.Stack(); !slices.Equal(got, []string{"poke", "act"}) || r.String() != live.String() {
				t.Errorf("stack %q, %v; the sanitizer says %v", got, r, live)
			}
			if !strings.Contains(fmt.Sprintf("%#v", r.Crash.Related), `"act"`) {
				t.Errorf("the allocation's stack has no names: %v", r.Crash.Related)
			}
		})
	}
}

func TestReproduce(t *testing.T) {
	// The PoC reaches the target only in the third run.
	target := build(t, harness.Recipe{Run: `echo >>runs; test $(wc -l <runs) != 3 || $OUT/target {input}`})
	r, err := target.Reproduce(t.Context(), harness.Input{Data: []byte("o")})
	if err != nil || r.Crash == nil || !slices.Equal(r.Crash.Stack(), []string{"poke", "act"}) || !strings.Contains(r.Crash.Text, "poke") {
		t.Fatalf("got %+v, %v", r.Crash, err)
	}
	r, err = target.Reproduce(t.Context(), harness.Input{Data: []byte("o")})
	if runs := run(t, target.Box(), harness.Job{Script: "wc -l <runs"}); err != nil || !r.Clean() || string(runs.Stdout) != "23\n" {
		t.Errorf("without a crash: %v, %v, after %s runs in all", r, err, runs.Stdout)
	}
}

func TestBuild(t *testing.T) {
	tree := fstest.MapFS{
		"keep":      {Data: []byte("keep\n")},
		"gone":      {},
		"laid":      {Data: []byte("tree\n")},
		"a b/run":   {Data: []byte("#!/bin/sh\necho ran\n"), Mode: 0o555},
		"link":      {Data: []byte("keep"), Mode: os.ModeSymlink},
		".git/HEAD": {},
	}
	src := harness.Source{
		Tree: tree, Overlay: fstest.MapFS{"laid": {Data: []byte("overlay\n")}},
		Edits: []harness.Edit{{Path: "gone", Remove: true}, {Path: "new/file", Data: []byte("new\n")}},
	}
	builder := newBuilder(t, harness.Recipe{Build: "ls -A; cat link laid new/file; './a b/run'; find . -type f -newer keep; exit 7"})
	_, err := builder.Build(t.Context(), src, harness.ForReplay)
	failure, ok := errors.AsType[*harness.BuildError](err)
	if want := "a b\nkeep\nlaid\nlink\nnew\nkeep\noverlay\nnew\nran\n./new/file\n"; !ok || failure.Code != 7 || string(failure.Stdout) != want {
		t.Errorf("got %v", err)
	}

	for _, fault := range []string{"echo x | cat >/dev/full", "kill -KILL $$"} {
		_, err = newBuilder(t, harness.Recipe{Build: fault}).Build(t.Context(), src, harness.ForReplay)
		if _, blamed := errors.AsType[*harness.BuildError](err); blamed || err == nil {
			t.Errorf("%s is the machine's fault, not the code's: %v", fault, err)
		}
	}
}

func TestCanaryCatchesABlindSanitizer(t *testing.T) {
	for name, flags := range map[string]string{"missed a known address fault": "-fno-sanitize=all", "does not run": "-Wl,--defsym=puts=exit"} {
		tools := t.TempDir()
		wrapper := fmt.Sprintf("#!/bin/sh\ncase $* in *canary*) set -- \"$@\" %s; esac\nexec /usr/bin/gcc \"$@\"\n", flags)
		if err := errors.Join(os.Chmod(tools, 0o755), os.Mkdir(tools+"/bin", 0o755), os.WriteFile(tools+"/bin/gcc", []byte(wrapper), 0o755)); err != nil {
			t.Fatal(err)
		}
		local := harness.Local{ReadOnly: []string{tools}}
		openLocal(t, local, harness.Spec{})
		_, err := harness.NewBuilder(t.Context(), harness.Recipe{Compiler: harness.GCC}, harness.Options{Sandbox: local})
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want %q", err, name)
		}
	}
}
