package corpus

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// The limits of the directed stage. None depends on the clock or the number of
// workers, so a seed fixes the inputs.
const (
	firstBatch, maxBatch = 64, 512
	maxBatchBytes        = 32 << 20
	activeParents        = 6
	outputsPerPath       = 8
)

// A directedStage fuzzes after ConcFuzz. It makes variants of a few parents at a
// time: the PoCs, always, and in turn the variants that crash by a new path, tell
// the builds apart, or run the faulty code without a crash.
type directedStage struct {
	*campaign
	editor
	roots, active  []*parent
	stems          [][]byte // the PoCs, and what completing them has led to
	waiting        waiting
	paths, outputs recent[uint64]
	hits           map[string]int // how many variants crashed at each site
}

// A variant is where an input came from, and how many branches it shared with that.
type variant struct {
	parent   *parent
	edit     edit
	followed int
}

// direct runs the directed stage, or goes on with it.
func (c *campaign) direct(ctx context.Context, limit budget) error {
	c.begin(Directed)
	stage, cancel := limit.context(ctx)
	defer cancel()
	if c.directed == nil {
		c.directed = newDirectedStage(c)
	}
	if err := c.directed.complete(ctx, limit); err != nil {
		return err
	}
	if err := c.directed.shorten(ctx, limit); err != nil {
		return err
	}
	if err := c.directed.takeFromPools(); err != nil {
		return err
	}
	for size := firstBatch; stage.Err() == nil && !c.done(); size = min(2*size, maxBatch) {
		n := size
		if limit.runs > 0 {
			n = min(n, limit.runs-c.progress.Runs)
		}
		if n <= 0 {
			break
		}
		if err := c.directed.step(stage, n); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func newDirectedStage(c *campaign) *directedStage {
	d := &directedStage{campaign: c, hits: map[string]int{}}
	d.editor = editor{rand: rand.New(rand.NewPCG(c.opts.Seed, 0)), words: c.words}
	for _, poc := range c.pocs {
		c.names.count(poc.Input.Name)
		d.roots = append(d.roots, newParent(poc.Input.Data, poc.Site))
		d.donors, d.stems = append(d.donors, poc.Input.Data), append(d.stems, poc.Input.Data)
	}
	return d
}

// takeFromPools takes parents, and material for edits, from the seeds and from what libFuzzer has found.
func (d *directedStage) takeFromPools() error {
	for _, e := range slices.Concat(Reduce(d.crashing.entries, 32), Reduce(d.benign.entries, 96)) {
		if e.size > maxDonor {
			continue
		}
		data, err := e.Input.Bytes()
		if err != nil {
			return err
		}
		d.addDonor(data)
		d.waiting.add(d.rand, &e, data)
	}
	return nil
}

// rotate replaces the parents that have had their turn, and gets the traces of the
// new ones. Those of waiting inputs are not kept, for their size.
func (d *directedStage) rotate(ctx context.Context) error {
	d.active = slices.DeleteFunc(d.active, (*parent).spent)
	for len(d.active) < activeParents {
		p := d.waiting.take(d.rand)
		if p == nil {
			break
		}
		d.active = append(d.active, p)
	}
	untraced := filter(slices.Concat(d.roots, d.active), func(p *parent) bool {
		return p.made == 0 && p.trace == nil && d.traced != nil
	})
	var entries []Entry
	for _, p := range untraced {
		entries = append(entries, newEntry(p.data))
	}
	return d.explore(ctx, newBatch(entries, d.timeout), func(i int, r harness.Result) { untraced[i].trace = r.Trace })
}

// step makes, runs and learns from n variants.
func (d *directedStage) step(ctx context.Context, n int) error {
	if err := d.rotate(ctx); err != nil {
		return err
	}
	entries, variants := d.makeVariants(n)
	b := newBatch(entries, d.timeout)
	err := d.explore(ctx, b, func(i int, r harness.Result) {
		variants[i].followed = commonPrefix(variants[i].parent.trace, r.Trace)
		d.advance(1)
	})
	if err != nil {
		return err
	}
	var chosen []int
	novel := make([]bool, len(entries))
	for i := range entries {
		e := &entries[i]
		d.hits[e.Site]++
		novel[i] = e.path == 0 || d.paths.count(e.path) == 0
		// Without traces, one edit away from a crash is the best sign of being near it.
		e.near = d.traced == nil && e.Site == "" && variants[i].parent.site != ""
		if d.worthComparing(e, b.vulnerable[i]) || novel[i] {
			chosen = append(chosen, i)
		}
	}
	if err := d.compareBuilds(b, chosen); err != nil {
		return err
	}
	for i, v := range variants {
		hangs := b.vulnerable[i].limits > 0 && d.timeout != 0
		d.learn(v, &entries[i], novel[i], hangs)
	}
	return nil
}

// worthComparing reports whether a variant that repeats a path should run on the other
// builds. Data alone can tell the builds apart, so they get the first few behaviours
// of each path, all crashes at a site that has not filled a corpus, and a sample of the rest.
func (d *directedStage) worthComparing(e *Entry, run tally) bool {
	newBehaviour := d.outputs.count(e.path^run.main.digest()) == 0 && d.outputs.count(^e.path) < outputsPerPath
	rareSite := e.Site != "" && d.hits[e.Site] <= d.crashing.size
	// The traced build says little of what a candidate, or a build for output state, will do.
	unpredictable := len(d.candidates) > 0 || d.reference.outputState != nil && e.Site == ""
	unpredictable = unpredictable || d.others != nil && d.others.ofCandidate
	return newBehaviour || rareSite || unpredictable || d.rand.IntN(8) == 0
}

// learn rewards the edit that made a variant if that was a find, and lets the variant become a parent.
func (d *directedStage) learn(v variant, e *Entry, novel, hangs bool) {
	// Falling back from a rare crash site to a commoner one is no find.
	fellBack := v.parent.site != "" && d.hits[e.Site] > d.hits[v.parent.site]
	validNearMiss := e.near && e.acceptance == accepted
	found := novel && (e.Class == Crashing && !fellBack || e.Differs || validNearMiss)
	v.parent.learn(v.edit, v.followed, found)
	d.reward(v.edit, found)
	if !hangs && (novel || d.waiting.lacks(e)) {
		d.waiting.add(d.rand, e, e.Input.Data)
	}
	if found && e.acceptance == accepted {
		d.addDonor(e.Input.Data)
	}
}

// makeVariants returns up to n inputs that have not been tried. A quarter come from the PoCs.
func (d *directedStage) makeVariants(n int) (entries []Entry, variants []variant) {
	for bytes, tries := 0, 0; len(entries) < n && bytes < maxBatchBytes && tries < 16*n; tries++ {
		from := d.active
		if len(from) == 0 || d.rand.IntN(4) == 0 {
			from = d.roots
		}
		p := pick(d.rand, from)
		data, edit := p.next(&d.editor)
		if e := newEntry(data); d.names.count(e.Input.Name) == 0 {
			entries, variants = append(entries, e), append(variants, variant{parent: p, edit: edit})
			bytes += len(data)
		}
	}
	return entries, variants
}

func commonPrefix(a, b []uint32) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
