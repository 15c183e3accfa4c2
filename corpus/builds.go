package corpus

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchbench/patchbench/harness"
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
	// VulnerableOutputState and ReferenceOutputState are the task's second builds, if it
	// has them. Benign inputs are then compared on these, in place of the first two.
	VulnerableOutputState, ReferenceOutputState harness.Runner

	candidateOutputState harness.Runner
	referenceFuzzer      *harness.Target
}

func (b Builds) pair() pair {
	return pair{
		vulnerable: version{"the vulnerable tree", b.Vulnerable, b.VulnerableOutputState},
		reference:  version{"the reference", b.Reference, b.ReferenceOutputState},
	}
}

// A Builder builds a task with a diff applied, or unpatched for a nil diff.
// The Grader of package validate is one.
type Builder interface {
	Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error)
}

// An OutputStateBuilder is a [Builder] whose task may have a second build, on which
// outputs are compared. The Grader of package validate is one.
type OutputStateBuilder interface {
	Builder
	// BuildOutputState returns a nil target if the task has no such build.
	BuildOutputState(ctx context.Context, diff []byte) (*harness.Target, error)
}

// A buildSet makes the builds for one call of Grow or Aim, and closes them.
type buildSet struct {
	builder Builder
	open    []*harness.Target
	notes   []string
}

const (
	untracedNote = "going on without traces"
	unfuzzedNote = "no undirected fuzzing"
)

// buildVersion builds a patch for replay, and for output state if the task has such a build.
func (s *buildSet) buildVersion(ctx context.Context, name string, diff []byte) (version, error) {
	target, err := s.builder.Build(ctx, diff, harness.ForReplay)
	if err != nil {
		return version{}, fmt.Errorf("building %s: %w", name, err)
	}
	s.open = append(s.open, target)
	v := version{name: name, main: target}
	if builder, ok := s.builder.(OutputStateBuilder); ok {
		second, err := builder.BuildOutputState(ctx, diff)
		if err != nil {
			return version{}, fmt.Errorf("building %s for output state: %w", name, err)
		}
		if second != nil {
			s.open, v.outputState = append(s.open, second), second
		}
	}
	return v, nil
}

// buildOptional builds for tracing or fuzzing. If the task or the machine allows
// no such build, it makes a note and returns nil.
func (s *buildSet) buildOptional(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	purpose, consequence := "libFuzzer", unfuzzedNote
	if mode == harness.ForTracing {
		purpose, consequence = "tracing", untracedNote
	}
	target, err := s.builder.Build(ctx, diff, mode)
	_, failed := errors.AsType[*harness.BuildError](err)
	switch {
	case err == nil:
		s.open = append(s.open, target)
		return target, nil
	case failed, errors.Is(err, harness.ErrNoTracing), errors.Is(err, harness.ErrNoLibFuzzer):
		s.notes = append(s.notes, fmt.Sprintf("%s: %v", consequence, err))
		return nil, nil
	}
	return nil, fmt.Errorf("building for %s: %w", purpose, err)
}

// buildPair checks the request, and makes the builds of the vulnerable tree and the reference that it needs.
func (s *buildSet) buildPair(ctx context.Context, reference []byte, pocs []harness.Input, opts Options) (Builds, error) {
	if _, err := opts.check(pocs); err != nil {
		return Builds{}, err
	}
	if opts.Progress != nil {
		opts.Progress(Progress{Stage: Building})
	}
	vulnerable, err := s.buildVersion(ctx, "the vulnerable tree", nil)
	if err != nil {
		return Builds{}, err
	}
	var fixed version
	if len(reference) > 0 {
		fixed, err = s.buildVersion(ctx, "the reference", reference)
	} else {
		vulnerable.outputState = nil // there is nothing to compare it with
		fixed.main, err = newStandIn(ctx, vulnerable.main, pocs)
	}
	if err != nil {
		return Builds{}, err
	}
	b := Builds{
		Vulnerable: vulnerable.main, VulnerableOutputState: vulnerable.outputState,
		Reference: fixed.main, ReferenceOutputState: fixed.outputState,
	}
	if !opts.fuzzes() && opts.MaxCrashing+opts.MaxBenign == 0 {
		return b, nil // all inputs are kept, so their coverage is of no use
	}
	traced, err := s.buildOptional(ctx, nil, harness.ForTracing)
	if traced != nil {
		b.Traced = traced
	}
	return b, err
}

// buildAll makes all the builds for [Grow].
func (s *buildSet) buildAll(ctx context.Context, reference []byte, pocs []harness.Input, opts Options) (Builds, error) {
	b, err := s.buildPair(ctx, reference, pocs, opts)
	if err != nil {
		return b, err
	}
	if opts.Candidate != nil {
		candidate, err := s.buildVersion(ctx, "the candidate", opts.Candidate)
		if err != nil {
			return b, err
		}
		b.Candidate, b.candidateOutputState = candidate.main, candidate.outputState
	}
	if !opts.runs(Undirected) {
		return b, nil
	}
	b.Fuzzer, err = s.buildOptional(ctx, opts.Candidate, harness.ForFuzzing)
	// On the reference, libFuzzer goes on past the bug, to all that the fix makes of such inputs.
	if b.Fuzzer != nil && len(reference) > 0 && opts.Candidate == nil && opts.Time >= minTimeForReferenceFuzzer {
		b.referenceFuzzer, err = s.buildOptional(ctx, reference, harness.ForFuzzing)
	}
	return b, err
}

func (s *buildSet) close() (err error) {
	for _, target := range s.open {
		err = errors.Join(err, target.Close())
	}
	return err
}
