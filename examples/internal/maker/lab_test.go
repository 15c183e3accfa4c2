package maker

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant/mine"
)

// A hanger crashes on the input "crash", and hangs on any other.
type hanger struct{ waited time.Duration }

func (h *hanger) Replay(_ context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	for i, in := range inputs {
		r := harness.Result{Crash: &crash.Report{Kind: "SEGV"}}
		if string(in.Data) != "crash" {
			r = harness.Result{Exit: harness.Exit{Limit: harness.TimeLimit}}
			h.waited += in.Timeout
		}
		if err := each(i, r); err != nil {
			return err
		}
	}
	return nil
}

func TestAVersionThatHangsCostsLittle(t *testing.T) {
	for hangs, want := range map[int]error{1: nil, 50: nil, 3000: mine.ErrUnbuilt} {
		var h hanger
		inputs := named(append(slices.Repeat([][]byte{[]byte("loop")}, hangs), []byte("crash")))
		reports, err := crashesOf(t.Context(), &h, inputs)
		if !errors.Is(err, want) || h.waited > 30*time.Second {
			t.Errorf("%d hangs took %v, and gave %v", hangs, h.waited, err)
		}
		if first := slices.IndexFunc(reports, func(r *crash.Report) bool { return r != nil }); err == nil && first != hangs {
			t.Errorf("after %d hangs, the crash is that of input %d", hangs, first)
		}
	}
}
