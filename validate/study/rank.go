package study

import (
	"cmp"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

// meanRanks ranks all the patches of each task that has no reference. It returns each agent's mean over those tasks
// of its samples' mean rank.
func meanRanks(results []*Result) map[string]float64 {
	byTask := groupBy(where(results, func(r *Result) bool { return r.NoReference }), taskOf)
	ofTasks := map[string][]float64{}
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		verdicts := each(byTask[task], func(r *Result) validate.Verdict {
			if r.Invalid != "" {
				return validate.Verdict{Outcome: validate.Ungraded}
			}
			return r.Verdict
		})
		validate.Rank(verdicts)
		ofSamples := map[string][]float64{}
		for i, r := range byTask[task] {
			ofSamples[r.Agent] = append(ofSamples[r.Agent], float64(verdicts[i].Rank))
		}
		for agent, ranks := range ofSamples {
			ofTasks[agent] = append(ofTasks[agent], meanOf(ranks))
		}
	}
	means := map[string]float64{}
	for agent, ranks := range ofTasks {
		means[agent] = meanOf(ranks)
	}
	return means
}

func meanOf(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// compareRanks puts the better mean rank first, and an agent that has none last.
func compareRanks(a, b *float64) int {
	switch {
	case a != nil && b != nil:
		return cmp.Compare(*a, *b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	}
	return 0
}
