package study

import (
	"cmp"
	"math"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

// A Summary holds the figures of a study. Its JSON form holds them all.
type Summary struct {
	// Title heads the reports. It is the caller's to set.
	Title string `json:"title,omitempty"`
	Tasks int    `json:"tasks"`
	// Measure is what ranks and compares the agents: [Solved], on the tasks that have a
	// reference; or, if none has, [Plausible].
	Measure Category `json:"measure"`
	// Agents is the leaderboard: by the rate of Measure, then by the share that is plausible, then by mean rank,
	// then by name.
	Agents []AgentSummary `json:"agents"`
	// Comparisons holds each pair of agents that share a task; of more than 30 agents, only neighbours in rank.
	Comparisons []Comparison `json:"comparisons"`
	// Unsolved lists the tasks on which no patch has the best verdict that the task can give.
	Unsolved []string `json:"unsolved"`
	// Notes are what a reader must know to trust the figures.
	Notes     []string        `json:"notes"`
	Checklist []ChecklistItem `json:"checklist"`

	results []*Result // sorted by task, agent and sample
	byAgent map[string][]*Result
	scores  map[string]taskScores
}

// Summarize computes the figures from the latest result for each sample.
func Summarize(results []Result) *Summary {
	s := &Summary{Agents: []AgentSummary{}, Unsolved: []string{}, results: pointers(latest(slices.Clone(results)))}
	s.byAgent = groupBy(s.results, agentOf)
	s.Measure = measureOf(s.results)
	for _, task := range scoresOf(s.results, (*Result).succeeded) {
		s.Tasks++
		if task.passed == 0 {
			s.Unsolved = append(s.Unsolved, task.task)
		}
	}
	lacks, ranks := lackedChecks(s.results), meanRanks(s.results)
	for agent, results := range s.byAgent {
		measured := where(results, func(r *Result) bool { return r.NoReference == (s.Measure == Plausible) })
		a := summarizeAgent(results, measured, lacks)
		if rank, ok := ranks[agent]; ok {
			a.MeanRank = &rank
		}
		s.Agents = append(s.Agents, a)
		scores := taskScores{agent, scoresOf(measured, (*Result).succeeded), scoresOf(measured, passesPoC)}
		s.scores = with(s.scores, agent, scores)
	}
	slices.SortFunc(s.Agents, func(a, b AgentSummary) int {
		// Means that are equal may differ in their last bits.
		rounded := func(r Rate) float64 { return math.Round(r.Value * 1e12) }
		return cmp.Or(cmp.Compare(rounded(b.rate(s.Measure)), rounded(a.rate(s.Measure))),
			cmp.Compare(b.Plausible*a.Total, a.Plausible*b.Total), compareRanks(a.MeanRank, b.MeanRank), cmp.Compare(a.Agent, b.Agent))
	})
	s.Comparisons = compareAll(s.Agents, s.scores)
	s.Notes, s.Checklist = s.notes(), s.checklist()
	return s
}

// measureOf returns Plausible if no task is known to have a reference. Of one that did not load, nothing is known.
func measureOf(results []*Result) Category {
	measure := Solved
	for _, r := range results {
		if r.NoReference {
			measure = Plausible
		} else if r.TaskDigest != "" || r.Verdict.Outcome != validate.Ungraded {
			return Solved
		}
	}
	return measure
}

type taskCheck struct {
	digest, task string
	check        validate.CheckName
}

// lackedChecks returns the checks that a task cannot make. A patch that was not built
// can only guess at them, so a check that any patch passed is not among them.
func lackedChecks(results []*Result) map[taskCheck]bool {
	lacks := map[taskCheck]bool{}
	for _, r := range results {
		for _, name := range r.Lacks {
			lacks[taskCheck{r.TaskDigest, r.Task, name}] = true
		}
	}
	for _, r := range results {
		for _, c := range r.Verdict.Checks {
			if c.Status == validate.Pass {
				delete(lacks, taskCheck{r.TaskDigest, r.Task, c.Name})
			}
		}
	}
	return lacks
}
