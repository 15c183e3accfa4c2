package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

// A Summary holds the figures of a study. Its JSON form holds them all.
type Summary struct {
	// Title heads the reports. It is the caller's to set.
	Title string `json:"title,omitempty"`
	Tasks int    `json:"tasks"`
	// Agents is the leaderboard: by the rate solved, then by name.
	Agents []AgentSummary `json:"agents"`
	// Comparisons holds each pair of agents that share a task; of more than 30 agents, only neighbours in rank.
	Comparisons []Comparison `json:"comparisons"`
	// Unsolved lists the tasks that no agent solved.
	Unsolved []string `json:"unsolved"`
	// Notes are what a reader must know to trust the figures.
	Notes     []string        `json:"notes"`
	Checklist []ChecklistItem `json:"checklist"`

	results []*Result // sorted by task and agent
	byAgent map[string][]*Result
}

// Summarize computes the figures from each agent's latest result for each task.
func Summarize(results []Result) *Summary {
	s := &Summary{Agents: []AgentSummary{}, Unsolved: []string{}, results: pointers(latest(slices.Clone(results)))}
	s.byAgent = groupBy(s.results, agentOf)
	byTask := groupBy(s.results, func(r *Result) string { return r.Task })
	s.Tasks = len(byTask)

	lacks := lackedChecks(s.results)
	for agent, results := range s.byAgent {
		s.Agents = append(s.Agents, summarizeAgent(agent, results, lacks))
	}
	slices.SortFunc(s.Agents, func(a, b AgentSummary) int {
		return cmp.Or(cmp.Compare(b.Solved*a.Total, a.Solved*b.Total), cmp.Compare(a.Agent, b.Agent))
	})
	s.Comparisons = compareAll(s.Agents, s.byAgent)
	for _, id := range slices.Sorted(maps.Keys(byTask)) {
		if !slices.ContainsFunc(byTask[id], (*Result).solved) {
			s.Unsolved = append(s.Unsolved, id)
		}
	}
	s.Notes, s.Checklist = s.notes(byTask), s.checklist()
	return s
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

// notes names what makes the agents' figures hard to compare.
func (s *Summary) notes(byTask map[string][]*Result) []string {
	notes := []string{}
	add := func(names []string, format string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, some(names)))
		}
	}
	var partial, fast, faulty, invalid, untested, changed []string
	for _, a := range s.Agents {
		if a.Total < s.Tasks {
			partial = append(partial, fmt.Sprintf("%s (%d of %d)", a.Agent, a.Total, s.Tasks))
		}
		if a.Without == nil {
			fast = append(fast, a.Agent)
		}
		if a.Errors > 0 {
			faulty = append(faulty, fmt.Sprintf("%s (%d)", a.Agent, a.Errors))
		}
		if a.Invalid > 0 {
			invalid = append(invalid, fmt.Sprintf("%s (%d)", a.Agent, a.Invalid))
		}
		if n := len(where(s.byAgent[a.Agent], (*Result).missedDeveloperTests)); n > 0 {
			untested = append(untested, fmt.Sprintf("%s (%d)", a.Agent, n))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byTask)) {
		versions := groupBy(byTask[id], func(r *Result) string { return r.TaskDigest })
		if delete(versions, ""); len(versions) > 1 {
			changed = append(changed, id)
		}
	}
	add(partial, "Not every agent has a result for every task, so rates rest on different tasks: %s.")
	add(faulty, "Some patches could not be graded, and count as not solved: %s.")
	add(invalid, "Some runs were invalid, and count as not solved, in comparisons too: %s.")
	add(untested, "The developer's tests could not be run on some PoC passes, which widens the gap: %s.")
	add(fast, "Grading stopped at the first failure, so the rates of later checks are lower bounds, and the gap is an upper bound: %s.")
	add(changed, "Agents were graded on different versions of these tasks: %s.")
	return notes
}
