package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
)

// interpret makes a result of the runner's answer.
func (w *worker) interpret(h response, output, stderr, log []byte) (Result, error) {
	output = w.withoutSlot(output)
	r := Result{
		Exit:   Exit{Code: int(h.Code), Limit: runnerLimits[h.Limit]},
		Output: output, NoOutput: h.NoOutput != 0, Stderr: stderr,
		Called: h.Progress >= 1, Returned: h.Progress == 2,
		Wall: time.Duration(h.WallMicros) * time.Microsecond, CPU: time.Duration(h.CPUMicros) * time.Microsecond,
	}
	logs := [][]byte{log, stderr}
	run := strings.TrimSpace(w.target.recipe.Run)
	if r.Code != 0 && h.Signal == 0 || strings.Contains(run, "2>&1") {
		logs = append(logs, output) // the command may have merged the streams
	}
	for _, log := range logs {
		if report := crash.Parse(log); report != nil && (r.Crash == nil || r.Crash.IsLeak() && !report.IsLeak()) {
			r.Crash = report
		}
	}
	if r.Crash != nil && !r.Crash.IsLeak() {
		r.Limit = "" // it crashed first
		return r, nil
	}
	if line := cmp.Or(crash.StartupFailure(log), crash.StartupFailure(stderr)); line != "" {
		return r, fmt.Errorf("the sanitizer could not work: %s", line)
	}
	switch {
	case r.Limit != "":
	case syscall.Signal(h.Signal) == syscall.SIGKILL:
		r.Limit = MemoryLimit // the kernel's way of saying so
	case h.Signal != 0:
		r.Crash = crash.FromSignal(int(h.Signal))
	case !plainCommand.MatchString(run) && signalInShell(stderr) != 0:
		r.Crash = crash.FromSignal(signalInShell(stderr))
	case r.Code == 127 && !r.Called && notRunnable.Match(stderr):
		return r, fmt.Errorf("%w; check it against what the build makes: %s", ErrCannotRun, lastLines(stderr))
	case r.Code != 0 && w.target.recipe.CrashOnExitCode:
		r.Crash = &crash.Report{Kind: r.Exit.String(), Text: lastLines(stderr)}
	}
	return r, nil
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

// shellObituary matches what dash and bash print when a command dies of a signal.
var shellObituary = regexp.MustCompile(`(?m)(?:^|\d +)(Illegal instruction|Trace/breakpoint trap|Aborted|Bus error|Floating point exception|Segmentation fault)(?:$| +\(core dumped\)| {2})`)

// signalInShell returns the signal that killed a command whose exit status was lost, as in a pipeline, or 0.
func signalInShell(stderr []byte) int {
	m := shellObituary.FindSubmatch(stderr)
	if m == nil {
		return 0
	}
	return map[string]int{
		"Illegal instruction": 4, "Trace/breakpoint trap": 5, "Aborted": 6, "Bus error": 7, "Floating point exception": 8, "Segmentation fault": 11,
	}[string(m[1])]
}

var notRunnable = regexp.MustCompile(`not found|No such file|Permission denied|Exec format error|shared libraries`)
