// Package testlog reads a test runner's output into a status for each test.
//
// Names are the same from run to run and between two correct patches: an
// address, a time or the like becomes "*". A repeated name gets " #2", " #3" and
// so on, and if one occurrence failed, all have. A test that started and never
// finished has failed.
package testlog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Status is a test's outcome. The zero value is none of them.
type Status string

// The outcomes of a test.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Output is what a test command left behind. For junit, the XML is in Stdout.
type Output struct {
	Stdout, Stderr []byte
	Exit           int
}

// ErrInconsistent is wrapped by the error for a log that contradicts itself:
// the runner's totals are not what its lines add up to.
var ErrInconsistent = errors.New("the test log is inconsistent")

// ErrPartial is wrapped by the error for a log that could be read only in part,
// so that results may be missing. An error may wrap ErrInconsistent as well.
var ErrPartial = errors.New("the test log was read only in part")

// Parser reads one format.
type Parser interface {
	// Parse returns the status of each test by name. With an error it still
	// returns what it read, which must not be trusted to show that tests pass.
	// A log without tests gives an empty map and no error.
	Parse(Output) (map[string]Status, error)
}

// reader is a Parser that fills a results.
type reader func(Output, *results)

func (read reader) Parse(out Output) (map[string]Status, error) {
	var r results
	read(out, &r)
	return r.byName(), r.err
}

// Formats lists the formats that New accepts.
func Formats() []string {
	return []string{"tap", "automake", "ctest", "gtest", "junit", "go", "cargo", "meson", "exit-code", "regex"}
}

// New returns the parser for a format. Only "regex" takes a pattern.
func New(format, pattern string) (Parser, error) {
	switch {
	case !slices.Contains(Formats(), format):
		return nil, fmt.Errorf("unknown test format %q: use one of %s", format, strings.Join(Formats(), ", "))
	case format == "regex":
		return newRegex(pattern)
	case pattern != "":
		return nil, fmt.Errorf("test format %q takes no pattern: drop it, or use the format regex", format)
	}
	return map[string]reader{
		"tap": readTAP, "automake": readAutomake, "ctest": readCTest, "gtest": readGTest,
		"junit": readJUnit, "go": readGo, "cargo": readCargo, "meson": readMeson, "exit-code": readExitCode,
	}[format], nil
}

func readExitCode(out Output, r *results) {
	status := Passed
	if out.Exit != 0 {
		status = Failed
	}
	r.add("test command", status)
}

// unfinished names the failure of a suite that stopped between tests.
const unfinished = "planned tests that did not run"

type result struct {
	name   string
	status Status
}

// results collects tests in the order of the log, and the faults in it.
type results struct {
	tests []result
	err   error
}

// add records a test and returns its index.
func (r *results) add(name string, status Status) int {
	r.tests = append(r.tests, result{strings.TrimSpace(name), status})
	return len(r.tests) - 1
}

func (r *results) inconsistent(format string, args ...any) { r.fault(ErrInconsistent, format, args...) }
func (r *results) partial(format string, args ...any)      { r.fault(ErrPartial, format, args...) }

// fault records the first fault of each kind.
func (r *results) fault(kind error, format string, args ...any) {
	if errors.Is(r.err, kind) {
		return
	}
	err := fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	if r.err != nil {
		err = fmt.Errorf("%w; %w", r.err, err)
	}
	r.err = err
}

// checkRead is checkTotal for a total of all tests or of passes. A false
// success cannot raise those above what was read, but a lost line can.
func (r *results) checkRead(what string, claimed, read int) {
	r.checkTotal(what, claimed, read)
	if claimed > read {
		r.partial("%d of the %s are missing from it", claimed-read, what)
	}
}

// checkTotal compares one of the runner's totals with what was read.
func (r *results) checkTotal(what string, claimed, read int) {
	if claimed != read {
		r.inconsistent("the runner counts %d %s, but the log shows %d", claimed, what, read)
	}
}

// count counts the tests with a status, from index start on.
func (r *results) count(start int, status Status) int {
	n := 0
	for _, t := range r.tests[start:] {
		if t.status == status {
			n++
		}
	}
	return n
}

var colour = regexp.MustCompile("\x1b(?:\\[[0-9;:?]*[A-HJKhlm]|\\(B)")

// clean returns a log as valid UTF-8 without colours or carriage returns.
func clean(log []byte) string {
	text := colour.ReplaceAllString(strings.ToValidUTF8(string(log), "\uFFFD"), "")
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "")
}

func lines(log []byte) []string { return strings.Split(clean(log), "\n") }

// number reads digits that a pattern has matched; absent or absurd is zero.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}
