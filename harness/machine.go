package harness

import (
	"fmt"
	"regexp"
	"slices"
	"syscall"
)

// A machineError blames the machine for how a command went, so the command says nothing about its code.
type machineError struct {
	cause string
	log   string // the end of what the command printed
}

func (e *machineError) Error() string {
	if e.log == "" {
		return e.cause
	}
	return e.cause + ":\n" + e.log
}

// The causes of a machineError.
const (
	causeSignal    = "a signal from outside ended a command"
	causeKilled    = "a command was killed, from outside or for want of memory"
	causePause     = "the machine or a command was paused"
	causeDisk      = "the machine ran out of disk space"
	causeInodes    = "the machine's disk ran out of inodes"
	causeNoRoom    = causeDisk + " or inodes"
	causeQuota     = causeDisk + ": the quota is used up"
	causeMemory    = "the machine ran out of memory"
	causeResources = "the machine ran out of processes or open files"
	causeLimit     = "a command passed a hard limit of the caller's (see ulimit -H -a)"
)

// signalCause explains a signal that programs get from people and schedulers. It is empty for any other.
func signalCause(signal syscall.Signal) string {
	switch signal {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2:
		return causeSignal
	case syscall.SIGKILL:
		return causeKilled
	case syscall.SIGXCPU, syscall.SIGXFSZ:
		return causeLimit
	}
	return ""
}

// troubleSigns are how shells, compilers, build tools and test runners say that the machine failed them.
var troubleSigns = []struct {
	cause   string
	pattern *regexp.Regexp
}{
	// A pattern that starts with plain text is found quickly, so most leave out a letter that may be a capital.
	{causeNoRoom, regexp.MustCompile(`o space left on device`)},
	{causeQuota, regexp.MustCompile(`isk quota exceeded`)},
	{causeMemory, regexp.MustCompile(`annot allocate memory`)},
	{causeMemory, regexp.MustCompile(`: (?:out of memory(?: allocating|\n)|failed to map segment|memory exhausted)`)},
	{causeResources, regexp.MustCompile(`oo many open files`)},
	{causeResources, regexp.MustCompile(`: (?:Cannot fork|[Rr]esource temporarily unavailable)`)},
	{causeLimit, regexp.MustCompile(`ile (?:size limit exceeded|too large)`)},
	{causeLimit, regexp.MustCompile(`CPU time limit exceeded`)},
	{causeKilled, regexp.MustCompile(`(?m)(?:^|[]:\d] )Killed(?:$|  | signal)` +
		`|(?:signal:|Subprocess) killed|signal:? 9\b`)},
	{causeSignal, regexp.MustCompile(
		`(?m)(?:^|[]:\d] )(?:Terminated|Hangup|Interrupt|Quit|User defined signal \d)(?:$|  | signal)` +
			`|(?:signal:|Subprocess) (?:terminated|hangup|interrupt)|signal:? (?:1|2|15)\b` +
			`|(?:Error|exit status:?) 1(?:29|30|37|43)\b|interrupted by user|libFuzzer: run interrupted`)},
}

// causeIn returns the machine's trouble that a log tells of, or "".
func causeIn(log []byte) string {
	for _, sign := range troubleSigns {
		if sign.pattern.Match(log) {
			return sign.cause
		}
	}
	return ""
}

// cause returns the machine's trouble that an exit status or a log suggests, or "".
// What a command that succeeded wrote to stdout is its result, and is not read.
func (o Output) cause() string {
	if o.OK() {
		return causeIn(o.Stderr)
	}
	if cause := causeIn(slices.Concat(o.Stdout, []byte("\n"), o.Stderr)); cause != "" || o.Limit != "" {
		return cause
	}
	return signalCause(syscall.Signal(o.Code - 128))
}

// quotedCode matches what a compiler may quote of a program: a string, a line
// in the manner of gcc and rustc, or one that clang marks with a caret below it.
var quotedCode = regexp.MustCompile(`(?m)"[^"\n]*"|^ *\d+ \|.*|^.*\n[ ~]*\^`)

// toolCause is [Output.cause] for compilers and other tools, whose quotes of source code say nothing of the machine.
func (o Output) toolCause() string {
	if o.cause() == "" {
		return ""
	}
	o.Stdout, o.Stderr = quotedCode.ReplaceAll(o.Stdout, nil), quotedCode.ReplaceAll(o.Stderr, nil)
	return o.cause()
}

// toolTrouble returns an error if a step of the harness's own passed a limit, or met trouble on the machine.
func toolTrouble(out Output) error {
	if out.Limit != "" {
		return &machineError{fmt.Sprintf("a step of the harness went %v", out.Exit), lastLines(out.Stderr)}
	}
	if cause := (Output{Exit: out.Exit, Stderr: out.Stderr}).toolCause(); cause != "" {
		return &machineError{cause, lastLines(out.Stderr)}
	}
	return nil
}
