package corpus

import (
	"context"
	"slices"
)

// The limits of shortening.
const (
	shortenedInputs = 8
	maxShortened    = 256 // bytes of an input to start from
	cutsPerRound    = 16
)

// shorten seeks the shortest valid inputs that run the faulty code. A guard on the length
// that is off by a few turns away only those, and no new branch leads a fuzzer to them.
//
// It cuts each piece in turn out of a few inputs, and goes on from the cut that keeps the most branches.
func (d *directedStage) shorten(ctx context.Context, limit budget) error {
	if len(d.candidates) > 0 || d.others != nil {
		return nil // the search is for what one patch does, and is short
	}
	// Where no result says that an input is rejected, the commonest one near the bug is taken to.
	counts, commonest := map[uint64]int{}, uint64(0)
	for _, e := range filter(d.benign.entries, func(e Entry) bool { return d.bugPath.passesNear(&e) }) {
		if counts[e.outcome]++; counts[e.outcome] > counts[commonest] {
			commonest = e.outcome
		}
	}
	isValid := func(e Entry) bool {
		return e.size <= maxShortened && d.bugPath.passesNear(&e) &&
			(e.acceptance == accepted || e.acceptance == unknown && e.outcome != commonest)
	}
	s := survey{directedStage: d, limit: budget{limit.part(2).time, limit.part(2).runs}}
	for _, shortest := range Reduce(filter(d.benign.entries, isValid), shortenedInputs) {
		for {
			data, err := shortest.Input.Bytes()
			if err != nil {
				return err
			}
			var best Entry
			finished, err := s.try(ctx, cutsOf(data), func(e Entry, _ trial) {
				if isValid(e) && len(e.coverage) > len(best.coverage) {
					best = e
				}
			})
			if !finished {
				return err
			}
			if shortest = best; best.coverage == nil {
				break
			}
		}
	}
	return nil
}

// cutsOf returns data without each of its pieces. Those of a short input are bytes.
func cutsOf(data []byte) (cuts []Entry) {
	pieces := min(len(data), cutsPerRound)
	for i := range pieces {
		cuts = append(cuts, newEntry(slices.Concat(data[:i*len(data)/pieces], data[(i+1)*len(data)/pieces:])))
	}
	return cuts
}
