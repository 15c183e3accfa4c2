package harness

import (
	"context"
	"errors"
	"time"
)

// Impatient returns a runner for a search for crashes, on a build that may hang on anything. Whatever their
// Timeout, it gives inputs two seconds, and ever less as more of them hang. It is not safe for concurrent use.
func Impatient(runner Runner) Runner { return &impatient{Runner: runner} }

type impatient struct {
	Runner
	hangs int
}

// Patience is the time that [Impatient] gives an input at first. A slower crash counts as a hang, since making a task runs it thousands of times.
const Patience = 2 * time.Second

func (r *impatient) timeout() time.Duration {
	switch {
	case r.hangs < 2:
		return Patience
	case r.hangs < 8:
		return 250 * time.Millisecond
	}
	return 40 * time.Millisecond
}

var errShorter = errors.New("the time limit is now shorter")

func (r *impatient) Replay(ctx context.Context, inputs []Input, each func(int, Result) error) error {
	done := make([]bool, len(inputs))
	for {
		var left []Input
		var places []int
		timeout := r.timeout()
		for i, in := range inputs {
			if in.Timeout = timeout; !done[i] {
				left, places = append(left, in), append(places, i)
			}
		}
		err := r.Runner.Replay(ctx, left, func(i int, result Result) error {
			if done[places[i]] = true; result.Limit == TimeLimit {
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
