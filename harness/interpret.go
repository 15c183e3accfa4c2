package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/observe"
)

// run runs an input. A run that the machine may have disturbed is repeated, and
// only a signal that comes again counts as the program's own.
func (w *worker) run(ctx context.Context, in Input) (_ Result, err error) {
	if in.Data, err = in.Bytes(); err != nil {
		return Result{}, err
	}
	a, err := w.ask(ctx, in)
	if ctx.Err() == nil && (err != nil || a.cause() != "") {
		a, err = w.ask(ctx, in)
	}
	if limit, ok := errors.AsType[boxLimitError](err); ok {
		return Result{Exit: limit.Exit}, nil
	} else if err != nil {
		return Result{}, err
	}
	r, err := w.interpret(a)
	if errors.Is(err, ErrCannotRun) {
		recipe := w.target.recipe
		return r, fmt.Errorf("%w%s", err, w.target.crlfNote(ctx, recipe.Build, recipe.Run))
	}
	if err == nil && !r.Clean() && observe.Interrupted(a.record) {
		return w.runUnrecorded(ctx, in)
	}
	if err == nil && r.Limit == "" && (r.Crash == nil || r.Crash.IsLeak()) {
		err = w.findHiddenCrash(ctx, in, &r)
	}
	return r, err
}

// cause returns the trouble, if any, that may have disturbed the run.
func (a answer) cause() string {
	switch {
	case a.WasPaused != 0:
		return causePause
	case a.Limit != 0:
		return ""
	case a.Signal != 0:
		return signalCause(syscall.Signal(a.Signal))
	case a.Progress == returned || len(a.sanitizerLog) > 0:
		return ""
	}
	// A shell or libFuzzer tells of a signal last.
	return causeIn(a.stderr[max(0, len(a.stderr)-256):])
}

// How far the replay driver got, as in csrc/protocol.h.
const called, returned = 1, 2

// errSanitizer is wrapped by the error of a run in which the sanitizer itself failed.
var errSanitizer = errors.New("the sanitizer could not work")

// interpret makes a result of the runner's answer.
func (w *worker) interpret(a answer) (Result, error) {
	r := Result{
		Exit:   Exit{Code: int(a.Code), Limit: runnerLimits[a.Limit]},
		Output: w.withoutSlot(a.output), NoOutput: a.NoOutput != 0, Stderr: a.stderr,
		Called: a.Progress >= called, Returned: a.Progress == returned,
		Wall: time.Duration(a.WallMicros) * time.Microsecond, CPU: time.Duration(a.CPUMicros) * time.Microsecond,
		Record: observe.Read(w.withoutSlot(a.record)),
	}
	r.Trace = slices.Grow(r.Trace, len(a.trace)/4)
	for branch := range slices.Chunk(a.trace, 4) {
		r.Trace = append(r.Trace, binary.NativeEndian.Uint32(branch))
	}
	logs := [][]byte{a.sanitizerLog, a.stderr}
	if r.Code != 0 && a.Signal == 0 || strings.Contains(w.target.recipe.Run, "2>&1") {
		logs = append(logs, r.Output) // the command may have merged the streams
	}
	for _, log := range logs {
		report := crash.Parse(log)
		if report != nil && (r.Crash == nil || r.Crash.IsLeak() && !report.IsLeak()) {
			r.Crash = report
		}
	}
	if r.Crash != nil && !r.Crash.IsLeak() {
		r.Limit = "" // it crashed first
		return r, nil
	}
	if line := cmp.Or(crash.StartupFailure(a.sanitizerLog), crash.StartupFailure(a.stderr)); line != "" {
		return r, fmt.Errorf("%w: %s", errSanitizer, line)
	}
	switch cause := signalCause(syscall.Signal(a.Signal)); {
	case r.Limit == TimeLimit && a.WasPaused != 0:
		return r, &machineError{cause: causePause}
	case r.Limit != "":
	case cause == causeKilled || cause == causeLimit:
		return r, &machineError{cause: cause}
	case a.Signal != 0:
		r.Crash = crash.FromSignal(int(a.Signal))
	case r.Code == 127 && !r.Called && notRunnable.Match(a.stderr):
		return r, fmt.Errorf("%w; check it against what the build makes: %s", ErrCannotRun, lastLines(a.stderr))
	case r.Code != 0 && w.target.recipe.CrashOnExitCode:
		r.Crash = exitReport(r.Exit, a)
	}
	return r, nil
}

// exitReport has a stack if the replay driver logged one, as it does when a fuzz target calls exit.
func exitReport(exit Exit, a answer) *crash.Report {
	report := &crash.Report{Kind: exit.String(), Text: lastLines(a.stderr)}
	logged := crash.Parse(append([]byte("ERROR: libFuzzer: fuzz target exited\n"), a.sanitizerLog...))
	if a.Progress == called && logged != nil && len(logged.Frames) > 0 {
		report.Tool, report.Frames = logged.Tool, logged.Frames
		report.Text = strings.TrimSpace(report.Text+"\n"+logged.Text) + "\n"
	}
	return report
}

// findHiddenCrash sets the crash of a command whose exit status was lost, as in a
// pipeline. Only the shell's message tells of it, and the program may print the same
// words. So the input runs again, traced: if the words come and nothing dies, they are the program's.
func (w *worker) findHiddenCrash(ctx context.Context, in Input, r *Result) error {
	if plainCommand.MatchString(strings.TrimSpace(w.target.recipe.Run)) {
		return nil
	}
	signal := signalInShell(r.Stderr)
	if signal == 0 {
		return nil
	}
	w.stop()
	tracer := *w
	tracer.traced = signal
	defer tracer.stop()
	again, err := tracer.ask(ctx, in)
	if again.Code != 0 || signalInShell(again.stderr) != signal {
		r.Crash = crash.FromSignal(signal)
	}
	return err
}

// withoutSlot hides which worker ran an input.
func (w *worker) withoutSlot(text []byte) []byte {
	if dir := []byte(w.dir()); bytes.Contains(text, dir) {
		return bytes.ReplaceAll(text, dir, []byte("/scratch/w000"))
	}
	return text
}

// ErrCannotRun is wrapped by the error of a replay whose program is missing or cannot be loaded.
var ErrCannotRun = errors.New("the run command cannot start")

// crashSignals holds the signals of a crash, under the words in which a shell reports them.
var crashSignals = map[string]int{
	"Illegal instruction": 4, "Trace/breakpoint trap": 5, "Aborted": 6,
	"Bus error": 7, "Floating point exception": 8, "Segmentation fault": 11,
}

// shellMessage matches what dash and bash print when a command dies of one of the crashSignals.
var shellMessage = regexp.MustCompile(
	`(?m)(?:^|\d +)(` + strings.Join(slices.Collect(maps.Keys(crashSignals)), "|") + `)(?:$| +\(core dumped\)| {2})`)

// signalInShell returns the signal that a shell seems to report on stderr, or 0.
func signalInShell(stderr []byte) int {
	matches := shellMessage.FindAllSubmatch(stderr, -1)
	if matches == nil {
		return 0
	}
	return crashSignals[string(matches[len(matches)-1][1])]
}

var notRunnable = regexp.MustCompile(`not found|No such file|Permission denied|Exec format error|shared libraries`)
