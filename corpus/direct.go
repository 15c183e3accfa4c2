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
	maxWaiting           = 1024 // inputs of one class that may yet become parents
	maxWaitingBytes      = 16 << 20
)

// A directedStage is the directed stage, after ConcFuzz. It makes variants of a few
// parents at a time: the PoCs, always, and in turn the variants that crash by
// a new path or tell the builds apart.
type directedStage struct {
	*campaign
	editor
	roots, active         []*parent
	crashers, differences waiting
	paths, outputs        recent[uint64]
}

// A variant is where an input came from, and how many branches it shared with that.
type variant struct {
	parent   *parent
	edit     edit
	followed int
}

func (c *campaign) direct(ctx context.Context, limit budget) error {
	c.begin(Directed)
	stage, cancel := limit.context(ctx)
	defer cancel()
	d := &directedStage{campaign: c, editor: editor{rand: rand.New(rand.NewPCG(c.opts.Seed, 0)), words: c.words}}
	if err := d.start(); err != nil {
		return err
	}
	for size := firstBatch; stage.Err() == nil && (limit.runs == 0 || c.progress.Runs < limit.runs); size = min(2*size, maxBatch) {
		n := size
		if limit.runs > 0 {
			n = min(n, limit.runs-c.progress.Runs)
		}
		if err := d.step(stage, n); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// start makes parents of the PoCs, and takes from the seeds more parents and material for edits.
func (d *directedStage) start() error {
	for _, poc := range d.pocs {
		d.names.count(poc.Input.Name)
		d.roots = append(d.roots, newParent(poc.Input.Data))
		d.donors = append(d.donors, poc.Input.Data)
	}
	for _, e := range slices.Concat(Reduce(d.crashing.entries, 32), Reduce(d.benign.entries, 96)) {
		if e.size > maxDonor {
			continue
		}
		data, err := e.Input.Bytes()
		if err != nil {
			return err
		}
		d.donors = append(d.donors, data)
		d.queueParent(e, data)
	}
	return nil
}

func (d *directedStage) queueParent(e Entry, data []byte) {
	switch {
	case e.Class == Crashing:
		d.crashers.add(d.rand, data)
	case e.Differs:
		d.differences.add(d.rand, data)
	}
}

// rotate replaces the parents that have had their turn.
func (d *directedStage) rotate() {
	d.active = slices.DeleteFunc(d.active, (*parent).spent)
	for len(d.active) < activeParents && len(d.crashers.inputs)+len(d.differences.inputs) > 0 {
		from := &d.crashers
		if len(from.inputs) == 0 || len(d.differences.inputs) > 0 && d.rand.IntN(4) == 0 {
			from = &d.differences
		}
		d.active = append(d.active, newParent(from.take(d.rand)))
	}
}

// traceParents gets the trace of each new parent. Those of waiting inputs are not kept, for their size.
func (d *directedStage) traceParents(ctx context.Context) error {
	var entries []Entry
	var parents []*parent
	for _, p := range slices.Concat(d.roots, d.active) {
		if p.made == 0 && p.trace == nil && d.Traced != nil {
			entries, parents = append(entries, newEntry(p.data)), append(parents, p)
		}
	}
	return d.explore(ctx, newBatch(entries, d.timeout), func(i int, r harness.Result) { parents[i].trace = r.Trace })
}

// step makes, runs and learns from n variants.
func (d *directedStage) step(ctx context.Context, n int) error {
	d.rotate()
	if err := d.traceParents(ctx); err != nil {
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

	// Most variants repeat a path. Data alone can tell the builds apart, so the
	// reference still gets the first few outputs of each path, and a sample of the rest.
	var chosen []int
	novel := make([]bool, len(entries))
	for i, e := range entries {
		novel[i] = e.path == 0 || d.paths.count(e.path) == 0
		newOutput := d.outputs.count(e.path^b.trials[i].vulnerable.output) == 0 && d.outputs.count(^e.path) < outputsPerPath
		if novel[i] || newOutput || d.rand.IntN(8) == 0 {
			chosen = append(chosen, i)
		}
	}
	if err := d.compareBuilds(b, chosen); err != nil {
		return err
	}
	for i, v := range variants {
		e, run := entries[i], b.trials[i].vulnerable
		v.parent.learn(v.edit, v.followed, novel[i] && (e.Class == Crashing || e.Differs))
		d.reward(v.edit, novel[i] && (e.Class == Crashing || e.Differs))
		if novel[i] && (run.limits == 0 || d.timeout == 0) {
			d.queueParent(e, e.Input.Data)
		}
	}
	return nil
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

// waiting is a bounded sample of inputs.
type waiting struct {
	inputs [][]byte
	bytes  int
}

func (w *waiting) add(r *rand.Rand, data []byte) {
	for len(w.inputs) > 0 && (len(w.inputs) >= maxWaiting || w.bytes+len(data) > maxWaitingBytes) {
		w.remove(r.IntN(len(w.inputs)))
	}
	w.inputs, w.bytes = append(w.inputs, data), w.bytes+len(data)
}

// take removes the smaller of two inputs, which keeps generations from growing.
func (w *waiting) take(r *rand.Rand) []byte {
	i, j := r.IntN(len(w.inputs)), r.IntN(len(w.inputs))
	if len(w.inputs[j]) < len(w.inputs[i]) {
		i = j
	}
	return w.remove(i)
}

func (w *waiting) remove(i int) []byte {
	data := w.inputs[i]
	w.inputs, w.bytes = slices.Delete(w.inputs, i, i+1), w.bytes-len(data)
	return data
}
