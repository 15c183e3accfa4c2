package judge

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

const (
	// PoCRuns is the fewest runs of a PoC, which may crash only sometimes.
	PoCRuns = 10
	// crashRepeats is how often an input runs alone before a crash that it showed once is put down to chance.
	crashRepeats = 30
)

// OtherHeap holds the sanitizer options that give a run another layout and filling of the heap.
const OtherHeap = "redzone=64:malloc_fill_byte=85:max_malloc_fill_size=65536"

// RunsToCatch returns how many runs miss, less than once in a thousand, a crash that came hits times in runs.
func RunsToCatch(hits, runs int) int {
	if hits == 0 || hits >= runs {
		return 1
	}
	const most = 100
	needed := math.Log(0.001) / math.Log(1-float64(hits)/float64(runs))
	return min(most, max(PoCRuns, int(math.Ceil(needed))))
}

// alone returns a runner that runs one input at a time. Only a real target has neighbours and a machine to
// disturb it, so of any other runner isTarget is false, and one report is enough.
func alone(runner harness.Runner) (_ harness.Runner, isTarget bool) {
	if target, ok := runner.(*harness.Target); ok {
		return target.OneAtATime(), true
	}
	return runner, false
}

var errFound = errors.New("found")

// findAmong runs the inputs until one's result is wanted. It returns that one's index, or -1 and the last result.
func findAmong(ctx context.Context, runner harness.Runner, inputs []harness.Input,
	wanted func(int, harness.Result) bool,
) (at int, result harness.Result, err error) {
	at = -1
	err = runner.Replay(ctx, inputs, func(i int, r harness.Result) error {
		if result = r; wanted(i, r) {
			at = i
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return at, result, err
}

// repeated returns an input n times, each for a new process with an address layout of its own.
func repeated(in harness.Input, n int) []harness.Input {
	in.Fresh = true
	return slices.Repeat([]harness.Input{in}, n)
}

// Confirmed returns a runner, with more sanitizer options if any, for a build that is expected to run cleanly.
// A crash or a limit reaches the caller only once it has come again with no other input running; otherwise a
// clean run stands in its place. So neither a neighbour nor the machine can get an input set aside.
func Confirmed(runner harness.Runner, options string) harness.Runner {
	target, ok := runner.(*harness.Target)
	if !ok {
		return runner
	}
	return confirmed{together: target.WithOptions(options), alone: target.OneAtATime().WithOptions(options)}
}

type confirmed struct{ together, alone harness.Runner }

func (c confirmed) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	type suspect struct{ index, repeats int }
	var suspects []suspect
	err := c.together.Replay(ctx, inputs, func(i int, r harness.Result) error {
		switch {
		case r.Limit != "":
			suspects = append(suspects, suspect{i, 1})
		case Fatal(r):
			suspects = append(suspects, suspect{i, crashRepeats})
		default:
			return each(i, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, s := range suspects {
		again := append([]harness.Input{inputs[s.index]}, repeated(inputs[s.index], s.repeats)...)
		_, r, err := findAmong(ctx, c.alone, again, func(_ int, r harness.Result) bool { return Fatal(r) })
		if err != nil {
			return err
		}
		if err := each(s.index, r); err != nil {
			return err
		}
	}
	return nil
}
