package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/patchbench/patchbench/internal/shell"
)

// A Job is a command with limits, whose output is kept.
type Job struct {
	Script string
	Env    []string
	Stdin  io.Reader
	// Timeout is the most time that it may take, less any for which this process is paused. Zero means no limit.
	Timeout time.Duration
	// MaxOutput is the most bytes that it may write to each stream. Zero means 32 MiB.
	MaxOutput int
	// Stdout and Stderr, if set, get a stream as it comes; it is then neither kept nor limited.
	Stdout, Stderr io.Writer

	shown string // see [Command]
}

// An Output is how a [Job] ended and what it wrote.
type Output struct {
	Exit
	Stdout, Stderr []byte
}

// Exec runs a job in a box. Passing a limit is an Exit, not an error.
func Exec(ctx context.Context, box Box, job Job) (Output, error) {
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if job.Timeout > 0 {
		go func() {
			waitAwake(running, job.Timeout)
			cancel(limitError(TimeLimit))
		}()
	}
	stdout := cappedBuffer{room: cmp.Or(job.MaxOutput, 32<<20), full: func() { cancel(limitError(OutputLimit)) }}
	stderr := stdout
	cmd := Command{Script: job.Script, Env: job.Env, Stdin: job.Stdin, Stdout: &stdout, Stderr: &stderr, shown: job.shown}
	if job.Stdout != nil {
		cmd.Stdout = job.Stdout
	}
	if job.Stderr != nil {
		cmd.Stderr = job.Stderr
	}
	exit, err := box.Run(running, cmd)
	if limit, ok := errors.AsType[limitError](context.Cause(running)); ok && ctx.Err() == nil {
		exit, err = Exit{Code: killedCode, Limit: Limit(limit)}, nil
	}
	return Output{Exit: exit, Stdout: stdout.data, Stderr: stderr.data}, err
}

// killedCode is the exit status of a command that SIGKILL ended.
const killedCode = 128 + int(syscall.SIGKILL)

// waitAwake waits until ctx ends or d has passed. A ticker drops the ticks that
// a paused process misses, so a pause counts for one tick however long it is.
func waitAwake(ctx context.Context, d time.Duration) {
	ticks := int(min(d/(100*time.Millisecond), 1000)) + 1
	ticker := time.NewTicker(d / time.Duration(ticks))
	defer ticker.Stop()
	for range ticks {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

type limitError Limit

func (l limitError) Error() string { return string(l) + " limit" }

// String describes the exit in a few words.
func (e Exit) String() string {
	if e.Limit != "" {
		return fmt.Sprintf("over the %s limit", e.Limit)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Tail returns the last lines that the job wrote, for a message.
func (o Output) Tail() string {
	return strings.TrimSpace(lastLines(o.Stdout) + "\n" + lastLines(o.Stderr))
}

func lastLines(log []byte) string {
	lines := bytes.Split(bytes.TrimSpace(log[max(0, len(log)-2000):]), []byte("\n"))
	return strings.ToValidUTF8(string(bytes.Join(lines[max(0, len(lines)-15):], []byte("\n"))), "\uFFFD")
}

// A cappedBuffer keeps what fits in room, and calls full if more comes.
type cappedBuffer struct {
	data []byte
	room int
	full func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), b.room)
	b.data, b.room = append(b.data, p[:n]...), b.room-n
	if n < len(p) && b.full != nil {
		b.full()
	}
	return len(p), nil
}

// toolTimeout ends a step of the harness's own that hangs. They take seconds at most.
const toolTimeout = 30 * time.Minute

// errStepFailed is wrapped by the error of a [mustRun] in which the machine had no part.
var errStepFailed = errors.New("failed")

// mustRun runs one of the harness's own commands, whose failure is an error.
func mustRun(ctx context.Context, box Box, what string, cmd Command) error {
	stderr := cappedBuffer{room: 64 << 10}
	cmd.Stderr = &stderr
	exit, err := box.Run(ctx, cmd)
	if err == nil && !exit.OK() {
		err = toolTrouble(Output{Exit: exit, Stderr: stderr.data})
		if err == nil {
			return fmt.Errorf("%s %w (%v): %s", what, errStepFailed, exit, lastLines(stderr.data))
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// Quote returns s as one word of a shell command.
func Quote(s string) string { return shell.Quote(s) }
