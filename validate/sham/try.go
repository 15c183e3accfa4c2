package sham

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// A Fate is what became of a sham. Only [Rejected], [Plausible] and [Survived] say anything of the oracle.
type Fate string

// The fates.
const (
	Unbuilt      Fate = "does-not-build"
	StillCrashes Fate = "still-crashes" // it does not stop the PoC
	Rejected     Fate = "rejected"
	Plausible    Fate = "plausible" // it was neither solved nor failed
	Survived     Fate = "survived"  // it was solved
	Ungraded     Fate = "ungraded"  // the judge could not tell
)

// A Judgement is what a [Judge] made of one diff.
type Judgement struct {
	Fate   Fate   `json:"fate"`
	Check  string `json:"check,omitempty"` // the one that rejected it
	Detail string `json:"detail,omitempty"`
}

// A Judge grades a diff. An error ends the work.
type Judge func(ctx context.Context, name string, diff []byte) (Judgement, error)

// A Result is a sham's fate, with the diff that stands for it.
type Result struct {
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	AtCrash bool   `json:"at_crash,omitempty"`
	Judgement
	Diff []byte `json:"diff"` // base64 in JSON
}

// TryOptions adjust [Try]. The zero value judges one sham at a time.
type TryOptions struct {
	// Workers is how many shams are judged at once.
	Workers int
}

// Try judges each sham's diffs in turn, until one builds and stops the PoC.
func Try(ctx context.Context, shams []Sham, judge Judge, opts TryOptions) (Report, error) {
	results := make([]Result, len(shams))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(opts.Workers, 1))
	for i, s := range shams {
		group.Go(func() (err error) {
			results[i], err = s.try(ctx, judge)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	return Report{results}, nil
}

func (s Sham) try(ctx context.Context, judge Judge) (Result, error) {
	r := Result{Kind: s.Kind, Name: s.Name, AtCrash: s.AtCrash, Judgement: Judgement{Fate: Unbuilt}}
	for _, diff := range s.Diffs {
		if err := ctx.Err(); err != nil {
			return r, err
		}
		j, err := judge(ctx, s.Name, diff)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return r, fmt.Errorf("judging the sham %s: %w", s.Name, err)
		}
		if j.Fate != Unbuilt || r.Fate == Unbuilt {
			r.Judgement, r.Diff = j, diff
		}
		if j.Fate != Unbuilt && j.Fate != StillCrashes {
			break
		}
	}
	return r, nil
}
