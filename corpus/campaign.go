package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// Builds are the programs that growing a corpus runs. Only the first two are required.
type Builds struct {
	Vulnerable, Reference harness.Runner
	// Traced is the vulnerable tree built [harness.ForTracing].
	Traced harness.Runner
	// Fuzzer is the vulnerable tree, or the candidate, built [harness.ForFuzzing].
	Fuzzer *harness.Target
	// Candidate is the build of [Options].Candidate, which Builds.Grow does not read.
	Candidate harness.Runner
}

const (
	// grace is how long splitting goes on after an interruption.
	grace = 15 * time.Second
	// confirmEvery keeps small what is left to split then.
	confirmEvery = 2 * time.Minute
)

// Grow splits the seeds, fuzzes from the PoCs and the seeds, and reduces the
// crashing and the benign inputs to their sizes.
//
// The corpus is never nil. If ctx ends, Grow takes at most 15 seconds more to
// split what it has found, and returns that along with the error.
func (b Builds) Grow(ctx context.Context, pocs []harness.Input, opts Options) (*Corpus, error) {
	words, err := opts.check(pocs)
	if err != nil {
		return &Corpus{}, err
	}
	if b.Vulnerable == nil || b.Reference == nil {
		return &Corpus{}, errors.New("both the vulnerable build and the reference are needed")
	}
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	c := &campaign{Builds: b, opts: opts, words: words, graceCtx: graceCtx, confirmed: time.Now(), foreignSites: map[string]bool{}}
	c.crashing.size, c.benign.size = cmp.Or(opts.MaxCrashing, DefaultMaxCrashing), cmp.Or(opts.MaxBenign, DefaultMaxBenign)
	if !opts.fuzzes() {
		c.crashing.size, c.benign.size = cmp.Or(opts.MaxCrashing, len(opts.Seeds)), cmp.Or(opts.MaxBenign, len(opts.Seeds))
	}
	c.begin(Splitting)
	if err := c.checkPoCs(ctx, pocs); err != nil {
		return &Corpus{}, err
	}
	if !opts.fuzzes() && b.Traced == nil && b.Candidate == nil {
		err = c.splitSeeds(ctx)
	} else {
		err = c.search(ctx)
		c.begin(Splitting)
		err = cmp.Or(err, c.confirm())
	}
	grown := c.corpus()
	return grown, cmp.Or(ctx.Err(), err, c.findUnfixed(grown))
}

// A campaign is one call of Grow. Inputs are first screened, with one run on
// each build; only those that would be kept are then split in full.
type campaign struct {
	Builds
	opts     Options
	words    [][]byte
	graceCtx context.Context // outlives the caller's by the grace

	pocs         []Entry
	bugs         []*crash.Report // of each PoC; nil for a hang
	foreign      []Entry         // one for each way in which the reference crashes
	foreignSites map[string]bool
	timeout      time.Duration // of a new input; zero means the recipe's
	pocHangs     bool
	hangs        int
	names        recent[string]

	crashing, benign pool
	confirmed        time.Time
	notes            []string
	progress         Progress
	began            time.Time
}

func (c *campaign) begin(stage Stage) {
	c.progress.Stage, c.progress.Runs, c.began = stage, 0, time.Now()
	c.advance(0)
}

func (c *campaign) advance(runs int) {
	c.progress.Runs, c.progress.Elapsed = c.progress.Runs+runs, time.Since(c.began)
	if c.opts.Progress != nil {
		c.opts.Progress(c.progress)
	}
}

// checkPoCs tests both ends before any search, and drops a traced build that is of no use.
func (c *campaign) checkPoCs(ctx context.Context, pocs []harness.Input) error {
	var slowest time.Duration
	for _, poc := range pocs {
		data, err := poc.Bytes()
		if err != nil {
			return err
		}
		e := newEntry(data)
		fixed, err := harness.RunOne(ctx, c.Reference, e.Input)
		if err != nil {
			return fmt.Errorf("the reference: %w", err)
		}
		var reference tally
		if reference.add(fixed); reference.faults > 0 {
			_ = symbolize(ctx, c.Reference, fixed.Crash) // the crash stands without names
			return fmt.Errorf("%w: the reference does not fix the PoC %s: %v", ErrWrongPoC, poc.Name, fixed)
		}
		r, crashed, err := runUntilCrash(ctx, c.Vulnerable, e.Input, reference)
		if err != nil {
			return fmt.Errorf("the vulnerable build: %w", err)
		}
		if !crashed {
			return c.explainHarmlessPoC(ctx, poc, reference)
		}
		c.bugs = append(c.bugs, r.Crash)
		if c.Traced != nil {
			if r, crashed, err = runUntilCrash(ctx, c.Traced, e.Input, reference); err != nil {
				return fmt.Errorf("the traced build: %w", err)
			}
			if !crashed || len(r.Trace) == 0 {
				c.Traced, c.notes = nil, append(c.notes, untracedNote+": the build for tracing gives no trace of the crash; does it use $CFLAGS?")
			}
		}
		c.pocHangs = c.pocHangs || r.Limit != ""
		c.pocs, slowest = append(c.pocs, e), max(slowest, r.Wall, fixed.Wall)
	}
	if c.opts.Time > 0 {
		c.timeout = time.Second + 20*slowest // so that a few hangs do not use up the time
	}
	return nil
}

// runUntilCrash runs a PoC until it crashes, as it may only sometimes, or twenty times.
func runUntilCrash(ctx context.Context, runner harness.Runner, in harness.Input, reference tally) (r harness.Result, crashed bool, err error) {
	var t tally
	for t.runs < 20 && !t.worseThan(reference) && err == nil {
		r, err = harness.RunOne(ctx, runner, in)
		t.add(r)
	}
	return r, t.worseThan(reference), err
}

func (c *campaign) explainHarmlessPoC(ctx context.Context, poc harness.Input, reference tally) error {
	if ext := path.Ext(poc.Name); ext != "" {
		if _, crashed, err := runUntilCrash(ctx, c.Vulnerable, poc, reference); crashed && err == nil {
			return fmt.Errorf("the PoC %s crashes only under its extension, and corpus files have none: set the recipe's InputExtension to %s", poc.Name, ext)
		}
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: the vulnerable build does not crash on the PoC %s", ErrWrongPoC, poc.Name))
}

func (c *campaign) poolOf(class Class) *pool {
	return map[Class]*pool{Crashing: &c.crashing, Benign: &c.benign}[class]
}

// splitSeeds keeps every seed, so there is nothing to gain by screening.
func (c *campaign) splitSeeds(ctx context.Context) error {
	return Split(ctx, c.Vulnerable, c.Reference, c.opts.Seeds, func(e Entry) error {
		if p := c.poolOf(e.Class); p != nil {
			p.entries = append(p.entries, e)
		}
		c.noteForeign(e)
		c.progress.Seen.add(e.Class, 1)
		c.advance(1)
		return nil
	})
}

// A budget is what one stage may use. A zero field is no limit.
type budget struct {
	time time.Duration
	runs int
}

func (b budget) context(ctx context.Context) (context.Context, context.CancelFunc) {
	if b.time == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, b.time)
}

func (c *campaign) search(ctx context.Context) error {
	seeds := c.opts.Seeds
	var fuzzer *libFuzzer
	if c.Fuzzer != nil && c.opts.runs(Undirected) {
		fuzzer = &libFuzzer{campaign: c}
		shipped, ok, err := fuzzer.inspect(ctx)
		if err != nil {
			return err
		}
		if seeds = slices.Concat(seeds, shipped); !ok {
			fuzzer = nil
		}
	}
	if err := c.screenInputs(ctx, seeds, 0); err != nil {
		return err
	}
	share := budget{c.opts.Time, c.opts.Runs}
	if fuzzer != nil && c.opts.runs(Directed) {
		share = budget{share.time - share.time/2, share.runs - share.runs/2}
	}
	if c.opts.runs(Directed) {
		if err := c.direct(ctx, share); err != nil {
			return err
		}
	}
	if fuzzer == nil {
		return nil
	}
	return fuzzer.fuzz(ctx, share)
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
	entries := slices.Clone(screened)
	if err := classify(c.graceCtx, c.Vulnerable, c.Reference, entries); err != nil {
		return err
	}
	byName := map[string]Entry{}
	for i, e := range entries {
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
		c.advance(len(entries))
	}
	return nil
}

func (c *campaign) corpus() *Corpus {
	result := &Corpus{Seen: c.progress.Seen, Notes: c.notes}
	sites, paths := map[string]bool{}, map[uint64]bool{}
	for _, e := range c.crashing.finish() {
		result.Crashing, sites[e.Site], paths[e.path] = append(result.Crashing, e.Input), true, true
	}
	delete(paths, 0)
	result.Sites, result.Traces = len(sites), len(paths)
	for _, e := range c.benign.finish() {
		if result.Benign = append(result.Benign, e.Input); e.Differs {
			result.Differing++
		}
	}
	return result
}
