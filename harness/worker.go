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
	"time"

	"github.com/patchbench/patchbench/harness/observe"
)

// A worker is the host's side of one runner process (csrc/runner.c) in the box.
type worker struct {
	target  *Target
	slot    int
	options string

	requests  *io.PipeWriter
	responses *bufio.Reader
	end       func() (Output, error) // nil while no runner is up
}

// The runner's structs of the same names. It is built for the box, whose byte order is the host's.
type (
	request  struct{ NameSize, DataSize, Fresh, TimeoutMillis uint32 }
	response struct {
		WallMicros, CPUMicros                   int64
		Code, Signal, Limit, Progress, NoOutput int32
		OutputSize, StderrSize, ReportSize      uint32
		TraceSize, RecordSize                   uint32
	}
)

var runnerLimits = []Limit{"", TimeLimit, MemoryLimit, OutputLimit}

// maxBlob is more than the runner ever sends in one field.
const maxBlob = 32 << 20

func (w *worker) dir() string { return fmt.Sprintf("%s/w%03d", w.target.box.Info().Scratch, w.slot) }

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
	return fmt.Sprintf(`rm -rf %s && mkdir -p %[1]s/log %[1]s/tmp && exec %s %[1]s "%[3]s" %d %d %s`,
		dir, Quote(w.target.box.Info().toolsDir()+"/runner"), r.Output,
		r.InputMemory>>10, r.Timeouts.Input.Milliseconds(), strings.ReplaceAll(run, "{input}", "@INPUT@"))
}

func (w *worker) start(ctx context.Context) error {
	t := w.target
	env := slices.Concat(t.env, t.recordEnv(), []string{"TMPDIR=" + w.dir() + "/tmp"},
		t.recipe.sanitizerEnv(replayOptions, fmt.Sprintf("%s:log_path='%s/log/report'", w.options, w.dir())))
	stdin, requests := io.Pipe()
	responses, stdout := io.Pipe()
	stderr := cappedBuffer{room: 64 << 10}
	ctx, cancel := context.WithCancel(ctx)
	var exit Exit
	var runErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		exit, runErr = t.box.Run(ctx, Command{Script: w.script(), Env: env, Stdin: stdin, Stdout: stdout, Stderr: &stderr})
		stdin.Close()
		stdout.Close()
	}()
	w.requests, w.responses = requests, bufio.NewReaderSize(responses, 64<<10)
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
		return cmp.Or(err, fmt.Errorf("the runner did not start (%v): %s", out.Exit, out.Tail()))
	}
	return nil
}

func (w *worker) stop() {
	if w.end != nil {
		_, _ = w.end() // every result is in already
	}
}

var plainExtension = regexp.MustCompile(`^\.\w{1,16}$`)

func (w *worker) run(ctx context.Context, in Input) (Result, error) {
	data, err := in.Bytes()
	if err != nil {
		return Result{}, err
	}
	if w.end == nil {
		if err := w.start(ctx); err != nil {
			return Result{}, err
		}
	}
	// The name never says which corpus an input is from.
	name := "input"
	if ext := cmp.Or(path.Ext(in.Name), w.target.recipe.InputExtension); plainExtension.MatchString(ext) {
		name += ext
	}
	header, blobs, err := w.exchange(name, data, in)
	if err != nil {
		out, endErr := w.end()
		if endErr == nil && out.Limit != "" {
			return Result{Exit: out.Exit}, nil // the box stopped the runner along with the input
		}
		return Result{}, cmp.Or(ctx.Err(), endErr, fmt.Errorf("the runner stopped (%v): %s", out.Exit, cmp.Or(out.Tail(), err.Error())))
	}
	r, err := w.interpret(header, blobs[0], blobs[1], blobs[2])
	r.Record = observe.Read(w.withoutSlot(blobs[4]))
	if trace := blobs[3]; len(trace) > 0 {
		r.Trace = make([]uint32, len(trace)/4)
		for i := range r.Trace {
			r.Trace[i] = binary.NativeEndian.Uint32(trace[4*i:])
		}
	}
	return r, err
}

// exchange sends one input, and returns the header, output, stderr, sanitizer log, trace and record that come back.
func (w *worker) exchange(name string, data []byte, in Input) (header response, blobs [5][]byte, err error) {
	q := request{NameSize: uint32(len(name)), DataSize: uint32(len(data))}
	if in.Fresh {
		q.Fresh = 1
	}
	if in.Timeout > 0 {
		q.TimeoutMillis = uint32(min(max(in.Timeout.Milliseconds(), 1), math.MaxUint32))
	}
	message, err := binary.Append(make([]byte, 0, 16+len(name)+len(data)), binary.NativeEndian, q)
	if err != nil {
		return header, blobs, err
	}
	if _, err := w.requests.Write(append(append(message, name...), data...)); err != nil {
		return header, blobs, err
	}
	if err := binary.Read(w.responses, binary.NativeEndian, &header); err != nil {
		return header, blobs, err
	}
	for i, size := range []uint32{header.OutputSize, header.StderrSize, header.ReportSize, header.TraceSize, header.RecordSize} {
		if size > maxBlob || uint32(header.Limit) >= uint32(len(runnerLimits)) {
			return header, blobs, errors.New("its answer is garbled")
		}
		blobs[i] = make([]byte, size)
		if _, err := io.ReadFull(w.responses, blobs[i]); err != nil {
			return header, blobs, err
		}
	}
	return header, blobs, nil
}
