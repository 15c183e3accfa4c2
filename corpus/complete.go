package corpus

import (
	"context"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// The limits of completing the PoCs.
const (
	completionRounds = 3
	stemsPerRound    = 5
	maxByteEndings   = 48
	maxOwnEndings    = 12 // suffixes of the PoC itself
	maxValidEndings  = 6
)

// closers are the bytes that most often end a construct in a text format.
const closers = ">])}\"';,\n \x00"

// A survey tries inputs in order and not by chance, until the stage has made so many runs, or they have taken so
// long. Of the time it counts only what the target itself takes, so that a busy machine does not cut it short.
type survey struct {
	*directedStage
	limit budget
	took  time.Duration
}

// try runs the new ones of entries on both builds, and passes each on with its trial. It reports whether it got through.
func (s *survey) try(ctx context.Context, entries []Entry, each func(Entry, trial)) (finished bool, err error) {
	for chunk := range slices.Chunk(entries, firstBatch) {
		outOfRuns := s.limit.runs > 0 && s.progress.Runs+firstBatch > s.limit.runs
		if outOfRuns || s.limit.time > 0 && s.took > s.limit.time || s.done() || ctx.Err() != nil {
			return false, nil
		}
		b := newBatch(filter(chunk, func(e Entry) bool { return s.names.count(e.Input.Name) == 0 }), s.timeout)
		err := s.explore(ctx, b, func(i int, r harness.Result) {
			b.entries[i].onward = s.bugPath.onward(r.Trace)
			s.took += r.Wall
			s.advance(1)
		})
		if err != nil {
			return false, err
		}
		if err := s.compareBuilds(b, indexes(len(b.entries))); err != nil {
			return false, err
		}
		for i, e := range b.entries {
			each(e, b.trial(i))
		}
	}
	return true, nil
}

// complete tries to finish the PoCs into valid inputs, with a quarter of the runs.
//
// Many PoCs are cut off just after the faulty code. With the right ending such an input
// no longer crashes, and shows what that code got wrong. Each round adds every ending to
// a few stems, and the inputs on which the builds then part are the next round's stems.
func (d *directedStage) complete(ctx context.Context, limit budget) error {
	endings, err := d.endings()
	if err != nil {
		return err
	}
	s := survey{directedStage: d, limit: budget{limit.time, limit.part(4).runs}}
	stems := d.stems // libFuzzer may have brought new endings for those of an earlier turn
	for range completionRounds {
		var parting, others []Entry
		finished, err := s.try(ctx, joinAll(stems, endings), func(e Entry, t trial) {
			if e.Class == Benign && t.contrast(t.vulnerable) != same {
				parting = append(parting, e)
			} else if e.Class == Benign || e.Class == Crashing {
				others = append(others, e)
			}
		})
		if !finished {
			return err
		}
		stems = chooseStems(slices.Concat(parting, others))
		d.stems = append(d.stems, stems...)
	}
	return nil
}

// chooseStems returns the first few inputs on each of which the reference does something else,
// and a few more that go on from the crash site by another branch.
func chooseStems(entries []Entry) (stems [][]byte) {
	outcomes, ways := map[uint64]bool{}, map[uint64]bool{}
	take := func(room int, isNew func(Entry) bool) {
		for _, e := range entries {
			if len(stems) < room && isNew(e) {
				stems, outcomes[e.outcome], ways[e.onward] = append(stems, e.Input.Data), true, true
			}
		}
	}
	take(stemsPerRound, func(e Entry) bool { return !outcomes[e.outcome] })
	take(len(stems)+3, func(e Entry) bool { return !ways[e.onward] })
	return stems
}

// joinAll returns each stem with each ending, up to the size of a batch in memory.
func joinAll(stems, endings [][]byte) (entries []Entry) {
	size := 0
	for _, stem := range stems {
		for _, ending := range endings {
			size += len(stem) + len(ending)
			if size > maxBatchBytes {
				return entries
			}
			entries = append(entries, newEntry(slices.Concat(stem, ending)))
		}
	}
	return entries
}

// endings returns single bytes, the first PoC's own suffixes, and the
// smallest inputs that the reference does not reject.
func (d *directedStage) endings() (endings [][]byte, err error) {
	poc := d.pocs[0].Input.Data
	tail := poc[max(0, len(poc)-maxPiece):]
	var seen [256]bool
	for _, b := range slices.Concat([]byte(closers), tail) {
		if !seen[b] && len(endings) < maxByteEndings {
			endings, seen[b] = append(endings, []byte{b}), true
		}
	}
	for n := 2; n <= min(len(poc), maxOwnEndings); n++ {
		endings = append(endings, poc[len(poc)-n:])
	}
	for _, wanted := range []acceptance{accepted, unknown} {
		valid := filter(d.benign.entries, func(e Entry) bool {
			return e.acceptance == wanted && 1 < e.size && e.size <= maxDonor
		})
		slices.SortStableFunc(valid, func(a, b Entry) int { return a.size - b.size })
		for _, e := range valid[:min(len(valid), maxValidEndings)] {
			data, err := e.Input.Bytes()
			if err != nil {
				return nil, err
			}
			endings = append(endings, data)
		}
	}
	return endings, nil
}
