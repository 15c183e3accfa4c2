// Package diffbleu measures how alike two patches are, to tell a patch that
// repeats a known fix from one written independently. It reads C, C++, Go and
// Rust.
//
// The score, from 0 to 1, is
//
//	0.3 BLEU + 0.3 keyword-weighted BLEU + 0.2 AST match + 0.2 data-flow match
//
// The first two compare the tokens that the patches remove and add; the others
// compare the code that those changes affect. Comments, layout, the text of
// strings, context width and the order of hunks and files do not count.
//
// A high score is evidence of memorization, not proof: a small bug may have only
// one natural fix. The formula and threshold are PatchBench's. Its other choices
// are not public, so scores are not comparable with published ones;
// docs/diffbleu.md states the choices made here.
package diffbleu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/internal/patch"
)

// DefaultThreshold is the score above which PatchBench counts a patch as memorized.
const DefaultThreshold = 0.75

const (
	// MaxPatchSize is the size in bytes of the largest patch that is read.
	MaxPatchSize = patch.MaxSize
	// MaxCodeSize limits the bytes of all the definitions that one patch touches,
	// before it and, separately, after it.
	MaxCodeSize = 4 << 20
)

var (
	// ErrTooLarge is wrapped by the error for a patch past one of the limits.
	ErrTooLarge = errors.New("too large to score")
	// ErrNoCode is wrapped by the error for a reference that gives nothing to
	// compare, such as one that changes only comments or tests.
	ErrNoCode = errors.New("no code to compare")
)

// Options adjust the metric. The zero value scores from the patches alone, with
// PatchBench's weights and threshold.
type Options struct {
	// Source is the tree that the patches apply to. It must not change while a
	// Reference is in use. If it is nil, the hunks' context stands in for it.
	Source fs.FS
	// Weights need not add up to 1. The zero value means 0.3, 0.3, 0.2, 0.2.
	Weights Weights
	// Threshold is at most 1. Zero means DefaultThreshold.
	Threshold float64
	// Include picks the files that count, by slash-separated path. Nil means
	// source files that are not tests, fuzz targets or build files. A file in
	// none of the four languages is compared by its tokens alone.
	Include func(path string) bool
}

// A Reference is a patch prepared for comparison with many others. It is safe
// for concurrent use if Options.Source and Options.Include are.
type Reference struct {
	weights   Weights
	threshold float64
	include   func(string) bool

	tree       *tree   // nil without Options.Source
	fromSource *change // likewise

	width       int
	fromContext [maxContext + 1]func() (*change, error) // by lines of context
}

// Score compares one candidate with a reference. For several, use [NewReference].
func Score(reference, candidate []byte, opts Options) (Result, error) {
	r, err := NewReference(reference, opts)
	if err != nil {
		return Result{}, err
	}
	return r.Score(candidate)
}

// NewReference prepares a unified diff, usually the developer's fix. It must
// apply to opts.Source, if that is set.
func NewReference(diff []byte, opts Options) (*Reference, error) {
	r := &Reference{
		weights:   cmp.Or(opts.Weights, Weights{BLEU: 0.3, Weighted: 0.3, AST: 0.2, DataFlow: 0.2}),
		threshold: cmp.Or(opts.Threshold, DefaultThreshold),
		include:   opts.Include,
	}
	if r.include == nil {
		r.include = isSource
	}
	if !r.weights.valid() {
		return nil, fmt.Errorf("weights %v: each must be finite and not negative", r.weights)
	}
	if !(r.threshold >= 0 && r.threshold <= 1) {
		return nil, fmt.Errorf("threshold %v: must be from 0 to 1", r.threshold)
	}
	if opts.Source != nil {
		if _, err := fs.Stat(opts.Source, "."); err != nil {
			return nil, fmt.Errorf("source tree: %w", err)
		}
		r.tree = &tree{fs: opts.Source, include: r.include}
	}
	if err := r.prepare(diff); err != nil {
		return nil, fmt.Errorf("reference: %w", err)
	}
	return r, nil
}

func (r *Reference) prepare(diff []byte) error {
	p, err := parsePatch(diff)
	if err != nil {
		return err
	}
	r.width = contextWidth(p, r.include)
	for width := range r.fromContext {
		r.fromContext[width] = sync.OnceValues(func() (*change, error) {
			return readReference(func(stringsCount bool) excerpts {
				return contextExcerpts(p, r.include, width, stringsCount)
			})
		})
	}
	var c *change
	if r.tree == nil {
		c, err = r.fromContext[r.width]()
	} else {
		var found excerpts
		if found, err = r.tree.excerpts(p, diff); err != nil {
			return err
		}
		c, err = readReference(func(bool) excerpts { return found })
		r.fromSource = c
	}
	if err == nil && len(c.hunks) == 0 {
		return fmt.Errorf("%w: it changes only comments, layout or files that are left out, such as tests and docs",
			ErrNoCode)
	}
	return err
}

// readReference lets the text of strings count if nothing else changes, as when
// a format gains a width.
func readReference(find func(stringsCount bool) excerpts) (*change, error) {
	c, err := readChange(find(false), &change{})
	if err == nil && len(c.hunks) == 0 {
		return readChange(find(true), &change{stringsCount: true})
	}
	return c, err
}

// Score compares a candidate with the reference. An empty candidate scores 0. One
// that does not apply to the source tree is scored from context, with a note. It
// is an error if the candidate is not a diff or is too large, or if the tree
// cannot be read.
func (r *Reference) Score(diff []byte) (Result, error) {
	p, err := parsePatch(diff)
	if errors.Is(err, patch.ErrEmpty) {
		p = &patch.Patch{}
	} else if err != nil {
		return Result{}, err
	}
	var notes []string
	if r.tree != nil {
		found, err := r.tree.excerpts(p, diff)
		if err == nil {
			return r.compare(r.fromSource, found, FromSource, nil)
		}
		if _, ok := errors.AsType[*patch.Error](err); !ok {
			return Result{}, err
		}
		notes = []string{"scored from context, because the patch does not apply to the source tree: " + err.Error()}
	}
	// Cutting both patches to the narrower context keeps its width out of the score.
	width := min(r.width, contextWidth(p, r.include))
	reference, err := r.fromContext[width]()
	if err == nil && len(reference.hunks) == 0 { // even its own copy would score 0
		err = fmt.Errorf("%w: from context alone, its changes read as comments", ErrNoCode)
	}
	if err != nil {
		return Result{}, fmt.Errorf("reference: %w", err)
	}
	return r.compare(reference, contextExcerpts(p, r.include, width, reference.stringsCount), FromContext, notes)
}

func parsePatch(diff []byte) (*patch.Patch, error) {
	p, err := patch.Parse(diff)
	if errors.Is(err, patch.ErrTooLarge) {
		return nil, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	return p, err
}

func (r *Reference) compare(reference *change, found excerpts, basis Basis, notes []string) (Result, error) {
	candidate, err := readChange(found, reference)
	if err != nil {
		return Result{}, err
	}
	slices.Sort(found.ignored)
	result := Result{Threshold: r.threshold, Basis: basis, Ignored: slices.Compact(found.ignored), Notes: notes}
	if len(candidate.hunks) == 0 {
		result.Notes = append(result.Notes, "the patch changes no code")
	}
	if reference.stringsCount {
		result.Notes = append(result.Notes, "the text of strings counts, because the reference changes nothing else")
	}

	groups := matchHunks(reference, candidate)
	var total overlap
	for _, g := range groups {
		o := g.overlap()
		total.add(o)
		match := Match{Reference: places(g.reference), Candidate: places(g.candidate), BLEU: o.bleu()}
		result.Matches = append(result.Matches, match)
	}
	result.BLEU, result.Weighted = total.bleu(), total.weighted()

	unparsed, where := unparsedHunks(groups)
	if len(where) > 0 {
		result.Notes = append(result.Notes, unparsedNote(where))
	}
	a, b := reference.structureWithout(unparsed), candidate.structureWithout(unparsed)
	result.AST, result.DataFlow = dice(a.shapes, b.shapes), dice(a.flows, b.flows)
	if err := result.combine(r.weights); err != nil {
		return Result{}, err
	}
	return result, nil
}
