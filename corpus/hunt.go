package corpus

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/patchbench/patchbench/harness"
)

const (
	huntedCrashes = 64
	huntRoots     = 8 // seeds that edits start from
)

// Hunt fuzzes the builder's unpatched tree from opts.Seeds, with no PoC and no reference, and returns
// inputs that crashed or hung it, spread over the places where they did. Each has run only once.
//
// It uses libFuzzer, or where that cannot be had, edits guided by traces; a note then says so.
// With no budget it only runs the seeds. Options.Only and Options.Candidate are not read. The corpus is never nil.
func Hunt(ctx context.Context, builder Builder, opts Options) (found *Corpus, err error) {
	start := []harness.Input{{Name: "word", Data: []byte("word")}}
	words, err := opts.check(start)
	if err != nil {
		return &Corpus{}, err
	}
	set := &buildSet{builder: builder}
	defer func() { err = errors.Join(err, set.close()) }()
	vulnerable, err := set.buildVersion(ctx, "the tree", nil)
	if err != nil {
		return &Corpus{}, err
	}
	// Against a reference that nothing crashes, every crash is the bug.
	flawless := harness.RunnerFunc(func(context.Context, []byte) (harness.Result, error) { return harness.Result{}, nil })
	c := &campaign{
		pair: Builds{Vulnerable: harness.Impatient(vulnerable.main), Reference: flawless}.pair(),
		opts: opts, words: words, graceCtx: ctx, timeout: harness.Patience, confirmed: time.Now(),
	}
	c.crashing.size, c.benign.size = cmp.Or(opts.MaxCrashing, huntedCrashes), DefaultMaxBenign
	c.begin(Splitting)
	if err = c.screenInputs(ctx, append(start, opts.Seeds...), c.timeout); err == nil && opts.fuzzes() {
		err = c.hunt(ctx, set)
	}
	found = c.corpus(Reduce(c.crashing.entries, c.crashing.size), nil)
	found.Notes = append(set.notes, found.Notes...)
	return found, cmp.Or(ctx.Err(), err)
}

func (c *campaign) hunt(ctx context.Context, set *buildSet) error {
	target, err := set.buildOptional(ctx, nil, harness.ForFuzzing)
	if target != nil {
		var f *libFuzzer
		if f, err = c.newLibFuzzer(ctx, target, false); f != nil {
			return f.fuzz(ctx, c.opts.budget())
		}
	}
	if err != nil {
		return err
	}
	traced, err := set.buildOptional(ctx, nil, harness.ForTracing)
	if traced != nil {
		c.traced = traced
	}
	for _, e := range Reduce(c.benign.entries, huntRoots) {
		data, readErr := e.Input.Bytes()
		c.pocs, err = append(c.pocs, newEntry(data)), errors.Join(err, readErr)
	}
	if err != nil || len(c.pocs) == 0 { // every seed crashes it
		return err
	}
	return c.direct(ctx, c.opts.budget())
}
