package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
)

// A jobReport is what the job watcher (csrc/job.c) saw while a build or the tests ran.
type jobReport struct {
	timedOut, paused   bool
	oomKill            bool  // the kernel killed a process, somewhere on the machine
	freeKB, freeInodes int64 // the least that were free
}

const jobReportMark = "\npatchbench job: "

// The room below which a disk is full, as in csrc/runner.c; and below which it
// may have been full between two looks, since tools remove what they could not finish.
const (
	fullKB, fullInodes   = 1 << 10, 8
	shortKB, shortInodes = 1 << 20, 1000
)

// giveUpAfter is the time on the wall after which a command that has not used up its limit is an error.
func giveUpAfter(limit time.Duration) time.Duration { return 20*limit + 5*time.Minute }

// runJob runs a command of the recipe. Its time limit leaves out pauses and waits
// for a processor. A full disk, or a sanitizer that cannot start, is an error.
func (t *Target) runJob(ctx context.Context, job Job, limit time.Duration) (Output, jobReport, error) {
	job.Script = fmt.Sprintf("exec %s/job %d %s </dev/null", t.box.Info().toolsDir(), limit.Milliseconds(), Quote(job.Script))
	job.Timeout = giveUpAfter(limit)
	out, err := t.Exec(ctx, job)
	report := jobReport{freeKB: shortKB, freeInodes: shortInodes}
	if err != nil {
		return out, report, err
	}
	if out.Limit == TimeLimit {
		return out, report, fmt.Errorf("the machine is too busy: a command was still waiting its turn after %v",
			giveUpAfter(limit))
	}
	if at := bytes.LastIndex(out.Stderr, []byte(jobReportMark)); at >= 0 {
		line, rest, _ := bytes.Cut(out.Stderr[at+len(jobReportMark):], []byte("\n"))
		_, err = fmt.Sscan(string(line), &report.timedOut, &report.paused, &report.oomKill, &report.freeKB,
			&report.freeInodes)
		out.Stderr = slices.Concat(out.Stderr[:at], rest)
	} else if out.Limit == "" && out.cause() == "" {
		err = &machineError{fmt.Sprintf("a command's watcher was ended (%v)", out.Exit), out.Tail()}
	}
	if err != nil {
		return out, report, err
	}
	if report.timedOut {
		out.Limit = TimeLimit
	}
	return out, report, report.fault(out)
}

// fault returns an error for trouble that the code under test cannot have feigned by printing.
func (r jobReport) fault(out Output) error {
	noRoom := out.mentions("o space left on device")
	switch {
	case r.freeInodes < fullInodes || noRoom && r.freeInodes < shortInodes:
		return &machineError{causeInodes, out.Tail()}
	case r.freeKB < fullKB || noRoom && r.freeKB < shortKB:
		return &machineError{causeDisk, out.Tail()}
	case out.OK():
		return nil
	case r.oomKill && out.Limit == "" && out.cause() == causeKilled:
		return &machineError{causeMemory, out.Tail()}
	}
	for _, log := range [][]byte{out.Stderr, out.Stdout} {
		if line := crash.StartupFailure(log); line != "" {
			return fmt.Errorf("the sanitizer could not start: %s", line)
		}
	}
	return nil
}

func (o Output) mentions(text string) bool {
	return bytes.Contains(o.Stdout, []byte(text)) || bytes.Contains(o.Stderr, []byte(text))
}

// compileError matches a complaint about the code, by a C, C++, Go or Rust compiler or a linker.
var compileError = regexp.MustCompile(`:\d+: (?:fatal )?error|\.go:\d+:\d+: |could not compile|undefined reference`)

func (o Output) blamesCode() bool {
	return compileError.Match(o.Stderr) || compileError.Match(o.Stdout)
}

func (t *Target) runBuild(ctx context.Context, script string) error {
	job, err := t.buildJob(ctx, script)
	if err != nil {
		return err
	}
	out, report, err := t.runJob(ctx, job, t.recipe.Timeouts.Build)
	if err != nil {
		return err
	}
	cause := out.toolCause()
	switch {
	case out.OK():
		t.doubtfulBuild = cause != "" // a script may go on after one of its steps was killed
		return nil
	case out.Limit == MemoryLimit || out.Limit == ProcessLimit:
		return fmt.Errorf("the build went %v; raise it", out.Exit)
	case cause != "":
		return &machineError{"during the build, " + cause, out.Tail()}
	case report.paused && !compileError.Match(out.Stderr):
		return &machineError{"during the build, " + causePause, out.Tail()}
	}
	// Some tools say nothing when a step of theirs is killed.
	t.doubtfulBuild = out.Limit == "" && !out.blamesCode()
	out.Stderr = append(out.Stderr, t.crlfNote(ctx, t.recipe.Build, out.Tail())...)
	return &BuildError{out}
}

// Test runs the recipe's test command. If the recipe has a TestReport, Stdout
// holds those files in place of what the command printed.
//
// Tests may kill a process or print of a full disk on purpose. So a run that
// looks disturbed is repeated, and only what happens again is the tests' own doing.
func (t *Target) Test(ctx context.Context) (Output, error) {
	first, cause, err := t.testOnce(ctx)
	if err != nil || cause == "" {
		return first, err
	}
	second, causeAgain, err := t.testOnce(ctx)
	alike := first.Exit == second.Exit
	switch {
	case err != nil:
		return second, err
	case causeAgain == "" && (second.OK() || alike):
		return second, nil
	case first.OK():
		return first, nil
	case causeAgain == cause && alike && mayBeDeliberate(cause, first.Exit):
		return first, nil
	}
	return first, &machineError{"during the tests, " + cause, first.Tail()}
}

// mayBeDeliberate reports whether tests could give this sign of trouble each time, on a sound machine.
func mayBeDeliberate(cause string, exit Exit) bool {
	return cause != causePause && cause != causeQuota && exit != Exit{Code: killedCode}
}

// testOnce also returns the trouble, if any, that may have disturbed the run.
func (t *Target) testOnce(ctx context.Context) (out Output, cause string, err error) {
	files := t.recipe.TestReport
	if files != "" {
		// An earlier run's results must not stand in for this one's.
		if _, err := t.runTool(ctx, Job{Script: "rm -f -- " + files}); err != nil {
			return Output{}, "", err
		}
	}
	out, report, err := t.runTests(ctx)
	if err != nil {
		return out, "", err
	}
	cause = out.cause()
	if !out.OK() {
		out.Stderr = append(out.Stderr, t.crlfNote(ctx, t.recipe.Test, out.Tail())...)
		if report.paused {
			cause = causePause
		}
	}
	if files != "" {
		var results Output
		results, err = t.runTool(ctx, Job{Script: "cat -- " + files})
		out.Stdout, out.Stderr = results.Stdout, slices.Concat(out.Stdout, out.Stderr, results.Stderr)
	}
	return out, cause, err
}

// runTool runs a step of the harness's own that may fail, as long as the machine is not why.
func (t *Target) runTool(ctx context.Context, job Job) (Output, error) {
	job.Timeout = toolTimeout
	out, err := t.Exec(ctx, job)
	if err != nil {
		return out, err
	}
	return out, toolTrouble(out)
}

// crlfScript reads file names, and prints those of scripts whose first line ends in a carriage return.
const crlfScript = `cr=$(printf '\r')
while read -r name; do
	test -f "$name" && read -r line <"$name" && case $name:$line in *.sh:*"$cr" | *:'#!'*"$cr") echo "$name" ;; esac
done`

var fileWord = regexp.MustCompile(`[\w./+-]+`)

// crlfNote returns a line for each script named in the texts that was saved with
// CRLF line ends. What a shell says of those, such as "not found", only misleads.
func (t *Target) crlfNote(ctx context.Context, texts ...string) (note string) {
	names := fileWord.FindAllString(strings.Join(texts, " "), -1)
	slices.Sort(names)
	list := strings.Join(slices.Compact(names), "\n") + "\n"
	out, _ := t.runTool(ctx, Job{Script: crlfScript, Stdin: strings.NewReader(list)}) // the note is only a hint
	for name := range strings.FieldsSeq(string(out.Stdout)) {
		note += fmt.Sprintf("\n%s: error: this script has CRLF line ends, which sh cannot read; save it with LF", name)
	}
	return note
}

func isMachineError(err error) bool {
	_, ok := errors.AsType[*machineError](err)
	return ok
}
