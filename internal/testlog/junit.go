package testlog

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
)

var junitStart = regexp.MustCompile(`<testsuites?[\s>/]`)

// junitSuite is a testsuite or testsuites element.
type junitSuite struct {
	Name   string       `xml:"name,attr"`
	Tests  string       `xml:"tests,attr"`
	Failed string       `xml:"failures,attr"`
	Errors string       `xml:"errors,attr"`
	Suites []junitSuite `xml:"testsuite"`
	Cases  []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Name     string     `xml:"name,attr"`
	Class    string     `xml:"classname,attr"`
	Status   string     `xml:"status,attr"`
	Failures []struct{} `xml:"failure"`
	Errors   []struct{} `xml:"error"`
	Skips    []struct{} `xml:"skipped"`
}

// readJUnit reads every JUnit document in stdout. Tests are named "class.name".
func readJUnit(out Output, r *results) {
	// Runners copy control characters from test output, which XML forbids.
	text := strings.Map(func(c rune) rune {
		if c < ' ' && c != '\n' && c != '\t' || c == 0xFFFE || c == 0xFFFF {
			return -1
		}
		return c
	}, clean(out.Stdout))
	for at := junitStart.FindStringIndex(text); at != nil; at = junitStart.FindStringIndex(text) {
		decoder := xml.NewDecoder(strings.NewReader(text[at[0]:]))
		var suite junitSuite
		if err := decoder.Decode(&suite); err != nil {
			r.err = cmp.Or(r.err, fmt.Errorf("reading JUnit XML: %w", err))
		}
		suite.record(r)
		text = text[at[0]+max(int(decoder.InputOffset()), 1):]
	}
}

// record adds the tests of s and of the suites in it, and reports whether any failed.
func (s junitSuite) record(r *results) (failed bool) {
	start := len(r.tests)
	for _, c := range s.Cases {
		name := c.Name
		if class := cmp.Or(c.Class, s.Name); class != "" && class != name {
			name = qualify(class, ".", name)
		}
		r.add(name, c.status())
	}
	passed, failed := r.count(start, Passed), r.count(start, Failed) > 0
	for _, inner := range s.Suites {
		failed = inner.record(r) || failed
	}
	// Runners differ on whether skips, subtests and teardown errors are counted,
	// so only what none of them does is a contradiction.
	if s.Tests != "" && len(s.Suites) == 0 && passed > number(s.Tests) {
		r.checkTotal("tests", number(s.Tests), passed)
	}
	if !failed {
		r.checkTotal("failed tests", number(s.Failed)+number(s.Errors), 0)
	}
	return failed
}

func (c junitCase) status() Status {
	switch word := strings.ToLower(c.Status); {
	case len(c.Failures)+len(c.Errors) > 0 || strings.HasPrefix(word, "fail") || word == "error":
		return Failed
	case len(c.Skips) > 0 || word == "notrun" || word == "disabled" || word == "skipped":
		return Skipped
	}
	return Passed
}
