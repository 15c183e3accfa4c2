package crash

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const sanitizers = `(?:HWAddress|Address|Leak|Memory|Thread|UndefinedBehavior)Sanitizer`

var (
	toolName = regexp.MustCompile(sanitizers)

	// Every alternative captures the tool, then the description.
	sanitizerHeader = regexp.MustCompile(`(?:==\d+== ?)?ERROR: (` + sanitizers + `|libFuzzer): (\S.*)` +
		`|(?:==\d+==)?WARNING: (MemorySanitizer): (use-of-uninitialized-value.*)` +
		`|WARNING: (ThreadSanitizer): (.+) \(pid=\d+\)` +
		`|==\d+==(?:ERROR: )?(` + sanitizers + `):? (hard rss limit exhausted.*|failed to allocate .* of LargeMmapAllocator.*)`)

	accessLine = regexp.MustCompile(`(?i)^\s*(?:atomic )?(read|write) of size \d|caused by a (read|write) memory access`)
	directLeak = regexp.MustCompile(`^Direct leak of \d+ byte\(s\) in (\d+) object`)
)

// sanitizerKinds covers the descriptions that do not start with their kind.
var sanitizerKinds = []kindRule{
	{"detected memory leaks", KindLeak},
	{"attempting double-free", "double-free"},
	{"attempting free on address", "bad-free"},
	{"attempting to call malloc_usable_size", "bad-malloc_usable_size"},
	{"requested allocation size", "allocation-size-too-big"},
	{"calloc parameters overflow", "calloc-overflow"},
	{"reallocarray parameters overflow", "reallocarray-overflow"},
	{"invalid alignment requested", "invalid-allocation-alignment"},
	{"invalid allocation alignment", "invalid-allocation-alignment"},
	{"out of memory", KindOutOfMemory},
	{"rss limit", KindOutOfMemory},
	{"RSS limit", KindOutOfMemory},
	{"LargeMmapAllocator", KindOutOfMemory},
	{"deadly signal", kindDeadlySignal},
	{"fuzz target exited", kindTargetExited},
	{"overwrites its const input", "overwrites-const-input"},
}

func toolNamed(name string) Tool { return Tool(strings.TrimPrefix(name, "HW")) }

// sanitizerReport reads a report in the layout that the sanitizers and
// libFuzzer share: a header, stacks, and a SUMMARY line.
func sanitizerReport(lines []string) *Report {
	match := sanitizerHeader.FindStringSubmatch(lines[0])
	if match == nil {
		return nil
	}
	r := &Report{}
	for i := 1; r.Tool == ""; i += 2 {
		r.Tool, r.Message = toolNamed(match[i]), strings.TrimSpace(match[i+1])
	}
	kind, _, _ := strings.Cut(r.Message, " ")
	if r.Tool == TSan && strings.HasPrefix(match[0], "WARNING") {
		kind, _, _ = strings.Cut(r.Message, " (") // "data race", "lock-order-inversion (potential deadlock)"
		kind = strings.ReplaceAll(kind, " ", "-")
	}
	r.Kind = classify(r.Message, sanitizerKinds, cmp.Or(strings.TrimRight(kind, ":"), "unknown-crash"))

	body := lines[:reportEnd(lines)]
	r.Frames = firstStack(body[1:])
	r.Text = reportText(body, strings.Index(lines[0], match[0]))
	for _, line := range body[1:] {
		if frameLine.MatchString(line) {
			break
		}
		if m := accessLine.FindStringSubmatch(line); m != nil {
			r.Access = strings.ToUpper(m[1] + m[2])
		}
	}
	return r
}

// reportEnd finds the end of the report that starts lines: after its summary,
// or before the next report.
func reportEnd(lines []string) int {
	for i := 1; i < len(lines); i++ {
		line := lines[i]
		switch {
		case strings.HasPrefix(line, "SUMMARY: "):
			return i + 1
		case strings.Contains(line, ": runtime error: "),
			(strings.Contains(line, "Sanitizer") || strings.Contains(line, "libFuzzer: ")) && sanitizerHeader.MatchString(line):
			return i
		}
	}
	return len(lines)
}

func countLeaked(lines []string) int {
	objects := 0
	for _, line := range lines[:reportEnd(lines)] {
		if m := directLeak.FindStringSubmatch(line); m != nil {
			objects += number(m[1])
		}
	}
	return objects
}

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
	m := undefinedHeader.FindStringSubmatch(lines[0])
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
	start := strings.Index(lines[0], m[0])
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

var (
	frameLine    = regexp.MustCompile(`^\s*#(\d+) +(?:0x[0-9a-f]+ *(?:in |$)?)?(.*)`)
	buildID      = regexp.MustCompile(` *\(BuildId: .*`)
	moduleOffset = regexp.MustCompile(`(?:^| )\((/.*|[^()]*)\+0x([0-9a-f]+)\)$`)
	fileLine     = regexp.MustCompile(`^(.+?):(\d+)(?::\d+)?$`)
	pathStart    = regexp.MustCompile(` \.{0,2}/`)
)

// firstStack reads the first run of frames numbered from #0.
func firstStack(lines []string) []Frame {
	var frames []Frame
	for _, line := range lines {
		m := frameLine.FindStringSubmatch(line)
		switch {
		case m != nil && number(m[1]) == len(frames):
			frames = append(frames, parseFrame(m[2]))
		case len(frames) > 0 && (m != nil || line == ""), strings.Contains(line, "<empty stack>"):
			return frames
		}
	}
	return frames
}

// parseFrame reads "function file:line:column (module+0xoffset)", any part of
// which may be missing.
func parseFrame(text string) Frame {
	var f Frame
	text = buildID.ReplaceAllString(strings.TrimSpace(text), "")
	text = strings.TrimSuffix(text, "(<unknown module>)")
	if m := moduleOffset.FindStringSubmatch(text); m != nil {
		f.Module = m[1]
		f.Offset, _ = strconv.ParseUint(m[2], 16, 64)
		text = strings.TrimSuffix(text, m[0])
	}
	text = strings.TrimSpace(strings.ReplaceAll(text, "<null>", ""))
	cut := strings.LastIndexByte(text, ' ')
	if at := pathStart.FindStringIndex(text); at != nil {
		cut = at[0] // a path may hold spaces
	}
	place := text[cut+1:]
	if m := fileLine.FindStringSubmatch(place); m != nil {
		f.File, f.Line, text = m[1], number(m[2]), text[:cut+1]
	} else if cut >= 0 && strings.ContainsAny(place, "./") && !strings.ContainsAny(place, "()<>") {
		f.File, text = place, text[:cut]
	}
	if !strings.HasPrefix(text, "(/") { // a module path cut short
		f.Function = strings.TrimSpace(text)
	}
	return f
}
