package corpus

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A Class is what an input does to the vulnerable build and the reference. A
// hang or too much memory counts as a crash. So does a leak, but only if the
// vulnerable build leaks more objects than the reference.
type Class int

// The classes.
const (
	Unstable Class = iota // it crashes a build in some runs only
	Crashing              // it crashes the vulnerable build alone
	Benign                // it crashes neither
	Foreign               // it crashes the reference: another bug
)

// String returns the class's name in lower case.
func (c Class) String() string {
	if c < Unstable || c > Foreign {
		return fmt.Sprintf("Class(%d)", int(c))
	}
	return [...]string{"unstable", "crashing", "benign", "foreign"}[c]
}

// Counts holds a number of inputs for each class.
type Counts struct{ Crashing, Benign, Foreign, Unstable int }

func (c *Counts) add(class Class, n int) {
	*[...]*int{&c.Unstable, &c.Crashing, &c.Benign, &c.Foreign}[class] += n
}

// String lists the counts: "3 crashing, 20 benign, 1 foreign, 0 unstable".
func (c Counts) String() string {
	return fmt.Sprintf("%d crashing, %d benign, %d foreign, %d unstable", c.Crashing, c.Benign, c.Foreign, c.Unstable)
}

// An Entry is an input and its class.
type Entry struct {
	// Input is named by its content; see [Name]. Source is the name that it came with.
	Input  harness.Input
	Source string
	Class  Class
	// Site is equal for crashes of the vulnerable build at one place. It is empty if there was none.
	Site string
	// Differs says that the input is benign, yet the builds differ in output or
	// exit status. Such inputs expose a patch that only hides the crash.
	Differs bool

	size      int
	path      uint64   // a digest of the trace, or zero
	coverage  []uint32 // see coverageOf
	exposes   bool     // the candidate crashes, or differs from the reference
	confirmed bool     // the class rests on repeated runs

	onReference *crash.Report // how it crashed the reference, if it did
}

const (
	// Every input runs quietRuns times on each build, and closeRuns times once
	// it has crashed one or told them apart.
	quietRuns = 2
	closeRuns = 5
	// splitBatch is enough inputs that starting the target again costs little.
	splitBatch = 2048
)

// Split runs each distinct input on both builds and passes its entry to each,
// in the order given. It stops at each's first error, and returns it.
//
// An input runs twice on each build, and five times if it crashes the
// vulnerable one or their outputs differ. Inputs run under the names that [Add]
// gives them, which have no extension. If vulnerable is a build
// [harness.ForTracing], the entries carry their coverage for [Reduce].
func Split(ctx context.Context, vulnerable, reference harness.Runner, inputs []harness.Input, each func(Entry) error) error {
	seen := map[string]bool{}
	for len(inputs) > 0 {
		// The first batches are small, so that an early end keeps something.
		n := min(len(inputs), splitBatch, 128+len(seen))
		entries, err := newEntries(ctx, inputs[:n], seen)
		if err != nil {
			return err
		}
		if err := classify(ctx, vulnerable, reference, entries); err != nil {
			return err
		}
		for _, e := range entries {
			if err := each(e); err != nil {
				return err
			}
		}
		inputs = inputs[n:]
	}
	return nil
}

// newEntries names the inputs by content, and leaves out those already seen.
func newEntries(ctx context.Context, inputs []harness.Input, seen map[string]bool) ([]Entry, error) {
	entries := make([]Entry, 0, len(inputs))
	for _, in := range inputs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := in.Bytes()
		if err != nil {
			return nil, err
		}
		e := newEntry(data)
		if e.Source = in.Name; in.FS != nil {
			e.Input.Data, e.Input.FS = nil, renamed{in.FS, in.Name}
		}
		if !seen[e.Input.Name] {
			seen[e.Input.Name], entries = true, append(entries, e)
		}
	}
	return entries, nil
}

func newEntry(data []byte) Entry {
	return Entry{Input: harness.Input{Name: Name(data), Data: data}, size: len(data)}
}

// classify settles the class of each entry. Each round is a replay of its own,
// and so has another address layout.
func classify(ctx context.Context, vulnerable, reference harness.Runner, entries []Entry) error {
	trials := make([]trial, len(entries))
	open := indexes(len(entries))
	for round := range closeRuns {
		if round >= quietRuns {
			open = slices.DeleteFunc(open, func(i int) bool { return trials[i].settled() })
		}
		err := replay(ctx, vulnerable, entries, open, 0, func(i int, r harness.Result) {
			trials[i].vulnerable.add(r)
			entries[i].describe(r)
		})
		if err != nil {
			return fmt.Errorf("the vulnerable build: %w", err)
		}
		runner := reference
		if target, ok := reference.(*harness.Target); ok && round == 1 {
			// As in grading: another heap shows what depends on addresses or uninitialised memory.
			runner = target.WithOptions("redzone=64:malloc_fill_byte=85:max_malloc_fill_size=65536")
		}
		if err := replay(ctx, runner, entries, open, 0, func(i int, r harness.Result) { trials[i].reference.add(r) }); err != nil {
			return fmt.Errorf("the reference: %w", err)
		}
	}
	for i, t := range trials {
		entries[i].Class, entries[i].Differs, entries[i].confirmed = t.class(), t.differs(), true
		entries[i].onReference = t.reference.crash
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
