package crash

import (
	"regexp"
	"strings"
)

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
