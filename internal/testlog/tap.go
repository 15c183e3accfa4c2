package testlog

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	tapTest      = regexp.MustCompile(`^(not\s+)?ok(?:\s+(\d+)\b)?(?:\s+(.*))?$`)
	tapPlan      = regexp.MustCompile(`^1\.\.(\d+)\s*(?:#.*)?$`)
	tapDirective = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo\b|time=)`)
	tapGlued     = regexp.MustCompile(`((?i:not)\s*)?ok (\d+)(?: (.*))?$`)
	timing       = regexp.MustCompile(`\s+(?:\(\d+(?:\.\d+)? ?(?:[mµun]?s|sec)\)|in \d+(?:\.\d+)? ?m?s)$`)
)

// tapStream is one plan's worth of tests at one depth of subtests.
type tapStream struct {
	indent  int
	start   int // index of its first result
	seen    int
	plan    int
	planned bool
	ended   bool // by a trailing or empty plan
}

type tapReader struct {
	*results
	open []*tapStream // outermost first

	// glued holds, by test number, what may be results that follow output with no
	// final newline. "took 2 ms" looks like one too, so they only fill gaps.
	glued map[int][]string
}

// readTAP reads any number of TAP streams. Subtests are named "parent/child".
func readTAP(out Output, r *results) {
	t := tapReader{results: r, glued: map[int][]string{}}
	yamlIndent, afterTest := -1, false
	for _, line := range lines(out.Stdout) {
		text := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if yamlIndent >= 0 && (indent >= yamlIndent || text == "") {
			if text == "..." && indent == yamlIndent {
				yamlIndent = -1
			}
			continue
		}
		yamlIndent = -1
		if afterTest && text == "---" && indent > 0 {
			yamlIndent = indent
		}
		afterTest = t.line(text, indent)
	}
	t.closeFrom(0)
}

// line reads one line, and reports whether it was a test.
func (t *tapReader) line(text string, indent int) bool {
	switch test, plan := tapTest.FindStringSubmatch(text), tapPlan.FindStringSubmatch(text); {
	case test != nil:
		t.test(indent, test)
		return true
	case plan != nil:
		s := t.stream(indent, func(s *tapStream) bool { return s.planned })
		s.plan, s.planned = number(plan[1]), true
		s.ended = s.seen > 0 || s.plan == 0
	case strings.HasPrefix(text, "TAP version "):
		t.closeFrom(indent)
	case strings.HasPrefix(text, "Bail out!"):
		t.add("Bail out!", Failed)
		t.closeFrom(0)
	case !strings.HasPrefix(text, "#"):
		m := tapGlued.FindStringSubmatch(text)
		if m == nil {
			break
		}
		// If two lines could be the result, a failure is the one to believe.
		if earlier := t.glued[number(m[2])]; earlier == nil || earlier[1] == "" {
			t.glued[number(m[2])] = m
		}
	}
	return false
}

func (t *tapReader) test(indent int, m []string) {
	firstChild := t.closeFrom(indent + 1)
	children := len(t.tests) - firstChild
	n := number(m[2])
	s := t.stream(indent, func(s *tapStream) bool {
		return s.ended || n == 1 && s.seen > 0
	})
	t.fillGap(s, n-1)
	if len(t.glued) > 0 {
		t.glued = map[int][]string{}
	}
	name := t.record(s, m)
	for i := firstChild; i < firstChild+children; i++ {
		t.tests[i].name = qualify(name, "/", t.tests[i].name)
	}
}

// fillGap takes the results that s lacks, up to number last, from the glued lines.
func (t *tapReader) fillGap(s *tapStream, last int) {
	for s.seen < last && t.glued[s.seen+1] != nil {
		t.record(s, t.glued[s.seen+1])
		delete(t.glued, s.seen)
	}
}

// record adds the test that tapTest or tapGlued matched, and returns its name.
func (t *tapReader) record(s *tapStream, m []string) string {
	s.seen++
	name, status := m[3], Passed
	if m[1] != "" {
		status = Failed
	}
	if at := tapDirective.FindStringSubmatchIndex(name); at != nil {
		directive := strings.ToLower(name[at[2]:at[3]])
		name = name[:at[0]]
		if directive == "todo" || directive == "skip" && status == Passed {
			status = Skipped
		}
	}
	name = timing.ReplaceAllString(strings.TrimSpace(strings.TrimPrefix(name, "-")), "")
	name = strings.ReplaceAll(name, `\#`, "#")
	if name == "" {
		name = fmt.Sprint("test ", cmp.Or(number(m[2]), s.seen))
	}
	t.add(name, status)
	return name
}

// maxTAPDepth bounds the work of naming subtests.
const maxTAPDepth = 32

// stream returns the stream at indent, opening one if there is none or it is over.
func (t *tapReader) stream(indent int, over func(*tapStream) bool) *tapStream {
	start := t.closeFrom(indent + 1)
	if n := len(t.open); n > 0 && (t.open[n-1].indent == indent || n == maxTAPDepth) {
		if !over(t.open[n-1]) {
			return t.open[n-1]
		}
		t.closeFrom(t.open[n-1].indent)
	}
	s := &tapStream{indent: indent, start: start}
	t.open = append(t.open, s)
	return s
}

// closeFrom ends the streams at indent or deeper, and returns the index of their
// first result. A plan that falls short is a failed test.
func (t *tapReader) closeFrom(indent int) int {
	start := len(t.tests)
	for n := len(t.open); n > 0 && t.open[n-1].indent >= indent; n-- {
		s := t.open[n-1]
		t.open, start = t.open[:n-1], s.start
		t.fillGap(s, s.plan)
		if s.ended && s.seen < s.plan {
			t.partial("the closing plan counts %d tests, but the log shows %d", s.plan, s.seen)
		}
		switch {
		case s.planned && s.seen < s.plan:
			t.add(unfinished, Failed)
		case s.planned:
			t.checkTotal("planned tests", s.plan, s.seen)
		}
	}
	return start
}
