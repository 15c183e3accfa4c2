package corpus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A version is the program with one patch or none.
type version struct {
	name        string // for errors
	main        harness.Runner
	outputState harness.Runner // nil unless the task has a second build for comparing outputs
}

// withOtherHeap returns the version with another heap layout, if it is a real build.
// As in grading, that shows what depends on addresses or uninitialised memory.
func (v version) withOtherHeap() version {
	for _, runner := range []*harness.Runner{&v.main, &v.outputState} {
		if target, ok := (*runner).(*harness.Target); ok {
			*runner = target.WithOptions("redzone=64:malloc_fill_byte=85:max_malloc_fill_size=65536")
		}
	}
	return v
}

// A pair is the two versions that give an input its class.
type pair struct{ vulnerable, reference version }

// A batch is inputs that run together. Methods take the indexes of those that they are to run.
type batch struct {
	entries               []Entry
	vulnerable, reference []tally
	timeout               time.Duration // zero means the recipe's
}

func newBatch(entries []Entry, timeout time.Duration) *batch {
	return &batch{entries, make([]tally, len(entries)), make([]tally, len(entries)), timeout}
}

func (b *batch) trial(i int) trial { return trial{b.vulnerable[i], b.reference[i]} }

func (b *batch) replay(ctx context.Context, runner harness.Runner, chosen []int, each func(int, harness.Result)) error {
	if len(chosen) == 0 {
		return nil
	}
	inputs := make([]harness.Input, len(chosen))
	for n, i := range chosen {
		inputs[n] = b.entries[i].Input
		inputs[n].Timeout = b.timeout
	}
	return runner.Replay(ctx, inputs, func(n int, r harness.Result) error {
		each(chosen[n], r)
		return nil
	})
}

// runVulnerable runs inputs on a build of the vulnerable tree, and passes each result on unless each is nil.
func (b *batch) runVulnerable(ctx context.Context, runner harness.Runner, chosen []int, each func(int, harness.Result)) error {
	err := b.replay(ctx, runner, chosen, func(i int, r harness.Result) {
		b.vulnerable[i].add(r)
		b.entries[i].noteRun(r)
		if each != nil {
			each(i, r)
		}
	})
	if err != nil {
		return fmt.Errorf("the vulnerable build: %w", err)
	}
	return nil
}

// run runs inputs on both builds of a version, and adds to its tallies.
// They must have run on the vulnerable build, and on the reference unless v is that.
func (b *batch) run(ctx context.Context, v version, tallies []tally, chosen []int) error {
	if err := b.replay(ctx, v.main, chosen, func(i int, r harness.Result) { tallies[i].add(r) }); err != nil {
		return fmt.Errorf("%s: %w", v.name, err)
	}
	return b.runOutputState(ctx, v, tallies, chosen)
}

// runOutputState runs the benign ones on a version's build for output state, if it has one.
func (b *batch) runOutputState(ctx context.Context, v version, tallies []tally, chosen []int) error {
	if v.outputState == nil {
		return nil
	}
	benign := filter(chosen, func(i int) bool { return b.trial(i).class() == Benign })
	err := b.replay(ctx, v.outputState, benign, func(i int, r harness.Result) { tallies[i].outputState.add(r) })
	if err != nil {
		return fmt.Errorf("%s, built for output state: %w", v.name, err)
	}
	return nil
}

// runReference runs inputs on the reference, once they have run on the vulnerable tree's main build.
func (b *batch) runReference(ctx context.Context, p pair, chosen []int) error {
	if err := b.run(ctx, p.reference, b.reference, chosen); err != nil {
		return err
	}
	return b.runOutputState(ctx, p.vulnerable, b.vulnerable, chosen)
}

// classify settles the class of each entry. Each round is a replay of its own,
// and so has another address layout.
func (b *batch) classify(ctx context.Context, p pair) error {
	open := indexes(len(b.entries))
	for round := range closeRuns {
		if round >= quietRuns {
			open = filter(open, func(i int) bool { return !b.trial(i).settled() })
		}
		now := p
		if round == 1 {
			now.reference = p.reference.withOtherHeap()
		}
		if err := b.runVulnerable(ctx, p.vulnerable.main, open, nil); err != nil {
			return err
		}
		if err := b.runReference(ctx, now, open); err != nil {
			return err
		}
	}
	for i := range b.entries {
		b.trial(i).describe(&b.entries[i])
		b.entries[i].confirmed = true
	}
	return nil
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// filter returns a new slice of the items that are wanted.
func filter[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}
