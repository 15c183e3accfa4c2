package harness_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

// scripted returns a builder for a recipe whose commands are shell scripts that compile nothing.
func scripted(t *testing.T, recipe harness.Recipe, opts harness.Options) *harness.Builder {
	t.Helper()
	recipe.Sanitizer, recipe.Observe = harness.NoSanitizer, harness.ObserveOff
	builder, err := harness.NewBuilder(t.Context(), recipe, opts)
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(t, "user namespaces")
	}
	if err != nil {
		t.Fatal(err)
	}
	return builder
}

func mustBuild(t *testing.T, builder *harness.Builder, src harness.Source) *harness.Target {
	t.Helper()
	target, err := builder.Build(t.Context(), src, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { target.Close() })
	return target
}

func script(text string) harness.Source {
	return harness.Source{Tree: fstest.MapFS{"script": {Data: []byte(text)}}}
}

// once wraps a script so that it runs only the first time, in a sandbox that shows the host's files.
func once(t *testing.T, script string) string {
	return fmt.Sprintf("if mkdir %s 2>/dev/null; then %s; fi", harness.Quote(filepath.Join(t.TempDir(), "done")),
		script)
}

const (
	terminated = `sh -c 'kill -TERM $$'`
	// stopped pauses the shell for longer than the limits below.
	stopped = `(sleep 2; kill -CONT $$) & kill -STOP $$`
)

func TestTroubleIsNoFailureOfABuildOrOfTests(t *testing.T) {
	t.Parallel()
	limits := harness.Timeouts{Build: 1500 * time.Millisecond, Test: 1500 * time.Millisecond}
	none := harness.Options{Sandbox: harness.None{}}
	builds := scripted(t, harness.Recipe{Build: ". ./script", Timeouts: limits}, none)
	tests := scripted(t, harness.Recipe{Build: ":", Test: ". ./script", Timeouts: limits}, none)
	const passes, fails = "passes", "fails"
	for _, c := range []struct {
		script      string
		once        bool
		build, test string // passes, fails, or words of the error
	}{
		{"kill -TERM $$", true, passes, passes},
		{"kill -HUP $PPID; sleep 1", true, passes, passes},
		{terminated + " || exit 2", true, passes, passes},
		{"exit 1", true, passes, fails}, // as a build tool may end when a step of its own is killed
		{stopped, true, passes, passes},
		{"kill -TERM $$", false, "signal from outside", fails},
		{"kill -KILL $$", false, "was killed", "was killed"},
		{"echo 'sh: 0: Cannot fork' >&2; exit 2", false, "out of processes", fails},
		{"echo 'cc1: out of memory allocating 9 bytes' >&2; exit 1", false, "out of memory", fails},
		{`printf 'a.c:1:2: error: no\n 1 | x; // Cannot allocate memory\n' >&2; exit 1`, false, fails, fails},
		{"sleep 600", false, fails, fails},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			source := func() harness.Source {
				if c.once {
					return script(once(t, c.script))
				}
				return script(c.script)
			}
			describe := func(failed bool, err error) string {
				if failed {
					return fails
				} else if err != nil {
					return "error: " + strings.ReplaceAll(err.Error(), fails, "")
				}
				return passes
			}
			target, err := builds.Build(t.Context(), source(), harness.ForReplay)
			if err == nil {
				target.Close()
			}
			if got := describe(errors.As(err, new(*harness.BuildError)), err); !strings.Contains(got, c.build) {
				t.Errorf("as a build: %s; want %s", got, c.build)
			}
			out, err := mustBuild(t, tests, source()).Test(t.Context())
			if got := describe(err == nil && !out.OK(), err); !strings.Contains(got, c.test) {
				t.Errorf("as tests: %s; want %s", got, c.test)
			}
		})
	}
}

func TestTroubleIsNoFaultOfAnInput(t *testing.T) {
	t.Parallel()
	recipe := harness.Recipe{Build: ":", Run: ". {input}; echo done",
		Timeouts: harness.Timeouts{Input: 1500 * time.Millisecond}}
	target := mustBuild(t, scripted(t, recipe, harness.Options{Sandbox: harness.None{}}), harness.Source{})
	for _, fault := range []string{"kill -TERM $$", "kill -KILL $$", "kill -KILL $PPID; exit",
		terminated + " || exit 0", stopped} {
		r, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte(once(t, fault))})
		if err != nil || !r.Clean() || string(r.Output) != "done\n" || r.Wall > time.Second {
			t.Errorf("%s: %v, output %q after %v, %v", fault, r, r.Output, r.Wall, err)
		}
	}
	_, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte("kill -KILL $$")})
	if err == nil || !strings.Contains(err.Error(), "was killed") {
		t.Errorf("killed each time: %v", err)
	}
}

// stalling is a sandbox whose caller, once stall is set, stops reading for a while, as after Ctrl-Z.
type stalling struct {
	harness.Box
	stall *atomic.Bool
}

func (s stalling) Open(ctx context.Context, spec harness.Spec) (_ harness.Box, err error) {
	s.Box, err = harness.Local{}.Open(ctx, spec)
	return s, err
}

func (s stalling) Run(ctx context.Context, cmd harness.Command) (harness.Exit, error) {
	if s.stall.Load() {
		cmd.Stdout = s
	}
	return s.Box.Run(ctx, cmd)
}

func (s stalling) Write(p []byte) (int, error) {
	if s.stall.Swap(false) {
		time.Sleep(900 * time.Millisecond)
	}
	return len(p), nil
}

func TestWaitingToPrintIsNotCounted(t *testing.T) {
	t.Parallel()
	sandbox := stalling{stall: new(atomic.Bool)}
	recipe := harness.Recipe{Test: "head -c 1000000 /dev/zero", Timeouts: harness.Timeouts{Test: 500 * time.Millisecond}}
	target := mustBuild(t, scripted(t, recipe, harness.Options{Sandbox: sandbox}), harness.Source{})
	sandbox.stall.Store(true)
	if out, err := target.Test(t.Context()); err != nil || !out.OK() {
		t.Errorf("got %v, %v", out.Exit, err)
	}
}

func TestWaitingForAProcessorIsNotCounted(t *testing.T) {
	testenv.Need(t, "taskset")
	const pin = `taskset -pc "$(taskset -pc $$ | sed 's/.*: //; s/[-,].*//')" $$ >/dev/null; `
	// This takes 0.15 s of a core, which it shares with seven others.
	const work = pin + `until set -- $(cat /proc/$$/stat); [ $((${14} + ${15} + ${16} + ${17})) -ge 15 ]; do :; done`
	limit := 600 * time.Millisecond
	recipe := harness.Recipe{Build: ":", Run: work, Test: work, Timeouts: harness.Timeouts{Input: limit, Test: limit}}
	target := mustBuild(t, scripted(t, recipe, harness.Options{}), harness.Source{})
	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for range 7 {
		load.Go(func() { _, _ = target.Exec(ctx, harness.Job{Script: pin + "while :; do :; done"}) })
	}
	if r, err := harness.RunOne(ctx, target, harness.Input{}); err != nil || !r.OK() {
		t.Errorf("as an input: %v, %v", r, err)
	}
	if out, err := target.Test(ctx); err != nil || !out.OK() {
		t.Errorf("as tests: %v, %v", out.Exit, err)
	}
}

func TestAWordIsNoCrash(t *testing.T) {
	target := mustBuild(t, scripted(t, harness.Recipe{Build: ":",
		Run: "sh {input} | cat"}, harness.Options{}), harness.Source{})
	got := replay(t, target, false, "echo Aborted >&2", "echo Aborted >&2; kill -SEGV $$", "kill -ABRT $$")
	if want := []string{`"" exit=0 leak=false returned=false`, "SIGSEGV", "SIGABRT"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWorkersDoNotShareFiles(t *testing.T) {
	recipe := harness.Recipe{
		Build: "echo built >/tmp/made",
		Run:   `all="/tmp/f f $OUT/f $HOME/f $TMPDIR/f"; tee $all <{input} >/dev/null; sleep 0.1; cat /tmp/made $all`,
	}
	target := mustBuild(t, scripted(t, recipe, harness.Options{Workers: 3}), harness.Source{})
	inputs := strings.Split("abcdef", "")
	for i, got := range replay(t, target, false, inputs...) {
		if want := `"built\n` + strings.Repeat(inputs[i], 5) + `"`; !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCommandsInheritNothingOfTheCallers(t *testing.T) {
	const show = `umask; stat -c %a .; date +%z; echo $LANG $SOURCE_DATE_EPOCH
		for l in s n d f t; do ulimit -S -$l; done`
	const want = "0022\n755\n+0000\nC.UTF-8 1577836800\n8192\n1024\nunlimited\nunlimited\nunlimited\n"
	for _, sandbox := range []harness.Sandbox{harness.Local{}, harness.None{}} {
		t.Run(fmt.Sprintf("%T", sandbox), func(t *testing.T) {
			opts := harness.Options{Sandbox: sandbox}
			before := scripted(t, harness.Recipe{Build: ":"}, opts).Fingerprint()
			t.Setenv("TZ", "XXX-9")
			defer syscall.Umask(syscall.Umask(0o077))
			for resource, soft := range map[int]uint64{
				syscall.RLIMIT_STACK: 4 << 20, syscall.RLIMIT_NOFILE: 500,
				syscall.RLIMIT_FSIZE: 1 << 40, syscall.RLIMIT_CPU: 1 << 20,
			} {
				var old syscall.Rlimit
				err := syscall.Getrlimit(resource, &old)
				err = errors.Join(err, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: soft, Max: old.Max}))
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = syscall.Setrlimit(resource, &old) })
			}
			builder := scripted(t, harness.Recipe{Build: ":"}, opts)
			out, err := mustBuild(t, builder, harness.Source{}).Exec(t.Context(), harness.Job{Script: show})
			if err != nil || string(out.Stdout) != want || builder.Fingerprint() != before {
				t.Errorf("got %q, %v; the fingerprint was %s and is %s", out.Stdout, err, before, builder.Fingerprint())
			}
		})
	}
}

// limited is a sandbox whose commands inherit something that the harness cannot change.
type limited struct {
	harness.Box
	prefix string
}

func (l limited) Open(ctx context.Context, spec harness.Spec) (_ harness.Box, err error) {
	l.Box, err = harness.Local{}.Open(ctx, spec)
	return l, err
}

func (l limited) Run(ctx context.Context, cmd harness.Command) (harness.Exit, error) {
	cmd.Script = l.prefix + "\n" + cmd.Script
	return l.Box.Run(ctx, cmd)
}

func TestTheFingerprintCoversWhatCannotBeFixed(t *testing.T) {
	shown := t.TempDir()
	seen, toolchains := map[string]string{}, map[string]bool{}
	add := func(name string, opts harness.Options) {
		builder := scripted(t, harness.Recipe{}, opts)
		if other, ok := seen[builder.Fingerprint()]; ok {
			t.Errorf("%s and %s have one fingerprint", name, other)
		}
		seen[builder.Fingerprint()], toolchains[builder.Toolchain()] = name, true
		if !regexp.MustCompile(`^gcc \d+\.\d+\.\d+$`).MatchString(builder.Compiler()) {
			t.Errorf("the compiler is %q", builder.Compiler())
		}
	}
	add("one worker", harness.Options{Workers: 1})
	for _, prefix := range []string{":", "ulimit -s 4096", "ulimit -n 512", "umask 027", "trap '' USR1",
		"nproc() { echo 99; }"} {
		add(prefix, harness.Options{Workers: 2, Sandbox: limited{prefix: prefix}})
	}
	for _, content := range []string{"old", "newer"} {
		if err := os.WriteFile(shown+"/libz.so", []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		add(content, harness.Options{Sandbox: harness.Local{ReadOnly: []string{shown}}})
	}
	if len(toolchains) != 3 {
		t.Errorf("%d toolchains, want the host's and one for each content of the folder", len(toolchains))
	}
}

func TestTroubleDoesNotChangeTheCompiler(t *testing.T) {
	testenv.Need(t, "clang")
	for clang, want := range map[string]string{
		"echo 'ld: final link failed: No space left on device' >&2; return 1": "out of disk space",
		terminated: "signal from outside",
	} {
		opts := harness.Options{CacheDir: t.TempDir(), Sandbox: limited{prefix: "clang() { " + clang + "; }"}}
		_, err := harness.NewBuilder(t.Context(), harness.Recipe{}, opts)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "install") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNamespacesThatAreOffAreNamed(t *testing.T) {
	if os.Getenv("TEST_NO_NAMESPACES") != "" {
		_, err := harness.Local{}.Open(t.Context(), harness.Spec{})
		if !errors.Is(err, harness.ErrUnavailable) || !strings.Contains(err.Error(), "user.max_user_namespaces is 0") {
			t.Fatalf("got %v", err)
		}
		return
	}
	// The setting is changed in a namespace of the test's own.
	off := []string{"-r", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"`, "sh"}
	if exec.Command("unshare", append(off, "true")...).Run() != nil {
		testenv.Missing(t, "unshare and user namespaces")
	}
	cmd := exec.Command("unshare", append(off, os.Args[0], "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), "TEST_NO_NAMESPACES=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestCRLFScriptsAreNamed(t *testing.T) {
	src := harness.Source{Tree: fstest.MapFS{
		"step":     {Data: []byte("#!/bin/sh\r\ntrue\r\n"), Mode: 0o755},
		"build.sh": {Data: []byte("cat main.c; ./step\n")},
		"main.c":   {Data: []byte("int main;\r\n")},
	}}
	builder := scripted(t, harness.Recipe{Build: "sh build.sh main.c", Run: "./step {input}",
		Test: "./step"}, harness.Options{})
	target, err := builder.Stage(t.Context(), src, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	_, runErr := harness.RunOne(t.Context(), target, harness.Input{})
	tests, _ := target.Test(t.Context())
	for _, message := range []string{fmt.Sprint(target.Build(t.Context())), fmt.Sprint(runErr), tests.Tail()} {
		if !strings.Contains(message, "./step: error: this script has CRLF") || strings.Count(message, "CRLF") != 1 {
			t.Errorf("got %s", message)
		}
	}
}

func TestEditsShareOneDate(t *testing.T) {
	src := harness.Source{Edits: []harness.Edit{{Path: "a"}, {Path: "-large",
		Data: make([]byte, 16<<20)}, {Path: "caf\xe9"}}}
	target := mustBuild(t, scripted(t, harness.Recipe{Build: ":"}, harness.Options{}), src)
	out := run(t, target.Box(), harness.Job{Script: "ls | wc -l; stat -c %y ./* | uniq | wc -l"})
	if string(out.Stdout) != "3\n1\n" {
		t.Errorf("files and dates: %q", out.Stdout)
	}
}

func TestOnlyScriptsThatExpectOSSFuzzVariablesGetThem(t *testing.T) {
	builder := scripted(t, harness.Recipe{Build: "sh -eu build.sh"},
		harness.Options{Sandbox: limited{prefix: "export ARCHITECTURE=own"}})
	for text, want := range map[string]string{
		"touch $WORK/f":             "none libfuzzer own /\n",
		"SRC=a.c; echo $SRC":        "own\n",
		"echo ${SANITIZER:-} $SRCS": "own\n",
	} {
		src := harness.Source{Overlay: fstest.MapFS{"build.sh": {Data: []byte("SRCS=; " + text + "\n:")}}}
		out, err := mustBuild(t, builder, src).Exec(t.Context(),
			harness.Job{Script: "echo $SANITIZER $FUZZING_ENGINE $ARCHITECTURE $SRC"})
		if err != nil || string(out.Stdout) != want {
			t.Errorf("%s: got %q, %v", text, out.Stdout, err)
		}
	}
}
