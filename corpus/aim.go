package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// evidencePerPatch is the most inputs that one batch gives against a patch.
const evidencePerPatch = 4

// Aim fuzzes against patches that a task's corpora do not reject, until an input
// tells each from the reference or the budget of opts ends. It returns only
// those inputs, a few for each patch, to add to the corpora. Against a patch that
// no input fails, it returns any that it found on which grading would be in doubt.
//
// All patches share the directed stage, which gets half of the budget. libFuzzer
// then runs on each that is left. Options.Seeds should hold the task's corpora;
// Options.Candidate is not read. The corpus is never nil.
func Aim(ctx context.Context, builder Builder, reference []byte, pocs []harness.Input, patches [][]byte, opts Options) (found *Corpus, err error) {
	if len(patches) == 0 || !opts.fuzzes() {
		return &Corpus{}, nil
	}
	if len(reference) == 0 {
		return &Corpus{}, errors.New("there is no reference fix to tell the patches from")
	}
	set := &buildSet{builder: builder}
	defer func() { err = errors.Join(err, set.close()) }()
	builds, err := set.buildPair(ctx, reference, pocs, opts)
	if err != nil {
		return &Corpus{}, err
	}
	c, err := builds.startCampaign(ctx, pocs, opts)
	if err != nil {
		return &Corpus{}, err
	}
	defer c.stop()
	c.aiming = true
	for i, diff := range patches {
		v, err := set.buildVersion(ctx, fmt.Sprint("patch ", i+1), diff)
		if err != nil {
			return &Corpus{}, err
		}
		c.candidates = append(c.candidates, &candidate{version: v, diff: diff})
	}
	err = c.aim(ctx, set)
	found = c.corpus(c.evidence(Crashing), c.evidence(Benign))
	found.Notes = append(set.notes, found.Notes...)
	return found, cmp.Or(ctx.Err(), err)
}

// A candidate is a patch to find fault with.
type candidate struct {
	version
	diff []byte
	// When aiming, evidence holds the inputs that show its worst contrast so far.
	evidence []Entry
	worst    contrast
}

// openCandidates returns those that are still worth running.
func (c *campaign) openCandidates() []*candidate {
	return filter(c.candidates, func(p *candidate) bool { return p.worst != decisive })
}

// done reports whether there is nothing left to seek.
func (c *campaign) done() bool {
	return c.aiming && len(c.openCandidates()) == 0 || c.others != nil && c.others.enough
}

func (c *campaign) aim(ctx context.Context, set *buildSet) error {
	if err := c.screenInputs(ctx, c.opts.Seeds, 0); err != nil {
		return err
	}
	share := c.opts.budget()
	if c.opts.Only == "" {
		share = share.part(2)
	}
	if c.opts.runs(Directed) {
		if err := c.direct(ctx, share); err != nil {
			return err
		}
	}
	if !c.opts.runs(Undirected) {
		return nil
	}
	open := c.openCandidates()
	for _, p := range open {
		if p.worst == decisive {
			continue // fuzzing an earlier one exposed it
		}
		f, err := c.libFuzzerFor(ctx, set, p)
		switch {
		case err != nil:
			return err
		case f == nil && c.opts.runs(Directed):
			return c.direct(ctx, share)
		case f == nil:
			return nil
		}
		if err := f.fuzz(ctx, share.part(len(open))); err != nil {
			return err
		}
	}
	return nil
}

// libFuzzerFor builds a candidate for libFuzzer. It returns nil if that cannot be had.
func (c *campaign) libFuzzerFor(ctx context.Context, set *buildSet, p *candidate) (*libFuzzer, error) {
	target, err := set.buildOptional(ctx, p.diff, harness.ForFuzzing)
	if target == nil {
		return nil, err
	}
	f, err := c.newLibFuzzer(ctx, target, true)
	if f != nil {
		f.enough = func() bool { return p.worst == decisive }
	}
	return f, err
}

// tryCandidate runs inputs on a candidate, once they have run on both builds, and marks those on which it departs.
func (c *campaign) tryCandidate(p *candidate, b *batch, chosen []int) error {
	tallies := make([]tally, len(b.entries))
	contrastOf := func(i int) contrast { return b.trial(i).contrast(tallies[i]) }
	usable := filter(chosen, func(i int) bool { return b.trial(i).class() != Foreign })
	if err := b.run(c.graceCtx, p.version, tallies, usable); err != nil {
		return err
	}
	departing := filter(usable, func(i int) bool { return contrastOf(i) != same })
	if err := c.maskNoise(b, departing); err != nil {
		return err
	}
	for _, i := range departing {
		e := &b.entries[i]
		e.exposes = e.exposes || contrastOf(i) == decisive
		e.near = e.near || contrastOf(i) != same // one edit more may make it decisive
	}
	if !c.aiming {
		return nil
	}
	// The worst first, and of those the smallest, which are the easiest to read.
	departing = filter(departing, func(i int) bool { return contrastOf(i) > max(p.worst, harmless) })
	slices.SortStableFunc(departing, func(i, j int) int {
		return cmp.Or(cmp.Compare(contrastOf(j), contrastOf(i)), cmp.Compare(b.entries[i].size, b.entries[j].size))
	})
	var suspects []Entry
	for _, i := range departing[:min(len(departing), evidencePerPatch)] {
		suspects = append(suspects, b.entries[i])
	}
	return c.confirmEvidence(p, suspects)
}

// confirmEvidence splits inputs in full, and keeps those on which the candidate departs again.
func (c *campaign) confirmEvidence(p *candidate, suspects []Entry) error {
	b, tallies := newBatch(suspects, 0), make([]tally, len(suspects))
	if err := b.classify(c.graceCtx, c.pair); err != nil {
		return err
	}
	if err := b.run(c.graceCtx, p.version, tallies, indexes(len(suspects))); err != nil {
		return err
	}
	for i, e := range b.entries {
		switch found := b.trial(i).contrast(tallies[i]); {
		case found > max(p.worst, harmless):
			p.worst, p.evidence = found, []Entry{e}
		case found == p.worst && found > harmless:
			p.evidence = append(p.evidence, e)
		}
	}
	return nil
}

// evidence returns the distinct inputs of one class that were found against the candidates.
func (c *campaign) evidence(class Class) []Entry {
	var all []Entry
	for _, p := range c.candidates {
		all = append(all, filter(p.evidence, func(e Entry) bool { return e.Class == class })...)
	}
	return Reduce(all, len(all))
}
