package crash

import (
	"regexp"
	"slices"
	"strings"
)

var (
	goroutineHeader = regexp.MustCompile(`^\s*goroutine \d+ (?:gp=.* )?\[.*\]:$`)
	goSignal        = regexp.MustCompile(`SIG[A-Z]+: [a-z].*`)
	goPosition      = regexp.MustCompile(`^\s+(\S.*?):(\d+)(?: \+0x[0-9a-f]+)?(?: (?:fp|pc)=.*)?$`)
)

var goKinds = []kindRule{
	{"runtime error: index out of range", "index-out-of-range"},
	{"runtime error: slice bounds out of range", "slice-bounds-out-of-range"},
	{"nil pointer dereference", "nil-dereference"},
	{"integer divide by zero", "divide-by-zero"},
	{"runtime error: makeslice", kindTooBig},
	{"runtime error: growslice", kindTooBig},
	{"runtime error: allocation size out of range", kindTooBig},
	{"panic: makechan: size out of range", kindTooBig},
	{"panic: bytes.Buffer: too large", kindTooBig},
	{"Repeat output length overflow", kindTooBig},
	{"interface conversion:", "type-assertion"},
	{"assignment to entry in nil map", "nil-map-write"},
	{"panic: test timed out", KindTimeout},
	{"fatal error: stack overflow", KindStackOverflow},
	{"fatal error: runtime: out of memory", KindOutOfMemory},
	{"fatal error: out of memory", KindOutOfMemory},
	{"fatal error: runtime: cannot allocate memory", KindOutOfMemory},
	{"all goroutines are asleep", "deadlock"},
	{"fatal error: concurrent map", "concurrent-map-access"},
	{"panic: ", kindPanic},
	{"fatal error: ", "fatal-error"},
}

// A traceback is the last message so far that could open a Go traceback.
type traceback struct {
	message string // to the end of its line
	line    int
}

// note looks for a message in line i.
func (t *traceback) note(line string, i int) {
	if t.message != "" && strings.HasPrefix(line, "\t") {
		return // a later panic of a chain, or more of the message
	}
	if message := goMessage(line); message != "" {
		*t = traceback{message, i}
	}
}

func goMessage(line string) string {
	for _, opening := range []string{"fatal error: ", "panic: "} {
		if i := strings.Index(line, opening); i >= 0 {
			return line[i:]
		}
	}
	if strings.Contains(line, "SIG") && !strings.HasPrefix(line, "[signal ") {
		return goSignal.FindString(line)
	}
	return ""
}

var goStackPrinters = []string{"runtime/debug.Stack", "runtime/pprof.writeGoroutineStacks"}

// report reads the goroutine that starts at lines[header]. It returns nil for
// one that the program printed itself, which a real one may yet follow.
func (t *traceback) report(lines []string, header int) *Report {
	frames, n := goFrames(lines[header+1:])
	logged := len(frames) > 0 && slices.Contains(goStackPrinters, frames[0].Function)
	// What the testing package recovers from is a crash all the same.
	inTestCleanup := func(f Frame) bool { return strings.HasPrefix(f.Function, "testing.tRunner.func") }
	if logged && !slices.ContainsFunc(frames, inTestCleanup) {
		return nil
	}
	signal, _, _ := strings.Cut(t.message, ":")
	return &Report{Tool: Go, Kind: classify(t.message, goKinds, signal), Message: t.message, Frames: frames,
		Text: reportText(lines[t.line:header+1+n], len(lines[t.line])-len(t.message))}
}

// goFrames reads pairs of a call and its position, and counts the lines used.
func goFrames(lines []string) (frames []Frame, n int) {
	for ; n < len(lines); n++ {
		call := strings.TrimSpace(lines[n])
		if strings.HasSuffix(call, "frames elided...") {
			continue
		}
		open := strings.LastIndexByte(call, '(')
		if open <= 0 || !strings.HasSuffix(call, ")") {
			break
		}
		f := Frame{Function: call[:open]}
		if n+1 < len(lines) {
			if m := goPosition.FindStringSubmatch(lines[n+1]); m != nil {
				f.File, f.Line = m[1], number(m[2])
				n++
			}
		}
		frames = append(frames, f)
	}
	return frames, n
}

func goRaceReport(lines []string) *Report {
	const header = "WARNING: DATA RACE"
	if len(lines) < 2 || !strings.HasSuffix(lines[0], header) || !strings.Contains(lines[1], " at 0x") {
		return nil
	}
	frames, n := goFrames(lines[2:])
	end := 2 + n
	// Each further stack is a blank line, a title and its frames.
	for end+1 < len(lines) && lines[end] == "" && roleOf(lines[end+1]) != "" {
		_, n = goFrames(lines[end+2:])
		end += 2 + n
	}
	related := relatedStacks(lines[2:end], func(lines []string) []Frame {
		frames, _ := goFrames(lines)
		return frames
	})
	return &Report{Tool: Go, Kind: "data-race", Message: lines[1], Frames: frames, Related: related,
		Text: reportText(lines[:end], len(lines[0])-len(header))}
}
