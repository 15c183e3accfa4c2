package crash_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/testenv"
)

// signatures holds what each log in testdata must give. A name that starts with
// "cc-" stands for a log from gcc and one from clang. The C logs come from
// testdata/src/bugs.c.
var signatures = map[string]string{
	"cc-overflow":     "heap-buffer-overflow|ring_put|run",
	"cc-colour":       "heap-buffer-overflow|ring_put|run",
	"cc-segv":         "SEGV|ring_put|run",
	"cc-memset":       "heap-buffer-overflow|ring_copy|run",
	"cc-double":       "double-free|ring_drop|run",
	"cc-leak":         "memory-leak|ring_new|run",
	"cc-recurse":      "stack-overflow|even|odd",
	"cc-too-big":      "allocation-size-too-big|run",
	"cc-ubsan":        "signed-integer-overflow|add|run",
	"cc-ubsan-bare":   "signed-integer-overflow|bugs.c:13",
	"cc-race":         "data-race|bump",
	"gcc-cpp":         "heap-buffer-overflow|operator[]|operator()|with",
	"clang-cpp":       "heap-buffer-overflow|store::Box::operator[]|store::lookup|store::Box::with",
	"clang-uninit":    "use-of-uninitialized-value|first|run",
	"libfuzzer-abort": "deadly-signal|run",
	"libfuzzer-exit":  "fuzz-target-exited|run",
	"libfuzzer-hang":  "timeout",
	"libfuzzer-oom":   "out-of-memory",
	"go-index":        "index-out-of-range|main.Ring.Peek|main.load|main.load",
	"go-nil":          "nil-dereference|main.Ring.Peek|main.load|main.load",
	"go-repanic":      "index-out-of-range|main.peek",
	"go-recurse":      "stack-overflow|main.deep",
	"go-race":         "data-race|main.bump",
	"libfuzzer-leak":  "memory-leak|ring_new|run",
	"cc-abort":        "ABRT|run",
	"clang-null":      "pointer-overflow|ring_put|run",
	"go-test":         "index-out-of-range|t.peek",
	"rust-bare":       "index-out-of-range|ring.rs:6",
	"rust-short":      "index-out-of-range|ring::Ring::index|ring::peek|ring::peek",
	"rust-full":       "index-out-of-range|ring::Ring::index|ring::peek|ring::peek",
	"rust-alloc":      "allocation-size-too-big|grow::filled|grow::run",
	"rust-alloc-bare": "allocation-size-too-big",
	"rust-map":        "allocation-size-too-big|grow::run",
	"go-oom":          "out-of-memory",
	"go-buffer":       "allocation-size-too-big|main.main",
	"rust-recurse":    "stack-overflow",
}

func load(tb testing.TB, name string) []byte {
	tb.Helper()
	log, err := os.ReadFile(filepath.Join("testdata", name+".log"))
	if err != nil {
		tb.Fatal(err)
	}
	return log
}

func logsNamed(name string) []string {
	if rest, ok := strings.CutPrefix(name, "cc-"); ok {
		return []string{"gcc-" + rest, "clang-" + rest}
	}
	return []string{name}
}

func TestRealLogs(t *testing.T) {
	for name, want := range signatures {
		for _, name := range logsNamed(name) {
			t.Run(name, func(t *testing.T) {
				log := load(t, name)
				// Look-alikes come first, then output with no newline, and all has CRLF.
				messy := slices.Concat([]byte("panic: not really\nlua: runtime error: x\nreading \xff\xfe"), bytes.TrimLeft(log, "=\n"), []byte("\ndone\n"))
				for damage, log := range map[string][]byte{
					"none":  log,
					"messy": bytes.ReplaceAll(messy, []byte("\n"), []byte("\r\n")),
					"glued": append([]byte("\tlua: runtime error: x "), bytes.TrimLeft(log, "=\n")...),
				} {
					if r := crash.Parse(log); r == nil || r.Signature() != want || !utf8.ValidString(r.Text) {
						t.Errorf("damage %s: got %v, want %s", damage, signature(r), want)
					}
					if line := crash.StartupFailure(log); line != "" {
						t.Errorf("damage %s: startup failure %q", damage, line)
					}
				}
			})
		}
	}
}

func signature(r *crash.Report) string {
	if r == nil {
		return "no report"
	}
	return r.Signature()
}

func TestFields(t *testing.T) {
	for _, name := range logsNamed("cc-overflow") {
		r := crash.Parse(load(t, name))
		if r.Tool != crash.ASan || r.Access != "WRITE" || r.IsLeak() || r.String() != "heap-buffer-overflow in ring_put (bugs.c:9)" {
			t.Errorf("%s: %s, %s, %s", name, r.Tool, r.Access, r)
		}
		if diff := cmp.Diff([]string{"ring_put", "run"}, r.Stack()); diff != "" {
			t.Error(diff)
		}
	}
	for _, name := range logsNamed("cc-leak") {
		if r := crash.Parse(load(t, name)); !r.IsLeak() || r.Leaked != 3 {
			t.Errorf("%s: %s with %d objects", name, r, r.Leaked)
		}
	}
	for _, name := range append(logsNamed("cc-unsymbolized"), "libfuzzer-unsymbolized") {
		r := crash.Parse(load(t, name))
		if top := r.Frames[0]; top.Module == "" || top.Offset == 0 || len(r.Stack()) > 0 || strings.Count(r.Signature(), "+0x") != 3 {
			t.Errorf("%s: %s from %+v", name, r.Signature(), top)
		}
	}
	for sig, want := range map[int]string{6: "SIGABRT", 11: "SIGSEGV", 31: "SIGSYS", 40: "signal-40"} {
		if got := crash.FromSignal(sig).Signature(); got != want {
			t.Errorf("signal %d is %s, want %s", sig, got, want)
		}
	}
}

func TestRelatedStacks(t *testing.T) {
	for name, want := range map[string]string{
		"cc-double":   "freed in ring_drop; allocated in ring_new",
		"cc-overflow": "allocated in ring_new",
		"cc-race":     "previous-access in bump; thread-created in run; thread-created in run",
		"go-race":     "previous-access in main.bump; thread-created in main.main",
		"cc-segv":     "",
		"cc-leak":     "",
	} {
		for _, name := range logsNamed(name) {
			var got []string
			for _, stack := range crash.Parse(load(t, name)).Related {
				top := append(crash.ProjectFrames(stack.Frames), stack.Frames[0])[0]
				got = append(got, string(stack.Role)+" in "+top.Function)
			}
			if strings.Join(got, "; ") != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestFailedAllocationHasASite(t *testing.T) {
	modest := bytes.Replace(load(t, "rust-alloc"), []byte("1125899906842624"), []byte("4294967296"), 1)
	for want, log := range map[string][]byte{
		"allocation-size-too-big in grow::filled (grow.rs:3)": load(t, "rust-alloc"),
		"out-of-memory in grow::filled (grow.rs:3)":           modest,
		"out-of-memory in main.filled (g.go:8)":               load(t, "go-oom"),
	} {
		if got := crash.Parse(log).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrorWinsOverLeakAndStartupFailure(t *testing.T) {
	for _, other := range []string{"gcc-leak", "startup-ptrace"} {
		a, b := string(load(t, other)), string(load(t, "gcc-ubsan-bare"))
		for _, log := range []string{a + b, b + a} {
			if r := crash.Parse([]byte(log)); r == nil || r.Tool != crash.UBSan || crash.StartupFailure([]byte(log)) != "" {
				t.Errorf("beside %s: got %v", other, r)
			}
		}
	}
}

func TestNoFalseReports(t *testing.T) {
	for _, log := range []string{
		"", "lua: runtime error: x", "lua: a.lua:3: runtime error: division by zero", "a.lua:3:7: runtime error: division by zero",
		"Sanitizer: ok", "ERROR: HTMLSanitizer: bad tag", "FATAL: HTMLSanitizer has no policy", "panic: no config\nexit status 2",
		"panic: runtime error: index out of range [1] with length 0", "fatal error: x.h: No such file", "the worker panicked at noon",
		"goroutine 1 [running]:\nmain.main()\n\t/a/main.go:3 +0x1", "==1==WARNING: ASan doesn't fully support makecontext/swapcontext functions",
		"memory allocation of 64 bytes failed\ntrying less\n",
		"==1== libFuzzer: run interrupted; exiting", "WARNING: ThreadSanitizer: memory layout is incompatible, possibly due to high-entropy ASLR.",
		string(load(t, "gcc-warning")), string(load(t, "clang-warning")), string(load(t, "go-recovered")),
	} {
		if r, line := crash.Parse([]byte(log)), crash.StartupFailure([]byte(log)); r != nil || line != "" {
			t.Errorf("%q gave %v and %q", log, r, line)
		}
	}
}

func TestStartupFailure(t *testing.T) {
	for _, log := range []string{
		string(load(t, "startup-gcc-shadow")), string(load(t, "startup-clang-shadow")),
		string(load(t, "startup-preload")), string(load(t, "startup-ptrace")),
		"FATAL: ThreadSanitizer: unexpected memory mapping 0x5c3a00000000-0x5c3a00001000",
		"FATAL: MemorySanitizer can not mmap the shadow memory.",
		strings.Repeat("AddressSanitizer:DEADLYSIGNAL\n", 50),
		"==7==LeakSanitizer has encountered a fatal error.\n==7== ERROR: libFuzzer: deadly signal\n",
	} {
		if r, line := crash.Parse([]byte(log)), crash.StartupFailure([]byte(log)); r != nil || line == "" || !strings.Contains(log, line) {
			t.Errorf("%q gave %v and %q", log, r, line)
		}
	}
}

func TestTruncatedReportKeepsItsKind(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		log := load(t, rapid.SampledFrom([]string{"gcc-overflow", "clang-segv", "gcc-leak", "clang-race", "libfuzzer-abort"}).Draw(rt, "log"))
		cut := rapid.IntRange(bytes.Index(log, []byte("#0")), len(log)).Draw(rt, "cut")
		if r, whole := crash.Parse(log[:cut]), crash.Parse(log); r == nil || r.Kind != whole.Kind {
			rt.Fatalf("got %v, want %v", r, whole)
		}
	})
}

func TestLive(t *testing.T) {
	for _, cc := range []string{"gcc", "clang"} {
		t.Run(cc, func(t *testing.T) {
			testenv.Need(t, cc)
			if cc == "clang" {
				testenv.Need(t, "llvm-symbolizer")
			}
			program := filepath.Join(t.TempDir(), "bugs")
			if out, err := exec.Command(cc, "-w", "-g", "-fsanitize=address", "testdata/src/bugs.c", "-o", program).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			cmd := exec.Command(program)
			cmd.Env = append(os.Environ(), "BUG=memset", "ASAN_OPTIONS=detect_leaks=0")
			log, _ := cmd.CombinedOutput()
			if line := crash.StartupFailure(log); line != "" {
				testenv.Missing(t, "a working AddressSanitizer: "+line)
			}
			if got, want := signature(crash.Parse(log)), signatures["cc-memset"]; got != want {
				t.Errorf("got %s, want %s from\n%s", got, want, log)
			}
		})
	}
}

func TestDeadlySignalWinsOverLeak(t *testing.T) {
	if got := signature(crash.Parse(append(load(t, "gcc-leak"), "AddressSanitizer:DEADLYSIGNAL\n"...))); got != "deadly-signal" {
		t.Errorf("got %s", got)
	}
}

// These names are long enough for quadratic work to show.
func TestLongNames(t *testing.T) {
	if got := crash.NormalizeFunction("<a::B<" + strings.Repeat("<a>", 10_000) + ">>::f"); got != "a::B::f" {
		t.Errorf("got %.80q", got)
	}
	if got := crash.NormalizeFunction("f<" + strings.Repeat("operator+ ", 5000) + ">"); got != "f" {
		t.Errorf("got %.80q", got)
	}
}

var cleanLog = []byte(strings.Repeat("Running: corpus/3fa1 executed in 0 ms, 12 records read\n", 20))

func TestCleanLogAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { crash.Parse(cleanLog); crash.StartupFailure(cleanLog) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// BenchmarkParse sets a clean log, which most runs leave, beside one search through it.
func BenchmarkParse(b *testing.B) {
	const calls = 2000
	each := func(f func()) float64 {
		start := time.Now()
		for range calls {
			f()
		}
		return float64(time.Since(start)) / calls
	}
	report := load(b, "gcc-overflow")
	for b.Loop() {
		clean := each(func() { crash.Parse(cleanLog) })
		b.ReportMetric(clean/each(func() { _ = bytes.Count(cleanLog, []byte("runtime error: ")) }), "clean-x-search")
		b.ReportMetric(each(func() { crash.Parse(report) })/1e3, "µs/report")
	}
}
