package testlog

import (
	"regexp"
	"strings"
)

var buildError = regexp.MustCompile(strings.Join([]string{
	// gcc and clang give a column; GoogleTest's and other assertion messages do not.
	`^\S[^:]*\.(?:[chCHSsyl]|cc|hh|[ch](?:pp|xx|\+\+)|in[cl]|ipp|tcc|re):\d+:\d+: (?:fatal )?error: `,
	`^(?:\S*[/-])?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+|cc1|cc1plus|collect2)(?:-[\d.]+)?: (?:fatal )?error: `,
	`^(?:\S*[/-])?ld(?:\.\w+)?: (?:error: |cannot find )`,
	": (?:undefined reference to|multiple definition of) [`'‘]",
	// go build, go vet and go test, with and without -json.
	`^FAIL\s+\S+ \[(?:build|setup) failed\]`,
	`^\{.*(?:"Action":"build-fail"|"FailedBuild":"|"Output":"FAIL\\t\S+ \[(?:build|setup) failed\])`,
	// rustc and cargo. A doctest that does not compile is a failed test as well.
	`^error\[E\d+\]: `,
	"^error: (?:could not compile `|linking with `|aborting due to )",
}, "|"))

// goDiagnostic is all that go build and go vet print. A test may print the same.
var goDiagnostic = regexp.MustCompile(`^(?:vet: )?\S+\.go:\d+:\d+: `)

// BuildFailed reports whether the output shows a compile or link error, as
// opposed to a test that failed or crashed. A command that succeeded built what
// it needed, whatever it printed.
func BuildFailed(out Output) bool {
	if out.Exit == 0 {
		return false
	}
	diagnostic, testRan := false, false
	for _, line := range append(lines(out.Stdout), lines(out.Stderr)...) {
		if buildError.MatchString(line) {
			return true
		}
		diagnostic = diagnostic || goDiagnostic.MatchString(line)
		testRan = testRan || strings.Contains(line, "--- FAIL: ")
	}
	return diagnostic && !testRan
}
