package harness

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A worker is the host's side of one runner process (csrc/runner.c) in the box.
type worker struct {
	target  *Target
	slot    int
	options string
	private bool // other workers run beside it, so it must not share /tmp and the tree with them
	// traced is the signal to look for under csrc/signals.c, or 0.
	traced int

	requests  *io.PipeWriter
	responses *bufio.Reader
	kill      func()
	end       func() (Output, error) // nil while no runner is up
}

// The runner's structs of the same names. It is built for the box, whose byte order is the host's.
type (
	request  struct{ NameSize, DataSize, Fresh, TimeoutMillis uint32 }
	response struct {
		WallMicros, CPUMicros                   int64
		Code, Signal, Limit, Progress, NoOutput int32
		WasPaused, _                            int32
		OutputSize, StderrSize, ReportSize      uint32
		TraceSize, RecordSize                   uint32
	}
)

var runnerLimits = []Limit{"", TimeLimit, MemoryLimit, OutputLimit}

// maxBlob is more than the runner ever sends in one field.
const maxBlob = 32 << 20

func (w *worker) dir() string { return fmt.Sprintf("%s/w%03d", w.target.box.Info().Scratch, w.slot) }

// box returns the target's box, as the worker's commands are to see it.
func (w *worker) box() Box {
	if w.private {
		return privateBox{w.target.box}
	}
	return w.target.box
}

type privateBox struct{ Box }

func (b privateBox) Run(ctx context.Context, cmd Command) (Exit, error) {
	cmd.private = true
	return b.Box.Run(ctx, cmd)
}

// plainCommand matches a command that needs the shell only to expand its words:
// assignments, then a program given by path, and no operator.
var plainCommand = regexp.MustCompile("^(\\w+=[^\\s|&;<>()`]*[ \\t]+)*[^\\s|&;<>()`=]*/[^|&;<>()`\\n]*$")

// script returns the command that starts the runner.
func (w *worker) script() string {
	r := w.target.recipe
	dir, run := Quote(w.dir()), strings.TrimSpace(r.Run)
	if !plainCommand.MatchString(run) {
		run = "sh -c " + Quote(run)
	}
	tools := w.target.box.Info().toolsDir()
	if w.traced != 0 {
		run = fmt.Sprintf("%s/signals %d %s", tools, w.traced, run)
	}
	memory := min(r.InputMemory, cmp.Or(r.Box.Memory, DefaultMemory))
	return fmt.Sprintf(`rm -rf %s && mkdir -p %[1]s/log %[1]s/tmp && exec %s %[1]s "%[3]s" %d %d %s`,
		dir, tools+"/runner", r.Output,
		memory>>10, r.Timeouts.Input.Milliseconds(), strings.ReplaceAll(run, "{input}", "@INPUT@"))
}

// env returns the variables of a run whose own folder is dir, and whose sanitizers write to log.
func (w *worker) env(dir, log string) []string {
	t := w.target
	options := t.recipe.sanitizerEnv(replayOptions, w.options+":log_path="+log)
	return slices.Concat(t.env, []string{"TMPDIR=" + dir + "/tmp"}, options)
}

func (w *worker) start(ctx context.Context) error {
	env := append(w.env(w.dir(), "'"+w.dir()+"/log/report'"), w.target.recordEnv()...)
	if w.target.recipe.Language == "rust" {
		env = append(env, "PATCHBENCH_PRELOAD="+w.target.box.Info().toolsDir()+"/preload.so")
	}
	stdin, requests := io.Pipe()
	responses, stdout := io.Pipe()
	stderr := cappedBuffer{room: 64 << 10}
	ctx, cancel := context.WithCancel(ctx)
	var exit Exit
	var runErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		exit, runErr = w.box().Run(ctx,
			Command{Script: w.script(), Env: env, Stdin: stdin, Stdout: stdout, Stderr: &stderr})
		stdin.Close()
		stdout.Close()
	}()
	w.requests, w.responses = requests, bufio.NewReaderSize(responses, 64<<10)
	w.kill = cancel
	w.end = func() (Output, error) {
		defer cancel()
		w.end = nil
		requests.Close()
		responses.Close()
		defer time.AfterFunc(5*time.Second, cancel).Stop()
		<-done
		return Output{Exit: exit, Stderr: stderr.data}, runErr
	}
	if _, err := w.responses.ReadByte(); err != nil {
		out, err := w.end()
		return cmp.Or(err, toolTrouble(out), fmt.Errorf("the runner did not start (%v): %s", out.Exit, out.Tail()))
	}
	return nil
}

func (w *worker) stop() {
	if w.end != nil {
		_, _ = w.end() // every result is in already
	}
}

var plainExtension = regexp.MustCompile(`^\.\w{1,16}$`)

// An answer is what the runner sends back for one input.
type answer struct {
	response
	output, stderr, sanitizerLog, trace, record []byte
}

// ask runs an input once, starting the runner if it is not up.
func (w *worker) ask(ctx context.Context, in Input) (answer, error) {
	if w.end == nil {
		if err := w.start(ctx); err != nil {
			return answer{}, err
		}
	}
	patience := giveUpAfter(w.target.recipe.Timeouts.Input)
	timer := time.AfterFunc(patience, w.kill)
	a, err := w.exchange(in)
	gaveUp := !timer.Stop()
	if err == nil {
		return a, nil
	}
	out, endErr := w.end()
	switch {
	case ctx.Err() != nil:
		return a, ctx.Err()
	case gaveUp:
		return a, fmt.Errorf("the machine is too busy or was paused: an input had no result after %v", patience)
	case endErr != nil:
		return a, endErr
	case out.Limit != "":
		return a, boxLimitError{out.Exit}
	}
	if cause := signalCause(syscall.Signal(out.Code - 128)); cause != "" {
		err = errors.New(cause)
	}
	return a, fmt.Errorf("the runner stopped (%v): %s", out.Exit, cmp.Or(out.Tail(), err.Error()))
}

// A boxLimitError says that the box stopped the runner along with the input.
type boxLimitError struct{ Exit }

func (e boxLimitError) Error() string { return e.String() }

// exchange sends one input, whose Data is set, and reads the answer.
func (w *worker) exchange(in Input) (a answer, err error) {
	// The name never says which corpus an input is from.
	name, data := "input", in.Data
	if ext := cmp.Or(path.Ext(in.Name), w.target.recipe.InputExtension); plainExtension.MatchString(ext) {
		name += ext
	}
	q := request{NameSize: uint32(len(name)), DataSize: uint32(len(data))}
	if in.Fresh {
		q.Fresh = 1
	}
	if in.Timeout > 0 {
		q.TimeoutMillis = uint32(min(max(in.Timeout.Milliseconds(), 1), math.MaxUint32))
	}
	message, err := binary.Append(make([]byte, 0, 16+len(name)+len(data)), binary.NativeEndian, q)
	if err != nil {
		return a, err
	}
	if _, err := w.requests.Write(append(append(message, name...), data...)); err != nil {
		return a, err
	}
	if err := binary.Read(w.responses, binary.NativeEndian, &a.response); err != nil {
		return a, err
	}
	blobs := []*[]byte{&a.output, &a.stderr, &a.sanitizerLog, &a.trace, &a.record}
	for i, size := range []uint32{a.OutputSize, a.StderrSize, a.ReportSize, a.TraceSize, a.RecordSize} {
		if size > maxBlob || uint32(a.Limit) >= uint32(len(runnerLimits)) {
			return a, errors.New("its answer is garbled")
		}
		*blobs[i] = make([]byte, size)
		if _, err := io.ReadFull(w.responses, *blobs[i]); err != nil {
			return a, err
		}
	}
	return a, nil
}
