// Package sandboxtest checks that a [harness.Sandbox] keeps its contract.
//
//	func TestSandbox(t *testing.T) {
//		sandboxtest.Run(t, mySandbox{}, sandboxtest.Config{})
//	}
//
// The boxes must be Linux and offer sh, coreutils, and gcc with
// AddressSanitizer. Every load is bounded, and the only host file and listener
// that a command is pointed at are ones the test has made.
package sandboxtest

import (
	"context"
	_ "embed"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// Config says how to test a sandbox.
type Config struct {
	// Spec opens every box. The cases about limits replace its limits.
	Spec harness.Spec
	// Unconfined leaves out what takes isolation: privileges, the host's files,
	// environment and network, children that leave their session, and limits.
	Unconfined bool
}

// patience is how long a step may take before it counts as hung.
const patience = 2 * time.Minute

//go:embed testdata/probe.c
var probeSource string

// Run checks s against the contract of [harness.Box], in a subtest for each promise.
func Run(t *testing.T, s harness.Sandbox, c Config) {
	shared := open(t, s, c.Spec)
	shared.buildProbe(t)
	for _, tc := range []struct {
		name     string
		confined bool
		check    func(*testing.T, box)
	}{
		{"Folders", false, testFolders},
		{"BoxesApart", false, testBoxesApart},
		{"Exit", false, testExit},
		{"Env", false, testEnv},
		{"Streams", false, testStreams},
		{"Interactive", false, testInteractive},
		{"UnreadStdin", false, testUnreadStdin},
		{"Concurrent", false, testConcurrent},
		{"BackgroundChild", false, testBackgroundChild},
		{"Cancel", false, testCancel},
		{"Close", false, testClose},
		{"OwnLoopback", false, testOwnLoopback},
		{"Sanitizers", false, testSanitizers},
		{"DetachedChild", true, testDetachedChild},
		{"Privileges", true, testPrivileges},
		{"Host", true, testHost},
		{"Limits", true, testLimits},
	} {
		if !tc.confined || !c.Unconfined {
			t.Run(tc.name, func(t *testing.T) { tc.check(t, shared) })
		}
	}
}

// A box is an open box with what it takes to open another like it.
type box struct {
	harness.Box
	sandbox harness.Sandbox
	spec    harness.Spec
}

func open(t *testing.T, s harness.Sandbox, spec harness.Spec) box {
	t.Helper()
	// The context ends here: it bounds the opening, not the box.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	b, err := s.Open(ctx, spec)
	if err != nil {
		t.Fatalf("Open: %v", err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return box{b, s, spec}
}

// buildProbe compiles testdata/probe.c to ./probe.
func (b box) buildProbe(t *testing.T) {
	t.Helper()
	got := b.run(t, harness.Command{Script: "gcc -x c -o probe -", Stdin: strings.NewReader(probeSource)})
	if !got.exit.OK() {
		t.Fatalf("compiling the probe: %+v\n%s", got.exit, got.stderr)
	}
}

type result struct {
	exit           harness.Exit
	stdout, stderr string
}

// run runs cmd and collects its output. An error from the box ends the test.
func (b box) run(t *testing.T, cmd harness.Command) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	exit, err := b.Run(ctx, cmd)
	if err != nil {
		t.Fatalf("Run(%q): %v", cmd.Script, err)
	}
	return result{exit, stdout.String(), stderr.String()}
}

// output runs a script that must succeed and returns its stdout.
func (b box) output(t *testing.T, script string, env ...string) string {
	t.Helper()
	got := b.run(t, harness.Command{Script: script, Env: env})
	if !got.exit.OK() {
		t.Fatalf("Run(%q) = %+v\n%s%s", script, got.exit, got.stdout, got.stderr)
	}
	return got.stdout
}

// expect runs a script that must succeed and print want.
func (b box) expect(t *testing.T, script, want string, env ...string) {
	t.Helper()
	if got := b.output(t, script, env...); got != want {
		t.Errorf("Run(%q) printed %q, want %q", script, got, want)
	}
}
