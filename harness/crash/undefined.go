package crash

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	undefinedHeader = regexp.MustCompile(`([^\s\x{FFFD}]+?)(?::(\d+))?(:\d+)?: runtime error: (.*)`)
	compiledSource  = regexp.MustCompile(`\.(?:[chCH]|cc|hh|[ch](?:pp|xx|\+\+)|inc|inl|ipp|tcc)$`)
	undefinedSite   = regexp.MustCompile(`^SUMMARY: UndefinedBehaviorSanitizer: \S+ (.+?):\d+`)
)

// undefinedKinds uses the names of the -fsanitize= checks.
var undefinedKinds = []kindRule{
	{"unsigned integer overflow", "unsigned-integer-overflow"},
	{"signed integer overflow", "signed-integer-overflow"},
	{"shift exponent", "shift"},
	{"left shift of", "shift"},
	{"cannot be represented in type", "signed-integer-overflow"},
	{"division by zero", "divide-by-zero"},
	{"out of bounds for type", "index-out-of-bounds"},
	{"misaligned address", "misaligned-address"},
	{"assumption of", "misaligned-address"},
	{"null pointer passed as argument", "nonnull-attribute"},
	{"null pointer returned from function", "returns-nonnull-attribute"},
	{"zero offset", "pointer-overflow"},
	{"pointer index expression", "pointer-overflow"},
	{"of unsigned offset", "pointer-overflow"},
	{"null pointer of type", "null-dereference"},
	{"with insufficient space", "object-size"},
	{"is not a valid value for type", "invalid-value"},
	{"outside the range of representable values", "float-cast-overflow"},
	{"implicit conversion from type", "implicit-conversion"},
	{"variable length array bound", "vla-bound"},
	{"reached an unreachable program point", "unreachable"},
	{"reached the end of a value-returning function", "missing-return"},
	{"through pointer to incorrect function type", "function-type-mismatch"},
	{"does not point to an object of type", "bad-cast"},
	{"passing zero to", "invalid-builtin-use"},
}

// undefinedReport reads "file:line:column: runtime error: message". Interpreters
// print much the same, so two things must agree: a full position with a C or C++
// file, or any position with one of UBSan's own messages.
func undefinedReport(lines []string) *Report {
	// Unterminated output may put a look-alike first on the line.
	const marker = ": runtime error: "
	start := 0
	if i := strings.LastIndex(lines[0][:strings.LastIndex(lines[0], marker)], marker); i >= 0 {
		start = i + len(marker)
	}
	m := undefinedHeader.FindStringSubmatch(lines[0][start:])
	if m == nil {
		return nil
	}
	file, line, hasColumn, message := m[1], number(m[2]), m[3] != "", m[4]
	kind, inSource := classify(message, undefinedKinds, ""), compiledSource.MatchString(file)
	noPosition := strings.HasSuffix(file, "<unknown>") || moduleOffset.MatchString(file)

	end := 1 // without print_stacktrace, what follows is the program's own output
	limit := reportEnd(lines[:min(len(lines), maxUndefinedLines)])
	summary := undefinedSite.FindStringSubmatch(lines[limit-1])
	switch {
	case inSource && hasColumn:
	case kind != "" && (inSource && line > 0 || noPosition):
	case kind != "" && hasColumn && (summary != nil || kind != "divide-by-zero"): // generated code: parse.y
	default:
		return nil
	}
	for i := 1; i < limit && (i <= end+maxNoteLines || summary != nil); i++ {
		if frameLine.MatchString(lines[i]) || strings.HasPrefix(lines[i], "SUMMARY: Undefined") {
			end = i + 1
		}
	}
	start = len(lines[0]) - len(m[0])
	if summary != nil && strings.HasSuffix(file, summary[1]) { // cuts off unterminated output
		start += len(file) - len(summary[1])
		file = summary[1]
	}
	r := &Report{Tool: UBSan, Kind: cmp.Or(kind, "undefined-behavior"), Message: message,
		Frames: firstStack(lines[1:end]), Text: reportText(lines[:end], start)}
	if len(r.Frames) == 0 && line > 0 {
		r.Frames = []Frame{{File: file, Line: line}}
	}
	return r
}

const (
	maxNoteLines      = 6   // a note and its memory dump, between the message and the stack
	maxUndefinedLines = 300 // a sanitizer prints at most 256 frames
)
