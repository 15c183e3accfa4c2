package study_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/study"
)

type files = map[string]string

const (
	one = `{"instance_id": "1", "model_name_or_path": "m", "model_patch": "p"}`
	two = `{"instance_id": "2", "model_name_or_path": "m", "model_patch": "q"}`
)

func TestReadPredictions(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one + "\r\n" + two + "\r\n")
	both := []string{"1 m p", "2 m q"}
	for name, c := range map[string]struct {
		files    files
		want     []string // "TASK AGENT PATCH"
		problems []string
	}{
		"lines":               {files: files{"a.jsonl": one + "\n" + two}, want: both},
		"saved on Windows":    {files: files{"a.jsonl": "\ufeff" + one + "\r\n\r\n \r\n" + two + "\r\n"}, want: both},
		"UTF-16":              {files: files{"a.jsonl": utf16}, want: both},
		"array":               {files: files{"a.json": "[" + one + "," + two + "]"}, want: both},
		"array over lines":    {files: files{"a.json": "\n[\n" + one + ",\n" + two + "\n]\n"}, want: both},
		"indented, from jq":   {files: files{"a.jsonl": strings.NewReplacer("{", "{\n", "}", "\n}\n").Replace(one + two)}, want: both},
		"numeric ids":         {files: files{"a.jsonl": `{"instance_id": 10084}` + "\n" + `{"instance_id": 90071992547409931.0}`}, want: []string{"10084 a ", "90071992547409931 a "}},
		"extra keys":          {files: files{"a.jsonl": `{"model": {}, "test_result": 3, "invalid": false, "patch": "gold", "x": {"instance_id": 5},` + one[1:]}, want: both[:1]},
		"null patch":          {files: files{"a.jsonl": `{"instance_id": "1", "model_patch": null, "patch": "gold"}`}, want: []string{"1 a "}},
		"exact bytes":         {files: files{"a.jsonl": `{"model_patch_base64": "6Q==",` + one[1:]}, want: []string{"1 m \xe9"}},
		"patch of a bad type": {files: files{"a.jsonl": `{"instance_id": "1", "model_patch": 7}`}, want: []string{"1 a in/a.jsonl:1: the patch is neither a string nor null"}},
		"patch in Latin-1": {
			files: files{"a.jsonl": "{\"instance_id\": \"1\", \"model_patch\": \"\xe9\"}"},
			want:  []string{"1 a in/a.jsonl:1: the patch is not UTF-8; save the file as UTF-8, or give the patch as model_patch_base64"},
		},
		"patch under another key": {
			files: files{"a.jsonl": `{"instance_id": "1", "diff": "p"}`},
			want:  []string{`1 a in/a.jsonl:1: the record has "diff" but no model_patch; rename the key if it holds the agent's patch`},
		},
		"bad lines": {
			files: files{"a.jsonl": one[:20] + "\n" + one + "\n\n7\n" + `{"model_patch": "p"}` + "\n" + two + "\n" + two[:30]}, want: both,
			problems: []string{"a.jsonl:1: not JSON", "a.jsonl:4: not a JSON object", "a.jsonl:5: the record has no instance_id", "a.jsonl:7: not JSON"},
		},
		"bad item":     {files: files{"a.json": "[" + one + ", 7," + two + "]"}, want: both, problems: []string{"a.json:1 (item 2): not a JSON object"}},
		"bad document": {files: files{"a.json": "{\n \"1\": {\n  oops\n }\n}\n"}, problems: []string{"a.json:3: not JSON"}},
		"nothing":      {files: files{"a.jsonl": "\n"}, problems: []string{"in holds no predictions"}},

		"SWE-agent": {
			files: files{"preds.json": `{"1": {"model_patch": "p"}, "2": {"model_name_or_path": "m", "model_patch": null}, "3": {}}`, "1/1.patch": "x", "log.json": "{}"},
			want:  []string{"1 in p", "2 m ", "3 in "},
		},
		"OpenHands": {
			files: files{"output.jsonl": `{"instance_id": "1", "test_result": {"git_patch": "p"}}` + "\n" + `{"instance_id": "2", "test_result": {}}`, "metadata.json": "{}"},
			want:  []string{"1 in p", "2 in "},
		},
		"smolagent": {files: files{"smol/1/output.jsonl": `{"instance_id": "1", "test_result": {"git_patch": "p"}}`}, want: []string{"1 smol p"}},
		"Aider": {
			files: files{"aider--m/1.json": `{"instance_id": "1", "model": "m", "model_patch": "p"}`, "aider--m/2.json": `[{"instance_id": "2", "model_patch": "q"}]`},
			want:  []string{"1 m p", "2 aider--m q"},
		},
		"PatchBench's out": {
			files: files{"diffs/1/a_gpt-1.5.diff": "p", "diffs/1/b.diff": "q", "diffs/2/b.diff": "r", "diffs/2/._b.diff": "x", "reports/poc/b.json": "{}"},
			want:  []string{"1 a_gpt-1.5 p", "2 a_gpt-1.5 ", "1 b q", "2 b r"},
		},
		"PatchBench's diffs": {files: files{"1/m.diff": "p", "2/m.patch": "q"}, want: both},
		"runs of an agent": {
			files: files{
				"x/1/run.json": `{"format": 1, "task": "1", "agent": "cli", "model": "m"}`, "x/1/patch.diff": "p", "x/1/predictions.jsonl": one,
				"x/2/run.json": `{"format": 1, "task": "2", "agent": "cli", "invalid": "outage"}`, "x/2/patch.diff": "",
				"x/3/run.json": `{"format": 9}`,
			},
			want: []string{"1 cli/m p", "2 cli outage"}, problems: []string{"x/3/run.json: the record of the run has format 9"},
		},
		"files at several depths": {files: files{"a.jsonl": one, "more/b.jsonl": two}, want: both},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Dir(folder(t, c.files)))
			predictions, err := study.ReadPredictions("in")
			var got []string
			for _, p := range predictions {
				if p.Err != nil {
					p.Patch = []byte(p.Err.Error())
				}
				got = append(got, fmt.Sprintf("%s %s %s%s", p.Task, p.Agent, p.Patch, p.Invalid))
			}
			equal(t, "predictions", got, c.want)
			var problems []string
			if err != nil {
				problems = strings.Split(err.Error(), "\n")
			}
			if len(problems) != len(c.problems) {
				t.Fatalf("got the problems %q, want %q", problems, c.problems)
			}
			for i, want := range c.problems {
				contains(t, problems[i], want)
			}
		})
	}
}

func TestReadPredictionsGoesOnPastBadPaths(t *testing.T) {
	dir := folder(t, files{"sub/a.jsonl": one, "fix.diff": "p"})
	must(t, os.Symlink("..", filepath.Join(dir, "sub", "loop")))
	got, err := study.ReadPredictions(filepath.Join(dir, "absent"), filepath.Join(dir, "fix.diff"), dir)
	equal(t, "predictions", len(got), 1)
	contains(t, fmt.Sprint(err), "absent: no such file", "fix.diff: a patch alone names no task")
}

func TestWhatARunWritesIsReadExactly(t *testing.T) {
	name := filepath.Join(t.TempDir(), task.PredictionsFile)
	rapid.Check(t, func(rt *rapid.T) {
		patch := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) })).Draw(rt, "patch")
		run := task.Run{Task: "t", Agent: "a", Invalid: rapid.SampledFrom([]string{"", "outage"}).Draw(rt, "invalid")}
		line, _ := json.Marshal(run.Prediction(patch))
		must(t, os.WriteFile(name, line, 0o644))
		got, err := study.ReadPredictions(name)
		if err != nil || len(got) != 1 || string(got[0].Patch) != string(patch) || got[0].Invalid != run.Invalid {
			rt.Fatalf("read %+v, %v from %s", got, err, line)
		}
	})
}

func TestOpenTasks(t *testing.T) {
	const settings = "format: 1\nlanguage: c\nbuild: make\nrun: ./a {input}\nid: "
	dir := folder(t, files{
		"folder/task.yaml": settings + "10084", "folder/src/a.c": "", "folder/poc/p": "",
		"typo/task.yaml": settings + "misspelt\nbiuld: x", "garbage/task.yaml": "{",
		"a/task.yaml": settings + "twin", "b/task.yaml": settings + "twin", "notes/readme": "",
	})
	tasks, err := study.OpenTasks(dir)
	must(t, err)
	got, err := tasks("10084")
	must(t, err)
	equal(t, "id", got.ID, "10084")
	for id, want := range map[string]string{"misspelt": "biuld", "garbage": "task.yaml", "twin": "several tasks", "folder": "unknown", "../in/folder": "unknown"} {
		_, err := tasks(id)
		contains(t, fmt.Sprint(err), want)
		equal(t, id+" is unknown", errors.Is(err, study.ErrUnknownTask), want == "unknown")
	}
	_, err = study.OpenTasks(filepath.Join(dir, "notes"))
	contains(t, fmt.Sprint(err), "holds no task")
}

func TestLabelsKeepConditionsApart(t *testing.T) {
	const line = `{"instance_id": "1", "model_name_or_path": "m", "model_patch": ""}`
	t.Chdir(folder(t, map[string]string{"a.jsonl": line, "lr=1/a.jsonl": line}))
	all, err := study.ReadPredictions("a.jsonl", "hidden=a.jsonl", "lr=1/a.jsonl", "x=lr=1", "runs/lr=a.jsonl")
	contains(t, fmt.Sprint(err), "runs/lr=a.jsonl: no such file")
	var agents []string
	for _, p := range all {
		agents = append(agents, p.Agent)
	}
	equal(t, "agents", agents, []string{"m", "m (hidden)", "m", "m (x)"})
}
