package testlog

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
)

// failures holds, for each format, the log of a test that fails. Its name has a
// letter that FuzzParse keeps out of the rest of the log.
var failures = []struct{ format, log string }{
	{"tap", "not ok 2 - Ω\n"},
	{"automake", "FAIL: Ω\n"},
	{"ctest", "    Start 2: Ω\n2/2 Test #2: Ω ...***Failed    0.01 sec\n"},
	{"gtest", "[ RUN      ] Ω\n[  FAILED  ] Ω (0 ms)\n"},
	{"junit", `<testcase name="Ω"><failure/></testcase>` + "\n"},
	{"go", `{"Action":"run","Package":"p","Test":"Ω"}` + "\n" + `{"Action":"fail","Package":"p","Test":"Ω"}` + "\n"},
	{"cargo", "test Ω ... FAILED\n"},
	{`regex ^(?P<name>\S+): (?P<status>\w*)$`, "Ω: failed\n"},
	{"meson", "2/2 Ω FAIL 0.01s\n"},
}

// FuzzParse puts a failed test between two lines of any log.
func FuzzParse(f *testing.F) {
	for _, c := range realLogs {
		out := load(f, c.name)
		format := slices.IndexFunc(failures, func(x struct{ format, log string }) bool { return x.format == c.format })
		f.Add(uint8(format), uint8(4), out.Stdout, out.Stderr)
	}
	f.Add(uint8(0), uint8(1), []byte("1..3\nx ok 1 a (1 ms)\n  ---\n  a: b\n  ...\nBail out!\n"), []byte("a.go:1:2: x\n"))
	f.Add(uint8(1), uint8(1), []byte("PASS: a\n1 of 2 tests failed\n"), []byte("a.c:1:2: error: x\n"))
	f.Add(uint8(7), uint8(1), []byte("a: ok\nb: skipped\n"), []byte{})
	f.Fuzz(func(t *testing.T, which, line uint8, stdout, stderr []byte) {
		c := failures[int(which)%len(failures)]
		plain := clean(stdout)
		if strings.Contains(plain+clean(stderr), "Ω") || strings.Contains(plain, "&#") || strings.Contains(plain, `\u03`) {
			return
		}
		lines := bytes.SplitAfter(append(slices.Clone(stdout), '\n'), []byte("\n"))
		log := bytes.Join(slices.Insert(lines, int(line)%len(lines), []byte(c.log)), nil)
		out := Output{Stdout: log, Stderr: stderr, Exit: 1}
		got, err := parse(t, c.format, out)
		for name, status := range got {
			if status != Passed && status != Failed && status != Skipped {
				t.Errorf("%s: %q is %q", c.format, name, status)
			}
			// A TAP subtest may pass under the failed one. Cargo's totals overrule a line that is in doubt.
			overruled := c.format == "cargo" && strings.Contains(plain, "test result: ")
			if strings.HasSuffix(name, "Ω") && status == Passed && err == nil && !overruled {
				t.Errorf("%s: %q passed", c.format, name)
			}
		}
		crlf := Output{Stdout: bytes.ReplaceAll(log, []byte("\n"), []byte("\x1b[0m\r\n")), Stderr: stderr, Exit: 1}
		if again, againErr := parse(t, c.format, crlf); !maps.Equal(got, again) || (err == nil) != (againErr == nil) {
			t.Errorf("%s: got %v, %v; with colours and CRLF, %v, %v", c.format, got, err, again, againErr)
		}
		if BuildFailed(Output{Stdout: stderr, Exit: 1}) != BuildFailed(Output{Stderr: stderr, Exit: 1}) {
			t.Error("a build failure depends on the stream")
		}
	})
}
