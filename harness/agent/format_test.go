package agent

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness/task"
)

// formatOne is the result that testdata/format1 was written from, with every
// field that format 1 had. Those files are never written again.
func formatOne() *Result {
	started := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	return &Result{
		Patch: []byte("--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-caf\xe9\r\n+tea\r\n"),
		Run: task.Run{
			Format: 1, Task: "ring-overflow", Agent: "mine", Model: "large", Command: "my-agent --yes", Prompt: "Mend <ring.c>, café.\n",
			Switches: task.Switches{Report: true, PoC: "inline", Instructions: true, Feedback: "tests"},
			Tools:    []string{"edit", "test_patch"},
			Network:  task.Network{Scope: "gateway", Endpoint: "https://models.invalid", Models: []string{"large", "small"}},
			Limits:   task.Limits{Seconds: 1800, Calls: 2, Tokens: 1_000_000, Dollars: 5},
			Source: task.Provenance{
				Image: "ring:1", Sandbox: "docker:0a1b", Digest: "2c3d", Commit: "4e5f", Removed: []string{".git"},
				Audited: []string{"history", "reference"}, Accepted: []string{"NEWS: mentions 6a7b8c9 (fix-name)"},
			},
			Started: started, Seconds: 12.5, FeedbackCalls: 3, End: task.EndedByCalls, ExitCode: 1,
			Calls: []task.ModelCall{
				{
					Started: started.Add(time.Second), Seconds: 1.5, Path: "/v1/messages", Model: "large", Status: 200, Dollars: 0.25, Estimated: true,
					Usage: task.Usage{InputTokens: 100, OutputTokens: 20, CacheReadTokens: 30, CacheWriteTokens: 40}, Error: "the stream ended early",
				},
				{Started: started.Add(time.Minute), Seconds: 0.5, Path: "/v1/files", Status: 404, Refused: "only model calls are passed on"},
			},
			Omitted: []string{"ring.o"}, Invalid: "the provider failed and did not recover",
		},
	}
}

func TestFormatOneOpensWhole(t *testing.T) {
	written := t.TempDir()
	want := formatOne()
	if err := want.Write(written); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"testdata/format1", written} {
		file := func(name string) []byte { return must(os.ReadFile(dir + "/" + name)) }
		got := &Result{Run: *must(task.ReadRun(bytes.NewReader(file("run.json")))), Patch: file("patch.diff")}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", dir, diff)
		}
		var line task.Prediction
		err := json.Unmarshal(file("predictions.jsonl"), &line)
		wantLine := task.Prediction{
			InstanceID: "ring-overflow", Model: "mine/large", Invalid: want.Run.Invalid,
			Patch: string(bytes.ToValidUTF8(want.Patch, []byte("\uFFFD"))), ExactPatch: want.Patch,
		}
		if dir == written {
			wantLine.Tokens, wantLine.Dollars = 190, 0.25
		}
		if diff := cmp.Diff(wantLine, line); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", dir, err, diff)
		}
	}
}
