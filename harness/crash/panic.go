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
	{"runtime error: makeslice", "allocation-size-too-big"},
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

// goMessage returns the part of line that could open a Go traceback. Later
// panics of a chain are indented, and do not.
func goMessage(line string) string {
	if strings.HasPrefix(line, "\t") {
		return ""
	}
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

// goReport reads a traceback whose message is in lines[0] and whose first
// goroutine starts at lines[header].
func goReport(lines []string, header int) *Report {
	message := goMessage(lines[0])
	frames, n := goFrames(lines[header+1:])
	// A program that recovers and logs its stack has not crashed, unless it is
	// the testing package that recovered.
	if len(frames) > 0 && frames[0].Function == "runtime/debug.Stack" &&
		!slices.ContainsFunc(frames, func(f Frame) bool { return strings.HasPrefix(f.Function, "testing.tRunner.func") }) {
		return nil
	}
	signal, _, _ := strings.Cut(message, ":")
	return &Report{Tool: Go, Kind: classify(message, goKinds, signal), Message: message, Frames: frames,
		Text: reportText(lines[:header+1+n], len(lines[0])-len(message))}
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
	return &Report{Tool: Go, Kind: "data-race", Message: lines[1], Frames: frames,
		Text: reportText(lines[:2+n], len(lines[0])-len(header))}
}

var (
	// Before Rust 1.73 the message came first, in quotes.
	rustHeader = regexp.MustCompile(`thread '.*?' (?:\(\d+\) )?` +
		`(?:has overflowed its stack|panicked at (?:'(.*)', (.+?):(\d+):\d+$|(.+?):(\d+):\d+:$|'(.*)))`)
	rustFrame    = regexp.MustCompile(`^\s+\d+: +(?:0x[0-9a-f]+ - )?(.+)`)
	rustPosition = regexp.MustCompile(`^\s+at (.+?):(\d+)(?::\d+)?$`)
)

var rustKinds = []kindRule{
	{"index out of bounds", "index-out-of-range"},
	{"out of range for slice", "slice-bounds-out-of-range"},
	{"slice index starts at", "slice-bounds-out-of-range"},
	{"is out of bounds of", "slice-bounds-out-of-range"},
	{"is not a char boundary", "char-boundary"},
	{"with overflow", "integer-overflow"},
	{"attempt to divide by zero", "divide-by-zero"},
	{"with a divisor of zero", "divide-by-zero"},
	{"::unwrap()` on", "unwrap"},
	{"capacity overflow", "allocation-size-too-big"},
	{"unsafe precondition", "unsafe-precondition"},
	{"assertion ", "assertion"},
}

// maxRustMessage is how many lines after a panic its backtrace may start.
const maxRustMessage = 20

func rustReport(lines []string) *Report {
	m := rustHeader.FindStringSubmatch(lines[0])
	if m == nil {
		return nil
	}
	if strings.HasSuffix(m[0], "has overflowed its stack") {
		return &Report{Tool: Rust, Kind: KindStackOverflow, Message: m[0], Text: m[0]}
	}
	r := &Report{Tool: Rust, Message: m[1] + m[6]}
	end := 1
	if m[4] != "" && len(lines) > 1 {
		r.Message, end = lines[1], 2
	}
	r.Kind = classify(r.Message, rustKinds, kindPanic)
	for i := end; i < min(len(lines), maxRustMessage) && !strings.Contains(lines[i], " panicked at "); i++ {
		if lines[i] == "stack backtrace:" {
			var n int
			r.Frames, n = rustFrames(lines[i+1:])
			end = i + 1 + n
			break
		}
	}
	if file := m[2] + m[4]; len(r.Frames) == 0 && file != "" {
		r.Frames = []Frame{{File: file, Line: number(m[3] + m[5])}}
	}
	r.Text = reportText(lines[:end], strings.Index(lines[0], m[0]))
	return r
}

func rustFrames(lines []string) (frames []Frame, n int) {
	for ; n < len(lines); n++ {
		if m := rustFrame.FindStringSubmatch(lines[n]); m != nil {
			frames = append(frames, Frame{Function: strings.TrimSuffix(m[1], "<unknown>")})
		} else if m := rustPosition.FindStringSubmatch(lines[n]); m != nil && len(frames) > 0 {
			last := &frames[len(frames)-1]
			last.File, last.Line = m[1], number(m[2])
		} else {
			break
		}
	}
	return frames, n
}
