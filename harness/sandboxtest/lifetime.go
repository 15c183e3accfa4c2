package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

// These cases tell whether a process lives by a file lock: "probe hold F"
// leaves a child that holds F, and "probe free F" succeeds once it is gone.

func testConcurrent(t *testing.T, b box) {
	first := b.start(t, "./probe hold first && cat")
	second := b.start(t, "./probe hold second && cat")
	first.receive(t, "held\n")
	second.receive(t, "held\n")
	b.expect(t, "./probe hold third", "held\n")
	second.cancel()
	second.wait(t)
	b.expect(t, "for f in first second third; do ./probe free $f || echo $f lives; done", "first lives\n")
	first.send(t, "still here")
	first.receive(t, "still here")
	first.finish(t)
}

func testBackgroundChild(t *testing.T, b box) {
	b.expect(t, "sleep 300 & ./probe hold background", "held\n")
	b.expect(t, "./probe free background", "")
}

func testDetachedChild(t *testing.T, b box) {
	bystander := b.start(t, "env -i ./probe detach bystander && cat")
	bystander.receive(t, "held\n")
	b.expect(t, "env -i ./probe detach detached", "held\n")
	b.expect(t, "./probe free detached && ! ./probe free bystander", "")
	bystander.cancel()
	bystander.wait(t)
	b.expect(t, "./probe free bystander", "")
}

func testCancel(t *testing.T, b box) {
	s := b.start(t, "trap '' INT TERM HUP; ./probe hold cancelled; sleep 300")
	s.receive(t, "held\n")
	s.cancel()
	s.wait(t)
	if !errors.Is(s.err, context.Canceled) {
		t.Errorf("cancelled Run = %+v, %v; want %v", s.exit, s.err, context.Canceled)
	}
	b.expect(t, "./probe free cancelled", "")

	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if _, err := b.Run(ctx, harness.Command{Script: "sleep 300"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run past its deadline: %v, want %v", err, context.DeadlineExceeded)
	}
}

func testClose(t *testing.T, b box) {
	b = open(t, b.sandbox, b.spec)
	name := rand.Text()
	s := b.start(t, "touch "+name+"; echo ready; sleep 300; : "+name)
	s.receive(t, "ready\n")
	for range 2 {
		if err := b.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	}
	s.wait(t)
	if s.err == nil && s.exit.OK() {
		t.Error("a command ended by Close succeeded")
	}
	if _, err := b.Run(t.Context(), harness.Command{Script: "true"}); err == nil {
		t.Error("Run after Close gave no error")
	}

	// What follows finds leftovers only where the host can see into the box.
	if _, err := os.Stat(filepath.Join(b.Info().Source, name)); err == nil {
		t.Error("Close left the box's files")
	}
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range processes {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(name)) {
			t.Errorf("Close left %s: %q", file, line)
		}
	}
}
