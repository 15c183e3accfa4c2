package testlog

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/shell"
)

// The most lines and bytes that are shown of one test.
const (
	excerptLines = 30
	excerptBytes = 3000
)

var failureWord = regexp.MustCompile(`(?i)fail|not ok|error|exception|^---- `)

// OutputOf returns what the run printed about a test that failed, which in a long log is far from its end.
// It returns [Run.Log] if that holds it, or if nothing better is found.
func (run Run) OutputOf(test string) string {
	if run.format == "go" {
		return Shorten(goOutput(run.output, test), run.Log)
	}
	name := test
	if run.format == "junit" || run.format == "cargo" {
		name = test[strings.LastIndexAny(test, ". ")+1:] // the rest names its suite
	}
	all := slices.Concat(lines(run.output.Stdout), lines(run.output.Stderr))
	at := slices.IndexFunc(all, func(line string) bool { return strings.HasPrefix(line, "---- ") && strings.Contains(line, name) })
	if at < 0 {
		at = slices.IndexFunc(all, func(line string) bool { return strings.Contains(line, name) && failureWord.MatchString(line) })
	}
	if at < 0 {
		at = slices.IndexFunc(all, func(line string) bool { return strings.Contains(line, name) })
	}
	if at < 0 || strings.Contains(run.Log, strings.Join(all[max(0, at-2):at+1], "\n")) {
		return run.Log
	}
	return Shorten(strings.Join(all[max(0, at-excerptLines/2):min(len(all), at+excerptLines/2)], "\n"), run.Log)
}

func goOutput(out Output, test string) string {
	var text strings.Builder
	for _, line := range lines(out.Stdout) {
		var event goEvent
		if json.Unmarshal([]byte(line), &event) == nil && strings.HasPrefix(event.Package+"."+event.Test+"/", test+"/") {
			text.WriteString(event.Output)
		}
	}
	return text.String()
}

// Shorten returns the start and the end of a test's output, or otherwise if it is blank.
func Shorten(output, otherwise string) string {
	all := strings.Split(strings.TrimSpace(output), "\n")
	if len(all) > excerptLines {
		all = slices.Concat(all[:excerptLines/2], []string{"[...]"}, all[len(all)-excerptLines/2:])
	}
	switch text := strings.Join(all, "\n"); {
	case text == "":
		return otherwise
	case len(text) > excerptBytes:
		return strings.ToValidUTF8(text[:excerptBytes/2]+"[...]"+text[len(text)-excerptBytes/2:], "\uFFFD")
	default:
		return strings.ToValidUTF8(text, "\uFFFD")
	}
}

// LogScript returns a script that prints what a failed test wrote, if its runner keeps that in a file, or else "".
func (run Run) LogScript(test string) string {
	find := func(name string) string { return `find . "$OUT" -type f -name ` + shell.Quote(name) }
	switch printed := string(run.output.Stdout); {
	case run.format == "automake":
		// The log of sum.test is sum.log if .test is among TEST_EXTENSIONS. A TAP test's name goes on after a space.
		program, _, _ := strings.Cut(test, " ")
		program = path.Base(program)
		stem := strings.TrimSuffix(program, path.Ext(program))
		return "{ " + find(program+".trs") + "; " + find(stem+".trs") + `; } | sort -u | while read -r f; do
	if grep -qE 'result: (FAIL|XPASS|ERROR)' "$f"; then cat "${f%.trs}.log"; fi
done`
	case strings.Contains(printed, "test-suite.log"):
		return find("test-suite.log") + " -exec cat {} +"
	case run.format == "ctest":
		const section = `/^[0-9]+\/[0-9]+ Testing: / { on = substr($0, index($0, ": ") + 2) == ENVIRON["name"] } on`
		return "name=" + shell.Quote(test) + " " + find("LastTest.log") + " -exec awk " + shell.Quote(section) + " {} +"
	}
	return ""
}
