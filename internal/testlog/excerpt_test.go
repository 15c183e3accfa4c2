package testlog

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func readRun(t *testing.T, format, stdout string) Run {
	t.Helper()
	run := Run{Log: "the end"}
	if err := run.Read(format, "", Output{Stdout: []byte(stdout), Exit: 1}); err != nil || len(run.Failed) != 1 {
		t.Fatal(format, run.Failed, err)
	}
	return run
}

func TestAFailedTestsOutputIsFoundInALongLog(t *testing.T) {
	noise := strings.Repeat("# noise\n", 200)
	for format, log := range map[string]string{
		"tap":   noise + "not ok 1 - sum\n# wanted 2\n" + noise + "1..1\n",
		"gtest": noise + "[ RUN      ] A.Sum\nwanted 2\n[  FAILED  ] A.Sum (0 ms)\n" + noise,
		"cargo": "running 1 test\ntest a::sum ... FAILED\n" + noise + "failures:\n\n---- a::sum stdout ----\nwanted 2\n" + noise,
		"go": `{"Action":"run","Package":"p","Test":"TestSum"}
{"Action":"output","Package":"p","Test":"TestSum","Output":"wanted 2\n"}
{"Action":"output","Package":"p","Test":"TestSumToo","Output":"other\n"}
{"Action":"fail","Package":"p","Test":"TestSum"}
{"Action":"fail","Package":"p"}`,
	} {
		run := readRun(t, format, log)
		if got := run.OutputOf(run.Failed[0]); !strings.Contains(got, "wanted 2") || strings.Contains(got, "other") || len(got) > 500 {
			t.Errorf("%s: %s", format, got)
		}
	}
}

func TestAFailedTestsLogFileIsFound(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"a/sum.trs": {Data: []byte(":test-result: PASS\n")}, "a/sum.log": {Data: []byte("other\n")},
		"b c/sum.trs": {Data: []byte(":test-result: FAIL\n")}, "b c/sum.log": {Data: []byte("wanted 2\n")},
		"Testing/Temporary/LastTest.log": {Data: []byte("1/2 Testing: sum\nwanted 2\n2/2 Testing: summary\nother\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for format, log := range map[string]string{
		"automake": "FAIL: sum.test\n",
		"ctest":    "1/1 Test #1: sum ..............***Failed    0.00 sec\n",
	} {
		run := readRun(t, format, log)
		cmd := exec.Command("sh", "-c", "OUT=.; "+run.LogScript(run.Failed[0]))
		cmd.Dir = dir
		if got, err := cmd.Output(); err != nil || !strings.Contains(string(got), "wanted 2") || strings.Contains(string(got), "other") {
			t.Errorf("%s: %s, %v", format, got, err)
		}
	}
}
