package harness

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Runner runs inputs on one build. [*Target] is the real one.
type Runner interface {
	// Replay runs each input once and passes its index and result to each, in
	// any order but one call at a time. It stops at each's first error, and returns it.
	Replay(ctx context.Context, inputs []Input, each func(i int, r Result) error) error
}

// RunnerFunc makes a [Runner] of a function that runs one input.
type RunnerFunc func(ctx context.Context, input []byte) (Result, error)

// Replay implements [Runner].
func (f RunnerFunc) Replay(ctx context.Context, inputs []Input, each func(int, Result) error) error {
	for i, in := range inputs {
		if err := ctx.Err(); err != nil {
			return err
		}
		data, err := in.Bytes()
		if err != nil {
			return err
		}
		r, err := f(ctx, data)
		if err != nil {
			return err
		}
		if err := each(i, r); err != nil {
			return err
		}
	}
	return nil
}

// RunOne runs a single input.
func RunOne(ctx context.Context, runner Runner, in Input) (Result, error) {
	var result Result
	err := runner.Replay(ctx, []Input{in}, func(_ int, r Result) error {
		result = r
		return nil
	})
	return result, err
}

// Replay implements [Runner], with all the target's workers.
//
// If the recipe's Run is one plain command and its program was linked with
// $LIB_FUZZING_ENGINE, the program starts once a worker and forks for each
// input. Otherwise, and whenever start-up leaves threads, open files or shared
// memory that forks would get wrong, each input gets a new process.
func (t *Target) Replay(ctx context.Context, inputs []Input, each func(i int, r Result) error) error {
	return t.replay(ctx, inputs, "symbolize=0", each)
}

// WithOptions returns a runner for the target that adds sanitizer options,
// such as "symbolize=1" for a report whose text has names in it.
func (t *Target) WithOptions(options string) Runner { return optionRunner{t, options} }

type optionRunner struct {
	*Target
	options string
}

func (o optionRunner) Replay(ctx context.Context, inputs []Input, each func(int, Result) error) error {
	return o.replay(ctx, inputs, "symbolize=0:"+o.options, each)
}

func (t *Target) replay(ctx context.Context, inputs []Input, options string, each func(int, Result) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	var mu sync.Mutex
	var stopped error
	deliver := func(i int, r Result) error {
		mu.Lock()
		defer mu.Unlock()
		if stopped == nil {
			stopped = each(i, r)
		}
		return stopped
	}
	for range min(cap(t.slots), len(inputs)) {
		group.Go(func() error {
			w := worker{target: t, options: options}
			select {
			case w.slot = <-t.slots:
				defer func() { t.slots <- w.slot }()
			case <-ctx.Done():
				return ctx.Err()
			}
			defer w.stop()
			for {
				i := int(next.Add(1)) - 1
				if i >= len(inputs) {
					return nil
				}
				r, err := w.run(ctx, inputs[i])
				if err != nil {
					return fmt.Errorf("running input %s: %w", inputs[i].Name, err)
				}
				if err := deliver(i, r); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
