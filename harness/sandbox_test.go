package harness_test

import (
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
	"github.com/patchbench/patchbench/harness/sandboxtest"
	"github.com/patchbench/patchbench/internal/testenv"
)

// A supervisor that let the Go runtime start would print this into its command's output.
func init() {
	if os.Args[0] == "patchbench-supervisor" {
		fmt.Println("init ran again")
	}
}

func openLocal(t *testing.T, local harness.Local, spec harness.Spec) harness.Box {
	t.Helper()
	box, err := local.Open(t.Context(), spec)
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(t, "user namespaces")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	return box
}

func run(t *testing.T, box harness.Box, job harness.Job) harness.Output {
	t.Helper()
	out, err := harness.Exec(t.Context(), box, job)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestLocalConforms(t *testing.T) {
	openLocal(t, harness.Local{}, harness.Spec{})
	sandboxtest.Run(t, harness.Local{}, sandboxtest.Config{})
}

func TestNoneConforms(t *testing.T) {
	sandboxtest.Run(t, harness.None{}, sandboxtest.Config{Unconfined: true})
}

// Root and other users take different paths into the namespaces.
func TestLocalConformsWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return // TestLocalConforms is this test
	}
	openLocal(t, harness.Local{}, harness.Spec{})
	dir, err := os.MkdirTemp("", "unprivileged-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(dir, "harness.test")
	if err := errors.Join(os.Chmod(dir, 0o777), os.WriteFile(program, self, 0o755)); err != nil {
		t.Fatal(err)
	}
	// Another test's fork may still hold the new file open for writing; sh waits that out.
	cmd := exec.Command("sh", "-c", `until "$0" -test.list=^$; do sleep 0.1; done; exec "$0" "$@"`,
		program, "-test.run=^(TestLocalConforms|TestCloseRemovesLockedFolders|TestWorkersDoNotShareFiles)$", "-test.v")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir, "HOME="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestLocalConforms") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestLocalShowsOnlyWhatItIsTold(t *testing.T) {
	tools := t.TempDir()
	secret := filepath.Join(tools, "task", "private")
	if err := errors.Join(
		os.Chmod(tools, 0o755), os.MkdirAll(secret, 0o755), os.Mkdir(filepath.Join(tools, "bin"), 0o755),
		os.WriteFile(filepath.Join(secret, "reference.diff"), []byte("the answer"), 0o644),
		os.WriteFile(filepath.Join(tools, "bin", "greet"), []byte("#!/bin/sh\necho hello\n"), 0o755),
	); err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf("greet; cat %s/reference.diff; touch %s/new /new; head -c1 /proc/1/exe", secret, tools)
	shown := run(t, openLocal(t, harness.Local{ReadOnly: []string{tools}}, harness.Spec{}), harness.Job{Script: script})
	hidden := run(t, openLocal(t, harness.Local{ReadOnly: []string{tools}}, harness.Spec{Hide: []string{secret}}), harness.Job{Script: script})
	if string(shown.Stdout) != "hello\nthe answer" || string(hidden.Stdout) != "hello\n" {
		t.Errorf("shown: %q; hidden: %q", shown.Stdout, hidden.Stdout)
	}
	if n := strings.Count(string(shown.Stderr), "Read-only file system"); n != 2 {
		t.Errorf("want two writes refused, got %s", shown.Stderr)
	}
}

// A script that installs with CMake looks in lib on Debian, where CMake would choose lib64 if it could not tell.
func TestLocalIsOfTheHostsDistribution(t *testing.T) {
	const script = "cat /etc/os-release /etc/debian_version"
	want, _ := exec.Command("sh", "-c", script).Output() // only some have both
	if got := run(t, openLocal(t, harness.Local{}, harness.Spec{}), harness.Job{Script: script}); string(got.Stdout) != string(want) {
		t.Errorf("got %q, want %q", got.Stdout, want)
	}
}

func TestCloseRemovesLockedFolders(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	box := openLocal(t, harness.Local{}, harness.Spec{})
	if out := run(t, box, harness.Job{Script: "mkdir -p a/b && touch a/b/c && chmod 0 a/b a"}); !out.OK() {
		t.Fatal(out.Tail())
	}
	if err := box.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestExecLimits(t *testing.T) {
	box := openLocal(t, harness.Local{}, harness.Spec{})
	if out := run(t, box, harness.Job{Script: "sleep 600", Timeout: 100 * time.Millisecond}); out.Limit != harness.TimeLimit {
		t.Errorf("sleep: %v", out.Exit)
	}
	if out := run(t, box, harness.Job{Script: "yes", MaxOutput: 1000}); out.Limit != harness.OutputLimit || len(out.Stdout) != 1000 {
		t.Errorf("yes: %v, %d bytes", out.Exit, len(out.Stdout))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := harness.Exec(ctx, box, harness.Job{Script: "sleep 600", Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the caller's deadline is an error, not a limit: got %v", err)
	}
}

func TestQuote(t *testing.T) {
	box := openLocal(t, harness.Local{}, harness.Spec{})
	for _, word := range []string{"", "plain/path.c", "a b", "it's", "$(echo x)", "a\nb", "*", "A=b", "~"} {
		if out := run(t, box, harness.Job{Script: "printf '[%s]' " + harness.Quote(word)}); string(out.Stdout) != "["+word+"]" {
			t.Errorf("%q became %q", word, out.Stdout)
		}
	}
}
