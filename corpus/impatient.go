package corpus

import (
	"context"
	"errors"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// Impatient returns a runner for a search for crashes, on a build that may hang on anything. Whatever their
// Timeout, it gives inputs two seconds, and ever less as more of them hang. It is not safe for concurrent use.
func Impatient(runner harness.Runner) harness.Runner { return &impatient{Runner: runner} }

type impatient struct {
	harness.Runner
	hangs int
}

// patience is the time that an input has at first. A slower crash counts as a hang, since making a task runs it thousands of times.
const patience = 2 * time.Second

func (r *impatient) timeout() time.Duration {
	switch {
	case r.hangs < 2:
		return patience
	case r.hangs < 8:
		return 250 * time.Millisecond
	}
	return 40 * time.Millisecond
}

var errShorter = errors.New("the time limit is now shorter")

func (r *impatient) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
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
