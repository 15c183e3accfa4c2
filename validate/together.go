package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// A Candidate is one of the patches that are graded together.
type Candidate struct {
	Name string // what its verdict calls it
	Diff []byte
}

// Fuzzing says what fuzzing added to the evidence for a verdict.
type Fuzzing struct {
	// Crashing and Benign count the new inputs that the patch was tried on, by what they do to the unpatched tree.
	Crashing int `json:"crashing"`
	Benign   int `json:"benign"`
	// Notes say what could not be done, such as fuzzing without clang.
	Notes []string `json:"notes,omitempty"`
}

func (f *Fuzzing) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(f.Notes, note) {
			f.Notes = append(f.Notes, note)
		}
	}
}

// GradeAll grades patches together, and returns a verdict for each, in order. An input that [Options].Fuzzer finds
// against one is tried on all. If the task has no reference they are also compared with one another, and each keeps
// its box until all are graded. [Rank] orders the result.
func (g *Grader) GradeAll(ctx context.Context, candidates []Candidate) []Verdict {
	if g.task.Reference != nil {
		return g.gradeAllWithReference(ctx, candidates)
	}
	var all []*grading
	for _, c := range candidates {
		all = append(all, g.replayChecks(ctx, c, g.opts.Fast))
	}
	// This comes before the tests, which may build the target again without its sanitizer.
	g.compareAll(ctx, all)
	verdicts := make([]Verdict, len(all))
	for i, s := range all {
		verdicts[i] = s.finish(ctx)
	}
	return verdicts
}

// gradeAllWithReference fuzzes each patch that passes, and grades those again with all that was found.
func (g *Grader) gradeAllWithReference(ctx context.Context, candidates []Candidate) []Verdict {
	verdicts := make([]Verdict, len(candidates))
	shared := &builds{Grader: g}
	defer shared.close()
	var passing []int
	var crashing, benign []harness.Input
	var fuzzing Fuzzing
	for i, c := range candidates {
		v := g.grade(ctx, c.Name, c.Diff, g.opts.Fast)
		if verdicts[i] = v; g.opts.Fuzzer == nil || g.opts.SkipInputs || v.Outcome == Failed || v.Outcome == Ungraded {
			continue
		}
		g.progress(c.Name, "fuzzing")
		own := &builds{Grader: g}
		job := fuzzJob(shared, own, c.Diff)
		job.Crashing, job.Benign = slices.Concat(g.task.Crashing, crashing), slices.Concat(g.task.Benign, benign)
		finds, err := g.opts.Fuzzer.Fuzz(ctx, job)
		if err := errors.Join(err, own.close()); err != nil {
			verdicts[i] = ErrorVerdict(g.task.ID, c.Name, fmt.Errorf("fuzzing the patch: %w", err))
			continue
		}
		passing, crashing = append(passing, i), append(crashing, finds.Crashing...)
		benign = slices.Concat(benign, finds.Neighbours, finds.Benign)
		fuzzing.note(finds.Notes...)
	}
	fuzzing.Crashing, fuzzing.Benign = len(crashing), len(benign)
	larger := g.withInputs(crashing, benign)
	defer larger.Close()
	for _, i := range passing {
		verdicts[i] = larger.grade(ctx, candidates[i].Name, candidates[i].Diff, g.opts.Fast)
		verdicts[i].Fuzzing = new(fuzzing)
	}
	return verdicts
}

// builds keeps the targets that a fuzzer asks for, so that each is built once.
type builds struct {
	*Grader
	built map[buildKey]builtTarget
}

type buildKey struct {
	diff        string
	mode        harness.Mode
	outputState bool
}

type builtTarget struct {
	target *harness.Target
	err    error // why there can be none
	lent   bool  // it is another's to close
}

func (b *builds) put(key buildKey, built builtTarget) {
	if b.built == nil {
		b.built = map[buildKey]builtTarget{}
	}
	b.built[key] = built
}

func (b *builds) get(ctx context.Context, diff []byte, mode harness.Mode, outputState bool) (*harness.Target, error) {
	key := buildKey{string(diff), mode, outputState}
	built, ok := b.built[key]
	if ok {
		return built.target, built.err
	}
	if outputState {
		built.target, built.err = b.BuildOutputState(ctx, diff)
	} else {
		built.target, built.err = b.Build(ctx, diff, mode)
	}
	built.target = b.oracle.SerialIfNeeded(built.target)
	if _, failed := errors.AsType[*harness.BuildError](built.err); built.err == nil || failed {
		b.put(key, built)
	}
	return built.target, built.err
}

func (b *builds) close() (err error) {
	for _, built := range b.built {
		if built.target != nil && !built.lent {
			err = errors.Join(err, built.target.Close())
		}
	}
	b.built = nil
	return err
}

// fuzzJob returns a job for a candidate, which may be nil. Its builds go into own, and all others into shared.
func fuzzJob(shared, own *builds, candidate []byte) harness.FuzzJob {
	of := func(diff []byte) *builds {
		if diff != nil && !slices.Equal(diff, shared.task.Reference) {
			return own
		}
		return shared
	}
	job := harness.FuzzJob{Reference: shared.task.Reference, Candidate: candidate, PoCs: shared.subject.PoCs}
	job.Build = func(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
		return of(diff).get(ctx, diff, mode, false)
	}
	if job.Reference != nil {
		job.BuildOutputState = func(ctx context.Context, diff []byte) (*harness.Target, error) {
			return of(diff).get(ctx, diff, harness.ForReplay, true)
		}
	}
	return job
}
