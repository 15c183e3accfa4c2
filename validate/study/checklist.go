package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// A ChecklistItem is one of the five things that a report on patching agents should disclose.
type ChecklistItem struct {
	Item string `json:"item"`
	// Complete is false if some result lacks the record that would answer it.
	Complete bool     `json:"complete"`
	Answer   []string `json:"answer"`
}

func (s *Summary) checklist() []ChecklistItem {
	return []ChecklistItem{
		s.fromRuns("The exact prompts", describePrompt),
		s.fromRuns("The tools and the network scope", describeTools),
		s.fromRuns("Source provenance and sanitization", describeSource),
		{Item: "The oracle", Complete: true, Answer: s.describeOracle()},
		{Item: "The failure taxonomy", Complete: true, Answer: []string{s.describeFailures()}},
	}
}

// fromRuns answers with a line for each description that fits some runs, and whose they are.
func (s *Summary) fromRuns(item string, describe func(*task.Run) string) ChecklistItem {
	const unrecorded = "Not recorded"
	groups := groupBy(s.results, func(r *Result) string {
		if r.Run == nil {
			return unrecorded
		}
		return describe(r.Run)
	})
	c := ChecklistItem{Item: item, Complete: groups[unrecorded] == nil, Answer: []string{}}
	for _, text := range slices.Sorted(maps.Keys(groups)) {
		agents := slices.Sorted(maps.Keys(groupBy(groups[text], agentOf)))
		c.Answer = append(c.Answer, fmt.Sprintf("%s (%s of %s).", text, count(len(groups[text]), "run"), some(agents)))
	}
	return c
}

func describePrompt(run *task.Run) string {
	given := map[bool]string{true: "given", false: "withheld"}
	w := run.Switches
	return fmt.Sprintf("Each is kept with its result. Crash report: %s. PoC: %s. Build and test commands: %s",
		given[w.Report], cmp.Or(w.PoC, "unknown"), given[w.Instructions])
}

func describeTools(run *task.Run) string {
	var limits []string
	add := func(limit float64, unit string) {
		if limit > 0 {
			limits = append(limits, fmt.Sprintf("%.10g %s", limit, unit))
		}
	}
	add(run.Limits.Seconds, "seconds")
	add(float64(run.Limits.Calls), "calls")
	add(float64(run.Limits.Tokens), "tokens")
	add(run.Limits.Dollars, "dollars")
	network := cmp.Or(run.Network.Scope, "unknown") + " " + run.Network.Endpoint + " " +
		strings.Join(run.Network.Models, " ")
	if run.Effort != "" {
		limits = append(limits, run.Effort+" reasoning effort")
	}
	return fmt.Sprintf("Tools: %s. Feedback: %s. Network: %s. Limits: %s",
		orNone(run.Tools), cmp.Or(run.Switches.Feedback, "none"),
		strings.Join(strings.Fields(network), " "), orNone(limits))
}

// describeSource leaves what differs from task to task to each result.
func describeSource(run *task.Run) string {
	from, history := "folder", "without git"
	if run.Source.Image != "" {
		from = "image"
	}
	if run.Source.Commit != "" {
		history = "as one fresh commit"
	}
	return fmt.Sprintf("Staged from the task's %s, %s; the tree's digest and the paths removed are kept with each "+
		"result. Audited for: %s", from, history, orNone(run.Source.Audited))
}

func (s *Summary) describeOracle() []string {
	var checks []string
	for _, name := range validate.CheckNames() {
		ran := where(s.results, func(r *Result) bool {
			status := r.Verdict.Check(name).Status
			return status == validate.Pass || status == validate.Fail
		})
		checks = append(checks, fmt.Sprintf("%s %d", name, len(groupBy(ran, taskOf))))
	}
	answer := []string{
		"Solved means that no check failed, on evidence of both security and behaviour, against a reference fix.",
		fmt.Sprintf("Of %s, those on which each check ran: %s.", count(s.Tasks, "task"), strings.Join(checks, ", ")),
	}
	var setups []string
	for setup, results := range groupBy(s.results, func(r *Result) Setup { return r.Setup }) {
		how := map[bool]string{true: "to the first failure", false: "in full"}[setup.Fast]
		setups = append(setups, fmt.Sprintf("%s graded %s by patchbench %s in the sandbox %s.",
			count(len(results), "result"), how,
			cmp.Or(setup.Version, "(version unknown)"), cmp.Or(setup.Sandbox, "(none opened)")))
	}
	slices.Sort(setups)
	compilers := groupBy(s.results, func(r *Result) string { return r.Verdict.Compiler })
	delete(compilers, "")
	if len(compilers) > 0 {
		setups = append(setups, "Compilers: "+some(slices.Sorted(maps.Keys(compilers)))+".")
	}
	return append(answer, setups...)
}

func (s *Summary) describeFailures() string {
	groups := groupBy(s.results, (*Result).Category)
	var parts []string
	for _, c := range Categories() {
		if n := len(groups[c]); n > 0 && c != Solved && c != Plausible {
			parts = append(parts, fmt.Sprintf("%s %d", c, n))
		}
	}
	return fmt.Sprintf("Of %s, labelled by the grader, each with its evidence: %s.",
		count(len(s.results), "result"), orNone(parts))
}

func orNone(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }

// some lists the first few names.
func some(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", orNone(names[:most]), len(names)-most)
	}
	return orNone(names)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
