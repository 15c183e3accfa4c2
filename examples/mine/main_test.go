package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/transplant/mine"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-sandbox" {
		main()
	}
	testenv.Main(m)
}

func TestMinesAGeneratedHistory(t *testing.T) {
	dir := t.TempDir()
	run := func(name string, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v:\n%s%s", err, out, &stderr)
		}
		return out
	}
	script, err := filepath.Abs("testdata/history.sh")
	if err != nil {
		t.Fatal(err)
	}
	run("env", "-i", "PATH="+os.Getenv("PATH"), "sh", "-e", script)
	fixes := strings.Fields(string(run("git", "-C", "repo", "rev-parse", "tested", "untested", "incidental")))
	args := strings.Fields("-sandbox none -json -time 0 -versions 1 -on-stack -shams=false -repo repo -recipe recipe -out tasks")
	out := run(os.Args[0], args...)

	records := map[string]mine.Record{}
	var unfixed []string
	for line := range bytes.Lines(out) {
		var r mine.Record
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		if r.Step == "head" {
			unfixed = append(unfixed, strings.Fields(r.Crash)[2])
		} else {
			records[r.Fix] = r
		}
	}
	slices.Sort(unfixed)
	tested, untested := records[fixes[0]], records[fixes[1]]
	if len(records) != 3 || tested.Source != mine.Tests || tested.DiffBLEU == nil || untested.Source != mine.Fuzzing ||
		untested.Step != "start" || !slices.Equal(unfixed, []string{"last", "row"}) {
		t.Fatalf("%s", out)
	}
	if r := records[fixes[2]]; r.Step != "curate" || !strings.Contains(r.Rejected, "speaks of no crash") {
		t.Errorf("a change of behaviour that ends a crash: %v", r)
	}
	made, err := task.Load(filepath.Join(dir, tested.Task))
	if err != nil || made.ID != filepath.Base(tested.Task) || !slices.Equal(made.FixCommits, fixes[:1]) || made.DeveloperTests == nil {
		t.Fatalf("%+v, %v", made, err)
	}
	if bytes.Contains(made.Reference, []byte("99;")) {
		t.Errorf("the reference has a hunk that only a test needs:\n%s", made.Reference)
	}
	if private := run("grep", "-rlx", "--exclude-dir=*.making", "a#", "tasks"); !bytes.Contains(private, []byte(made.ID)) ||
		bytes.Count(private, []byte(mine.PrivateDir)) != bytes.Count(private, []byte("\n")) {
		t.Errorf("an input that crashes both the reference and the head is in\n%s", private)
	}
	if sheet := string(run("cat", "tasks/"+mine.SheetFile)); !strings.Contains(sheet, made.ID) || strings.Contains(sheet, "last") {
		t.Error(sheet)
	}
	if again := run(os.Args[0], args...); !bytes.Equal(again, out) {
		t.Errorf("the second run gave\n%s", again)
	}
}
