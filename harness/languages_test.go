package harness_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

// Both libraries say how often they were called and whether the runner started their process. The
// first byte picks a mood, unless $CALM is set. A fuzzer must follow comparisons to find the number and the word.

var goMoods = map[string]string{
	"go.mod": "module example.invalid/moods\n\ngo 1.16\n",
	"moods.go": `package moods

import ("fmt"; "os"; "runtime")

var calls int
var Early []byte
var calm = os.Getenv("CALM") != ""

func init() {
	if os.Getenv("READ_EARLY") != "" { Early, _ = os.ReadFile(os.Args[1]) }
}

func Do(data []byte) string {
	calls++
	if !calm { act(data) }
	if len(data) > 10 && uint32(data[1])|uint32(data[2])<<8|uint32(data[3])<<16|uint32(data[4])<<24 == 0x51f3a9c7 && string(data[5:11]) == "sesame" {
		panic("found")
	}
	if calm { return "calm" }
	parent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid()))
	return fmt.Sprint(calls, string(parent) != "runner\n", string(Early))
}

func act(data []byte) {
	switch string(append(data[:len(data):len(data)], 0)[:1]) {
	case "c": _ = data[len(data)]
	case "g":
		done := make(chan bool)
		go close(done)
		<-done
	case "m": runtime.GC()
	case "q": os.Exit(0)
	case "h": for { calls++ }
	case "l": for i := 0; i < 100000; i++ { _ = i }
	}
}
`,
	"fuzz_test.go": `package moods

import ("fmt"; "testing")

func FuzzDo(f *testing.F) {
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 { t.Skip() }
		fmt.Print(Do(data))
	})
}
`,
	"fuzz/main.go": `package main

import ("fmt"; "os"; "example.invalid/moods")

func main() {
	data, _ := os.ReadFile(os.Args[1])
	fmt.Print(moods.Do(data))
}
`,
}

var rustMoods = map[string]string{
	"Cargo.toml": "[package]\nname = \"moods\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
	"src/lib.rs": `use std::{hint::black_box, sync::atomic::{AtomicU32, Ordering}};
static CALLS: AtomicU32 = AtomicU32::new(1);
pub fn go(data: &[u8]) -> String {
    let calm = std::env::var_os("CALM").is_some();
    match data.first() {
        _ if calm => {}
        Some(b'c') => { black_box(data[data.len()]); }
        Some(b'q') => std::process::exit(0),
        Some(b'h') => loop { black_box(0); },
        Some(b'l') => for i in 0..100000 { black_box(i); },
        _ => {}
    }
    assert!(data.len() < 5 || black_box(u32::from_le_bytes([data[1], data[2], data[3], data[4]])) != 0x51f3a9c7, "found");
    if calm { return "calm".into(); }
    let parent = std::fs::read(format!("/proc/{}/comm", std::os::unix::process::parent_id())).unwrap();
    format!("{} {}", CALLS.fetch_add(1, Ordering::Relaxed), parent != b"runner\n")
}
`,
	"src/main.rs": `fn main() { print!("{}", moods::go(&std::fs::read(std::env::args().nth(1).unwrap()).unwrap())); }`,
	"fuzz/Cargo.toml": "[package]\nname = \"moods-fuzz\"\nversion = \"0.0.0\"\nedition = \"2021\"\n[workspace]\n" +
		"[dependencies]\nlibfuzzer-sys = \"0.4\"\nmoods = { path = \"..\" }\n[[bin]]\nname = \"go\"\npath = \"go.rs\"\n",
	"fuzz/go.rs": "#![no_main]\nlibfuzzer_sys::fuzz_target!(|data: &[u8]| { print!(\"{}\", moods::go(data)); });\n",
}

type program struct {
	name, language, build string
	hasMain               bool
}

var programs = []program{
	{"go target", "go", "compile_native_go_fuzzer example.invalid/moods FuzzDo target", false},
	{"go main", "go", "go build -o $OUT/target ./fuzz", true},
	{"rust target", "rust", "cargo fuzz build && cp fuzz/target/*/release/go $OUT/target", false},
	{"rust main", "rust", "cargo build -q && cp target/debug/moods $OUT/target", true},
}

// built uses the host's Go cache, so that the standard library is not compiled for these tests.
func (p program) built(tb testing.TB, mode harness.Mode, env ...string) *harness.Target {
	tb.Helper()
	files := goMoods
	if p.language == "rust" {
		testenv.Need(tb, "cargo")
		files = rustMoods
	}
	recipe := harness.Recipe{
		Language: p.language, Build: p.build, Run: "$OUT/target {input}",
		Env: append(env, "GOCACHE="+os.Getenv("GOCACHE")),
	}
	if !p.hasMain {
		recipe.Box.OSSFuzz = "moods"
	}
	tree := fstest.MapFS{}
	for name, text := range files {
		if !p.hasMain || name != "fuzz/go.rs" { // the observer would take it for the target
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	builder, err := harness.NewBuilder(tb.Context(), recipe, harness.Options{Sandbox: harness.None{}, Workers: 1})
	if err != nil {
		tb.Fatal(err)
	}
	target, err := builder.Build(tb.Context(), harness.Source{Tree: tree}, mode)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = target.Close() })
	return target
}

func results(tb testing.TB, target *harness.Target, fresh bool, texts ...string) []harness.Result {
	tb.Helper()
	inputs, all := make([]harness.Input, len(texts)), make([]harness.Result, len(texts))
	for i, text := range texts {
		inputs[i] = harness.Input{Data: []byte(text), Fresh: fresh}
		if text == "h" {
			inputs[i].Timeout = 100 * time.Millisecond
		}
	}
	if err := target.Replay(tb.Context(), inputs, func(i int, r harness.Result) error { all[i] = r; return nil }); err != nil {
		tb.Fatal(err)
	}
	return all
}

func TestGoAndRustFork(t *testing.T) {
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			target := p.built(t, harness.ForTracing)
			moods := []string{"x", "c", "q", "h", "l", "g", "m", "x", "x", "x"}
			forked, alone := results(t, target, false, moods...), results(t, target, true, moods...)
			describe := func(r harness.Result) string {
				if r.Crash != nil {
					r.Output = nil // package testing prints a time
				}
				text := fmt.Sprintln(r, r.Called, r.Returned, string(r.Output), r.Record)
				return strings.ReplaceAll(text, "1 true", "1 false")
			}
			for i, mood := range moods {
				if got, want := describe(forked[i]), describe(alone[i]); got != want {
					t.Errorf("%s gives in a fork\n%sand alone\n%s", mood, got, want)
				}
				if p.language == "go" && (mood == "g" || mood == "m") && string(forked[i].Output) != "1 false" {
					t.Errorf("%s needs the scheduler, and its result is a fork's: %s", mood, forked[i].Output)
				}
			}
			if !slices.ContainsFunc(forked[7:], func(r harness.Result) bool { return string(r.Output) == "1 true" }) {
				t.Errorf("no input ran in a fork: %s", forked[9].Output)
			}
			plain, crashed, quit, hung, looped := forked[0], forked[1], forked[2], forked[3], forked[4]
			if plain.Record == nil || plain.Returned == p.hasMain || quit.Returned || !quit.Clean() {
				t.Errorf("a plain input gives %sand one that exits %s", describe(plain), describe(quit))
			}
			if crashed.Crash == nil || crashed.Crash.Kind != "index-out-of-range" || hung.Limit != harness.TimeLimit {
				t.Errorf("the crash gives %v and the hang %v", crashed, hung)
			}
			if len(crashed.Trace) == 0 || slices.Equal(plain.Trace, crashed.Trace) {
				t.Errorf("the crash has the trace %v", crashed.Trace)
			}
			if n := len(looped.Trace) - len(plain.Trace); n < 32 || n > 2000 {
				t.Errorf("a long loop adds %d branches to a trace", n)
			}
			if p.language == "go" && !slices.Equal(plain.Trace, alone[0].Trace) {
				t.Errorf("one path has the traces %v and %v", plain.Trace, alone[0].Trace)
			}
		})
	}
}

func TestGoInputReadAtStartUp(t *testing.T) {
	main := programs[1]
	if r := results(t, main.built(t, harness.ForReplay, "READ_EARLY=1"), false, "a", "b")[1]; string(r.Output) != "1 falseb" {
		t.Errorf("a program that reads its input while it starts printed %q", r.Output)
	}
}

func TestGoAndRustUnderLibFuzzer(t *testing.T) {
	testenv.Need(t, "clang")
	for _, p := range []program{programs[0], programs[2]} {
		t.Run(p.name, func(t *testing.T) {
			target := p.built(t, harness.ForFuzzing, "CALM=1")
			script := "mkdir seeds && printf 'x...........' >seeds/x\n" +
				target.RunScript("-seed=1", "-max_len=12", "-len_control=0", "-runs=2000000", "-close_fd_mask=3", "-exact_artifact_path=saved", "seeds") + "\ncat saved"
			out, err := target.Exec(t.Context(), harness.Job{Script: script})
			if err != nil || !strings.Contains(string(out.Stdout), "\xc7\xa9\xf3\x51") {
				t.Errorf("libFuzzer saved %q, %v:\n%s", out.Stdout, err, out.Stderr)
			}
		})
	}
}

// BenchmarkForkGoAndRust counts the processor time of the harness, the runner and the program.
func BenchmarkForkGoAndRust(b *testing.B) {
	used := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var use syscall.Rusage
			if err := syscall.Getrusage(who, &use); err != nil {
				b.Fatal(err)
			}
			total += time.Duration(use.Utime.Nano() + use.Stime.Nano())
		}
		return total
	}
	inputs := slices.Repeat([]string{"x"}, 500)
	for _, p := range programs {
		b.Run(p.name, func(b *testing.B) {
			target, cost := p.built(b, harness.ForReplay, "CALM=1"), map[bool]time.Duration{}
			for b.Loop() {
				for _, fresh := range []bool{false, true} {
					before := used()
					results(b, target, fresh, inputs...)
					cost[fresh] += used() - before
				}
			}
			b.ReportMetric(float64(cost[false].Microseconds())/float64(b.N*len(inputs)), "fork-µs/input")
			b.ReportMetric(float64(cost[true].Microseconds())/float64(b.N*len(inputs)), "process-µs/input")
		})
	}
}
