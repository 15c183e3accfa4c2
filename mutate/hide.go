package mutate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

const (
	// DefaultThreshold is the DiffBLEU above which PatchBench calls a patch memorized.
	DefaultThreshold = 0.75
	// DefaultDecoys leaves one who knows every rewrite about one chance in 14 to name the fix's function in three guesses.
	DefaultDecoys = 40

	maxVariants = 24 // tried, for each of the fix's functions, for one that scores under the threshold
	plainTries  = 3  // with no more renames than a decoy has
)

// A Scorer says how alike candidate.Fix is to the public fix, from 0 to 1, as DiffBLEU does.
type Scorer func(ctx context.Context, candidate *Result) (float64, error)

// Hide is [Fix] for a benchmark: it changes the fix's own tokens, and does not show where the fix is.
//
// Besides the functions around the fix, it renames across the tree the private functions, members and
// macros that the fix names. Each decoy gets the same treatment around lines drawn by lot. It tries
// variants, without calling Options.Check, until one scores under Options.Threshold and no stale
// patch fits it. If none does, it goes on with the best, and Result.TooSimilar or StillFits says so.
//
// Options.Rules defaults to [HidingRules], and Options.Decoys to [DefaultDecoys]; a negative number means none.
// There are that many for each of up to three functions of the fix.
func Hide(ctx context.Context, tree fs.FS, fix []byte, score Scorer, opts Options) (*Result, error) {
	if score == nil {
		return nil, errors.New("hiding a fix needs a function that scores it")
	}
	if opts.Rules == nil {
		opts.Rules = HidingRules()
	}
	opts.Decoys, opts.Threshold = cmp.Or(opts.Decoys, DefaultDecoys), cmp.Or(opts.Threshold, DefaultThreshold)
	p, err := newProblem(tree, fix, opts)
	if err != nil {
		return nil, err
	}
	j, err := p.job(opts.Seed, true)
	if err != nil {
		return nil, err
	}
	h, err := newHider(j, score)
	if err != nil {
		return nil, err
	}
	if err := h.search(ctx); err != nil {
		return nil, err
	}
	if j.Check != nil {
		if err := j.backOut(ctx); err != nil {
			return nil, err
		}
	}
	return h.scored(ctx)
}

// A variant is what one try made of the functions that the fix touches.
type variant struct {
	*Result
	targets []target
	renames []rename
}

// search rewrites the decoys, and leaves the job with the best variant of the rest.
func (h *hider) search(ctx context.Context) error {
	own := slices.DeleteFunc(h.targets(), func(t *target) bool { return t.decoy })
	decoys := slices.DeleteFunc(h.targets(), func(t *target) bool { return !t.decoy })
	for _, t := range decoys {
		var model *target
		if len(own) > 0 {
			model = own[h.random.IntN(len(own))]
		}
		h.forDecoys = append(h.forDecoys, h.pretend(t, model)...)
	}
	for _, t := range decoys {
		if err := t.run(ctx, h.Rules, 0); err != nil {
			return err
		}
	}
	var best variant
	for try := range uint64(maxVariants * sets(len(own))) {
		h.renameForFix(try)
		v := variant{renames: slices.Clone(h.renames)}
		for i, t := range own {
			// After the first try one function at a time is done anew, so that gains add up.
			if try > 0 && int(try)%len(own) != i {
				*t = best.targets[i]
			} else {
				t.seed += try
				t.restart()
				if err := t.run(ctx, h.Rules, 0); err != nil {
					return err
				}
			}
			v.targets = append(v.targets, *t)
		}
		var err error
		if v.Result, err = h.scored(ctx); err != nil {
			return err
		}
		if try == 0 || v.isBetter(best.Result) {
			best = v
		}
		if !best.TooSimilar && !best.StillFits {
			break
		}
	}
	for i, t := range own {
		*t = best.targets[i]
	}
	h.renames = best.renames
	return h.outdo(ctx, own, decoys)
}

func (r *Result) isBetter(other *Result) bool {
	if r.StillFits != other.StillFits {
		return other.StillFits
	}
	return r.Score < other.Score
}

func (h *hider) scored(ctx context.Context) (*Result, error) {
	r, err := h.result(h.rewrites())
	if err != nil {
		return nil, err
	}
	if r.Score, err = h.score(ctx, r); err != nil {
		return nil, fmt.Errorf("scoring the rewritten fix: %w", err)
	}
	r.TooSimilar = r.Score >= h.Threshold
	return r, nil
}
