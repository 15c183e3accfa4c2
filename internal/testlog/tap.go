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
	tapGlued     = regexp.MustCompile(`((?i:not)\s*)?ok (\d+)(?: .*)?$`)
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
}

// readTAP reads any number of TAP streams. Subtests are named "parent/child".
func readTAP(out Output, r *results) {
	t := tapReader{results: r}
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
	case len(t.open) > 0 && !strings.HasPrefix(text, "#"):
		// After output with no newline, only the next number marks a test.
		s := t.open[len(t.open)-1]
		if m := tapGlued.FindStringSubmatch(text); m != nil && s.seen < s.plan && number(m[2]) == s.seen+1 {
			if m[1] != "" {
				return t.line("not "+m[0][len(m[1]):], s.indent)
			}
			return t.line(m[0], s.indent)
		}
	}
	return false
}

func (t *tapReader) test(indent int, m []string) {
	children := t.closeFrom(indent + 1)
	n := number(m[2])
	s := t.stream(indent, func(s *tapStream) bool {
		return s.ended || n == 1 && s.seen > 0
	})
	s.seen++

	name, status := m[3], Passed
	if m[1] != "" {
		status = Failed
	}
	if at := tapDirective.FindStringSubmatchIndex(name); at != nil {
		directive := strings.ToLower(name[at[2]:at[3]])
		if name = name[:at[0]]; directive == "todo" || directive == "skip" && status == Passed {
			status = Skipped
		}
	}
	name = timing.ReplaceAllString(strings.TrimSpace(strings.TrimPrefix(name, "-")), "")
	if name = strings.ReplaceAll(name, `\#`, "#"); name == "" {
		name = fmt.Sprint("test ", cmp.Or(n, s.seen))
	}
	for i := children; i < len(t.tests); i++ {
		t.tests[i].name = qualify(name, "/", t.tests[i].name)
	}
	t.add(name, status)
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
		switch {
		case s.planned && s.seen < s.plan:
			t.add(unfinished, Failed)
		case s.planned:
			t.checkTotal("planned tests", s.plan, s.seen)
		}
	}
	return start
}
