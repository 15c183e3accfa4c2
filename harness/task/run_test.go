package task_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/task"
)

func TestRunRoundTrip(t *testing.T) {
	want := &task.Run{
		Format: task.RunFormat, Task: "t", Agent: "a", Prompt: "<fix>\r\nit", Started: time.Unix(1e9, 5).UTC(), End: task.EndedByTokens,
		Calls: []task.ModelCall{{Usage: task.Usage{InputTokens: 1, CacheReadTokens: 2}, Dollars: 0.5}, {Usage: task.Usage{OutputTokens: 4}, Dollars: 1}},
	}
	var file bytes.Buffer
	if err := task.WriteRun(&file, want); err != nil {
		t.Fatal(err)
	}
	got, err := task.ReadRun(&file)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("%v (-want +got):\n%s", err, diff)
	}
	if tokens, dollars := got.Spent(); tokens != 7 || dollars != 1.5 {
		t.Errorf("spent %d tokens and $%v", tokens, dollars)
	}
}

func TestReadRunRefuses(t *testing.T) {
	for file, want := range map[string]string{`{"format": 2, "calls": 3}`: "format 2", `{}`: "format 0", `{"format": 1`: "not the record", ``: "not the record"} {
		if _, err := task.ReadRun(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestPredictionLosesNoByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patch := rapid.SliceOf(rapid.Byte()).Draw(t, "patch")
		line, err := json.Marshal(new(task.Run).Prediction(patch))
		var got task.Prediction
		if err == nil {
			err = json.Unmarshal(line, &got)
		}
		if err != nil || !bytes.Equal(got.Diff(), patch) || bytes.Contains(line, []byte("base64")) == utf8.Valid(patch) {
			t.Fatalf("%v: %s", err, line)
		}
	})
}
