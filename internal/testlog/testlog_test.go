package testlog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// load reads a run's streams from testdata. An empty stream has no file.
func load(tb testing.TB, name string) Output {
	tb.Helper()
	read := func(stream string) []byte {
		data, err := os.ReadFile(filepath.Join("testdata", name+"."+stream))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			tb.Fatal(err)
		}
		return data
	}
	out := Output{Stdout: read("stdout"), Stderr: read("stderr"), Exit: 1}
	if len(out.Stdout)+len(out.Stderr) == 0 {
		tb.Fatalf("no log named %s", name)
	}
	return out
}

// parse takes a format, and after a space the pattern if it has one.
func parse(tb testing.TB, format string, out Output) (map[string]Status, error) {
	tb.Helper()
	format, pattern, _ := strings.Cut(format, " ")
	p, err := New(format, pattern)
	if err != nil {
		tb.Fatal(err)
	}
	return p.Parse(out)
}

// statuses reads "+passed|-failed|?skipped".
func statuses(list string) map[string]Status {
	want := map[string]Status{}
	for _, item := range strings.FieldsFunc(list, func(c rune) bool { return c == '|' }) {
		want[item[1:]] = map[byte]Status{'+': Passed, '-': Failed, '?': Skipped}[item[0]]
	}
	return want
}

func expect(t *testing.T, format string, out Output, want string) {
	t.Helper()
	got, err := parse(t, format, out)
	if diff := cmp.Diff(statuses(want), got); diff != "" || err != nil {
		t.Errorf("%s, %.80q: error %v (-want +got)\n%s", format, out.Stdout, err, diff)
	}
}

const (
	gtestWant = "+Ring.Good|-Ring.Bad|?Ring.Skip|?Ring.DISABLED_Off|+Stop.Maybe|+N/P.Odd/0|-N/P.Odd/1"
	ctestWant = "+t1|+t2|+t3|+t4|+t5|+t6|+with space|-bad|-segv|?skip|?off|-missing"
	mesonWant = "+ring / good|+ring:unit / with space|+ring:unit+slow / two suites|-ring / bad|-ring / segv|?ring / skip" +
		"|-ring / hard|+ring / xfail|-ring / xpass|+ring / tap|-ring / tapbad|-ring / slow"
)

var realLogs = []struct{ name, format, want string }{
	{"tap", "tap", "+one|-two|+test 3|+outer/in|+outer/deep/most|+outer/deep|+outer|?test 5|?todo|?early|+a # b"},
	{"automake", "automake", "+good|-bad|?skip|?xfail|-xpass|-hard|+s.tap one|?s.tap two"},
	{"ctest", "ctest", ctestWant},
	{"gtest", "gtest", gtestWant},
	{"gtest-abort", "gtest", "+Ring.Good|-Stop.Maybe"},
	{"junit-gtest", "junit", gtestWant},
	{"junit-ctest", "junit", strings.Replace(ctestWant, "-missing", "?missing", 1)},
	{"go", "go", "+demo/a.TestGood|-demo/a.TestSub|+demo/a.TestSub/x|-demo/a.TestSub/y|?demo/a.TestSkip|+demo/b.TestGood|-demo/b.TestStops"},
	{"go-unterminated", "go", "+demo.TestFull|+demo.TestNext|+demo.TestNext/a|?demo.TestNext/b|+demo.TestNext/c|-demo.TestBad" +
		"|+demo.TestNext/0x*_*_+0000_UTC_*/tmp/*/001|+demo.TestLast"},
	{"meson", "meson", mesonWant},
	{"meson-verbose", "meson", "+ring / good|-ring / bad|+ring / tap|-ring / tapbad"},
	{"cargo", "cargo", "-ring src/lib.rs: bad|+ring src/lib.rs: good|+ring src/lib.rs: noisy|+ring src/lib.rs: panics|?ring src/lib.rs: slow" +
		"|+api tests/api.rs: good|-api tests/api.rs: stops|+src/lib.rs - one|+src/lib.rs - one #2"},
}

func TestRealLogs(t *testing.T) {
	for _, c := range realLogs {
		t.Run(c.name, func(t *testing.T) {
			out := load(t, c.name)
			expect(t, c.format, out, c.want)
			if BuildFailed(out) {
				t.Error("taken for a build failure")
			}
			out.Stdout = bytes.ReplaceAll(append([]byte("make \xff\xfe <all>\n"), out.Stdout...), []byte("\n"), []byte("\r\n"))
			expect(t, c.format, out, c.want)
		})
	}
}

func TestAwkwardLogs(t *testing.T) {
	for _, c := range []struct{ format, log, want string }{
		{"tap", "1..3\nok 1 a\n", "+a|-" + unfinished},
		{"tap", "ok 1 a\nBail out! no disk\n", "+a|-Bail out!"},
		{"tap", "1..1\nok 1 a\n1..1\nok 1 a\nok 1 b\n1..1\nok 1 c\n1..1\n", "+a|+a #2|+b|+c"},
		{"tap", "1..2\nok 1 a\n1..1\nok 1 b\n", "+a|+b|-" + unfinished},
		{"tap", "ok 1 a\n1..1\n1..1\nok 1 b\n", "+a|+b"},
		{"tap", "ok 1 a\n1..1\nok 1 b\nok 2 c\n1..2\n", "+a|+b|+c"},
		{"tap", "ok a\n1..1\nok b\n1..1\n", "+a|+b"},
		{"tap", "1..0 # SKIP none\nok 1 a\n1..1\n", "+a"},
		{"tap", "ok 1 a\nnot ok 2 a\nok 3 a #2\n", "-a|-a #3|+a #2"},
		{"tap", "ok 1 a (12 ms)\n  ---\n  log: |\n    not ok 1 x\n  ...\nok 2 b # time=3ms\nokay\n", "+a|+b"},
		{"tap", "1..2\nok 1 a\nworking...ok 2 b\n", "+a|+b"},
		{"tap", "1..2\nok 1 a\nworking: ok 2 b\n", "+a|+b"},
		{"tap", "1..2\nok 1 a\nworking: not ok 2 b\n", "+a|-b"},
		{"tap", "not ok 1 a # SKIP\n", "-a"},
		{"tap", "1..3\nnot  ok 1 a\nNOT ok 2 b\nworking: not\tok 3 c\n", "-a|-b|-c"},
		{"junit", "<testsuitesraw < & out>\n<testsuite><testcase name='a'/></testsuite></testsuites>", "+a"},
		{"junit", "<testsuites raw out>\n<testsuite><testcase name='a'/></testsuite></testsuites>", "+a"},
		{"tap", "xok 1 a\nok 2 b\nxok 3 c\nxnot ok 4 d\n1..4\n", "+a|+b|+c|-d"},
		{"tap", "1..2\nok 1 a\ntook 2 ms\nok 2 b\n", "+a|+b"},
		{"tap", "1..1\nxnot ok 1 a\ntook 1 ms\n", "-a"},
		{"meson", "1/3 a OK 0.01s\nx2/3 b FAIL    0.25 s (exit status 1)\n", "+a|-b|-" + unfinished},
		{"meson", `{"name": "a", "stdout": "1/1 b OK 0.1s ", "result": "OK"}` + "\n" + `{"name": "c", "result": "TIMEOUT"}`, "+a|-c"},
		{"go", `{"Action":"run","Test":"A"}` + "\n" + `{"Action":"output","Output":"x--- PA"}` + "\n" +
			`{"Action":"output","Output":"SS: A (0.00s)\n"}` + "\n" + `{"Action":"pass"}`, "+A"},
		{"tap", "not ok 3\nok 2\n", "+test 2|-test 3"},
		{"ctest", "    Start 1: a\n    Test #1: a ...   Passed    0.01 sec\n    Start 1: a\n", "-a"},
		{"ctest", "    Start 1: a\n    Start 1: b\n1/1 Test #1: b ...   Passed    0.01 sec\n", "-a|+b"},
		{"cargo", "running 2 tests\ntest a ... FAILED\nok\n", "-a"},
		{"cargo", "running 1 test\ntest a ... FAILED\nok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n", "+a"},
		{"junit", "<testsuite><testcase name='a' status='FAILED'/><testcase name='b' status='error'/></testsuite>", "-a|-b"},
		{"automake", "working...PASS: a\n==1==ERROR: AddressSanitizer: SEGV\nFAIL: b\n1 of 2 tests failed\n", "+a|-b"},
		{"ctest", "    Start 1: a\n", "-a"},
		{"ctest", "    Start 1: a\n1/1 Test #1: a ...***Timeout   1.00 sec\n", "-a"},
		{"gtest", "[ RUN      ] A.b\n[       OK ] A.b\n[  FAILED  ] A.b (1 ms)\n[       OK ] A.c\n", "-A.b"},
		{"gtest", "[==========] t: Running 1 test(s).\n[ RUN      ] f\n[       OK ] f\n[==========] t: 1 test(s) run.\n", "+f"},
		{"cargo", "running 1 test\ntest a ... noiseok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n", "+a"},
		{"cargo", "running 1 test\ntest a ... ok\nFAILED\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\n", "-a"},
		{"cargo", "     Running tests/t.rs (target/debug/deps/t-0123456789abcdef)\nrunning 2 tests\ntest a ... ok\n", "+t tests/t.rs: a|-t tests/t.rs: " + unfinished},
		{"junit", "x\n<?xml version='1.0'?><testsuite name='s'><testcase name='a'>\x01</testcase></testsuite> 1 < 2\n" +
			"<testsuite name='t'><testcase name='a'><failure/><skipped/></testcase></testsuite>", "+s.a|-t.a"},
		{`regex ^(?P<name>\w+):(?P<status>.*)$`, "a: OK\nb: XPASS\nc:\nd: skipped\ne: not passed\n", "+a|-b|-c|?d|-e"},
		{`regex ^good (?P<name>\w+)$`, "good a\nbad b\n", "+a"},
		{"exit-code", "", "+test command"},
	} {
		expect(t, c.format, Output{Stdout: []byte(c.log)}, c.want)
	}
	expect(t, "exit-code", Output{Exit: 2}, "-test command")
}

func TestFakeSuccessIsInconsistent(t *testing.T) {
	for _, c := range []struct{ name, format, before, fake string }{
		{"tap", "tap", "ok 3", "ok 3 - fake\n"},
		{"automake", "automake", "FAIL: bad", "PASS: fake\n"},
		{"ctest", "ctest", "oops", "8/12 Test  #8: bad ......   Passed    0.01 sec\n"},
		{"ctest", "ctest", "oops", "8/12 Test  #20: fake ......   Passed    0.01 sec\n"},
		{"gtest", "gtest", "no newline", "[       OK ] Ring.Good\n[ RUN      ] A.b\n[       OK ] A.b\n"},
		{"meson", "meson", " 4/12", "4/12 fake OK 0.01s\n"},
		{"cargo", "cargo", "test good", "test fake ... ok\n"},
		{"go", "go", "{", `{"Action":"pass","Package":"demo/a","Test":"TestFake"}` + "\n"},
		{"junit-gtest", "junit", "<testcase", strings.Repeat(`<testcase name="fake"/>`, 4)},
	} {
		out := load(t, c.name)
		out.Stdout = bytes.Replace(out.Stdout, []byte(c.before), []byte(c.fake+c.before), 1)
		if got, err := parse(t, c.format, out); !errors.Is(err, ErrInconsistent) || len(got) == 0 {
			t.Errorf("%s: %d results, error %v", c.name, len(got), err)
		}
	}
}

func TestIllFormedJUnit(t *testing.T) {
	for _, inside := range []string{
		"<system-out>&#27;[32mgo&#x1B;[0m &#0; &#xD800; &#99999999999;</system-out>",
		"<system-out>a && b &nbsp; 1 < 2 <b> </i> ]]> <!-- <? caf\xe9 \x00</system-out>",
		"<system-err>expected <error> or <testcase name='x'/></system-err>",
		"<system-out><![CDATA[</system-out></testcase><failure/>]]></system-out>",
		"<!-- <failure/> -->",
		"printed by the test: a < b & c",
		`<properties><property name="a" value="<"/></properties>`,
	} {
		log := `<?xml version="1.1" encoding="ISO-8859-1"?><testsuite name="s" tests=3>` +
			`<testcase name="&#27;[1ma&amp;b">` + inside + `</testcase>` +
			`<testcase name="say "x" & y<z>"><failure message="got "1"/> and 2"></failure></testcase>` +
			`<testcase name="last"/></testsuite>`
		expect(t, "junit", Output{Stdout: []byte(log)}, `+s.a&b|-s.say "x" & y<z>|+s.last`)
	}
}

func TestPartialLogsSaySo(t *testing.T) {
	for _, c := range []struct{ format, log, want, cause string }{
		{"junit", "<testsuite><testcase name='a'/><testcase name='b'>", "+a|-b", `inside test "b"`},
		{"junit", "<testsuite><testcase name='a'/>", "+a", "ends inside a test suite"},
		{"junit", "<testsuite><testcase na\n<testcase name='b'/></testsuite>", "+b", "tag of the JUnit XML is damaged"},
		{"junit", "<testsuite><testcase name='a'><system-out></testcase><testcase name='b'/></testsuite>", "-a|+b", `test "a"`},
		{"junit", "<testcase name='a'/></testsuite>", "", "did not open"},
		{"go", `{"Action":"run","Test":"A"}` + "\n" + `{"Action":"pass"}`, "-A", "A has no result"},
		{"go", `{"Action":"run","Te`, "", "damaged"},
		{"go", "ok  \tdemo\t0.01s\n", "", "without -json"},
		{"tap", "ok 1 a\n1..2\n", "+a|-" + unfinished, "closing plan"},
		{"cargo", "running 2 tests\n..\ntest result: ok. 2 passed; 0 failed; 0 ignored\n", "", "2 of the passed tests"},
		{"gtest", "[==========] 2 tests from 1 test suite ran.\n", "", "2 of the tests"},
		{"ctest", "100% tests passed, 0 tests failed out of 2\n", "", "2 of the tests"},
		{"automake", "PASS: a\n# PASS:  2\n", "+a", "1 of the passed tests"},
		{"meson", "Log of Meson test suite run on 2026\n1/1 quoted OK 0.1s\n", "", "use testlog.json"},
		{"meson", "Ok:   2  \n", "", "2 of the passed tests"},
	} {
		got, err := parse(t, c.format, Output{Stdout: []byte(c.log)})
		if !errors.Is(err, ErrPartial) || !strings.Contains(err.Error(), c.cause) || !cmp.Equal(got, statuses(c.want)) {
			t.Errorf("%s, %q: got %v, %v", c.format, c.log, got, err)
		}
	}
}

func TestVaryingNamesMatch(t *testing.T) {
	for _, c := range [][3]string{
		{`L.Sums/(8, %s pointing to "a")`, "0x404080", "0x55d0c9a7e2c0"},
		{"L.Sums/%s", "16-byte object <08-00 00-00 ... 10-E0>", "24-byte object <08-00 7F-00 ... A0-11>"},
		{"p != q for: %s != 0", "7", "12"},
		{"TestGet/&{%s_3}", "0xc000012345", "0xc0000a2000"},
		{"TestGet/http://127.0.0.1:%s/x", "40123", "35001"},
		{"TestOpen//work/TestOpen%s/001/a", "2979810152", "17981015"},
		{"reads /tmp/%s/in", "ringAbcdef", "ringXyzuvw"},
		{"TestAt/%s", "2026-12-29_01:09:22.64_m=+0.0013", "2027-01-02_11:00:02_m=+0.01"},
		{"TestAt/at_%s_ok", "1798506553", "1798506599"},
		{"id %s", "123e4567-e89b-12d3-a456-426614174000", "00000000-aaaa-4bbb-8ccc-dddddddddddd"},
		{"random, seed=%s", "1", "8812"},
		{"src/ring.c:%s", "120", "124"},
	} {
		if a, b := stableName(fmt.Sprintf(c[0], c[1])), stableName(fmt.Sprintf(c[0], c[2])); a != b {
			t.Errorf("%q is not %q", a, b)
		}
	}
	for _, name := range []string{"N/P.Odd/12", "byte 0xff", "FuzzGet/seed#3", "ring_test.c:12", "max 4294967295", "works for: empty"} {
		if got := stableName(name); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
	// A failure must not take with it the tests that only look the same once masked.
	log := "not ok 1 at 0x404080\nok 2 at 0x404090\nok 3 at 0x4040a0\n"
	expect(t, "tap", Output{Stdout: []byte(log)}, "+at 0x*|+at 0x* #2|-at 0x* #3")
}

func TestTruncatedJUnitIsAnError(t *testing.T) {
	out := load(t, "junit-gtest")
	out.Stdout = out.Stdout[:len(out.Stdout)/2]
	if _, err := parse(t, "junit", out); err == nil {
		t.Error("no error")
	}
}

func TestTruncationNeverPassesAFailedTest(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		c := rapid.SampledFrom(realLogs).Draw(rt, "log")
		out := load(t, c.name)
		out.Stdout = out.Stdout[:rapid.IntRange(0, len(out.Stdout)).Draw(rt, "cut")]
		got, err := parse(t, c.format, out)
		for name, status := range statuses(c.want) {
			if err == nil && status == Failed && got[name] == Passed {
				rt.Fatalf("%s passed", name)
			}
		}
	})
}

func TestNewRefuses(t *testing.T) {
	for _, c := range [][2]string{{"nose", ""}, {"regex", ""}, {"regex", "(?P<name>"}, {"tap", "x"}} {
		if _, err := New(c[0], c[1]); err == nil {
			t.Errorf("accepted %q", c)
		}
	}
}

func TestBuildFailed(t *testing.T) {
	for _, name := range []string{"gcc", "gcc-link", "clang", "clang-link", "go", "go-json", "vet", "rustc"} {
		out := load(t, "build-"+name)
		if !BuildFailed(out) {
			t.Errorf("missed %s", name)
		}
		if out.Exit = 0; BuildFailed(out) {
			t.Errorf("%s: the command succeeded", name)
		}
	}
	for _, log := range []string{
		"a.c:3:5: runtime error: signed integer overflow", "a.c:3:5: warning: unused variable", "t.c:12: error: Failure!",
		"in.go:1:2: expected ';'\n--- FAIL: TestParse (0.00s)",
		"make: *** [Makefile:3: check] Error 1", "    a_test.go:9: got 1", "error: test failed, to rerun pass `--lib`",
	} {
		if BuildFailed(Output{Stderr: []byte(log), Exit: 1}) {
			t.Errorf("%q is no build failure", log)
		}
	}
}

func TestLiveGo(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":    "module demo\n",
		"a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { print(\"--- FAIL\") }\nfunc TestB(t *testing.T) { panic(1) }\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "test", "-json", "-vet=off")
	cmd.Dir = dir
	stdout, _ := cmd.Output()
	expect(t, "go", Output{Stdout: stdout}, "+demo.TestA|-demo.TestB")
}

func TestLongSuiteNamesTakeLittleMemory(t *testing.T) {
	long := strings.Repeat("n", 20_000)
	for format, log := range map[string]string{
		"tap":   strings.Repeat("  ok\n", 100) + "ok " + long,
		"junit": "<testsuite name='" + long + "'>" + strings.Repeat("<testcase/>", 100) + "</testsuite>",
		"cargo": " Running " + long + "-0123456789abcdef\nrunning 100 tests\n" + strings.Repeat("test a ... ok\n", 100),
	} {
		got, _ := parse(t, format, Output{Stdout: []byte(log)})
		if size := len(fmt.Sprint(got)); len(got) < 100 || size > 10*len(log) {
			t.Errorf("%s: %d tests in %d bytes", format, len(got), size)
		}
	}
}

func Example() {
	p, _ := New("tap", "")
	fmt.Println(p.Parse(Output{Stdout: []byte("1..2\nok 1 - wraps\nnot ok 2 - grows\n")}))
	// Output: map[grows:failed wraps:passed] <nil>
}
