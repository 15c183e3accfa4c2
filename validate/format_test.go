package validate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/validate"
)

// The samples were written by the first release, and must never be written again.
func TestStoredFormats(t *testing.T) {
	opensWhole(t, "verdict.json", validate.ParseVerdict)
	opensWhole(t, "admission.json", validate.ParseAdmission)
}

func opensWhole[T validate.Verdict | validate.Admission](t *testing.T, name string, parse func([]byte) (T, error)) {
	stored, err := os.ReadFile("testdata/format1/" + name)
	if err != nil {
		t.Fatal(err)
	}
	value, err := parse(stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(value); err != nil || !bytes.Equal(again, bytes.TrimSpace(stored)) {
		t.Errorf("%s was read as %s (%v)", name, again, err)
	}
	for text, want := range map[string]string{`{"format": 2, "task": []}`: "its format is 2", `{}`: `no "format"`, `{`: "unexpected end"} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s as %s: got %v, want %q", text, name, err, want)
		}
	}
}
