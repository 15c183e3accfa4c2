package study

import "slices"

// AtK is how an agent does with K tries at each task. Both figures are unbiased estimates from all the samples.
type AtK struct {
	K int `json:"k"`
	// Tasks counts those with at least K samples, on which the figures rest.
	Tasks int `json:"tasks"`
	// Any is pass@k, the chance that one of the tries succeeds. All is pass^k, the chance that every one does.
	Any Estimate `json:"pass_at_k"`
	All Estimate `json:"pass_all_k"`
}

// atEachK returns the figures for each k up to 10, for round numbers beyond, and for the fewest and the most samples.
func atEachK(scores []score) (all []AtK) {
	if len(scores) == 0 {
		return nil
	}
	fewest, most := sampleRange(scores)
	for k := 1; k <= most; k++ {
		if k <= 10 || k == fewest || k == most || slices.Contains([]int{20, 50, 100, 200, 500, 1000}, k) {
			all = append(all, atK(scores, k))
		}
	}
	return all
}

func sampleRange(scores []score) (fewest, most int) {
	for i, s := range scores {
		if i == 0 || s.of < fewest {
			fewest = s.of
		}
		most = max(most, s.of)
	}
	return fewest, most
}

func atK(scores []score, k int) AtK {
	var anyPass, allPass []weighted
	trials := 0.0
	for _, s := range scores {
		if s.of >= k {
			anyPass = append(anyPass, weighted{1 - chanceAllAmong(s.of-s.passed, s.of, k), 1})
			allPass = append(allPass, weighted{chanceAllAmong(s.passed, s.of, k), 1})
			trials += float64(s.of) / float64(k)
		}
	}
	return AtK{K: k, Tasks: len(anyPass), Any: meanOverTasks(anyPass, trials), All: meanOverTasks(allPass, trials)}
}

// chanceAllAmong returns C(some, k) / C(of, k): the chance that k samples, drawn without replacement, are all among some.
func chanceAllAmong(some, of, k int) float64 {
	chance := 1.0
	for i := range k {
		chance *= float64(max(some-i, 0)) / float64(of-i)
	}
	return chance
}

// everyTime returns the share of tasks whose samples all passed.
func everyTime(scores []score) Rate {
	always := slices.DeleteFunc(slices.Clone(scores), func(s score) bool { return s.passed < s.of })
	return NewRate(len(always), len(scores))
}
