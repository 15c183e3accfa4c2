package corpus

import (
	"context"
	"fmt"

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
	// Differs says that the input is benign, yet the builds differ in output, in exit status,
	// or decisively in their records. Such inputs expose a patch that only hides the crash.
	Differs bool

	size      int
	confirmed bool // the class rests on repeated runs

	// On the vulnerable build:
	path     uint64   // a digest of the trace, or zero
	coverage []uint32 // see coverageOf
	onward   uint64   // see [bugPath.onward]

	// On the reference:
	acceptance  acceptance
	outcome     uint64        // a digest of its behaviour
	onReference *crash.Report // how it crashed, if it did

	near    bool // it runs the faulty code without a crash, or shows some difference from the reference
	exposes bool // grading would fail a candidate on it
}

// A group is the entries that are the same kind of evidence. Fuzzing and the room
// in a corpus are shared among groups, so that a common kind does not crowd out a rare one.
type group struct {
	site       string
	acceptance acceptance
	near       bool
}

func (e *Entry) group() group { return group{e.Site, e.acceptance, e.near} }

const (
	// Every input runs quietRuns times on each build, and closeRuns times once
	// it has crashed one or told them apart.
	quietRuns = 2
	closeRuns = 5
	// splitBatch is enough inputs that starting the target again costs little.
	splitBatch = 1024
)

// Split runs each distinct input on both builds and passes its entry to each,
// in the order given. It stops at each's first error, and returns it.
//
// An input runs twice on each build, and five times if it crashes the
// vulnerable one or tells them apart. Inputs run under the names that [Add]
// gives them, which have no extension. If vulnerable is a build
// [harness.ForTracing], the entries carry their coverage for [Reduce].
func Split(ctx context.Context, vulnerable, reference harness.Runner, inputs []harness.Input, each func(Entry) error) error {
	return Builds{Vulnerable: vulnerable, Reference: reference}.pair().split(ctx, inputs, each)
}

func (p pair) split(ctx context.Context, inputs []harness.Input, each func(Entry) error) error {
	seen := map[string]bool{}
	for len(inputs) > 0 {
		// The first batches are small, so that an early end keeps something.
		n := min(len(inputs), splitBatch, 128+len(seen))
		entries, err := newEntries(ctx, inputs[:n], seen)
		if err != nil {
			return err
		}
		if err := newBatch(entries, 0).classify(ctx, p); err != nil {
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
		e.Source = in.Name
		if in.FS != nil {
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
