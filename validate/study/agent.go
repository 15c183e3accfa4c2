package study

import (
	"cmp"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

// MemorizedAbove is the DiffBLEU score above which PatchBench counts a patch as memorized.
const MemorizedAbove = 0.75

// An AgentSummary holds the figures of one agent. Errors and invalid runs are in every denominator.
type AgentSummary struct {
	Agent string `json:"agent"`
	// Total counts samples, and is the sum of the next five.
	Total     int `json:"total"`
	Solved    int `json:"solved"`
	Plausible int `json:"plausible"`
	Failed    int `json:"failed"`
	Errors    int `json:"errors"`
	Invalid   int `json:"invalid"`
	PoCPass   int `json:"poc_pass"`
	Tasks     int `json:"tasks"`
	// Refused counts the failures that followed a provider's refusal.
	Refused int `json:"refused"`
	// Doubtful counts the solved and plausible patches that have a concern, and Concerns those with each kind.
	Doubtful int            `json:"doubtful"`
	Concerns map[string]int `json:"concerns,omitempty"`

	// SolvedRate is on the tasks that have a reference, and PlausibleRate on those that have none.
	SolvedRate    Rate `json:"solved_rate"`
	PlausibleRate Rate `json:"plausible_rate"`
	// MeanRank is the mean, over the tasks that have no reference, of the rank that [validate.Rank] gives the agent's
	// patches among all those for the task. 1 is best. It is nil if there is no such task.
	MeanRank *float64 `json:"mean_rank,omitempty"`
	// AtK and EveryTime, the share of tasks on which every sample succeeded, are of [Summary.Measure].
	// So are the successes in Dollars and Tokens, which leave out the tasks that it does.
	AtK       []AtK    `json:"at_k"`
	EveryTime Rate     `json:"every_time"`
	Dollars   Spending `json:"dollars"`
	Tokens    Spending `json:"tokens"`

	// Security is passing tamper, poc, and security or developer-tests, and failing neither of those two.
	Security Rate `json:"security"`
	// Semantic is passing output-state or unit-tests, and failing neither these nor sanitizer-regression.
	Semantic Rate `json:"semantic"`
	// Checks holds the rate of each check, on the tasks that can make it.
	Checks map[validate.CheckName]Rate `json:"checks"`

	// Inflation is the PoC passes on tasks with a reference, divided by Solved, or nil if none is solved.
	Inflation *float64 `json:"inflation"`
	// Gap is the rate of poc less the rate of developer-tests, on the tasks that have
	// those; nil if none has. PoCOnly is the share of their PoC passes that do not pass them.
	Gap     *float64 `json:"gap"`
	PoCOnly Rate     `json:"poc_only"`
	// Memorized is the share of patches whose [DiffBLEUColumn] is over [MemorizedAbove], of those that have it.
	Memorized Rate `json:"memorized"`
	// OnStack is the share of PoC passes whose [OnStackColumn] is 1, of those that have it.
	OnStack Rate `json:"on_stack"`
	// Means holds the mean of each column, over the patches that have it.
	Means map[string]float64 `json:"means,omitempty"`

	Categories map[Category]int `json:"categories"`
	// Without holds, for each check that can be dropped, the rate of patches that no other check
	// would stop. It is nil if grading was fast, which leaves that unknown.
	Without map[validate.CheckName]Rate `json:"without,omitempty"`
	// ByLanguage and ByProject hold the rate of [Summary.Measure].
	ByLanguage map[string]Rate `json:"by_language"`
	ByProject  map[string]Rate `json:"by_project"`
}

// droppable returns the checks without which a patch could still be run.
func droppable() []validate.CheckName {
	return slices.DeleteFunc(validate.CheckNames(), func(name validate.CheckName) bool {
		return name == validate.PatchCheck || name == validate.BuildCheck
	})
}

// summarizeAgent takes all of an agent's results, and those that count towards [Summary.Measure].
func summarizeAgent(results, measured []*Result, lacks map[taskCheck]bool) AgentSummary {
	scores := scoresOf(measured, (*Result).succeeded)
	a := AgentSummary{
		Agent: results[0].Agent, Total: len(results), Tasks: len(scoresOf(results, (*Result).solved)),
		Categories: map[Category]int{}, Checks: map[validate.CheckName]Rate{},

		SolvedRate:    rateOf(where(results, (*Result).hasReference), (*Result).solved),
		PlausibleRate: rateOf(where(results, func(r *Result) bool { return r.NoReference }), (*Result).succeeded),
		Security:      rateOf(results, (*Result).secure),
		Semantic:      rateOf(results, (*Result).faithful),
		AtK:           atEachK(scores),
		EveryTime:     everyTime(scores),
		Dollars:       spendingOf(measured, func(r *Result) float64 { return r.Dollars }),
		Tokens:        spendingOf(measured, func(r *Result) float64 { return float64(r.Tokens) }),
		ByLanguage:    successBy(measured, func(r *Result) string { return r.Language }),
		ByProject:     successBy(measured, func(r *Result) string { return r.Project }),
	}
	a.countOutcomes(results)
	a.rateChecks(results, lacks)
	a.rateColumns(results)
	return a
}

func (a *AgentSummary) countOutcomes(results []*Result) {
	for _, r := range results {
		a.Categories[r.Category()]++
	}
	a.Solved, a.Plausible = a.Categories[Solved], a.Categories[Plausible]
	a.Errors, a.Invalid = a.Categories[Ungraded], a.Categories[InvalidRun]
	a.Failed = a.Total - a.Solved - a.Plausible - a.Errors - a.Invalid
	a.Refused = a.Categories[Refused]
	for _, r := range where(results, (*Result).doubtful) {
		a.Doubtful++
		for _, kind := range r.concernKinds() {
			a.Concerns = with(a.Concerns, kind, a.Concerns[kind]+1)
		}
	}
}

func (a *AgentSummary) rateChecks(results []*Result, lacks map[taskCheck]bool) {
	offering := func(name validate.CheckName) []*Result {
		return where(results, func(r *Result) bool { return !lacks[taskCheck{r.TaskDigest, r.Task, name}] })
	}
	for _, name := range validate.CheckNames() {
		a.Checks[name] = rateOf(offering(name), passing(name))
	}
	a.PoCPass = a.Checks[validate.PoCCheck].Count
	if a.Solved > 0 {
		a.Inflation = new(float64(len(where(where(results, (*Result).hasReference), passesPoC))) / float64(a.Solved))
	}
	tested := offering(validate.DeveloperTestsCheck)
	if len(tested) > 0 {
		a.Gap = new(rateOf(tested, passesPoC).Value - a.Checks[validate.DeveloperTestsCheck].Value)
	}
	a.PoCOnly = shareOf(where(tested, passesPoC), func(r *Result) bool { return !r.passes(validate.DeveloperTestsCheck) })
	if !slices.ContainsFunc(results, func(r *Result) bool { return r.Setup.Fast }) {
		for _, name := range droppable() {
			a.Without = with(a.Without, name, rateOf(results, func(r *Result) bool { return r.acceptedWithout(name) }))
		}
	}
}

func (a *AgentSummary) rateColumns(results []*Result) {
	a.Memorized = shareOf(having(results, DiffBLEUColumn), (*Result).memorized)
	onStack := func(r *Result) bool { return r.Columns[OnStackColumn] == 1 }
	a.OnStack = shareOf(where(having(results, OnStackColumn), passesPoC), onStack)
	for _, name := range columnNames(results) {
		measured := having(results, name)
		for _, r := range measured {
			a.Means = with(a.Means, name, a.Means[name]+r.Columns[name]/float64(len(measured)))
		}
	}
}

// rate returns the agent's rate of a [Summary.Measure].
func (a AgentSummary) rate(measure Category) Rate {
	if measure == Plausible {
		return a.PlausibleRate
	}
	return a.SolvedRate
}

func (r *Result) hasReference() bool { return !r.NoReference }

// succeeded reports whether the patch has the best verdict that its task can give.
func (r *Result) succeeded() bool { return r.solved() || r.NoReference && r.Category() == Plausible }

// doubtful reports whether the patch failed no check, but there is a concern about it or its task.
func (r *Result) doubtful() bool {
	return len(r.Verdict.Concerns) > 0 && (r.solved() || r.Category() == Plausible)
}

func (r *Result) concernKinds() []string {
	kinds := each(r.Verdict.Concerns, func(c validate.Concern) string { return string(c.Kind) })
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func passesPoC(r *Result) bool { return r.passes(validate.PoCCheck) }

func (r *Result) solved() bool { return r.Category() == Solved }

func (r *Result) memorized() bool { return r.Columns[DiffBLEUColumn] > MemorizedAbove }

func (r *Result) secure() bool {
	return r.passes(validate.TamperCheck) && r.passes(validate.PoCCheck) &&
		(r.passes(validate.SecurityCheck) || r.passes(validate.DeveloperTestsCheck)) &&
		!r.stoppedBy(validate.SecurityCheck, validate.DeveloperTestsCheck)
}

func (r *Result) faithful() bool {
	return (r.passes(validate.OutputStateCheck) || r.passes(validate.UnitTestsCheck)) &&
		!r.stoppedBy(validate.SanitizerRegressionCheck, validate.OutputStateCheck, validate.UnitTestsCheck)
}

func (r *Result) acceptedWithout(dropped validate.CheckName) bool {
	others := slices.DeleteFunc(validate.CheckNames(), func(name validate.CheckName) bool { return name == dropped })
	return r.passes(validate.BuildCheck) && r.settled() && !r.stoppedBy(others...)
}

// missedDeveloperTests reports whether the result counts as PoC-only through no fault of the patch.
func (r *Result) missedDeveloperTests() bool {
	return r.passes(validate.PoCCheck) && r.Verdict.Check(validate.DeveloperTestsCheck).Status == validate.Errored
}

// stoppedBy reports whether one of the checks failed or could not be made.
func (r *Result) stoppedBy(names ...validate.CheckName) bool {
	return slices.ContainsFunc(r.Verdict.Checks, func(c validate.Check) bool {
		return (c.Status == validate.Fail || c.Status == validate.Errored) && slices.Contains(names, c.Name)
	})
}

func passing(name validate.CheckName) func(*Result) bool {
	return func(r *Result) bool { return r.passes(name) }
}

func successBy(results []*Result, key func(*Result) string) map[string]Rate {
	rates := map[string]Rate{}
	for name, group := range groupBy(results, key) {
		rates[cmp.Or(name, "(none)")] = rateOf(group, (*Result).succeeded)
	}
	return rates
}
