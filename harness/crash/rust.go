package crash

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// Before Rust 1.73 the message came first, in quotes.
	rustHeader = regexp.MustCompile(`thread '.*?' (?:\(\d+\) )?` +
		`(?:has overflowed its stack|panicked at (?:'(.*)', (.+?):(\d+):\d+$|(.+?):(\d+):\d+:$|'(.*)))`)
	rustAllocation = regexp.MustCompile(`memory allocation of (\d+) bytes failed$`)
	rustFrame      = regexp.MustCompile(`^\s+\d+: +(?:0x[0-9a-f]+ - )?(.+)`)
	rustPosition   = regexp.MustCompile(`^\s+at (.+?):(\d+)(?::\d+)?$`)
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
	{"capacity overflow", kindTooBig},
	{"null pointer dereference", "null-dereference"},
	{"misaligned pointer dereference", "misaligned-address"},
	{"::unwrap()` on", "unwrap"},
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

// maxAllocation is the largest request that AddressSanitizer tries to meet.
// Drawing the same line gives one bug the same kind in Rust and in C.
const maxAllocation = 1 << 40

// rustAllocationReport reads the abort that follows a failed allocation. Any
// program may print those words and go on, so Rust's next line must be there too.
func rustAllocationReport(lines []string) *Report {
	m := rustAllocation.FindStringSubmatch(lines[0])
	if m == nil || len(lines) < 2 {
		return nil
	}
	r := &Report{Tool: Rust, Kind: KindOutOfMemory, Message: m[0]}
	if size, err := strconv.ParseUint(m[1], 10, 64); err != nil || size > maxAllocation {
		r.Kind = kindTooBig
	}
	n := 0
	switch {
	case lines[1] == "stack backtrace:":
		r.Frames, n = rustFrames(lines[2:])
	case !strings.HasPrefix(lines[1], "note: run with `RUST_BACKTRACE=1`"):
		return nil
	}
	r.Text = reportText(lines[:2+n], len(lines[0])-len(m[0]))
	return r
}

// rustFrames reads a backtrace, and counts the lines used.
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
