package testlog

import (
	"fmt"
	"regexp"
	"strings"
)

// varying lists the values that runners put in a test's name and that change
// from run to run, or between two correct builds.
var varying = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	// GoogleTest dumps a parameter that it cannot print, pointers and padding included.
	{regexp.MustCompile(`\d+-byte object <[0-9A-F .-]*>?`), "object <*>"},
	// Catch2's TAP names an assertion by its expression and the values in it.
	{regexp.MustCompile(` for: .* (?:[=!<>]=|[<>]) .*`), " for: *"},
	// An address. The lowest, in a program linked without PIE, have six digits.
	{regexp.MustCompile(`0x[0-9a-f]{6,}`), "0x*"},
	{regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "*"}, // a UUID
	{regexp.MustCompile(`(/tmp/)[\w.-]+|(\btmp\.)\w{10}`), "$1$2*"},
	{regexp.MustCompile(`\d{6,}(/\d{3})`), "*$1"}, // Go's t.TempDir
	{regexp.MustCompile(`(?:\d{4}-\d\d-\d\d[T_ ])?\d\d:\d\d:\d\d(?:\.\d+)?|m=\+\d+\.\d+`), "*"},
	{regexp.MustCompile(`(^|\D)1[7-9]\d{8}(?:\d{3}){0,3}(\D|$)`), "$1*$2"}, // Unix time, down to nanoseconds
	{regexp.MustCompile(`((?:127\.0\.0\.1|\[::1?\]|localhost):)\d{5}`), "$1*"},
	{regexp.MustCompile(`(?i)((?:^|[^a-z])(?:pid|seed)[ _=:]+)\d+`), "$1*"},
}

var sourceLine = regexp.MustCompile(`([\w./-]+\.(?:[ch](?:pp|xx)?|cc|hh|go|rs):)\d+(?::\d+)?`)

// stableName replaces each varying value in a name with an asterisk.
func stableName(name string) string {
	if !strings.ContainsAny(name, "0123456789") && !strings.Contains(name, "tmp") {
		return name
	}
	for _, v := range varying {
		name = v.pattern.ReplaceAllString(name, v.mask)
	}
	// A patch moves the lines of a source file, but not those of a test file.
	return sourceLine.ReplaceAllStringFunc(name, func(position string) string {
		if strings.Contains(strings.ToLower(position), "test") {
			return position
		}
		return sourceLine.ReplaceAllString(position, "$1*")
	})
}

// byName gives each result a stable name of its own.
func (r *results) byName() map[string]Status {
	// This goes by the name as printed: tests that only masking makes alike keep their own status.
	failed := map[string]bool{}
	for _, t := range r.tests {
		failed[t.name] = failed[t.name] || t.status == Failed
	}
	// Passes are numbered first, so that names do not depend on the order in
	// which a parallel runner finishes duplicates.
	statuses, repeats := map[string]Status{}, map[string]int{}
	for _, passes := range []bool{true, false} {
		for _, t := range r.tests {
			if (t.status == Passed) != passes {
				continue
			}
			stable := stableName(t.name)
			name := stable
			for statuses[name] != "" {
				repeats[stable]++
				name = fmt.Sprintf("%s #%d", stable, repeats[stable]+1)
			}
			statuses[name] = t.status
			if failed[t.name] {
				statuses[name] = Failed
			}
		}
	}
	return statuses
}

// qualify puts the name of a suite before that of a test in it. It keeps the
// result short, or a log could take memory in proportion to the square of its size.
func qualify(suite, separator, name string) string {
	const longest = 1024
	if len(name) >= longest {
		return name
	}
	return suite[:min(len(suite), longest)] + separator + name
}
