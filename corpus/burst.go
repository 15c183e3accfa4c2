package corpus

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// burstRuns is how many inputs libFuzzer tries before it is sent back to the crashing ones.
const burstRuns = 3000

// bursts runs libFuzzer on a patched build again and again, each time from a few inputs at the bug or near it.
// Left to itself it soon leaves them for new coverage elsewhere.
func (f *libFuzzer) bursts(ctx context.Context, limit budget) error {
	f.begin(Undirected)
	near := filter(f.benign.entries, func(e Entry) bool { return e.near })
	if err := f.prepareFolder(ctx, slices.Concat(f.pocs, Reduce(f.crashing.entries, 30), Reduce(near, 20))); err != nil {
		return err
	}
	defer func() { f.burstLength = 0 }()
	end := time.Now().Add(limit.time)
	for n := 0; ctx.Err() == nil && !f.enough(); n++ {
		left := budget{runs: burstRuns}
		if limit.runs > 0 {
			left.runs = min(burstRuns, limit.runs-n*burstRuns)
		}
		if limit.time > 0 {
			left.time = time.Until(end)
		}
		if left.runs <= 0 || limit.time > 0 && left.time <= 0 {
			break
		}
		// Short inputs are quick and stay near the PoC. Every other burst may outgrow a larger buffer.
		f.burstLength = 2*f.pocs[0].size + 128<<(n%2*3)
		if _, err := f.session(ctx, left, uint64(1<<20+n)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// burstFlags returns libFuzzer's flags for a burst, or none for an ordinary run.
func (f *libFuzzer) burstFlags() []string {
	if f.burstLength == 0 {
		return nil
	}
	return []string{"-len_control=0", fmt.Sprint("-max_len=", f.burstLength)}
}

// keepOnlyCrashes goes before collectScript in a burst. The inputs that stop libFuzzer have a hyphen in their names.
const keepOnlyCrashes = "find new -type f ! -name '*-*' -exec rm -f {} +\n"
