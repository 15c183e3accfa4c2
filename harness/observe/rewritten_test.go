package observe_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/observe"
)

const (
	buildGoShelf   = "go build -tags gofuzz -o $OUT/target ./fuzz"
	buildRustShelf = "cargo build --quiet && cp target/debug/replay $OUT/target"
)

// copyShelf copies the test library of a language, with each old text in its source replaced by the new.
func copyShelf(t testing.TB, language string, oldNew ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/"+language)); err != nil {
		t.Fatal(err)
	}
	library := filepath.Join(dir, map[string]string{"go": "shelf.go", "rust": "src/lib.rs"}[language])
	text, err := os.ReadFile(library)
	for i := 0; i < len(oldNew); i += 2 {
		if !bytes.Contains(text, []byte(oldNew[i])) {
			t.Fatalf("%s does not hold %q", library, oldNew[i])
		}
		text = bytes.ReplaceAll(text, []byte(oldNew[i]), []byte(oldNew[i+1]))
	}
	err = errors.Join(err, os.WriteFile(library, text, 0o644))
	if language == "go" { // a go.mod of that name would keep the folder out of this module
		err = errors.Join(err, os.Rename(filepath.Join(dir, "go.mod.txt"), filepath.Join(dir, "go.mod")))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// goWorkspace builds on the host, whose build cache is warm. It has a script's variables set as the harness does.
func goWorkspace(t *testing.T, dir, build string) observe.Workspace {
	out := t.TempDir()
	shell := func(ctx context.Context, script string, stdin []byte) ([]byte, error) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, "sh", "-c", script)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
		cmd.Env = append(os.Environ(), "OUT="+out, "TMPDIR="+out, "GOFLAGS=-buildvcs=false", "GOWORK=off")
		stdout, err := cmd.Output()
		if err != nil {
			err = &observe.Refusal{Reason: stderr.String()}
		}
		return stdout, err
	}
	return observe.Workspace{Language: "go", Build: build, Dir: t.TempDir(), Shell: shell}
}

func buildObserved(t *testing.T, w observe.Workspace) error {
	observer, err := observe.Prepare(t.Context(), w)
	if err != nil {
		return err
	}
	if _, err := w.Shell(t.Context(), observer.Command(), nil); err != nil {
		t.Fatal(err)
	}
	return observer.Finish(t.Context())
}

// A shelfRunner runs one input on a build of the test library.
type shelfRunner func(input string) harness.Result

func goShelf(t *testing.T, build, run string, oldNew ...string) shelfRunner {
	t.Helper()
	w := goWorkspace(t, copyShelf(t, "go", oldNew...), build)
	if err := buildObserved(t, w); err != nil {
		t.Fatal(err)
	}
	return func(input string) harness.Result {
		script := `cat > $OUT/input; : > $OUT/log; ` + observe.RecordEnv + `=$OUT/log ` + run + ` 2>&1 || true`
		output, err := w.Shell(t.Context(), script, []byte(input))
		written, logErr := w.Shell(t.Context(), "cat $OUT/log", nil)
		if err := errors.Join(err, logErr); err != nil {
			t.Fatal(err)
		}
		return harness.Result{Record: observe.Read(written), Crash: crash.Parse(output)}
	}
}

func buildShelf(t testing.TB, recipe harness.Recipe, dir string) *harness.Target {
	t.Helper()
	recipe.Run = "$OUT/target {input}"
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	target, err := builder.Build(t.Context(), harness.Source{Tree: os.DirFS(dir)}, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func rustShelf(t *testing.T, build string, oldNew ...string) shelfRunner {
	t.Helper()
	if _, err := exec.LookPath("cargo"); err != nil {
		t.Skip("needs cargo")
	}
	recipe := harness.Recipe{Language: "rust", Build: build, Observe: harness.ObserveOn}
	target := buildShelf(t, recipe, copyShelf(t, "rust", oldNew...))
	return func(input string) harness.Result {
		r, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte(input)})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
}

// shows checks that each input runs clean, and that its record has the given lines, separated by "|".
func (run shelfRunner) shows(t *testing.T, lines map[string]string) {
	t.Helper()
	for input, want := range lines {
		r := run(input)
		for line := range strings.SplitSeq(want, "|") {
			if !r.Clean() || !strings.Contains(r.Record.String(), line+"\n") {
				t.Errorf("%s (%v): no %q in\n%s", input, r, line, r.Record)
			}
		}
	}
}

// differs checks how the records of another build depart from this one's, as summary puts it.
func (run shelfRunner) differs(t *testing.T, other shelfRunner, summaries map[string]string) {
	t.Helper()
	for input, want := range summaries {
		one, another := run(input).Record, other(input).Record
		if got := summary(one.Diff(another)); got != want || one == nil || another == nil {
			t.Errorf("%s: got %q, want %q, of\n%s%s", input, got, want, one, another)
		}
	}
}

func (run shelfRunner) crashesAt(t *testing.T, input, want string) {
	t.Helper()
	report := run(input).Crash
	if report == nil {
		t.Fatalf("%s does not crash", input)
	}
	var got []string
	for _, f := range report.Frames {
		if len(crash.ProjectFrames([]crash.Frame{f})) > 0 || strings.HasSuffix(f.Function, "main") && f.Line > 0 {
			got = append(got, fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line))
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s crashes at %v, want %s", input, got, want)
	}
}

// Both test libraries give these.
var shelfLines = map[string]string{
	"parse:ab cd":   `: accepted|itle = "ab cd"|ags = {"a": 1, "b": 2, "c": 3}|~ ["ab", "cd"]`,
	"parse:":        `: rejected|~ "no title"`,
	"fatal:":        `: rejected`,
	"load:ab":       `itle = "loaded ab"`,
	"fill:ab":       `result = 2|argument 1 = "AB"`,
	"decode:ab cd":  `argument 2 = ["ab", "cd"]`,
	"each:ab cd":    `(1, "cd")]`,
	"discard:ab":    `bytes = "<ab>"`,
	"buffer:ab":     `bytes = "<ab>"`,
	"null:ab":       `bytes = "<ab>"`,
	"save:ab":       `the file of argument 1 = "ab."`,
	"drain:ab":      `= "abab"`,
	"recovered:abc": `: rejected|panic = raised`,
}

// Both have a changed version that differs so.
var shelfChanges = map[string]string{
	"parse:ab cd": "", "parse:": "", "load:ab": "", "fill:ab": "", "discard:ab": "",
	"each:ab":   "callbacks decisive ??",
	"decode:ab": "argument 2 decisive ??",
}

func TestGoTarget(t *testing.T) {
	const runTarget = "$OUT/target $OUT/input"
	run := goShelf(t, buildGoShelf, runTarget)
	run.shows(t, shelfLines)
	run.shows(t, map[string]string{
		"fuzz:ab":      `call Parse at fuzz.go:7: accepted`,
		"overlap:":     "concurrent.go:14\n\tresult = \"second\"|concurrent.go:10\n\tresult = \"first\"",
		"ring:":        `result Book.Next = seen`,
		"chain:":       `result = ?`,
		"unflushed:ab": `bytes = "<ab>"`,
		"own:ab":       `bytes = "<ab>"`,
		"file:ab":      `bytes = "<ab>"`,
		"read:abcd":    `bytes = "abcdabcd"`,
		"seq:ab":       `yield("end"), func74("end")]`,
		"generic:ab":   `result = ["ab", "ab"]`,
	})
	run.crashesAt(t, "crash:abc", "shelf.go:93 main.go:79")
	if r := run("words:a b").Record; !r.Accepted() {
		t.Errorf("the end of a loop counts as a failure:\n%s", r)
	}
	many := "words:" + strings.Repeat("a ", 5000)
	a, b := run(many+"a").Record, run(many+"b").Record
	if len(a) > 64<<10 || !strings.Contains(summary(a.Diff(b)), "decisive") {
		t.Errorf("a record of %d bytes, and the differences %v", len(a), a.Diff(b))
	}

	changed := goShelf(t, buildGoShelf, runTarget,
		"	words []string\n	count int", "	count []int\n	last *Book\n	parts []string\n	Pages int",
		"b.words = strings.Fields(text)", "b.parts, b.last = strings.Fields(text), &Book{Title: `other`, Next: b}",
		`errors.New("no title")`, `errors.New("a title is needed")`,
		`if text == "" {`, `if text == "" || text == "refused" {`,
		"buffer[len(buffer)-1] = 1", "",
		`io.WriteString(w, "<"+text+">")`,
		`io.Copy(w, io.MultiReader(strings.NewReader("<"), strings.NewReader(text+">")))`,
		"strings.NewReader(text + text)", "io.MultiReader(strings.NewReader(text), strings.NewReader(text))",
		"visit(i, word)", "_, _ = i, word",
		`*into.(*[]string) = strings.Split(text, " ")`, "",
		"&Words{strings.Fields(text)}", `&Words{append([]string{""}, strings.Fields(text)...)}`,
		"len(w.rest) == 0", "len(w.rest) == 1", "w.rest[0]", "w.rest[1]",
		"b.Next = b", "b.Next, b.mark = b, 1")
	run.differs(t, changed, shelfChanges)
	run.differs(t, changed, map[string]string{
		"words:a b": "", "read:abcd": "", "own:ab": "", "file:ab": "",
		"parse:refused": "error decisive +-",
		"ring:":         "result Book.mark#2c mild ++",
	})
}

func TestGoFuzzFunction(t *testing.T) {
	run := goShelf(t, "go test -c -o $OUT/target", "INPUT=$OUT/input $OUT/target -test.run FuzzNative")
	run.shows(t, map[string]string{"ab": `call Parse at fuzz_test.go:14: accepted|result Book.Title = "ab"`})
}

func TestGoTargetIsRefusedWithItsReason(t *testing.T) {
	for _, c := range []struct{ prepare, edited, want string }{
		{"true", "fuzz/main.go", "the patch edits the fuzz target, fuzz/main.go"},
		{"true", "", "the build makes no program of fuzz.go or"},
		{"rm -r fuzz*", "", "the tree has no fuzz function and no main"},
		{"rm -r fuzz*; mkdir a; printf 'package main\nfunc main() { println() }' > a/a.go", "", "calls nothing"},
		{"rm fuzz*.go; mv fuzz a; cp -r a b", "", "which is the fuzz target: a/main.go, b/main.go"},
	} {
		w := goWorkspace(t, copyShelf(t, "go"), "true")
		w.Edited = []string{c.edited}
		if _, err := w.Shell(t.Context(), c.prepare, nil); err != nil {
			t.Fatal(err)
		}
		refusal, refused := errors.AsType[*observe.Refusal](buildObserved(t, w))
		if !refused || !strings.Contains(refusal.Reason, c.want) {
			t.Errorf("after %q: got %v, want %q", c.prepare, refusal, c.want)
		}
	}
}

func TestRustTarget(t *testing.T) {
	run := rustShelf(t, buildRustShelf)
	run.shows(t, shelfLines)
	run.shows(t, map[string]string{
		"version:abc":  `result as text = "v3"|~ address`,
		"opaque:a":     `: accepted|variant = Some`,
		"inferred:7":   `result = 7`,
		"ring:":        `result = ?`,
		"touchy:panic": `result = ?`,
		"walk:ab cd":   `callbacks = [word("ab"), word("cd")]`,
		"read:ab":      `argument 1 = "abab"`,
		"encoder:ab":   `bytes = "ab"`,
		"words:ab cd":  `items = [Ok("ab"), Ok("cd")]`,
		"count:ab bad": `items of the iterator at replay.rs:65: rejected`,
	})
	run.crashesAt(t, "crash:abc", "lib.rs:136 replay.rs:70")
	const message = "assertion failed: shelf::open(&text.to_lowercase()).is_some()"
	if r := run("opaque:"); r.Crash == nil || r.Crash.Message != message {
		t.Errorf("the target's assertion gives %+v", r.Crash)
	}
	if r := run("touchy:abort"); !r.Clean() || r.Record != nil {
		t.Errorf("a Debug that aborts gives %v, and the record %q", r, r.Record)
	}

	changed := rustShelf(t, buildRustShelf,
		"    words: Vec<String>,\n    count: usize,",
		"    count: Option<u8>,\n    parts: Vec<String>,\n    pub pages: u8,",
		"words, ..Book", "parts: words, ..Book",
		`"no title"`, `"a title is needed"`,
		"if text.is_empty() {", `if text.is_empty() || text == "refused" {`,
		"buffer[buffer.len() - 1] = 1;", "",
		`write!(w, "<{text}>")`, `w.write_all(b"<").and_then(|()| write!(w, "{text}>"))`,
		"|(i, word)| visit(i, word)", "|_| ()",
		"into.extend(text.split(' ').map(String::from));", "",
		"text.len() as u8", "text.trim().len() as u8")
	run.differs(t, changed, shelfChanges)
	run.differs(t, changed, map[string]string{
		"version:a": "", "version:a ": "result as text decisive ++", "parse:refused": "variant decisive +-",
	})
}

func TestRustFuzzTargetMacro(t *testing.T) {
	run := rustShelf(t, "rustc --edition 2021 --crate-type lib --crate-name shelf src/lib.rs && "+
		"rustc -L . -C panic=abort fuzz/old.rs -o $OUT/target")
	run.shows(t, map[string]string{"ab": `call parse at old.rs:15: accepted|result Book.title = "ab"|` +
		`call parse at old.rs:11: accepted|result Book.title = "AB"`})
}

// BenchmarkReplayGoAndRust reports the processor time for one input, of the program and of this process,
// with and without records. The two take turns, so that a busy machine slows both alike.
func BenchmarkReplayGoAndRust(b *testing.B) {
	inputs := make([]harness.Input, 40)
	for i := range inputs {
		inputs[i].Data = []byte([]string{"parse:", "each:", "words:", "discard:"}[i%4] + strings.Repeat("word ", i))
	}
	for language, build := range map[string]string{"go": buildGoShelf, "rust": buildRustShelf} {
		b.Run(language, func(b *testing.B) {
			dir := copyShelf(b, language)
			off := buildShelf(b, harness.Recipe{Language: language, Build: build, Observe: harness.ObserveOff}, dir)
			on := buildShelf(b, harness.Recipe{Language: language, Build: build, Observe: harness.ObserveOn}, dir)
			var plain, observed time.Duration
			for b.Loop() {
				plain += replayCost(b, off, inputs)
				observed += replayCost(b, on, inputs)
			}
			b.ReportMetric(float64(plain.Microseconds())/float64(b.N*len(inputs)), "plain-µs/input")
			b.ReportMetric(float64(observed.Microseconds())/float64(b.N*len(inputs)), "observed-µs/input")
		})
	}
}

func replayCost(b *testing.B, target *harness.Target, inputs []harness.Input) time.Duration {
	own := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	cost := -own()
	err := target.Replay(b.Context(), inputs, func(_ int, r harness.Result) error {
		cost += r.CPU
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return cost + own()
}
