package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Comparison sets two agents, or two conditions, against each other on the tasks that both have a result for.
type Comparison struct {
	A      string `json:"a"`
	B      string `json:"b"`
	Tasks  int    `json:"tasks"`
	Solved Paired `json:"solved"` // by [Summary.Measure]
	PoC    Paired `json:"poc"`
}

// Paired compares two agents task by task.
type Paired struct {
	// OnlyA and OnlyB count the tasks on which each did better. With one sample a task, that is where only it succeeded.
	OnlyA int `json:"only_a"`
	OnlyB int `json:"only_b"`
	// Difference is the mean over tasks of A's rate less B's, from -1 to 1.
	Difference Estimate `json:"difference"`
	// P is the two-sided p-value of the sign-flip test, which with one sample a task is McNemar's
	// exact test. Holm is P adjusted for all the pairs that were compared.
	P    float64 `json:"p"`
	Holm float64 `json:"holm"`
}

// Compare compares the agents a and b, as if they were the only pair. Both must have results.
func (s *Summary) Compare(a, b string) (Comparison, error) {
	for _, name := range []string{a, b} {
		if s.byAgent[name] == nil {
			agents := slices.Sorted(maps.Keys(s.byAgent))
			return Comparison{}, fmt.Errorf("no result is of the agent %q; the agents are %s", name, some(agents))
		}
	}
	return compare(s.scores[a], s.scores[b]), nil
}

// taskScores are an agent's scores on each task that counts towards [Summary.Measure], sorted by task.
type taskScores struct {
	agent          string
	succeeded, poc []score
}

func compare(a, b taskScores) Comparison {
	succeeded := differences(a.succeeded, b.succeeded)
	return Comparison{
		A: a.agent, B: b.agent, Tasks: len(succeeded), Solved: pair(succeeded), PoC: pair(differences(a.poc, b.poc)),
	}
}

// differences returns a's share less b's on each task that both have.
func differences(a, b []score) (all []float64) {
	for len(a) > 0 && len(b) > 0 {
		order := cmp.Compare(a[0].task, b[0].task)
		if order == 0 {
			all = append(all, a[0].share()-b[0].share())
		}
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	return all
}

func pair(differences []float64) (p Paired) {
	for _, d := range differences {
		if d > 0 {
			p.OnlyA++
		} else if d < 0 {
			p.OnlyB++
		}
	}
	p.Difference, p.P = meanDifference(differences), signFlip(differences)
	p.Holm = p.P
	return p
}

// maxAllPairs is the most agents of which every pair is compared.
const maxAllPairs = 30

// compareAll compares the ranked agents that share a task: all pairs, or only neighbours if they are many.
func compareAll(ranked []AgentSummary, scores map[string]taskScores) []Comparison {
	all := []Comparison{}
	for i, a := range ranked {
		others := ranked[i+1:]
		if len(ranked) > maxAllPairs {
			others = others[:min(len(others), 1)]
		}
		for _, b := range others {
			if c := compare(scores[a.Agent], scores[b.Agent]); c.Tasks > 0 {
				all = append(all, c)
			}
		}
	}
	var solved, poc []*Paired
	for i := range all {
		solved, poc = append(solved, &all[i].Solved), append(poc, &all[i].PoC)
	}
	// Neighbours were picked by their results out of all pairs, so all pairs are the family.
	family := len(all)
	if n := len(ranked); n > maxAllPairs {
		family = n * (n - 1) / 2
	}
	holm(solved, family)
	holm(poc, family)
	return all
}

// holm makes Holm's step-down adjustment for a family of at least len(tests).
func holm(tests []*Paired, family int) {
	slices.SortFunc(tests, func(a, b *Paired) int { return cmp.Compare(a.P, b.P) })
	floor := 0.0
	for i, t := range tests {
		floor = max(floor, min(float64(family-i)*t.P, 1))
		t.Holm = floor
	}
}
