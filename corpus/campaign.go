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
	c, err := b.startCampaign(ctx, pocs, opts)
	if err != nil {
		return &Corpus{}, err
	}
	defer c.stop()
	if !opts.fuzzes() && b.Traced == nil && b.Candidate == nil {
		err = c.splitSeeds(ctx)
	} else {
		err = c.search(ctx, b.Fuzzer, b.referenceFuzzer)
		c.begin(Splitting)
		err = cmp.Or(err, c.confirm())
	}
	grown := c.corpus(c.crashing.finish(), c.benign.finish())
	return grown, cmp.Or(ctx.Err(), err, c.findUnfixed(grown))
}

// A campaign is one call of Grow or Aim. Inputs are first screened, with one run
// on each build; only those that would be kept are then split in full.
type campaign struct {
	pair
	traced     harness.Runner // may be nil
	candidates []*candidate
	aiming     bool // it seeks nothing but evidence against the candidates, and ends when it has that
	opts       Options
	words      [][]byte        // of the dictionaries
	graceCtx   context.Context // outlives the caller's context by the grace
	stop       func()

	pocs     []Entry
	bugs     []*crash.Report // of each PoC; nil for a hang
	pocHangs bool
	bugPath  bugPath
	timeout  time.Duration // of a new input; zero means the recipe's

	directed         *directedStage // nil until it first runs
	names            recent[string] // of the inputs tried
	hangs            int
	crashing, benign pool
	foreign          []Entry // one for each way in which the reference crashes
	foreignSites     map[string]bool
	others           *others   // nil unless a [Fuzzer] works without a reference
	confirmed        time.Time // when the pools last were

	notes    []string
	progress Progress
	began    time.Time
}

// startCampaign checks the options and the PoCs. The caller must stop the campaign.
func (b Builds) startCampaign(ctx context.Context, pocs []harness.Input, opts Options) (*campaign, error) {
	words, err := opts.check(pocs)
	if err != nil {
		return nil, err
	}
	if b.Vulnerable == nil || b.Reference == nil {
		return nil, errors.New("both the vulnerable build and the reference are needed")
	}
	c := &campaign{pair: b.pair(), traced: b.Traced, opts: opts, words: words, confirmed: time.Now()}
	c.foreignSites = map[string]bool{}
	if b.Candidate != nil {
		c.candidates = []*candidate{{version: version{"the candidate", b.Candidate, b.candidateOutputState}}}
	}
	c.crashing.size, c.benign.size = opts.sizes()
	c.begin(Splitting)
	if err := c.checkPoCs(ctx, pocs); err != nil {
		return nil, err
	}
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWaiting := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	c.graceCtx, c.stop = graceCtx, func() { stopWaiting(); cancel() }
	return c, nil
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

func (c *campaign) note(text string) {
	if !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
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
		fixed, err := harness.RunOne(ctx, c.reference.main, e.Input)
		if err != nil {
			return fmt.Errorf("the reference: %w", err)
		}
		if isFault(fixed) {
			_ = symbolize(ctx, c.reference.main, fixed.Crash) // the crash stands without names
			return fmt.Errorf("%w: the reference does not fix the PoC %s: %v", ErrWrongPoC, poc.Name, fixed)
		}
		var reference tally
		reference.add(fixed)
		r, crashed, err := runUntilCrash(ctx, c.vulnerable.main, e.Input, reference)
		if err != nil {
			return fmt.Errorf("the vulnerable build: %w", err)
		}
		if !crashed {
			return c.explainHarmlessPoC(ctx, poc, reference)
		}
		c.bugs = append(c.bugs, r.Crash)
		if c.traced != nil {
			r, crashed, err = runUntilCrash(ctx, c.traced, e.Input, reference)
			if err != nil {
				return fmt.Errorf("the traced build: %w", err)
			}
			if !crashed || len(r.Trace) == 0 {
				c.traced = nil
				c.note(untracedNote + ": the build for tracing gives no trace of the crash; does it use $CFLAGS?")
			}
		}
		if len(c.pocs) == 0 && len(r.Trace) > 0 {
			c.bugPath.last = r.Trace[len(r.Trace)-1]
		}
		e.Class = Crashing
		e.noteRun(r)
		c.bugPath.learn(&e)
		c.pocHangs = c.pocHangs || r.Limit != ""
		c.pocs, slowest = append(c.pocs, e), max(slowest, r.Wall, fixed.Wall)
	}
	if c.opts.Time > 0 {
		c.timeout = time.Second + 20*slowest // so that a few hangs do not use up the time
	}
	return nil
}

// runUntilCrash runs a PoC until it does worse than it did on the reference, or gives up.
func runUntilCrash(ctx context.Context, runner harness.Runner, in harness.Input, reference tally) (harness.Result, bool, error) {
	var t tally
	r, err := harness.RunUntil(ctx, runner, in, func(r harness.Result) bool {
		t.add(r)
		return t.worseThan(reference)
	})
	return r, t.worseThan(reference), err
}

func (c *campaign) explainHarmlessPoC(ctx context.Context, poc harness.Input, reference tally) error {
	if ext := path.Ext(poc.Name); ext != "" {
		_, crashed, err := runUntilCrash(ctx, c.vulnerable.main, poc, reference)
		if crashed && err == nil {
			return fmt.Errorf("the PoC %s crashes only under its extension, and corpus files have none: "+
				"set the recipe's InputExtension to %s", poc.Name, ext)
		}
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: the vulnerable build does not crash on the PoC %s", ErrWrongPoC, poc.Name))
}

// splitSeeds keeps every seed, so there is nothing to gain by screening.
func (c *campaign) splitSeeds(ctx context.Context) error {
	c.crashing.unbounded, c.benign.unbounded = true, true
	return c.split(ctx, c.opts.Seeds, func(e Entry) error {
		c.keep(e)
		c.advance(1)
		return nil
	})
}

// A budget is what one stage may use. A zero field is no limit.
type budget struct {
	time time.Duration
	runs int
}

// part returns an nth of the budget, rounded up so that no limit becomes zero.
func (b budget) part(n int) budget {
	return budget{(b.time + time.Duration(n-1)) / time.Duration(n), (b.runs + n - 1) / n}
}

func (b budget) times(n int) budget { return budget{b.time * time.Duration(n), b.runs * n} }

func (b budget) context(ctx context.Context) (context.Context, context.CancelFunc) {
	if b.time == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, b.time)
}

// search screens the seeds, and shares the budget evenly among the turns of fuzzing.
// Any of the builds for libFuzzer may be nil.
func (c *campaign) search(ctx context.Context, fuzzer, referenceFuzzer *harness.Target) error {
	var turns []func(context.Context, budget) error
	if c.opts.runs(Directed) {
		turns = append(turns, c.direct)
	}
	seeds, undirected := c.opts.Seeds, false
	for _, target := range []*harness.Target{fuzzer, referenceFuzzer} {
		if target == nil || !c.opts.runs(Undirected) {
			continue
		}
		f, err := c.newLibFuzzer(ctx, target, target == referenceFuzzer || len(c.candidates) > 0)
		if err != nil {
			return err
		}
		if f != nil {
			turns, seeds, undirected = append(turns, f.fuzz), slices.Concat(c.opts.Seeds, f.shipped), true
		}
	}
	// libFuzzer finds valid inputs and new crash sites, which directed edits then make the most of.
	// What it finds does not repeat, so a campaign that is limited only by runs goes without.
	if undirected && c.opts.runs(Directed) && c.opts.Time > 0 {
		turns = append(turns, c.direct)
	}
	if err := c.screenInputs(ctx, seeds, 0); err != nil {
		return err
	}
	for _, turn := range turns {
		if err := turn(ctx, c.opts.budget().part(len(turns))); err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) corpus(crashing, benign []Entry) *Corpus {
	result := &Corpus{Seen: c.progress.Seen, Notes: c.notes}
	sites, paths := map[string]bool{}, map[uint64]bool{}
	for _, e := range crashing {
		result.Crashing = append(result.Crashing, e.Input)
		sites[e.Site], paths[e.path] = true, true
		if e.acceptance == accepted {
			result.Accepted++
		}
	}
	delete(paths, 0)
	result.Sites, result.Traces = len(sites), len(paths)
	for _, e := range benign {
		result.Benign = append(result.Benign, e.Input)
		if e.Differs {
			result.Differing++
		}
	}
	return result
}
