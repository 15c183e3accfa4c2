package testlog

import (
	"regexp"
	"strings"
)

var (
	automakeTest   = regexp.MustCompile(`(?:^|[^A-Z# ])(PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): (\S.*)`)
	automakeTotal  = regexp.MustCompile(`^# (TOTAL|PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): +(\d+)$`)
	automakeTAP    = regexp.MustCompile(`^(\S+) \d+ (?:- )?([^#\s].*)`)
	automakeNote   = regexp.MustCompile(` # (?:SKIP|TODO).*| \(exit status: \d+\)$`)
	automakeSerial = regexp.MustCompile(`^(?:All (\d+) tests (?:passed|behaved as expected)` +
		`|\d+ of (\d+) tests? (?:failed|did not behave))`)
)

var automakeStatus = map[string]Status{
	"PASS": Passed, "SKIP": Skipped, "XFAIL": Skipped, "FAIL": Failed, "XPASS": Failed, "ERROR": Failed,
}

// readAutomake reads "make check", which prints a summary for each directory.
func readAutomake(out Output, r *results) {
	counts := map[string]int{} // since the last summary
	quoting := false           // VERBOSE=1 prints test-suite.log, which repeats results and totals
	for _, line := range lines(out.Stdout) {
		switch {
		case strings.HasPrefix(line, "   ") && strings.HasSuffix(line, ".log") && strings.Contains(line, ": "):
			quoting = true
		case strings.HasPrefix(line, "Testsuite summary"):
			quoting = false
		}
		if quoting {
			continue
		}
		if m := automakeTotal.FindStringSubmatch(line); m != nil {
			if m[1] == "PASS" {
				r.checkRead("passed tests", number(m[2]), counts[m[1]])
			} else if m[1] != "TOTAL" {
				r.checkTotal(m[1], number(m[2]), counts[m[1]])
			}
			delete(counts, m[1])
		} else if m := automakeSerial.FindStringSubmatch(line); m != nil {
			// The serial harness mixes in the tests' own output, so more lines than tests prove nothing.
			claimed := number(m[1] + m[2])
			read := counts["PASS"] + counts["FAIL"] + counts["XFAIL"] + counts["XPASS"]
			r.checkRead("tests", claimed, min(read, claimed))
			clear(counts)
		} else if m := automakeTest.FindStringSubmatch(line); m != nil {
			if m[1] == "ERROR" && !strings.HasPrefix(line, "ERROR") {
				continue // a sanitizer's "==1==ERROR: "
			}
			counts[m[1]]++
			name := automakeTAP.ReplaceAllString(automakeNote.ReplaceAllString(m[2], ""), "$1 $2")
			r.add(timing.ReplaceAllString(name, ""), automakeStatus[m[1]])
		}
	}
}
