package corpus

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// A Fuzzer finds the inputs with which a grader of package validate tries each patch. It is a [harness.Fuzzer].
type Fuzzer struct {
	// Options give the budget for each candidate; the job without one gets half as much. MaxCrashing and MaxBenign
	// are the most new inputs of a job; zero means a few hundred. Candidate is not read.
	Options
	// Keep, if set, is a folder to add what is found to, under crashing, benign and other.
	Keep string
}

// The most new inputs of one job. Every candidate is run on all of them, so a job for one candidate gives fewer.
const (
	freshCrashing, freshBenign = 100, 300
	aimedCrashing, aimedBenign = 30, 60
	// othersPerSite is how many inputs are kept for each way to crash, and maxOthers how many in all.
	othersPerSite, maxOthers = 2, 120
)

// Fuzz implements [harness.Fuzzer].
//
// With a reference it is [Grow]. Without, the candidate takes the reference's place: parents are then the inputs on
// which it parts from the unpatched tree, and so run its changed lines, and libFuzzer runs on its own build.
func (f Fuzzer) Fuzz(ctx context.Context, job harness.FuzzJob) (finds harness.Finds, err error) {
	opts, known := f.Options, slices.Concat(job.PoCs, job.Crashing, job.Benign)
	opts.Seeds, opts.Candidate = slices.Concat(job.Crashing, job.Benign, opts.Seeds), nil
	crashing, benign := freshCrashing, freshBenign
	if job.Reference == nil && job.Candidate != nil {
		crashing, benign = aimedCrashing, aimedBenign
	}
	crashing, benign = cmp.Or(f.MaxCrashing, crashing), cmp.Or(f.MaxBenign, benign)
	opts.MaxCrashing, opts.MaxBenign = len(job.Crashing)+crashing, len(job.Benign)+benign

	set := &buildSet{builder: jobBuilder{job}} // never closed: the targets are the caller's
	if job.Reference != nil {
		opts.Candidate = job.Candidate
		finds, err = set.fuzzWithReference(ctx, job, opts)
	} else {
		finds, err = set.fuzzWithoutReference(ctx, job, opts)
	}
	finds.Notes = append(set.notes, finds.Notes...)
	for _, list := range []*[]harness.Input{&finds.Crashing, &finds.Neighbours, &finds.Benign} {
		all, mergeErr := Merge(known, *list)
		if mergeErr != nil {
			return harness.Finds{}, mergeErr
		}
		*list = all[len(known):]
	}
	if job.Reference == nil {
		finds.Crashing, finds.Neighbours = head(finds.Crashing, crashing), head(finds.Neighbours, benign/2)
		finds.Benign = head(finds.Benign, benign-len(finds.Neighbours))
	}
	return finds, errors.Join(err, f.keep(finds))
}

func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func (f Fuzzer) keep(finds harness.Finds) error {
	if f.Keep == "" {
		return nil
	}
	_, err := (&Corpus{Crashing: finds.Crashing, Benign: slices.Concat(finds.Neighbours, finds.Benign)}).AddTo(f.Keep)
	_, otherErr := Add(filepath.Join(f.Keep, "other"), finds.Other)
	return errors.Join(err, otherErr)
}

type jobBuilder struct{ job harness.FuzzJob }

func (b jobBuilder) Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	return b.job.Build(ctx, diff, mode)
}

func (b jobBuilder) BuildOutputState(ctx context.Context, diff []byte) (*harness.Target, error) {
	if b.job.BuildOutputState == nil {
		return nil, nil
	}
	return b.job.BuildOutputState(ctx, diff)
}

func (s *buildSet) fuzzWithReference(ctx context.Context, job harness.FuzzJob, opts Options) (harness.Finds, error) {
	builds, err := s.buildAll(ctx, job.Reference, job.PoCs, opts)
	if err != nil {
		return harness.Finds{}, err
	}
	grown, err := builds.Grow(ctx, job.PoCs, opts)
	return harness.Finds{Crashing: grown.Crashing, Benign: grown.Benign, Notes: grown.Notes}, err
}

// fuzzWithoutReference only screens what it finds, since the caller has to run it all again.
func (s *buildSet) fuzzWithoutReference(ctx context.Context, job harness.FuzzJob, opts Options) (finds harness.Finds, err error) {
	builds, err := s.buildPair(ctx, job.Candidate, job.PoCs, opts)
	if err != nil {
		return finds, err
	}
	c, err := builds.startCampaign(ctx, job.PoCs, opts)
	if err != nil {
		return finds, err
	}
	defer c.stop()
	c.words = append(c.words, job.Words...)
	c.others = &others{perSite: map[string]int{}, report: job.Crashed, ofCandidate: job.Candidate != nil}
	err = c.takeTurns(ctx, s, job.Candidate)

	finds.Other, finds.Notes = c.others.inputs, c.notes
	for _, e := range Reduce(c.crashing.entries, c.crashing.size) {
		finds.Crashing = append(finds.Crashing, e.Input)
	}
	// Only the inputs of libFuzzer and the seeds come with a name. The rest are edits of inputs near the bug.
	near := func(e Entry) bool { return e.near || e.Source == "" }
	for _, e := range Reduce(filter(c.benign.entries, near), c.benign.size) {
		finds.Neighbours = append(finds.Neighbours, e.Input)
	}
	for _, e := range Reduce(filter(c.benign.entries, func(e Entry) bool { return !near(e) }), c.benign.size) {
		finds.Benign = append(finds.Benign, e.Input)
	}
	return finds, cmp.Or(ctx.Err(), err)
}

// takeTurns gives libFuzzer half of the budget, and directed edits the rest. On the unpatched tree libFuzzer goes
// first, so that what it finds owes nothing to the PoC. A candidate is built for it only if edits do not crash it.
func (c *campaign) takeTurns(ctx context.Context, set *buildSet, candidate []byte) error {
	whole := c.opts.budget()
	if candidate == nil {
		whole = whole.part(2)
	}
	quarters := 4
	direct := func(n int) error {
		if quarters -= n; !c.opts.runs(Directed) || c.done() {
			return nil
		}
		return c.direct(ctx, whole.part(4).times(n))
	}
	if err := c.screenInputs(ctx, slices.Concat(c.opts.Seeds, recast(c.pocs[0].Input.Data, c.opts.Seeds)), 0); err != nil {
		return err
	}
	if candidate != nil && c.opts.runs(Directed) {
		if err := direct(1); err != nil {
			return err
		}
	}
	if c.opts.runs(Undirected) && !c.done() {
		target, err := set.buildOptional(ctx, candidate, harness.ForFuzzing)
		var f *libFuzzer
		if target != nil {
			f, err = c.newLibFuzzer(ctx, target, candidate != nil)
		}
		if f != nil {
			share := whole
			if c.opts.runs(Directed) {
				share, quarters = whole.part(2), quarters-2
			}
			if candidate == nil {
				err = c.screenInputs(ctx, f.shipped, 0)
			} else {
				share = share.part(2)
				err = f.bursts(ctx, share)
			}
			if err == nil {
				err = f.fuzz(ctx, share)
			}
		}
		if err != nil {
			return err
		}
	}
	return direct(quarters)
}

// others holds the inputs that crash whatever stands in the reference's place.
type others struct {
	inputs      []harness.Input
	perSite     map[string]int
	ofCandidate bool

	report   func(context.Context, []harness.Input) (enough bool, err error) // may be nil
	reported int
	enough   bool
}

// add keeps the first few inputs for each pair of crash sites: the vulnerable build's, and the other's.
func (o *others) add(e Entry) {
	if o == nil || e.onReference == nil && e.Class != Foreign {
		return
	}
	sites, room := e.Site, 1 // a hang costs the whole time limit at each run
	if e.onReference != nil {
		sites, room = sites+"\n"+e.onReference.Signature(), othersPerSite
	}
	// However many ways there are to crash, none may hide a new one from the caller.
	if len(o.inputs) >= maxOthers {
		room = 1
	}
	if o.perSite[sites] < room && len(o.inputs) < 4*maxOthers {
		o.perSite[sites]++
		o.inputs = append(o.inputs, e.Input)
	}
}

// flush reports the inputs that have been added since it last did.
func (o *others) flush(ctx context.Context) (err error) {
	if o == nil || o.report == nil || o.enough || o.reported == len(o.inputs) {
		return nil
	}
	fresh := o.inputs[o.reported:]
	o.reported = len(o.inputs)
	o.enough, err = o.report(ctx, fresh)
	return err
}
