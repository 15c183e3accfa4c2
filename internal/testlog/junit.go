package testlog

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
)

// JUnit logs are often not XML: runners copy a test's output into them with
// control characters, references such as &#27;, and bare &, < and ". An XML
// parser must stop at the first of these, so only the tags that matter are read.
var (
	junitTag = regexp.MustCompile(`<!\[CDATA\[|<!--|` +
		`<(/?(?:testsuites?|testcase|failure|error|skipped|system-out|system-err))[\s/>]`)
	junitTagEnd    = regexp.MustCompile(`^\s*(/?)>`)
	junitAttribute = regexp.MustCompile(`^\s*([\w:.-]+)\s*=\s*(?:(["'])|([\w.-]+))`)

	// A quote ends a value only if the tag goes on properly after it.
	junitValueEnd = map[string]*regexp.Regexp{
		`"`: regexp.MustCompile(`"\s*(?:[\w:.-]+\s*=|/?>)`),
		`'`: regexp.MustCompile(`'\s*(?:[\w:.-]+\s*=|/?>)`),
	}
)

// junitSuite is a testsuite or testsuites element that is still open.
type junitSuite struct {
	attributes map[string]string
	passed     int
	failed     bool // in it, or in a suite inside it
	nests      bool
}

type junitReader struct {
	*results
	rest   string        // the log that is still to be read
	suites []*junitSuite // outermost first
	test   *result       // the open testcase
	inText string        // the open element that holds free text, such as system-out
}

// readJUnit reads every JUnit document in stdout. Tests are named "class.name".
func readJUnit(out Output, r *results) {
	j := junitReader{results: r, rest: clean(out.Stdout)}
	for {
		at := junitTag.FindStringSubmatchIndex(j.rest)
		if at == nil {
			break
		}
		if at[2] < 0 {
			j.skipSection(j.rest[at[0]:at[1]], j.rest[at[1]:])
			continue
		}
		tag := j.rest[at[2]:at[3]]
		j.rest = j.rest[at[3]:]
		j.tag(tag)
	}
	j.abandonTest()
	if len(j.suites) > 0 {
		j.partial("the JUnit XML ends inside a test suite")
	}
}

// skipSection passes over a comment or CDATA section, which may quote tags.
func (j *junitReader) skipSection(opening, rest string) {
	switch {
	case len(j.suites) == 0 || opening == "<!--" && j.inText != "": // a test's output
		j.rest = rest
	case opening == "<!--":
		_, j.rest, _ = strings.Cut(rest, "-->")
	default:
		_, j.rest, _ = strings.Cut(rest, "]]>")
	}
}

// tag handles a tag by its name, which for a closing tag starts with a slash.
func (j *junitReader) tag(name string) {
	switch {
	case j.inText != "" && name == "/"+j.inText:
		j.inText = ""
	case j.inText != "" && name == "/testcase":
		j.abandonTest()
	case j.inText != "":
	case name == "testsuite" || name == "testsuites":
		j.openSuite()
	case name == "/testsuites" && len(j.suites) == 0: // see openSuite
	case name == "/testsuite" || name == "/testsuites":
		j.closeSuite()
	case len(j.suites) == 0:
	case name == "testcase":
		j.openTest()
	case name == "/testcase":
		j.closeTest()
	case !strings.HasPrefix(name, "/"):
		j.openText(name)
	}
}

// attributes reads the rest of an opening tag, and reports whether the element
// has content. It returns nil for a tag that is damaged.
func (j *junitReader) attributes() (values map[string]string, hasContent bool) {
	values = map[string]string{}
	for {
		if m := junitTagEnd.FindStringSubmatch(j.rest); m != nil {
			j.rest = j.rest[len(m[0]):]
			return values, m[1] == ""
		}
		m := junitAttribute.FindStringSubmatch(j.rest)
		if m == nil {
			return nil, false
		}
		name, quote, value := m[1], m[2], m[3]
		j.rest = j.rest[len(m[0]):]
		if quote != "" {
			end := junitValueEnd[quote].FindStringIndex(j.rest)
			if end == nil {
				j.partial("the JUnit XML ends inside the attribute %.40s", name)
				j.rest = ""
				return nil, false
			}
			value, j.rest = j.rest[:end[0]], j.rest[end[0]+1:]
		}
		values[name] = colour.ReplaceAllString(html.UnescapeString(value), "")
	}
}

func (j *junitReader) openSuite() {
	attributes, hasContent := j.attributes()
	// A damaged tag loses no result. Catch2 writes "<testsuites" before the tests
	// run and ">" after, so whatever they print is inside the tag.
	hasContent = hasContent || attributes == nil
	j.abandonTest()
	j.suites = append(j.suites, &junitSuite{attributes: attributes})
	if !hasContent {
		j.closeSuite()
	}
}

func (j *junitReader) closeSuite() {
	j.abandonTest()
	last := len(j.suites) - 1
	if last < 0 {
		j.partial("the JUnit XML closes a test suite that it did not open")
		return
	}
	s := j.suites[last]
	j.suites = j.suites[:last]
	if last > 0 {
		outer := j.suites[last-1]
		outer.nests, outer.failed = true, outer.failed || s.failed
	}
	// Runners differ on whether skips, subtests and teardown errors are counted,
	// so only what none of them does is a contradiction.
	if total := s.attributes["tests"]; total != "" && !s.nests && s.passed > number(total) {
		j.checkTotal("tests", number(total), s.passed)
	}
	if !s.failed {
		j.checkTotal("failed tests", number(s.attributes["failures"])+number(s.attributes["errors"]), 0)
	}
}

func (j *junitReader) openTest() {
	j.abandonTest()
	attributes, hasContent := j.attributes()
	if attributes == nil {
		j.partial("a testcase tag of the JUnit XML is damaged")
		return
	}
	j.test = &result{attributes["name"], Passed}
	class := cmp.Or(attributes["classname"], j.suites[len(j.suites)-1].attributes["name"])
	if class != "" && class != j.test.name {
		j.test.name = qualify(class, ".", j.test.name)
	}
	switch word := strings.ToLower(attributes["status"]); {
	case strings.HasPrefix(word, "fail") || word == "error":
		j.test.status = Failed
	case slices.Contains([]string{"notrun", "disabled", "skipped"}, word):
		j.test.status = Skipped
	}
	if !hasContent {
		j.closeTest()
	}
}

func (j *junitReader) openText(element string) {
	if _, hasContent := j.attributes(); hasContent {
		j.inText = element
	}
	switch {
	case j.test == nil:
	case element == "failure" || element == "error":
		j.test.status = Failed
	case element == "skipped" && j.test.status == Passed:
		j.test.status = Skipped
	}
}

func (j *junitReader) closeTest() {
	if j.test == nil {
		return
	}
	s := j.suites[len(j.suites)-1]
	s.failed = s.failed || j.test.status == Failed
	if j.test.status == Passed {
		s.passed++
	}
	j.add(j.test.name, j.test.status)
	j.test = nil
}

// abandonTest fails a testcase that was not closed: its failure may be in the part that is missing.
func (j *junitReader) abandonTest() {
	j.inText = ""
	if j.test != nil {
		j.partial("the JUnit XML breaks off inside test %.200q", j.test.name)
		j.test.status = Failed
		j.closeTest()
	}
}
