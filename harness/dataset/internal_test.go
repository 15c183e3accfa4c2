package dataset

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testlog"
)

func TestPythonStrings(t *testing.T) {
	for literal, want := range map[string]string{
		`"a\\$b \| \' \0\101\x42"`: "a\\$b \\| ' \x00AB", `r"\n\"#"`: `\n\"#`, "'a\\\r\nb'": "ab",
		`("a"  # c` + "\n 'b')": "ab", `"""a"b` + "\n" + `"""`: "a\"b\n", `""`: "",
	} {
		tables, err := readPython(`"""Doc."""` + "\nt = {'k': " + literal + "}")
		if diff := cmp.Diff([]string{want}, tables["t"]["k"]); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", literal, err, diff)
		}
	}
	for _, text := range []string{`t = {"k": f"{x}"}`, `t = {"k": "a" + "b"}`, `t = {"k": "a`, `t = {"k": unknown}`, "import os", "t ="} {
		if _, err := readPython(text); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

func TestPythonRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text")
		file := "t = {'k': " + strconv.Quote(want) + "}" // Go's escapes are Python's too
		if tables, err := readPython(file); err != nil || tables["t"]["k"][0] != want {
			t.Fatalf("%s gives %q (%v)", file, tables, err)
		}
		if _, err := readPython(file[:rapid.IntRange(1, len(file)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a file that was cut short was read")
		}
	})
}

func TestSuitesWithoutStatuses(t *testing.T) {
	testenv.Need(t, "awk")
	const counts = "{'crashed': 0,\n 'failed': N,\n 'success': 4}\n"
	for project, log := range map[string]string{
		"libxml2":  "x error : early\n## good\nTotal 2 tests, no errors\n## bad\nfirst line\na.xml:1: parser error : x\n",
		"ffmpeg":   "CC x.o\nTEST    good\nTEST    bad\nTest bad failed. See the log.\n",
		"libredwg": "  CCLD     good\n  CCLD     bad\n  CCLD     unrun\n./good\nok 1\nunit/bad\nok 1\nnot ok 2\n",
		"wasm3":    "== Running good ==\n" + strings.Replace(counts, "N", "0", 1) + "== Running none ==\n== Running bad ==\n" + strings.Replace(counts, "N", "1", 1),
	} {
		form, err := formOf(project, nil)
		if err != nil {
			t.Fatal(err)
		}
		awk := exec.Command("awk", form.awk)
		awk.Stdin = strings.NewReader(log)
		out, err := awk.Output()
		if err != nil {
			t.Fatal(err)
		}
		parser, err := testlog.New(form.format, form.pattern)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parser.Parse(testlog.Output{Stdout: out})
		if diff := cmp.Diff(map[string]testlog.Status{"good": testlog.Passed, "bad": testlog.Failed, "bad #2": testlog.Failed}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", project, err, diff)
		}
	}
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		`(?P<status>\w+): (?P<name>.+)`:                   "regex",
		`RUN +\] (?P<name>.+)\n\[ +(?P<status>\w+)`:       "gtest",
		`#\d+: (?P<name>\S+) \.+ +(?P<status>\w+)`:        "ctest",
		`(?P<name>\w+) (?P<status>\w+)(?=\n)`:             "",
		`Testing (?P<name>\w+): (?P<failures>\d+) failed`: "",
	} {
		if form, err := formOf("p", []string{pattern}); form.format != want || (err != nil) != (want == "") {
			t.Errorf("%s: format %q (%v), want %q", pattern, form.format, err, want)
		}
	}
}
