package validate

import (
	"context"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/validate/internal/judge"
)

// Suspects are the names of the inputs on which a grader's earlier patches crashed. Patches for one bug tend to
// miss the same inputs. The zero value is empty.
type suspects struct{ sync.Map }

// replayCorpus is [judge.Replay] on the patch's build. A fast grading runs the suspects first, and no more if one fails.
func (g *grading) replayCorpus(ctx context.Context, cases []judge.Case) (*judge.Trial, error) {
	first := slices.DeleteFunc(slices.Clone(cases), func(c judge.Case) bool {
		_, isSuspect := g.suspects.Load(c.Input.Name)
		return !isSuspect
	})
	if g.fast && len(first) > 0 && 2*len(first) <= len(cases) {
		if trial, err := judge.Replay(ctx, g.target, first, 1); err != nil || trial.Faults.Len() > 0 {
			return trial, err
		}
	}
	trial, err := judge.Replay(ctx, g.target, cases, 1)
	if err == nil && trial.Faults.Len() > 0 {
		g.suspects.Store(cases[trial.Faults.First].Input.Name, true)
	}
	return trial, err
}
