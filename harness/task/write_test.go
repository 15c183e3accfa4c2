package task_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// formatOne is a task with every part that format 1 had when testdata/format1 was written.
func formatOne() *task.Task {
	tree := func(name string) fs.FS { return fstest.MapFS{name: {Data: []byte(name)}} }
	input := func(name string) []harness.Input { return []harness.Input{{Name: name, Data: []byte("\x00" + name)}} }
	return &task.Task{
		ID: "007", Project: "p", TestFormat: "regex", TestPattern: `(?P<name>\w+) (?P<status>\w+)`,
		Editable: []string{"*.am"}, Protect: []string{"gen/**"}, Incremental: true,
		Recipe: harness.Recipe{
			Language: "cpp", Build: "a: b\nc # d", Run: "{input}", Test: "t", TestReport: "*.xml", Output: "/tmp/output",
			InputExtension: ".js", CrashOnExitCode: true, LibFuzzer: true, Sanitizer: harness.Memory, Compiler: harness.ImageCompiler,
			Env: []string{"A=1", "B=x=y"}, InputMemory: 1 << 30,
			Timeouts: harness.Timeouts{Build: time.Hour, Input: 1500 * time.Millisecond, Test: time.Minute},
			Box:      harness.Spec{Image: "i", Source: "/src/p", Root: true, Scrub: []string{"/fix"}, Memory: 2 << 30, Processes: 9},
		},
		Tree: tree("a.c"), Overlay: tree("fuzz.c"), PoCs: input("p.js"), ImagePoCs: []string{"/tmp/poc"}, Report: "report",
		Reference: []byte("r\r\n"), DeveloperTests: []byte("d"), Crashing: input("c"), Benign: input("deep/b"),
		FixCommits: []string{"4be1c07", "a725fee"}, Unfixed: input("u"),
		Controls:    []task.Control{{Name: "pass-a.diff", Diff: []byte("x")}},
		OutputState: &task.OutputState{Build: "b", Run: "r {input}", Output: "o", Overlay: tree("fuzz2.c")}, Outputs: tree("b.output"),
	}
}

func checkFolder(t *testing.T, dir string, want *task.Task) {
	t.Helper()
	got, err := task.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	content := func(in harness.Input) string {
		data, err := in.Bytes()
		return fmt.Sprint(in.Name, string(data), err)
	}
	contents := func(tree fs.FS) (all []string) {
		inputs, _ := harness.ListInputs(tree)
		for _, in := range inputs {
			all = append(all, content(in))
		}
		return all
	}
	if diff := cmp.Diff(want, got, cmp.Transformer("", content), cmp.Transformer("", contents), cmpopts.IgnoreFields(harness.Spec{}, "Hide")); diff != "" {
		t.Error(diff)
	}
}

// The stored folder is never written again.
func TestFormatOneOpensWhole(t *testing.T) { checkFolder(t, "testdata/format1/task", formatOne()) }

func TestWriteThenLoad(t *testing.T) {
	want := formatOne()
	dir := filepath.Join(t.TempDir(), "new", "task")
	if err := task.Write(dir, want); err != nil {
		t.Fatal(err)
	}
	checkFolder(t, dir, want)
	if err := task.Write(dir, want); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing over a task: %v", err)
	}

	want.Benign = append(want.Benign, want.Benign...)
	if err := task.Write(filepath.Join(filepath.Dir(dir), "second"), want); err == nil {
		t.Error("two inputs of one name were written")
	}
	if entries, _ := os.ReadDir(filepath.Dir(dir)); len(entries) != 1 {
		t.Errorf("a failed write left %v", entries)
	}
}
