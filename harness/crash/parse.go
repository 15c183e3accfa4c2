package crash

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Parse returns the first report in log, or nil if there is none. Any other
// error wins over a leak. Warnings, a program's own look-alike messages and
// what [StartupFailure] recognises are not reports.
//
// A log that mentions no tool costs a few substring searches and no allocation.
func Parse(log []byte) *Report {
	if !containsAny(log, "Sanitizer", "runtime error: ", "libFuzzer: ", "goroutine ", "panicked at ",
		"has overflowed its stack", "WARNING: DATA RACE", "memory allocation of ") {
		return nil
	}
	report, _ := scan(cleanLines(log))
	return report
}

// StartupFailure returns the line in which a sanitizer says that it could not
// start or work, or "". Such a run says nothing about the program. A log with a
// real report is never a startup failure.
func StartupFailure(log []byte) string {
	if !containsAny(log, "Sanitizer", "ASan", "MSan", "hadow", "san.so", "libclang_rt.") {
		return ""
	}
	_, failure := scan(cleanLines(log))
	return failure
}

var startupFailure = regexp.MustCompile(strings.Join([]string{
	`==Shadow memory range interleaves`,
	`==ReserveShadowMemoryRange failed`,
	`==ASan runtime does not come first`,
	`==Your application is linked against incompatible ASan runtimes`,
	`==LeakSanitizer has encountered a fatal error`,
	`LeakSanitizer does not work under ptrace`,
	`FATAL: ` + sanitizers,
	`ERROR: ` + sanitizers + ` failed to (?:allocate|deallocate|mmap)`,
	sanitizers + `:? CHECK failed`,
	sanitizers + `: failed to (?:intercept|(?:read|parse) suppressions)`,
	sanitizers + `: ERROR: (?:expected '='|Flag parsing failed)`,
	`error while loading shared libraries: (?:lib(?:a|l|t|ub)san\.so|libclang_rt\.)`,
}, "|"))

// endlessSignals is how many DEADLYSIGNAL lines without a report mean that the
// runtime is faulting in its own handler, as it does when the kernel randomises
// more address bits than it expects. A fault while reporting prints two.
const endlessSignals = 3

// scan returns the report or the startup failure in lines, never both.
func scan(lines []string) (report *Report, failure string) {
	var leak *Report
	var signals []string
	var pending traceback
	for i, line := range lines {
		pending.note(line, i)
		var r *Report
		switch {
		case strings.HasSuffix(line, "Sanitizer:DEADLYSIGNAL") && toolName.MatchString(line):
			signals = append(signals, line)
		case pending.message != "" && strings.Contains(line, "goroutine ") && goroutineHeader.MatchString(line):
			r = pending.report(lines, i)
		default:
			r = reportAt(lines[i:])
		}
		switch {
		case r == nil:
			if failure == "" && mentionsRuntime(line) && startupFailure.MatchString(line) {
				failure = strings.TrimSpace(line)
			}
		case r.IsLeak():
			if leak == nil {
				leak = r
				leak.Leaked = countLeaked(lines[i:])
			}
		case failure != "" && slices.Contains([]string{kindDeadlySignal, kindTargetExited, "ABRT"}, r.Kind):
			return nil, failure // the sanitizer's own way out
		default:
			return r, ""
		}
	}
	switch {
	case failure == "" && len(signals) > 0 && len(signals) < endlessSignals:
		name := toolName.FindString(signals[0])
		return &Report{Tool: toolNamed(name), Kind: kindDeadlySignal, Text: name + ":DEADLYSIGNAL"}, ""
	case leak != nil:
		return leak, ""
	case failure == "" && len(signals) > 0:
		return nil, signals[0]
	}
	return nil, failure
}

func mentionsRuntime(line string) bool {
	return strings.Contains(line, "Sanitizer") || strings.Contains(line, "==") ||
		strings.Contains(line, "shared libraries")
}

// reportAt reads the report that starts in the first line, if one does.
func reportAt(lines []string) *Report {
	for _, reader := range []struct {
		marker string
		read   func([]string) *Report
	}{
		{"Sanitizer", sanitizerReport},
		{"libFuzzer: ", sanitizerReport},
		{": runtime error: ", undefinedReport},
		{"thread '", rustReport},
		{"memory allocation of ", rustAllocationReport},
		{"WARNING: DATA RACE", goRaceReport},
	} {
		if strings.Contains(lines[0], reader.marker) {
			if r := reader.read(lines); r != nil {
				return r
			}
		}
	}
	return nil
}

func containsAny(log []byte, markers ...string) bool {
	for _, marker := range markers {
		if bytes.Contains(log, []byte(marker)) {
			return true
		}
	}
	return false
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

func cleanLines(log []byte) []string {
	text := colour.ReplaceAllString(strings.ToValidUTF8(string(log), "\uFFFD"), "")
	return strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
}

// reportText joins lines, dropping the output that precedes column start.
func reportText(lines []string, start int) string {
	return strings.TrimSpace(strings.Join(lines, "\n")[start:])
}

// kindRule gives a kind to every message that contains phrase.
type kindRule struct{ phrase, kind string }

func classify(message string, rules []kindRule, otherwise string) string {
	for _, rule := range rules {
		if strings.Contains(message, rule.phrase) {
			return rule.kind
		}
	}
	return otherwise
}

// number reads digits that a pattern has matched; absent or absurd is zero.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}
