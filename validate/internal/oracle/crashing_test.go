package oracle

import (
	"context"
	"math"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

func TestAFlakyCrashGetsEnoughRuns(t *testing.T) {
	// Each input says on which of its runs it crashes.
	fates := map[string]func(run int) bool{
		"poc": func(int) bool { return true }, "steady": func(int) bool { return true },
		"one in five": func(run int) bool { return run%5 == 0 }, "lucky at first": func(run int) bool { return run <= 3 },
	}
	runs := map[string]int{}
	unpatched := harness.RunnerFunc(func(_ context.Context, input []byte) (r harness.Result, _ error) {
		if runs[string(input)]++; fates[string(input)](runs[string(input)]) {
			r.Crash = crash.FromSignal(11)
		}
		return r, nil
	})
	var inputs []harness.Input
	for _, name := range []string{"poc", "steady", "one in five", "lucky at first"} {
		inputs = append(inputs, harness.Input{Data: []byte(name)})
	}
	s, err := surveyCrashes(t.Context(), unpatched, inputs, 1)
	if err != nil {
		t.Fatal(err)
	}
	for i, rate := range []float64{1, 1, 4.0 / 20, 3.0 / 20} {
		n := float64(judge.RunsToCatch(s.seen[i].faults(), s.seen[i].runs))
		if miss := 1 - rate; math.Pow(miss, n) > 0.001 || math.Pow(miss, n-1) < 0.001 {
			t.Errorf("%s gets %v runs", inputs[i].Data, n)
		}
	}
}
