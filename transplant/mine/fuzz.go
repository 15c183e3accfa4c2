package mine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/patchbench/patchbench/harness/crash"
)

const (
	seedsPerCommit = 12
	maxSeeds       = 3000
	perSignature   = 3 // inputs that are followed, since one stack may stand for several bugs
	maxSkips       = 6 // commits that do not build, in one step of bisection
	samplesBeyond  = 3
)

// A trail is a crash that is followed from version to version.
type trail struct {
	sighting
	last int // the newest fuzzed version that has it, as a place in the line
}

// fuzz fuzzes old versions, oldest first, and finds where each crash ends for the last time.
func (f *finder) fuzz(ctx context.Context) error {
	var trails []trail
	var stops []int
	for _, at := range f.versions() {
		if f.stops() {
			return nil
		}
		found, err := ask(ctx, f, "fuzzing", f.line[at], f.opts.FuzzKey, f.seedsAfter(f.line[at]), f.opts.Fuzz)
		if err == nil {
			trails, err = f.follow(ctx, trails, found, at, stops)
		}
		if err == nil {
			stops = append(stops, at)
		} else if !errors.Is(err, ErrUnbuilt) {
			return err
		}
	}
	stops = append(stops, len(f.line)-1)
	for i := len(stops) - 2; i >= 0; i-- {
		var seen []sighting
		for _, t := range trails {
			if t.last == stops[i] {
				seen = append(seen, t.sighting)
			}
		}
		seen, err := f.dropUnfixed(ctx, seen, Fuzzing)
		if err == nil {
			err = f.bisect(ctx, f.line[:stops[i+1]+1], stops[i], stops[i+1], seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// suspectWeight is how many ordinary commits one that speaks of a crash counts for. Fixes often come in a run, each uncovering the next.
const suspectWeight = 10

// versions picks one version from each stretch of the line, where stretches weigh the same:
// the last before a commit that speaks of a crash, or else the first.
func (f *finder) versions() (picked []int) {
	isSuspect := func(at int) bool { return SpeaksOfCrash(f.commits[f.line[at+1]].Message) }
	var places []int // each as often as it weighs
	for at := range len(f.line) - 1 {
		if places = append(places, at); isSuspect(at) {
			places = append(places, slices.Repeat([]int{at}, suspectWeight-1)...)
		}
	}
	for left := min(cmp.Or(f.opts.Versions, DefaultVersions), len(f.line)-1); left > 0 && len(places) > 0; left-- {
		stretch := places[:(len(places)+left-1)/left]
		at := stretch[max(slices.IndexFunc(stretch, isSuspect), 0)]
		picked = append(picked, at)
		places = slices.DeleteFunc(places[len(stretch):], func(place int) bool { return place == at })
	}
	return picked
}

// seedsAfter returns inputs from the tests of the commits after a version, which may be for its bugs, and then from the others.
func (f *finder) seedsAfter(version string) (seeds [][]byte) {
	start := 0
	for i, c := range f.history {
		if c.ID == version {
			start = i + 1
		}
	}
	for _, c := range slices.Concat(f.history[start:], f.history[:start]) {
		inputs := framed(f.lifted[c.ID])
		seeds = append(seeds, inputs[:min(len(inputs), max(seedsPerCommit, maxSeeds/max(len(f.lifted), 1)))]...)
	}
	seeds = distinct(seeds)
	return seeds[:min(len(seeds), maxSeeds)]
}

// follow moves on the trails that reach the version at, and starts one for each new way to crash it. The stops came before.
func (f *finder) follow(ctx context.Context, trails []trail, found [][]byte, at int, stops []int) ([]trail, error) {
	slices.SortStableFunc(found, func(a, b []byte) int { return len(a) - len(b) })
	var known [][]byte
	for _, t := range trails {
		known = append(known, t.input)
	}
	crashing, _, err := f.split(ctx, f.line[at], sightingsOf(distinct(append(known, found...))))
	started := map[string]int{}
	for _, s := range crashing {
		goesOn := func(t trail) bool {
			return slices.Equal(t.input, s.input) && (t.last == stops[len(stops)-1] || crash.SameBug(t.crash, s.crash))
		}
		if i := slices.IndexFunc(trails, goesOn); i >= 0 {
			trails[i] = trail{s, at}
		} else if started[s.crash.Signature()]++; started[s.crash.Signature()] <= perSignature {
			trails = append(trails, trail{s, at})
		}
	}
	return trails, err
}

// bisect finds the fixes of inputs that crash line[lo] and not line[hi]. All that lie in one half share its builds.
func (f *finder) bisect(ctx context.Context, line []string, lo, hi int, seen []sighting) error {
	if len(seen) == 0 || f.stops() {
		return nil
	}
	for skips := range maxSkips {
		mid := (lo+hi)/2 + (skips+1)/2*(skips%2*2-1) // the middle, and then each side in turn
		if mid <= lo || mid >= hi {
			continue
		}
		crashing, clean, err := f.split(ctx, line[mid], seen)
		if errors.Is(err, ErrUnbuilt) {
			continue
		}
		if err == nil {
			err = f.bisect(ctx, line, mid, hi, crashing)
		}
		if err != nil {
			return err
		}
		return f.bisect(ctx, line, lo, mid, clean)
	}
	seen, err := f.lookBeyond(ctx, line, hi, seen)
	if err == nil {
		seen, err = f.enterBranch(ctx, line[hi], seen)
	}
	if err != nil {
		return err
	}
	return f.confirm(ctx, line[hi], seen, Fuzzing)
}

// lookBeyond samples the line after a crash's end, since a commit may only hide a bug that a later one fixes.
// It bisects again for the inputs whose crash comes back, and returns the others.
func (f *finder) lookBeyond(ctx context.Context, line []string, end int, seen []sighting) ([]sighting, error) {
	last := len(line) - 1
	for n := samplesBeyond; n > 0; n-- {
		at := end + (n*(last-end)+samplesBeyond)/(samplesBeyond+1)
		if at <= end || at >= last || len(seen) == 0 {
			continue
		}
		reports, err := f.run(ctx, line[at], inputsIn(seen))
		if errors.Is(err, ErrUnbuilt) {
			continue
		} else if err != nil {
			return nil, err
		}
		var back, gone []sighting
		for i, s := range seen {
			if crash.SameBug(s.crash, reports[i]) {
				back = append(back, s)
			} else {
				gone = append(gone, s)
			}
		}
		if err := f.bisect(ctx, line, at, last, back); err != nil {
			return nil, err
		}
		seen = gone
	}
	return seen, nil
}

// enterBranch bisects the branch that a merge brought, for the inputs whose crash ends there. It returns the others.
func (f *finder) enterBranch(ctx context.Context, merge string, seen []sighting) ([]sighting, error) {
	parents := f.commits[merge].Parents
	if len(parents) < 2 {
		return seen, nil
	}
	trunk := map[string]bool{}
	for left := []string{parents[0]}; len(left) > 0; left = left[1:] {
		if !trunk[left[0]] {
			trunk[left[0]], left = true, append(left, f.commits[left[0]].Parents...)
		}
	}
	branch := f.lineTo(parents[1], func(id string) bool { return trunk[id] })
	unmended, mended, err := f.split(ctx, parents[1], seen)
	var newer []sighting
	if err == nil {
		mended, newer, err = f.split(ctx, branch[0], mended)
	}
	switch {
	case errors.Is(err, ErrUnbuilt), len(branch) < 2:
		return seen, nil
	case err != nil:
		return nil, err
	}
	return append(unmended, newer...), f.bisect(ctx, branch, 0, len(branch)-1, mended)
}
