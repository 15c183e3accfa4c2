package sandboxtest

import (
	"bufio"
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A session is a running command that the test talks to.
type session struct {
	stdin  *io.PipeWriter
	stdout *bufio.Reader
	cancel context.CancelFunc
	done   chan struct{} // closed once exit and err are set
	exit   harness.Exit
	err    error
}

func (b box) start(t *testing.T, script string) *session {
	t.Helper()
	inR, inW := io.Pipe()
	outR, outW, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	s := &session{stdin: inW, stdout: bufio.NewReader(outR), cancel: cancel, done: make(chan struct{})}
	go func() {
		// The wrapper hides the file, which a box could hand straight to the command.
		s.exit, s.err = b.Run(ctx, harness.Command{Script: script, Stdin: inR, Stdout: struct{ io.Writer }{outW}})
		outW.Close()
		inR.Close()
		close(s.done)
	}()
	t.Cleanup(func() {
		cancel()
		outR.Close()
		s.wait(t)
	})
	return s
}

func (s *session) send(t *testing.T, text string) {
	t.Helper()
	if _, err := io.WriteString(s.stdin, text); err != nil {
		s.wait(t)
		t.Fatalf("the command ended early: %+v, %v", s.exit, s.err)
	}
}

func (s *session) receive(t *testing.T, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(s.stdout, got); err != nil {
		s.wait(t)
		t.Fatalf("the command ended after %q, want %q: %+v, %v", got[:n], want, s.exit, s.err)
	}
	if string(got) != want {
		t.Fatalf("received %q, want %q", got, want)
	}
}

func (s *session) wait(t *testing.T) {
	t.Helper()
	select {
	case <-s.done:
	case <-time.After(patience / 2):
		t.Fatal("Run did not return")
	}
}

// finish closes stdin and expects the command to succeed.
func (s *session) finish(t *testing.T) {
	t.Helper()
	s.stdin.Close()
	s.wait(t)
	if s.err != nil || !s.exit.OK() {
		t.Errorf("Run = %+v, %v; want success", s.exit, s.err)
	}
}
