package testlog

import (
	"regexp"
	"strings"
)

var (
	gtestLine   = regexp.MustCompile(`\[ +(RUN|OK|FAILED|SKIPPED|DISABLED) +\] (\S.*?)(?:, where .*)?(?: \(\d+ ms\))?$`)
	gtestBegin  = regexp.MustCompile(`\[=+\] (?:.*: )?Running \d+ test`)
	gtestEnd    = regexp.MustCompile(`\[=+\] (?:.*: )?(\d+) test.* (?:ran|run)\.`)
	gtestPassed = regexp.MustCompile(`^\[ +PASSED +\] (\d+) test`)
)

// readGTest reads GoogleTest and cmocka, one test program after another. A result
// counts only for the test that is running, which leaves out the closing lists.
func readGTest(out Output, r *results) {
	start, disabled, current, finished := 0, 0, -1, false
	for _, line := range lines(out.Stdout) {
		if m := gtestLine.FindStringSubmatch(line); m != nil {
			switch word, name := m[1], strings.TrimSpace(m[2]); {
			case word == "RUN":
				current, finished = r.add(name, Failed), false
			case word == "DISABLED":
				disabled++
				r.add(name, Skipped)
			case current < 0 || r.tests[current].name != name:
			case word == "FAILED":
				r.tests[current].status, finished = Failed, true
			case finished:
			case word == "OK":
				r.tests[current].status, finished = Passed, true
			default:
				r.tests[current].status, finished = Skipped, true
			}
		} else if gtestBegin.MatchString(line) {
			start, disabled, current = len(r.tests), 0, -1
		} else if m := gtestEnd.FindStringSubmatch(line); m != nil {
			r.checkRead("tests", number(m[1]), len(r.tests)-start-disabled)
			current = -1
		} else if m := gtestPassed.FindStringSubmatch(line); m != nil {
			r.checkRead("passed tests", number(m[1]), r.count(start, Passed))
			start, disabled = len(r.tests), 0
		}
	}
}
