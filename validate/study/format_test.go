package study_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbench/patchbench/validate/study"
)

// The folder was written by the first release. Never write it again: add another for a new format.
const format1 = "testdata/format1"

func TestAFormat1FolderOpensWhole(t *testing.T) {
	equal(t, "results", categories(t, format1), []string{
		"ring/1 careful solved", "ring/1 cut off invalid", "ring/1 hasty (hidden) timeout", "ring/1 silent no-patch", "ring/1 unlucky error",
	})
	type object = map[string]any
	opened := map[string]object{}
	for _, r := range load(t, format1) {
		r, err := r.WithEvidence()
		must(t, err)
		data, err := json.Marshal(r)
		must(t, err)
		var o object
		must(t, json.Unmarshal(data, &o))
		opened[r.Agent] = o
	}
	names, err := filepath.Glob(format1 + "/*/*")
	must(t, err)
	equal(t, "files", len(names), 5)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		var stored object
		must(t, json.Unmarshal(data, &stored))
		evidence := stored["evidence"].(object)
		delete(stored, "evidence")
		stored["verdict"].(object)["checks"] = evidence["checks"]
		if evidence["patch"] != "" {
			stored["patch"] = evidence["patch"]
		}
		if run, ok := stored["run"].(object); ok {
			run["prompt"] = evidence["prompt"]
		}
		holds(t, name, opened[stored["agent"].(string)], stored)
	}
	a := study.Summarize(load(t, format1)).Agents[0]
	equal(t, "figures", []int{a.Solved, a.PoCPass, a.Memorized.Count}, []int{1, 1, 1})
}

// holds checks that got has each value of want, in decoded JSON. It may have more keys.
func holds(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key, value := range want {
			holds(t, path+"."+key, got[key], value)
		}
	case []any:
		got, _ := got.([]any)
		equal(t, path+": items", len(got), len(want))
		for i := range min(len(got), len(want)) {
			holds(t, path+"[]", got[i], want[i])
		}
	default:
		equal(t, path, got, want)
	}
}
