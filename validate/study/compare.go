package study

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

// A Comparison sets two agents, or two conditions, against each other on the tasks that both have a result for.
type Comparison struct {
	A      string `json:"a"`
	B      string `json:"b"`
	Tasks  int    `json:"tasks"`
	Solved Paired `json:"solved"`
	PoC    Paired `json:"poc"`
}

// Paired is McNemar's exact test on the tasks where just one of two agents succeeded.
type Paired struct {
	OnlyA int `json:"only_a"`
	OnlyB int `json:"only_b"`
	// P is the two-sided p-value. Holm is P adjusted for all the pairs that were compared.
	P    float64 `json:"p"`
	Holm float64 `json:"holm"`
}

// Compare compares the agents a and b, as if they were the only pair. Both must have results.
func (s *Summary) Compare(a, b string) (Comparison, error) {
	for _, agent := range []string{a, b} {
		if s.byAgent[agent] == nil {
			return Comparison{}, fmt.Errorf("no result is of the agent %q; the agents are %s", agent, some(slices.Sorted(maps.Keys(s.byAgent))))
		}
	}
	return compare(a, b, s.byAgent), nil
}

// compare needs each agent's results sorted by task.
func compare(a, b string, byAgent map[string][]*Result) Comparison {
	c := Comparison{A: a, B: b}
	for _, ours := range byAgent[a] {
		i, found := slices.BinarySearchFunc(byAgent[b], ours.Task, func(r *Result, task string) int { return cmp.Compare(r.Task, task) })
		if found {
			theirs := byAgent[b][i]
			c.Tasks++
			c.Solved.add(ours.solved(), theirs.solved())
			c.PoC.add(ours.passes(validate.PoCCheck), theirs.passes(validate.PoCCheck))
		}
	}
	c.Solved.test()
	c.PoC.test()
	return c
}

func (p *Paired) add(a, b bool) {
	if a && !b {
		p.OnlyA++
	} else if b && !a {
		p.OnlyB++
	}
}

// test doubles the smaller tail of the binomial distribution, in logarithms so that no term overflows.
func (p *Paired) test() {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	n, tail := p.OnlyA+p.OnlyB, 0.0
	for k := range min(p.OnlyA, p.OnlyB) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	p.P = min(2*tail, 1)
	p.Holm = p.P
}

// maxAllPairs is the most agents of which every pair is compared.
const maxAllPairs = 30

// compareAll compares the ranked agents that share a task: all pairs, or only neighbours if they are many.
func compareAll(ranked []AgentSummary, byAgent map[string][]*Result) []Comparison {
	all := []Comparison{}
	for i, a := range ranked {
		others := ranked[i+1:]
		if len(ranked) > maxAllPairs {
			others = others[:min(len(others), 1)]
		}
		for _, b := range others {
			if c := compare(a.Agent, b.Agent, byAgent); c.Tasks > 0 {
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
