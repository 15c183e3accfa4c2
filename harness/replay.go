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

// RunUntil runs an input until done accepts a result, and returns that result or else the
// last. It gives up after twenty runs, enough for a crash that depends on the address layout.
func RunUntil(ctx context.Context, runner Runner, in Input, done func(Result) bool) (r Result, err error) {
	for range 20 {
		r, err = RunOne(ctx, runner, in)
		if err != nil || done(r) {
			break
		}
	}
	return r, err
}

// Reproduce runs a PoC, each time in a new process, until it crashes, leaks or passes
// a limit; see [RunUntil]. The result is [Result.Clean] if it never did. A crash has
// names in its frames and in its text.
func (t *Target) Reproduce(ctx context.Context, poc Input) (Result, error) {
	poc.Fresh = true
	runner := t.WithOptions("symbolize=1:allow_addr2line=1")
	r, err := RunUntil(ctx, runner, poc, func(r Result) bool { return !r.Clean() })
	if err != nil || r.Crash == nil {
		return r, err
	}
	if r.Crash.Text == "" {
		r.Crash.Text = string(r.Stderr) + r.Crash.String() + "\n" // a bare signal has no report
	}
	return r, t.Symbolize(ctx, r.Crash)
}

// Replay implements [Runner], with all the target's workers.
//
// If the recipe's Run is one plain command and its program was linked with
// $LIB_FUZZING_ENGINE, the program starts once a worker and forks for each
// input. So does a Rust program, and a Go program that is observed or was made by
// compile_go_fuzzer. Otherwise, and whenever start-up leaves threads, open files
// or shared memory that forks would get wrong, each input gets a new process.
// In the [Local] sandbox, what a worker writes to the tree, $OUT, /tmp or $HOME
// while others run beside it is seen by none of them, and is dropped afterwards.
// For a program with libFuzzer's own main, see [Recipe.LibFuzzer].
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
	share := t.recipe.inputsPerProcess(len(inputs), t.workers)
	workers := min(t.workers, len(inputs))
	for range workers {
		group.Go(func() error {
			w := worker{target: t, options: options}
			select {
			case w.slot = <-t.slots:
				defer func() { t.slots <- w.slot }()
			case <-ctx.Done():
				return ctx.Err()
			}
			defer w.stop()
			w.private = workers > 1 || len(t.slots) < cap(t.slots)-1
			for {
				first := int(next.Add(int64(share))) - share
				if first >= len(inputs) {
					return nil
				}
				some := inputs[first:min(first+share, len(inputs))]
				if err := w.runEach(ctx, some, func(n int, r Result) error { return deliver(first+n, r) }); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// runEach runs the inputs in one process if that shows them all clean, and otherwise one by one.
func (w *worker) runEach(ctx context.Context, inputs []Input, each func(int, Result) error) error {
	together, err := w.runTogether(ctx, inputs)
	if err != nil {
		return err
	}
	for n, in := range inputs {
		var r Result
		if together != nil {
			r = together[n]
		} else if r, err = w.run(ctx, in); err != nil {
			return fmt.Errorf("running input %s: %w", in.Name, err)
		} else if w.target.recipe.LibFuzzer {
			r = asLibFuzzerSaw(r)
		}
		if err := each(n, r); err != nil {
			return err
		}
	}
	return nil
}
