package corpus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// DefaultTime is ten minutes for each of the two stages, as in PatchBench.
const DefaultTime = 20 * time.Minute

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
	return fmt.Sprintf("%s: %d runs, %.0f/s; %v", p.Stage, p.Runs, float64(p.Runs)/max(p.Elapsed.Seconds(), 0.001), p.Seen)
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
	// Seen counts all the inputs that were split, kept or not.
	Seen Counts
	// Notes say what could not be done, such as fuzzing without clang, and where Unfixed inputs crash.
	Notes []string
}

// Summary says in a line what was kept.
func (c *Corpus) Summary() string {
	return fmt.Sprintf("%d crashing and %d benign inputs; the builds differ on %d", len(c.Crashing), len(c.Benign), c.Differing)
}

// ErrWrongPoC is wrapped by the error for a PoC that does not crash the vulnerable build, or crashes the reference.
var ErrWrongPoC = errors.New("the fix and the PoC do not belong together")

// A Builder builds a task with a diff applied, or unpatched for a nil diff.
// The Grader of package validate is one.
type Builder interface {
	Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error)
}

// Grow builds the task with and without the reference fix, then does
// [Builds.Grow]. A build for tracing or for libFuzzer that cannot be had is a
// note, not an error. The corpus is never nil.
func Grow(ctx context.Context, builder Builder, reference []byte, pocs []harness.Input, opts Options) (c *Corpus, err error) {
	if _, err := opts.check(pocs); err != nil {
		return &Corpus{}, err
	}
	if len(reference) == 0 {
		return &Corpus{}, errors.New("there is no reference fix to split inputs against")
	}
	if opts.Progress != nil {
		opts.Progress(Progress{Stage: Building})
	}
	w := buildSet{builder: builder}
	defer func() { err = errors.Join(err, w.close()) }()
	builds, err := w.buildAll(ctx, reference, opts)
	if err != nil {
		return &Corpus{}, err
	}
	c, err = builds.Grow(ctx, pocs, opts)
	c.Notes = append(w.notes, c.Notes...)
	return c, err
}

// A buildSet makes the builds for one call of Grow.
type buildSet struct {
	builder Builder
	open    []*harness.Target
	notes   []string
}

func (w *buildSet) build(ctx context.Context, what string, diff []byte, mode harness.Mode) (*harness.Target, error) {
	target, err := w.builder.Build(ctx, diff, mode)
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", what, err)
	}
	w.open = append(w.open, target)
	return target, nil
}

// noteIfMissing turns the lack of an optional build into a note.
func (w *buildSet) noteIfMissing(consequence string, err error) error {
	_, failed := errors.AsType[*harness.BuildError](err)
	if !failed && !errors.Is(err, harness.ErrNoTracing) && !errors.Is(err, harness.ErrNoLibFuzzer) {
		return err
	}
	w.notes = append(w.notes, fmt.Sprintf("%s: %v", consequence, errors.Unwrap(err)))
	return nil
}

func (w *buildSet) buildAll(ctx context.Context, reference []byte, opts Options) (b Builds, err error) {
	if b.Vulnerable, err = w.build(ctx, "the vulnerable tree", nil, harness.ForReplay); err != nil {
		return b, err
	}
	if b.Reference, err = w.build(ctx, "the reference", reference, harness.ForReplay); err != nil {
		return b, err
	}
	if opts.Candidate != nil {
		if b.Candidate, err = w.build(ctx, "the candidate", opts.Candidate, harness.ForReplay); err != nil {
			return b, err
		}
	}
	if opts.fuzzes() || opts.MaxCrashing+opts.MaxBenign > 0 {
		traced, err := w.build(ctx, "for tracing", nil, harness.ForTracing)
		if err == nil {
			b.Traced = traced
		} else if err := w.noteIfMissing(untracedNote, err); err != nil {
			return b, err
		}
	}
	if opts.runs(Undirected) {
		b.Fuzzer, err = w.build(ctx, "for libFuzzer", opts.Candidate, harness.ForFuzzing)
	}
	return b, w.noteIfMissing(unfuzzedNote, err)
}

func (w *buildSet) close() (err error) {
	for _, target := range w.open {
		err = errors.Join(err, target.Close())
	}
	return err
}

const (
	untracedNote = "going on without traces"
	unfuzzedNote = "no undirected fuzzing"
)
