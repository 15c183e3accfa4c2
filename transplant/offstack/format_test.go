package offstack_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/transplant/offstack"
)

// The sample holds every field, and is never written again.
func TestStoredResult(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1/result.json")
	var result offstack.Result
	if err == nil {
		err = json.Unmarshal(stored, &result)
	}
	again, _ := json.Marshal(result)
	if diff := cmp.Diff(string(stored), string(again)+"\n"); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
