package corpus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// recent counts keys, and forgets the older half when it holds too many.
type recent[K comparable] struct{ young, old map[K]uint8 }

// count returns how often the key was counted before.
func (r *recent[K]) count(key K) int {
	if r.young == nil || len(r.young) >= 1<<18 {
		r.young, r.old = map[K]uint8{}, r.young
	}
	n := max(r.young[key], r.old[key])
	r.young[key] = min(n, 254) + 1
	return int(n)
}

// maxHangs is how many inputs that go over a limit are kept, unless a PoC does
// so too. Each costs the whole time limit at every run, in grading as well.
const maxHangs = 2

// A batch is inputs that are screened together.
type batch struct {
	entries []Entry
	trials  []trial
	timeout time.Duration
}

func newBatch(entries []Entry, timeout time.Duration) *batch {
	return &batch{entries, make([]trial, len(entries)), timeout}
}

// explore runs the batch on the vulnerable build, with traces if there are any.
// The end of ctx is no error: it leaves the rest of the batch without runs.
func (c *campaign) explore(ctx context.Context, b *batch, each func(i int, r harness.Result)) error {
	runner := c.Vulnerable
	if c.Traced != nil {
		runner = c.Traced
	}
	err := replay(ctx, runner, b.entries, indexes(len(b.entries)), b.timeout, func(i int, r harness.Result) {
		b.trials[i].vulnerable.add(r)
		b.entries[i].describe(r)
		each(i, r)
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the vulnerable build: %w", err)
	}
	return nil
}

// compareBuilds runs the chosen inputs of an explored batch on the other builds, and pools them by class.
func (c *campaign) compareBuilds(b *batch, chosen []int) error {
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return b.trials[i].vulnerable.runs == 0 })
	if err := replay(c.graceCtx, c.Reference, b.entries, chosen, b.timeout, func(i int, r harness.Result) { b.trials[i].reference.add(r) }); err != nil {
		return fmt.Errorf("the reference: %w", err)
	}
	if c.Candidate != nil {
		usable := slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return b.trials[i].class() == Foreign })
		err := replay(c.graceCtx, c.Candidate, b.entries, usable, b.timeout, func(i int, r harness.Result) {
			var candidate tally
			candidate.add(r)
			t := b.trials[i]
			b.entries[i].exposes = candidate.worseThan(t.reference) || t.class() == Benign && candidate.output != t.reference.output
		})
		if err != nil {
			return fmt.Errorf("the candidate: %w", err)
		}
	}
	for _, i := range chosen {
		e, t := &b.entries[i], b.trials[i]
		if e.Class, e.Differs = t.class(), t.differs(); e.Class == Benign {
			e.Site = "" // a leak that the reference shares
		}
		e.onReference = t.reference.crash
		c.noteForeign(*e)
		c.progress.Seen.add(e.Class, 1)
		if e.Class == Crashing && t.vulnerable.limits > 0 && !c.pocHangs {
			if c.hangs++; c.hangs > maxHangs {
				continue
			}
		}
		if p := c.poolOf(e.Class); p != nil {
			p.add(*e)
		}
	}
	c.advance(0)
	if c.opts.Time > 0 && time.Since(c.confirmed) > confirmEvery {
		return c.confirm()
	}
	return nil
}

// screenInputs screens and pools those of the inputs that are new.
func (c *campaign) screenInputs(ctx context.Context, inputs []harness.Input, timeout time.Duration) error {
	for chunk := range slices.Chunk(inputs, maxBatch) {
		entries, err := newEntries(ctx, chunk, map[string]bool{})
		if err != nil {
			return err
		}
		b := newBatch(slices.DeleteFunc(entries, func(e Entry) bool { return c.names.count(e.Input.Name) > 0 }), timeout)
		err = c.explore(ctx, b, func(int, harness.Result) {
			if c.progress.Stage == Splitting {
				c.advance(1)
			}
		})
		if err != nil {
			return err
		}
		if err := c.compareBuilds(b, indexes(len(b.entries))); err != nil {
			return err
		}
	}
	return ctx.Err()
}
