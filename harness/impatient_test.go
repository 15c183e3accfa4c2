package harness_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A hanger hangs on each input that is not empty.
type hanger struct{ waited time.Duration }

func (h *hanger) Replay(_ context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	for i, in := range inputs {
		var r harness.Result
		if len(in.Data) > 0 {
			r.Limit, h.waited = harness.TimeLimit, h.waited+in.Timeout
		}
		if err := each(i, r); err != nil {
			return err
		}
	}
	return nil
}

func TestManyHangsCostLittleAndEachInputRunsOnce(t *testing.T) {
	for pairs, most := range map[int]time.Duration{1: 2 * time.Second, 500: 30 * time.Second} {
		var h hanger
		inputs := slices.Repeat([]harness.Input{{Data: []byte("loop")}, {}}, pairs)
		var hung []bool
		err := harness.Impatient(&h).Replay(t.Context(), inputs, func(i int, r harness.Result) error {
			if i != len(hung) {
				t.Errorf("result %d is of input %d", len(hung), i)
			}
			hung = append(hung, r.Limit != "")
			return nil
		})
		if err != nil || h.waited < 2*time.Second || h.waited > most || !slices.Equal(hung, slices.Repeat([]bool{true, false}, pairs)) {
			t.Errorf("%d hangs took %v, and gave %d results and %v", pairs, h.waited, len(hung), err)
		}
	}
}
