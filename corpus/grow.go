package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// DefaultTime is ten minutes for each of the two stages, as in PatchBench.
const DefaultTime = 20 * time.Minute

// minTimeForReferenceFuzzer is the least time for which one more build is worth making.
const minTimeForReferenceFuzzer = 10 * time.Second

// The sizes of the corpora where [Options] state none.
const (
	DefaultMaxCrashing = 500
	DefaultMaxBenign   = 2000
)

// A Stage is a step of [Grow].
type Stage string

// The stages.
const (
	Building   Stage = "building"
	Splitting  Stage = "splitting"
	Directed   Stage = "directed"   // edits of the PoC that follow its trace
	Undirected Stage = "undirected" // libFuzzer
)

// Options adjust [Grow]. The zero value does no fuzzing, and only splits the seeds.
type Options struct {
	// Time and Runs limit fuzzing, which ends at whichever comes first; zero is
	// no limit if the other is set. Each stage gets half, or all if it is alone.
	// Building, and splitting the seeds and the result, take time besides.
	Time time.Duration
	Runs int
	// Seed fixes the random choices. With Runs set and no Time, the directed stage repeats exactly.
	Seed uint64
	// Only, if set, is the one fuzzing stage to run: Directed or Undirected.
	Only Stage

	// Seeds are inputs of any class to split and to start from.
	Seeds []harness.Input
	// Dictionary is the text of a dictionary for AFL or libFuzzer.
	Dictionary []byte
	// MaxCrashing and MaxBenign are the most inputs to keep. Zero means
	// [DefaultMaxCrashing] and [DefaultMaxBenign], or all if there is no fuzzing.
	MaxCrashing, MaxBenign int

	// Candidate is a patch to find fault with. If set, libFuzzer runs on its
	// build, and inputs on which it crashes or differs from the reference are kept first.
	Candidate []byte

	// Progress, if set, is called often, one call at a time.
	Progress func(Progress)
}

func (o Options) fuzzes() bool { return o.Time > 0 || o.Runs > 0 }

func (o Options) runs(stage Stage) bool { return o.fuzzes() && (o.Only == "" || o.Only == stage) }

func (o Options) budget() budget { return budget{o.Time, o.Runs} }

// sizes returns the most inputs to keep.
func (o Options) sizes() (crashing, benign int) {
	if !o.fuzzes() {
		return cmp.Or(o.MaxCrashing, len(o.Seeds)), cmp.Or(o.MaxBenign, len(o.Seeds))
	}
	return cmp.Or(o.MaxCrashing, DefaultMaxCrashing), cmp.Or(o.MaxBenign, DefaultMaxBenign)
}

// check returns the words of the dictionary, or what is wrong with the options.
func (o Options) check(pocs []harness.Input) ([][]byte, error) {
	switch {
	case o.Time < 0 || o.Runs < 0 || o.MaxCrashing < 0 || o.MaxBenign < 0:
		return nil, errors.New("the time, the number of runs and the sizes of the corpora cannot be negative")
	case o.Only != "" && o.Only != Directed && o.Only != Undirected:
		return nil, fmt.Errorf("the fuzzing stages are %s and %s, not %q", Directed, Undirected, o.Only)
	case len(pocs) == 0:
		return nil, errors.New("there is no PoC")
	}
	return parseDictionary(o.Dictionary)
}

// Progress is how far [Grow] has come.
type Progress struct {
	Stage   Stage
	Runs    int           // inputs tried in this stage
	Elapsed time.Duration // in this stage
	Seen    Counts        // inputs split so far
}

// String describes the progress in a line, with the runs a second.
func (p Progress) String() string {
	if p.Stage == Building {
		return string(p.Stage)
	}
	rate := float64(p.Runs) / max(p.Elapsed.Seconds(), 0.001)
	return fmt.Sprintf("%s: %d runs, %.0f/s; %v", p.Stage, p.Runs, rate, p.Seen)
}

// A Corpus is what [Grow] made.
type Corpus struct {
	// Crashing and Benign are named by content, and have passed [Split].
	Crashing, Benign []harness.Input
	// Unfixed holds inputs that crash the reference as a PoC crashes the vulnerable
	// build, one for each place: the reference may be incomplete.
	Unfixed []harness.Input
	// Sites and Traces count the distinct crash sites and traces in Crashing.
	// Differing counts the inputs in Benign on which the builds differ.
	Sites, Traces, Differing int
	// Accepted counts the inputs in Crashing that the reference is seen to accept.
	// A patch that turns such an input away fails, so they are the best evidence against a guard.
	Accepted int
	// Seen counts all the inputs that were split, kept or not.
	Seen Counts
	// Notes say what could not be done, such as fuzzing without clang, and where Unfixed inputs crash.
	Notes []string
}

// Summary says in a line what was kept.
func (c *Corpus) Summary() string {
	summary := fmt.Sprintf("%d crashing and %d benign inputs; the builds differ on %d",
		len(c.Crashing), len(c.Benign), c.Differing)
	if c.Accepted > 0 {
		summary += fmt.Sprintf("; the reference accepts %d that crashed", c.Accepted)
	}
	return summary
}

// ErrWrongPoC is wrapped by the error for a PoC that does not crash the vulnerable build, or crashes the reference.
var ErrWrongPoC = errors.New("the fix and the PoC do not belong together")

// Grow builds the task with and without the reference fix, then does
// [Builds.Grow]. A build for tracing or for libFuzzer that cannot be had is a
// note, not an error. The corpus is never nil.
//
// With no reference, crashing inputs are those that crash the unpatched tree as
// a PoC does, on the same line, and other crashes are foreign.
func Grow(ctx context.Context, builder Builder, reference []byte, pocs []harness.Input, opts Options) (c *Corpus, err error) {
	set := &buildSet{builder: builder}
	defer func() { err = errors.Join(err, set.close()) }()
	builds, err := set.buildAll(ctx, reference, pocs, opts)
	if err != nil {
		return &Corpus{}, err
	}
	c, err = builds.Grow(ctx, pocs, opts)
	c.Notes = append(set.notes, c.Notes...)
	return c, err
}
