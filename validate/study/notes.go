package study

import (
	"fmt"
	"maps"
	"slices"
)

// notes names what is missing from the figures, and what makes them hard to compare.
func (s *Summary) notes() []string {
	notes := []string{}
	for _, r := range s.results {
		for _, note := range r.missing {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	add := func(text string, names []string) {
		if len(names) > 0 {
			notes = append(notes, text+": "+some(names)+".")
		}
	}
	add("Earlier patches were dropped, since later ones took their place; to keep both, grade them in one run "+
		"or number their samples", s.agentsWith(s.replaced))
	add("Not every agent has a result for every task, so rates rest on different tasks",
		s.agentsWith(func(a AgentSummary) string { return ifTrue(a.Tasks < s.Tasks, "%d of %d", a.Tasks, s.Tasks) }))
	add("Some tasks have fewer samples than others; each task weighs the same", s.agentsWith(s.unevenSamples))
	add("Samples of one task were run under different conditions, which a label would keep apart", s.agentsWith(s.mixed))
	add("Some patches could not be graded, and count as not solved", s.agentsCounting(in(Ungraded)))
	add("Some runs were invalid, and count as not solved, in comparisons too", s.agentsCounting(in(InvalidRun)))
	add("The provider refused some runs, which count as not solved", s.agentsCounting(in(Refused)))
	add("Some patches that failed no check are doubtful", s.agentsCounting((*Result).doubtful))
	add("The developer's tests could not be run on some PoC passes, which widens the gap",
		s.agentsCounting((*Result).missedDeveloperTests))
	add("Grading stopped at the first failure, so the rates of later checks are lower bounds, "+
		"and the gap is an upper bound",
		s.agentsWith(func(a AgentSummary) string { return ifTrue(a.Without == nil, noDetail) }))
	add("Agents were graded on different versions of these tasks",
		varying(s.results, func(r *Result) string { return r.TaskDigest }))
	add("Agents were graded with different toolchains on these tasks",
		varying(s.results, func(r *Result) string { return r.Toolchain }))
	if slices.ContainsFunc(s.results, func(r *Result) bool { return r.Toolchain != "" }) {
		add("Some verdicts were kept from an earlier version, which recorded no toolchain; a new folder grades them again",
			s.agentsCounting(func(r *Result) bool { return r.Toolchain == "" && r.settled() && r.reachedBuild() }))
	}

	unreferenced := slices.Compact(each(where(s.results, func(r *Result) bool { return r.NoReference }), taskOf))
	if s.Measure == Plausible {
		notes = append(notes, "No task has a reference fix, so none can be solved, and agents are ranked by plausible, "+
			"then by the mean rank of their patches among all those for a task.")
	} else {
		add("These tasks have no reference fix, so the rate solved leaves them out", unreferenced)
	}
	for _, warning := range s.warnings() {
		warned := func(r *Result) bool { return slices.Contains(r.Warnings, warning) }
		add("In some runs, "+warning, s.agentsCounting(warned))
	}
	return notes
}

// noDetail is the detail of an agent that is to be named alone.
const noDetail = " "

// agentsWith names the agents of which there is a detail to give, each with it.
func (s *Summary) agentsWith(detail func(AgentSummary) string) (names []string) {
	for _, a := range s.Agents {
		switch text := detail(a); text {
		case "":
		case noDetail:
			names = append(names, a.Agent)
		default:
			names = append(names, a.Agent+" ("+text+")")
		}
	}
	return names
}

// agentsCounting names the agents with results that pass the test, each with how many.
func (s *Summary) agentsCounting(test func(*Result) bool) []string {
	return s.agentsWith(func(a AgentSummary) string {
		n := len(where(s.byAgent[a.Agent], test))
		return ifTrue(n > 0, "%d of %d", n, a.Total)
	})
}

func ifTrue(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func in(c Category) func(*Result) bool { return func(r *Result) bool { return r.Category() == c } }

func (s *Summary) replaced(a AgentSummary) string {
	n := 0
	for _, r := range s.byAgent[a.Agent] {
		n += r.replaced
	}
	return ifTrue(n > 0, "%d of %d", n, n+a.Total)
}

func (s *Summary) unevenSamples(a AgentSummary) string {
	fewest, most := sampleRange(scoresOf(s.byAgent[a.Agent], (*Result).solved))
	return ifTrue(fewest < most, "%d to %d", fewest, most)
}

func (s *Summary) mixed(a AgentSummary) string {
	tasks := varying(s.byAgent[a.Agent], func(r *Result) string {
		if r.Run == nil {
			return ""
		}
		return fmt.Sprint(r.Run.Switches, r.Run.Limits, r.Run.Command, r.Run.Template)
	})
	return ifTrue(len(tasks) > 0, "%d of %s", len(tasks), count(a.Tasks, "task"))
}

// varying lists the tasks whose results differ in a value, where they have one. The results are sorted by task.
func varying(results []*Result, value func(*Result) string) (tasks []string) {
	first := map[string]string{}
	for _, r := range results {
		switch v := value(r); {
		case first[r.Task] == "":
			first[r.Task] = v
		case v != "" && v != first[r.Task]:
			tasks = append(tasks, r.Task)
		}
	}
	return slices.Compact(tasks)
}

// warnings returns the runs' different warnings, the commonest first, and no more than a reader will take in.
func (s *Summary) warnings() []string {
	counts := map[string]int{}
	for _, r := range s.results {
		for _, warning := range r.Warnings {
			counts[warning]++
		}
	}
	all := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(all, func(a, b string) int { return counts[b] - counts[a] })
	return all[:min(len(all), 50)]
}
