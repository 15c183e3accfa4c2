package crash

import (
	"cmp"
	"regexp"
	"strings"
)

const sanitizers = `(?:HWAddress|Address|Leak|Memory|Thread|UndefinedBehavior)Sanitizer`

var (
	toolName = regexp.MustCompile(sanitizers)

	// Every alternative captures the tool, then the description.
	sanitizerHeader = regexp.MustCompile(`(?:==\d+== ?)?ERROR: (` + sanitizers + `|libFuzzer): (\S.*)` +
		`|(?:==\d+==)?WARNING: (MemorySanitizer): (use-of-uninitialized-value.*)` +
		`|WARNING: (ThreadSanitizer): (.+) \(pid=\d+\)` +
		`|==\d+==(?:ERROR: )?(` + sanitizers + `):? ` +
		`(hard rss limit exhausted.*|failed to allocate .* of LargeMmapAllocator.*)`)

	accessLine = regexp.MustCompile(`(?i)^\s*(?:atomic )?(read|write) of size \d` +
		`|caused by a (read|write) memory access`)
	directLeak = regexp.MustCompile(`^Direct leak of \d+ byte\(s\) in (\d+) object`)
)

// sanitizerKinds covers the descriptions that do not start with their kind.
var sanitizerKinds = []kindRule{
	{"detected memory leaks", KindLeak},
	{"attempting double-free", "double-free"},
	{"attempting free on address", "bad-free"},
	{"attempting to call malloc_usable_size", "bad-malloc_usable_size"},
	{"requested allocation size", kindTooBig},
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
	r.Related = relatedStacks(body[1:], firstStack)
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
		namesTool := strings.Contains(line, "Sanitizer") || strings.Contains(line, "libFuzzer: ")
		switch {
		case strings.HasPrefix(line, "SUMMARY: "):
			return i + 1
		case strings.Contains(line, ": runtime error: "), namesTool && sanitizerHeader.MatchString(line):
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
