package testlog

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	mesonResult = regexp.MustCompile(`\d+/(\d+) +(\S.*?) +(OK|FAIL|ERROR|TIMEOUT|INTERRUPT|SKIP|IGNORED|EXPECTEDFAIL|` +
		`UNEXPECTEDPASS) +[\d.]+ ?s(?: .*)?$`)
	mesonTotal = regexp.MustCompile(`^Ok: +(\d+) *$`)
	// A test's own output is quoted between two rules, the first with scissors in it.
	mesonQuote   = regexp.MustCompile(`^[―-]+ (?:✀ |8<) [―-]+$`)
	mesonUnquote = regexp.MustCompile(`[―-]{78}$`)
)

// mesonStatus reads a result. In meson a test that should fail is one that
// must, such as a program given bad input, so an expected failure is a pass.
func mesonStatus(word string) Status {
	switch word {
	case "OK", "EXPECTEDFAIL":
		return Passed
	case "SKIP", "IGNORED":
		return Skipped
	}
	return Failed
}

// readMeson reads what "meson test" prints, and the lines of meson-logs/testlog.json.
func readMeson(out Output, r *results) {
	var planned, seen, ok int // since the last totals
	var quoting, repeating bool
	for _, line := range lines(out.Stdout) {
		result, total := mesonResult.FindStringSubmatch(line), mesonTotal.FindStringSubmatch(line)
		switch {
		case quoting:
			quoting = !mesonUnquote.MatchString(line)
		case mesonQuote.MatchString(line):
			quoting = true
		case strings.HasPrefix(line, `{"name": `):
			readMesonJSON(line, r)
		case strings.HasPrefix(line, "Log of Meson test suite run"):
			r.partial("meson's testlog.txt does not say which tests passed: use testlog.json")
			return
		case line == "Summary of Failures:":
			repeating = true
		case total != nil:
			r.checkRead("passed tests", number(total[1]), ok)
			planned, seen, ok, repeating = 0, 0, 0, false
		case result != nil && !repeating && !strings.HasPrefix(line, ">>> "): // which shows a test's command
			r.add(result[2], mesonStatus(result[3]))
			planned, seen = number(result[1]), seen+1
			if result[3] == "OK" {
				ok++
			}
		}
	}
	if quoting {
		r.partial("meson's log ends inside a test's output")
	}
	if seen < planned {
		r.add(unfinished, Failed)
	}
}

func readMesonJSON(line string, r *results) {
	var test struct{ Name, Result string }
	if err := json.Unmarshal([]byte(line), &test); err != nil {
		r.partial("a line of meson's testlog.json is damaged: %v", err)
	} else if test.Result != "" {
		r.add(test.Name, mesonStatus(test.Result))
	}
}
