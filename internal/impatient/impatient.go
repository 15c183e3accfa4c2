// Package impatient runs inputs in a search for crashes, on an old version that may hang on anything.
package impatient

import (
	"context"
	"errors"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A Runner gives inputs ever less time as more of them hang. It is not safe for concurrent use.
type Runner struct {
	harness.Runner
	hangs int
}

// Patience is the time that an input has at first. A slower crash counts as a hang, since making a task runs it thousands of times.
const Patience = 2 * time.Second

func (r *Runner) timeout() time.Duration {
	switch {
	case r.hangs < 2:
		return Patience
	case r.hangs < 8:
		return 250 * time.Millisecond
	}
	return 40 * time.Millisecond
}

var errShorter = errors.New("the time limit is now shorter")

// Replay implements [harness.Runner]. It sets each input's Timeout itself.
func (r *Runner) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	done := make([]bool, len(inputs))
	for {
		var left []harness.Input
		var places []int
		timeout := r.timeout()
		for i, in := range inputs {
			if in.Timeout = timeout; !done[i] {
				left, places = append(left, in), append(places, i)
			}
		}
		err := r.Runner.Replay(ctx, left, func(i int, result harness.Result) error {
			if done[places[i]] = true; result.Limit == harness.TimeLimit {
				r.hangs++
			}
			if err := each(places[i], result); err != nil || r.timeout() == timeout {
				return err
			}
			return errShorter
		})
		if !errors.Is(err, errShorter) {
			return err
		}
	}
}
