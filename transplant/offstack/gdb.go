package offstack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// gdbFlags make gdb write to a log of its own in dir, named so that logs sort by
// time, and leave the standard streams and the exit status to the program.
func gdbFlags(dir string) string {
	return fmt.Sprintf(`-nx -q -batch -return-child-result -iex 'set auto-load off' `+
		`-iex 'set logging file '%s"/log/gdb.$(date +%%s%%N).$$" -iex 'set logging redirect on' `+
		`-iex 'set logging on' -x %[1]s/commands`,
		harness.Quote(dir))
}

// gdbLocation quotes a place in a file. What would end the quotes or the
// command is replaced, and such a file is then never found.
func gdbLocation(file string, line int) string {
	file = strings.NewReplacer(`"`, "?", "\n", "?", "\r", "?").Replace(file)
	return fmt.Sprintf(`-source "%s" -line %d`, file, line)
}

// gdbCommands print the stack at the first hit of each breakpoint and at each fatal signal.
func gdbCommands(breakpoints []string) []byte {
	script := `echo @begin\n
set width 0
set breakpoint pending on
set disable-randomization off
set print frame-arguments none
set print entry-values no
set print thread-events off
set filename-display absolute
unset environment LINES
unset environment COLUMNS
handle all nostop noprint pass
handle SIGSEGV SIGBUS SIGABRT SIGFPE SIGILL stop print
tcatch fork
`
	for _, place := range breakpoints {
		script += "tbreak " + place + "\n"
	}
	// The loop's condition is C, whatever the program is written in.
	return []byte(script + `run
echo @started\n
set language c
while $_isvoid($_exitcode) && $_isvoid($_exitsignal)
  set language auto
  echo @stop\n
  backtrace 1000
  continue
  set language c
end
echo @end\n
`)
}

// A trace is what gdb saw of one run, in all the programs that it started.
type trace struct {
	stops             [][]crash.Frame
	signalStop        int // the index of the last stop for a fatal signal, or -1
	started, finished bool
	crashed, forked   bool
	tail              string
}

var (
	gdbFrame = regexp.MustCompile(`^#\d+ +(?:0x[0-9a-f]+ in )?(.+?) \((?:[^()]*=\.\.\.[^()]*)?\)` +
		`(?: at (.+):(\d+)| from (.+))?$`)
	gdbSignal = regexp.MustCompile(`^(?:Program|Thread .*) received signal SIG`)
	gdbFork   = regexp.MustCompile(`^(?:Thread .* hit )?(?:Temporary c|C)atchpoint \d+ \(forked process`)
)

func readTrace(log string) trace {
	t := trace{signalStop: -1}
	running := 0
	// Gdb keeps a SIGTRAP from the program, which then runs on past its death.
	trapped, pastEnd := false, false
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range lines {
		switch m := gdbFrame.FindStringSubmatch(line); {
		case line == "@begin":
			running, trapped, pastEnd = running+1, false, false
		case line == "@started":
			t.started = true
		case line == "@end":
			running--
		case pastEnd:
		case trapped && len(t.stops) > t.signalStop && (line == "@stop" || gdbSignal.MatchString(line)):
			pastEnd = true
		case line == "@stop":
			t.stops = append(t.stops, nil)
		case m != nil && len(t.stops) > 0:
			number, _ := strconv.Atoi(m[3])
			last := &t.stops[len(t.stops)-1]
			*last = append(*last, crash.Frame{Function: m[1], File: m[2], Line: number, Module: m[4]})
		case gdbSignal.MatchString(line):
			t.crashed, t.signalStop, trapped = true, len(t.stops), strings.Contains(line, "signal SIGTRAP")
		case gdbFork.MatchString(line):
			t.forked = true
		}
	}
	if t.signalStop >= len(t.stops) {
		t.signalStop = -1
	}
	t.finished = running == 0
	t.tail = strings.Join(lines[max(0, len(lines)-5):], "\n")
	return t
}
