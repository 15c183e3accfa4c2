package corpus

import (
	"context"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// recent counts keys, and forgets the older half when it holds too many.
type recent[K comparable] struct{ young, old map[K]uint8 }

// count returns how often the key was counted before, up to 255.
func (r *recent[K]) count(key K) int {
	if r.young == nil || len(r.young) >= 1<<18 {
		r.young, r.old = map[K]uint8{}, r.young
	}
	n := max(r.young[key], r.old[key])
	r.young[key] = min(n, 254) + 1
	return int(n)
}

// maxHangs is how many crashing inputs are kept that go over a limit or are far slower than
// the PoCs, unless a PoC hangs. Each costs seconds at every run.
const maxHangs = 2

// explore runs the batch on the vulnerable build, with traces if there are any.
// The end of ctx is no error: it leaves the rest of the batch without runs.
func (c *campaign) explore(ctx context.Context, b *batch, each func(i int, r harness.Result)) error {
	runner := c.vulnerable.main
	if c.traced != nil {
		runner = c.traced
	}
	if err := b.runVulnerable(ctx, runner, indexes(len(b.entries)), each); ctx.Err() == nil {
		return err
	}
	return nil
}

// compareBuilds runs the chosen inputs of an explored batch on the other builds, and pools them by class.
func (c *campaign) compareBuilds(b *batch, chosen []int) error {
	chosen = filter(chosen, func(i int) bool { return b.vulnerable[i].runs > 0 })
	if err := b.runReference(c.graceCtx, c.pair, chosen); err != nil {
		return err
	}
	differing := filter(chosen, func(i int) bool { return b.trial(i).differs() })
	if err := c.maskNoise(b, differing); err != nil {
		return err
	}
	for _, candidate := range c.openCandidates() {
		if err := c.tryCandidate(candidate, b, chosen); err != nil {
			return err
		}
	}
	for _, i := range chosen {
		b.trial(i).describe(&b.entries[i])
		c.bugPath.learn(&b.entries[i])
	}
	for _, i := range chosen {
		e := &b.entries[i]
		e.near = e.near || c.bugPath.passesNear(e)
		isSlow := b.vulnerable[i].limits > 0 || c.timeout > 0 && b.vulnerable[i].longest > c.timeout
		if e.Class == Crashing && isSlow && !c.pocHangs {
			c.hangs++
			if c.hangs > maxHangs {
				c.progress.Seen.add(Crashing, 1)
				continue
			}
		}
		c.keep(*e)
	}
	c.advance(0)
	if c.others != nil {
		return c.others.flush(c.graceCtx)
	}
	if c.opts.Time > 0 && !c.aiming && time.Since(c.confirmed) > confirmEvery {
		return c.confirm()
	}
	return nil
}

// maskNoise gives a second run on the reference to inputs that seem to show a difference.
// Otherwise a target that reports the time would differ on every input, and drown the real ones.
func (c *campaign) maskNoise(b *batch, chosen []int) error {
	once := filter(chosen, func(i int) bool { return b.reference[i].runs == 1 })
	return b.run(c.graceCtx, c.reference.withOtherHeap(), b.reference, once)
}

// keep counts an entry, and puts it in the pool of its class if there is one.
func (c *campaign) keep(e Entry) {
	c.noteForeign(e)
	c.others.add(e)
	c.progress.Seen.add(e.Class, 1)
	switch e.Class {
	case Crashing:
		c.crashing.add(e)
	case Benign:
		c.benign.add(e)
	}
}

// screenInputs screens and pools those of the inputs that are new.
func (c *campaign) screenInputs(ctx context.Context, inputs []harness.Input, timeout time.Duration) error {
	for chunk := range slices.Chunk(inputs, maxBatch) {
		entries, err := newEntries(ctx, chunk, map[string]bool{})
		if err != nil {
			return err
		}
		b := newBatch(filter(entries, func(e Entry) bool { return c.names.count(e.Input.Name) == 0 }), timeout)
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

// confirm splits in full what would be kept, until all that would be kept has been.
func (c *campaign) confirm() error {
	defer func() { c.confirmed = time.Now() }()
	for {
		crashing, benign := c.crashing.unconfirmed(), c.benign.unconfirmed()
		if len(crashing)+len(benign) == 0 {
			return nil
		}
		// The best of each go first, in case the grace runs out.
		for n := 32; len(crashing)+len(benign) > 0; n = min(2*n, 256) {
			i, j := min(len(crashing), n/2), min(len(benign), n)
			if err := c.confirmEntries(slices.Concat(crashing[:i], benign[:j])); err != nil {
				return err
			}
			crashing, benign = crashing[i:], benign[j:]
		}
	}
}

func (c *campaign) confirmEntries(screened []Entry) error {
	b := newBatch(slices.Clone(screened), 0)
	if err := b.classify(c.graceCtx, c.pair); err != nil {
		return err
	}
	byName := map[string]Entry{}
	for i, e := range b.entries {
		if was := screened[i].Class; e.Class != was {
			e.Class = Unstable
			c.progress.Seen.add(was, -1)
			c.progress.Seen.add(Unstable, 1)
		}
		byName[e.Input.Name] = e
	}
	c.crashing.update(Crashing, byName)
	c.benign.update(Benign, byName)
	if c.progress.Stage == Splitting {
		c.advance(len(screened))
	}
	return nil
}
