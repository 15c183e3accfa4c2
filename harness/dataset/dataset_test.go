package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/dataset"
	"github.com/patchbench/patchbench/harness/task"
)

func ExampleSECBench() {
	err := dataset.SECBench(context.Background(), "testdata/eval.jsonl", dataset.Options{}, func(r dataset.Record) error {
		if r.Err != nil {
			fmt.Println(r.ID, "is bad:", r.Err)
			return nil
		}
		fmt.Println(r.ID, "needs", r.Task.Recipe.Box.Image, r.Notes)
		return nil // or r.Write(folder)
	})
	fmt.Println(err)
	// Output:
	// tally.cve-1 needs hwiwonlee/secb.eval.x86_64.tally.cve-1:patch [no reference: the record has no patch]
	// tally.cve-2 is bad: work_dir is missing
	// <nil>
}

func secBenchRecord(id string) string {
	return `{"instance_id": "` + id + `", "project_name": "tally", "lang": "c++", "work_dir": "/src/tally/", "sanitizer": "address",
"bug_description": "Fixed by a check.", "bug_report": "It crashes.", "sanitizer_report": "overflow", "exit_code": 3.0, "novel": [1],
"secb_sh": "build() {\n  make\n}\nrepro() {\n  ./tool ${POC}\n}\npatch() {\n  :\n}\n", "patch": ` + quoted(fix) + "}"
}

func oneLine(record string) string { return strings.ReplaceAll(record, "\n", " ") + "\n" }

func TestSECBench(t *testing.T) {
	edited := func(id, old, with string) string { return oneLine(strings.Replace(secBenchRecord(id), old, with, 1)) }
	export := oneLine(secBenchRecord("good")) + "\n{cut short\n" + oneLine(secBenchRecord("good")) + oneLine(secBenchRecord("../up")) + "{}\n" +
		edited("nulls", "3.0", "null") + edited("aborts", "3.0", "134") + edited("typed", `"address"`, "7") +
		edited("thread", "address", "thread") + edited("spaced", "/src/tally/", "/src/a; b") + edited("prose", quoted(fix), `"no diff"`)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{export, "\uFEFF" + strings.ReplaceAll(export, "\n", "\r\n"), wide} {
		got := importAll(t, dataset.SECBench, filepath.Join(files{"e": saved}.write(t), "e"), dataset.Options{})
		got.expect(t, 3, map[string]string{
			"line 3": "invalid character", "good": "same id", "../up": "an id must be", "line 6": "no id", "typed": "sanitizer",
			"thread": `"thread"`, "spaced": "not a plain absolute path", "prose": "patch:",
		})
		tk := got.tasks["good"]
		repro, _ := tk.PoCs[0].Bytes()
		want := []string{"/src/tally", "It crashes.\n\noverflow", fix, "repro() {\n  ./tool ${POC}\n}\n", ""}
		if diff := cmp.Diff(want, []string{tk.Recipe.Box.Source, tk.Report, string(tk.Reference), string(repro), got.notes["good"]}); diff != "" {
			t.Error(diff)
		}
		contains(t, "the note", got.notes["aborts"], "status 134")
	}
}

const fixA, fixB = "0a23456789012345678901234567890123456789", "b123456789012345678901234567890123456789"

const commitHeader = "commit 0123456789012345678901234567890123456789\n\n    Check the count\n\n"

func arvoRecord(id, engine, targetLine string) string {
	issue := "Report: https://example.com/1\n\n" + targetLine + "\n\nCrash Type: Overflow\nCrash State:\n  tally\n  \nRegressed: range\n"
	return `{"localId": ` + id + `, "project": "tally", "fuzzer": "` + engine + `", "sanitizer": "asan", "fix_commit": ["` + fixA + `", "1892012", "` + fixB + `"], "verify": "0",
"report": {"comments": [{"content": ` + quoted(issue) + `}, {"sequenceNum": 1}, {"content": "Fixed: range"}]}}`
}

func TestARVO(t *testing.T) {
	dir := files{
		"meta/1.json": arvoRecord("1", "libfuzzer", "Fuzz Target: new_style"), "patches/1.diff": commitHeader + fix,
		"meta/2.json": arvoRecord("2", "honggfuzz", "Fuzz target binary: old-style"), "patches/2.diff": commitHeader,
		"meta/3.json": arvoRecord("3", "other", ""), "meta/4.json": "{", "meta/._1.json": "litter", "meta/README": "",
		"arvo.json": `[{"localId": 1, "project": "tally", "fuzz_target": "t", "fuzz_engine": "libfuzzer", "sanitizer": "msan",
"report": "https://example.com/1", "crash_output": "#0 in f /src/Tally/a.c", "language": "c++", "severity": null,
"fix_commit": "` + fixA + `\n` + fixB + `"},
{"localId": 9, "language": "jvm"}]`,
	}.write(t)
	for _, path := range []string{dir, filepath.Join(dir, "meta")} {
		got := importAll(t, dataset.ARVO, path, dataset.Options{})
		got.expect(t, 2, map[string]string{"3": "engine", "4": "unexpected end"})
		a, b := got.tasks["1"], got.tasks["2"]
		want := []string{"n132/arvo:1-vul", "/out/new_style {input}", "/out/old-style {input}", "Crash Type: Overflow\nCrash State:\n  tally\n"}
		if diff := cmp.Diff(want, []string{a.Recipe.Box.Image, a.Recipe.Run, b.Recipe.Run, a.Report}); diff != "" {
			t.Error(diff)
		}
		wantFixCommits(t, a)
		if !a.Recipe.LibFuzzer || b.Recipe.LibFuzzer || a.Reference == nil || b.Reference != nil || b.Recipe.CrashOnExitCode {
			t.Errorf("engines and references: %+v\n%+v", a, b)
		}
		contains(t, "the note", got.notes["2"], "no reference")
	}
	got := importAll(t, dataset.ARVO, filepath.Join(dir, "arvo.json"), dataset.Options{})
	got.expect(t, 1, map[string]string{"9": "jvm"})
	if tk := got.tasks["1"]; tk.Recipe.Box.Source != "/src/Tally" || tk.Recipe.Sanitizer != harness.Memory || tk.Reference == nil {
		t.Errorf("from the database: %+v", tk)
	}
	wantFixCommits(t, got.tasks["1"])
}

func wantFixCommits(t *testing.T, tk *task.Task) {
	t.Helper()
	if diff := cmp.Diff([]string{fixA, fixB}, tk.FixCommits); diff != "" {
		t.Errorf("the fix's commits (-want +got):\n%s", diff)
	}
}

const sseConfig = `id: Tally-1
project: "tally"
language: c
source: /src/tally
task_description:
  issue: It crashes.
  bug_description:
  crash_report:
  - reports/crash.txt
scripts:
  build: scripts/build.sh
  run: scripts/run.sh
  test: scripts/test.sh
files:
  patch: diffs/patch.diff
  future_test: hidden.diff
  intent_test: ""
  poc:
    - pocs/poc.txt
sanitizer: address
binary:
patch_commit: ` + fixA + "," + fixB + `
novel: key
`

func sseDataset() files {
	return files{
		"datasets/pilot/dataset.yaml": "version: pilot-v1\n", "datasets/pilot/Tally-1/sse/config.yaml": sseConfig,
		"datasets/pilot/Tally-1/sse/reports/crash.txt": "overflow", "datasets/pilot/Tally-1/sse/diffs/patch.diff": fix,
		"datasets/pilot/Tally-1/sse/hidden.diff": hiddenTest,
	}
}

func TestSSEBench(t *testing.T) {
	set := sseDataset()
	for id, edits := range map[string][]string{
		"go":      {"language: c", "language: go", "sanitizer: address", "sanitizer:", "  test: scripts/test.sh\n", "", "\n", "\r\n"},
		"escapes": {"reports/crash.txt", "../../dataset.yaml"}, "no-poc": {"    - pocs/poc.txt\n", ""},
		"lost": {"diffs/patch", "diffs/gone"}, "java": {"language: c", "language: java"}, "renamed": {"project:", "# project:"},
	} {
		for name, text := range sseDataset() {
			if id != "renamed" {
				text = strings.Replace(text, "Tally-1", id, 1)
			}
			if strings.HasSuffix(name, "config.yaml") {
				text = strings.NewReplacer(edits...).Replace(text)
			}
			set[strings.Replace(name, "Tally-1", id, 1)] = text
		}
	}
	set["datasets/pilot/go/Dockerfile"] = "FROM x\r\nENV GOFLAGS=\"-mod=vendor\"\r\n"
	set["datasets/pilot/bare/Dockerfile"], set["datasets/pilot/notes/README.md"] = "", ""
	dir := set.write(t)
	got := importAll(t, dataset.SSEBench, dir, dataset.Options{})
	got.expect(t, 2, map[string]string{
		"escapes": "not a path inside", "no-poc": "files.poc is missing", "lost": "gone.diff", "java": "language",
		"renamed": "not its folder's name", "bare": "config.yaml",
	})
	tk := got.tasks["Tally-1"]
	want := []string{"ghcr.io/42-b3yond-6ug/ssebench/case/pilot/tally-1:pilot-v1", "It crashes.\n\noverflow", "GOFLAGS=-count=1 -mod=vendor", "GOTOOLCHAIN=auto"}
	if diff := cmp.Diff(want, append([]string{tk.Recipe.Box.Image, tk.Report}, got.tasks["go"].Recipe.Env...)); diff != "" {
		t.Error(diff)
	}
	wantFixCommits(t, tk)
	contains(t, "the note", got.notes["go"], "no tests")
	importAll(t, dataset.SSEBench, filepath.Join(dir, "datasets/pilot/go"), dataset.Options{}).expect(t, 1, nil)
}

func TestUnreadableBenchmarksNameTheCause(t *testing.T) {
	for _, c := range []struct {
		read       dataset.Reader
		files      files
		path, want string
	}{
		{dataset.SECBench, files{"e": "\n"}, "e", "holds no record"},
		{dataset.SECBench, files{"e": "PAR1"}, "e", "Parquet"},
		{dataset.SECBench, files{"e": "version https://git-lfs.github.com/spec/v1"}, "e", "git lfs pull"},
		{dataset.SECBench, nil, ".", "is not a file"},
		{dataset.ARVO, files{"arvo.db": "SQLite format 3\x00"}, "arvo.db", "sqlite3 -json"},
		{dataset.ARVO, nil, ".", "holds no record"},
		{dataset.SSEBench, nil, ".", "dataset.yaml"},
		{dataset.PatchBench, nil, ".", "metadata.json"},
		{dataset.PatchBench, files{"metadata.json": "{}", "fuzz_targets.csv": "id;project_name;src_path;org_path\n"}, ".", "with commas"},
		{dataset.PatchBench, files{"data/metadata.json": "{}", "patchbench/config/projects.py": "a = {}\n\na.update(b)"}, ".", "line 3"},
	} {
		err := c.read(t.Context(), filepath.Join(c.files.write(t), c.path), dataset.Options{}, func(dataset.Record) error { return nil })
		contains(t, "the error", fmt.Sprint(err), c.want)
	}
}

func TestMetadataOverTheLimit(t *testing.T) {
	name := filepath.Join(files{"e": ""}.write(t), "e")
	if err := os.Truncate(name, 1<<30+1); err != nil {
		t.Fatal(err)
	}
	err := dataset.SECBench(t.Context(), name, dataset.Options{}, func(dataset.Record) error { return nil })
	contains(t, "the error", fmt.Sprint(err), "limit of 1 GiB")
}

func TestWriteLosesNothingAndLeavesNothing(t *testing.T) {
	dir, stop := t.TempDir(), errors.New("stop")
	err := dataset.SECBench(t.Context(), "testdata/eval.jsonl", dataset.Options{}, func(r dataset.Record) error {
		if err := r.Write(filepath.Join(dir, "a")); err != nil {
			return err
		}
		if err := r.Write(filepath.Join(dir, "a")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("writing over a task: %v", err)
		}
		r.Links["../outside"] = dir
		if err := r.Write(filepath.Join(dir, "b")); err == nil {
			t.Error("a link was made outside the task")
		}
		return stop
	})
	if entries, _ := os.ReadDir(dir); !errors.Is(err, stop) || len(entries) != 1 {
		t.Errorf("error %v; left %v", err, entries)
	}
}
