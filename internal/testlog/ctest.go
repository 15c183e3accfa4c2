package testlog

import (
	"regexp"
	"strings"
)

var (
	ctestStart  = regexp.MustCompile(`^\s+Start +(\d+): (.+)`)
	ctestResult = regexp.MustCompile(`^\s*(?:\d+/\d+ +)?(?:Test|MemCheck) +#(\d+): (.+?) \.*` +
		`(?:   (Passed) |\*\*\*(.+?)) *[\d.]+ sec$`)
	ctestTotal = regexp.MustCompile(`^\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)`)
)

// readCTest pairs starts and results by test number, which names leave out.
func readCTest(out Output, r *results) {
	start, disabled := 0, 0
	index, running := map[string]int{}, map[string]bool{}
	for _, line := range lines(out.Stdout) {
		if m := ctestStart.FindStringSubmatch(line); m != nil {
			running[m[1]] = true
			if i, known := index[m[1]]; known && r.tests[i].name == strings.TrimSpace(m[2]) {
				r.tests[i].status = Failed // --repeat starts it again
			} else {
				index[m[1]] = r.add(m[2], Failed)
			}
		} else if m := ctestResult.FindStringSubmatch(line); m != nil {
			i, known := index[m[1]]
			if known && !running[m[1]] {
				r.inconsistent("test %q has two results", m[2])
				r.tests[i].status = Failed
				continue
			}
			if !known {
				i = r.add(m[2], Failed)
				index[m[1]] = i
			}
			delete(running, m[1])
			switch {
			case m[3] != "":
				r.tests[i].status = Passed
			case strings.Contains(m[4], "Disabled"):
				disabled++
				fallthrough
			case strings.HasPrefix(m[4], "Skipped"):
				r.tests[i].status = Skipped
			default:
				r.tests[i].status = Failed
			}
		} else if m := ctestTotal.FindStringSubmatch(line); m != nil {
			r.checkTotal("failed tests", number(m[1]), r.count(start, Failed))
			r.checkRead("tests", number(m[2]), len(r.tests)-start-disabled)
			start, disabled = len(r.tests), 0
			clear(index)
			clear(running)
		}
	}
}
