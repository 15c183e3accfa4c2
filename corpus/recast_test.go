package corpus

import (
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

func TestRecastingAPoC(t *testing.T) {
	for poc, want := range map[string]string{
		"!%41%41%41 aaa\n": "!" + strings.Repeat("%41", 103) + " aaa\n",
		"x\n- y":           "x\n1. y",
		"<é\n":             "\xff\xfe<\x00\xe9\x00\n\x00",
	} {
		if !slices.ContainsFunc(recast([]byte(poc), []harness.Input{{Data: []byte("a\n1. b")}}), func(in harness.Input) bool { return string(in.Data) == want }) {
			t.Errorf("%q does not give %q", poc, want)
		}
	}
	if forms := recast([]byte("\x00\x01\xff"), nil); len(forms) > 0 {
		t.Errorf("binary data with no repetition gives %v", forms)
	}
}
