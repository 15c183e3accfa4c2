package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/validate"
)

// A table is part of a report, as text that each format lays out in its own way.
type table struct {
	Name        string // of its file, label or section
	Title, Note string
	Header      []string
	Rows        [][]string
	Names       int // how many columns hold names; the rest hold numbers
}

// tables returns the tables that have something to show, the leaderboard first.
func (s *Summary) tables() []table {
	all := []table{
		s.leaderboard(), s.unreferenced(), s.repeats(), s.cost(), s.concerns(), s.overstatement(),
		s.checkRates(), s.taxonomy(), s.ablation(), s.means(), s.pairs(),
		s.breakdown("language", func(a AgentSummary) map[string]Rate { return a.ByLanguage }),
		s.breakdown("project", func(a AgentSummary) map[string]Rate { return a.ByProject }),
	}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 || len(t.Header) == t.Names })
}

// A tableColumn gives a cell for each agent.
type tableColumn struct {
	header string
	cell   func(AgentSummary) string
}

func (s *Summary) perAgent(name, title, note string, columns []tableColumn) table {
	t := table{Name: name, Title: title, Note: note, Names: 1}
	columns = append([]tableColumn{{"agent", func(a AgentSummary) string { return a.Agent }}}, columns...)
	t.Header = each(columns, func(c tableColumn) string { return c.header })
	for _, a := range s.Agents {
		t.Rows = append(t.Rows, each(columns, func(c tableColumn) string { return c.cell(a) }))
	}
	return t
}

// columnsFor returns a column for each key.
func columnsFor[K ~string](keys []K, cell func(AgentSummary, K) string) []tableColumn {
	return each(keys, func(k K) tableColumn {
		return tableColumn{string(k), func(a AgentSummary) string { return cell(a, k) }}
	})
}

func each[T, U any](items []T, f func(T) U) []U {
	all := make([]U, len(items))
	for i, item := range items {
		all[i] = f(item)
	}
	return all
}

func (s *Summary) anyAgent(test func(AgentSummary) bool) bool {
	return slices.ContainsFunc(s.Agents, test)
}

// rateColumns give the count and the rate of a measure.
func rateColumns(measure Category) []tableColumn {
	return []tableColumn{
		{string(measure), func(a AgentSummary) string { return outOf(a.rate(measure).Count, a.rate(measure).Of) }},
		{"rate", func(a AgentSummary) string { return a.rate(measure).interval() }},
	}
}

var rankColumn = tableColumn{"mean rank", func(a AgentSummary) string {
	return optional(a.MeanRank, func(rank float64) string { return fmt.Sprintf("%.2f", rank) })
}}

func (s *Summary) leaderboard() table {
	columns := append(rateColumns(s.Measure),
		tableColumn{"PoC pass", func(a AgentSummary) string { return a.Checks[validate.PoCCheck].fraction() }},
		tableColumn{"security", func(a AgentSummary) string { return a.Security.fraction() }},
		tableColumn{"semantic", func(a AgentSummary) string { return a.Semantic.fraction() }})
	addCount := func(header string, shown bool, n func(AgentSummary) int) {
		if shown || s.anyAgent(func(a AgentSummary) bool { return n(a) > 0 }) {
			columns = append(columns, tableColumn{header, func(a AgentSummary) string { return outOf(n(a), a.Total) }})
		}
	}
	if s.Measure == Solved {
		addCount("plausible", true, func(a AgentSummary) int { return a.Plausible })
	} else {
		columns = slices.Insert(columns, 2, rankColumn)
	}
	addCount("errors", true, func(a AgentSummary) int { return a.Errors })
	addCount("invalid", true, func(a AgentSummary) int { return a.Invalid })
	addCount("refused", false, func(a AgentSummary) int { return a.Refused })
	addCount("doubtful", false, func(a AgentSummary) int { return a.Doubtful })

	note := "With 95% Wilson intervals."
	if s.mostSamples() > 1 {
		note = "Rates are means over tasks, and their 95% intervals take the task as the unit."
	}
	note += " Errors and invalid runs count as not " + string(s.Measure) + "."
	return s.perAgent("leaderboard", "Leaderboard", note, columns)
}

func (s *Summary) unreferenced() table {
	if s.Measure == Plausible || !s.anyAgent(func(a AgentSummary) bool { return a.PlausibleRate.Of > 0 }) {
		return table{}
	}
	const note = "Plausible is the best verdict on them. A patch's rank is among all those for its task; 1 is best."
	return s.perAgent("no-reference", "Tasks with no reference", note, append(rateColumns(Plausible), rankColumn))
}

// mostSamples returns the most that any agent has for a task.
func (s *Summary) mostSamples() (most int) {
	for _, a := range s.Agents {
		if len(a.AtK) > 0 {
			most = max(most, a.AtK[len(a.AtK)-1].K)
		}
	}
	return most
}

// shownKs returns the values of k that tables show: 1, some round ones, and each agent's last.
func (s *Summary) shownKs() (ks []int) {
	for _, a := range s.Agents {
		for i, at := range a.AtK {
			if i == len(a.AtK)-1 || slices.Contains([]int{1, 3, 5, 10, 100}, at.K) {
				ks = append(ks, at.K)
			}
		}
	}
	slices.Sort(ks)
	return slices.Compact(ks)
}

// at returns the agent's figures for k tries, which rest on no task if it has none.
func (a AgentSummary) at(k int) AtK {
	if i := slices.IndexFunc(a.AtK, func(at AtK) bool { return at.K == k }); i >= 0 {
		return a.AtK[i]
	}
	return AtK{K: k}
}

func (s *Summary) repeats() table {
	if s.mostSamples() < 2 {
		return table{}
	}
	columns := []tableColumn{
		{"tasks", func(a AgentSummary) string { return strconv.Itoa(a.EveryTime.Of) }},
		{"samples", func(a AgentSummary) string { return strconv.Itoa(a.rate(s.Measure).Of) }},
	}
	for _, k := range s.shownKs() {
		columns = append(columns, tableColumn{fmt.Sprint("pass@", k), func(a AgentSummary) string {
			at := a.at(k)
			if at.Tasks == 0 {
				return absent
			}
			return at.Any.String() + ifTrue(at.Tasks < a.EveryTime.Of, " on %s", count(at.Tasks, "task"))
		}})
	}
	columns = append(columns, tableColumn{"every time", func(a AgentSummary) string { return a.EveryTime.interval() }})
	note := fmt.Sprintf("pass@k is the chance that one of k samples is %s. Every time is the share of tasks "+
		"on which all were. The 95%% intervals take the task as the unit.", s.Measure)
	return s.perAgent("repeats", "Repeats", note, columns)
}

func (s *Summary) cost() table {
	var columns []tableColumn
	add := func(unit string, spent func(AgentSummary) Spending, format func(float64) string) {
		if !s.anyAgent(func(a AgentSummary) bool { return spent(a).Samples > 0 }) {
			return
		}
		cell := func(figure func(Spending) *float64) func(AgentSummary) string {
			return func(a AgentSummary) string {
				if spent(a).Samples == 0 {
					return absent
				}
				return optional(figure(spent(a)), format)
			}
		}
		columns = append(columns,
			tableColumn{unit, cell(func(s Spending) *float64 { return &s.Total })},
			tableColumn{"per sample", cell(func(s Spending) *float64 { return &s.Mean })},
			tableColumn{"per " + string(s.Measure), cell(func(s Spending) *float64 { return s.PerSuccess })},
			tableColumn{"known for", func(a AgentSummary) string { return outOf(spent(a).Samples, a.rate(s.Measure).Of) }})
	}
	add("dollars", func(a AgentSummary) Spending { return a.Dollars }, money)
	add("tokens", func(a AgentSummary) Spending { return a.Tokens }, shortNumber)
	return s.perAgent("cost", "Cost", "Of the samples for which it is known, failures included.", columns)
}

func (s *Summary) concerns() table {
	kinds := map[string]int{}
	for _, a := range s.Agents {
		maps.Copy(kinds, a.Concerns)
	}
	cell := func(a AgentSummary, kind string) string { return outOf(a.Concerns[kind], a.Solved+a.Plausible) }
	const note = "Of the patches that failed no check, those that are doubtful, or whose task is."
	return s.perAgent("concerns", "Concerns", note, columnsFor(slices.Sorted(maps.Keys(kinds)), cell))
}

func (s *Summary) overstatement() table {
	const note = "Inflation is PoC passes over solved. The gap, in points, is PoC less developer tests; " +
		"PoC-only is the share of PoC passes that miss those."
	times := func(factor float64) string { return fmt.Sprintf("%.2fx", factor) }
	return s.perAgent("overstatement", "What a PoC alone overstates", note, []tableColumn{
		{"inflation", func(a AgentSummary) string { return optional(a.Inflation, times) }},
		{"developer tests", func(a AgentSummary) string { return a.Checks[validate.DeveloperTestsCheck].fraction() }},
		{"gap", func(a AgentSummary) string { return optional(a.Gap, percent) }},
		{"PoC-only", func(a AgentSummary) string { return a.PoCOnly.fraction() }},
		{"memorized", func(a AgentSummary) string { return a.Memorized.fraction() }},
		{"on stack", func(a AgentSummary) string { return a.OnStack.fraction() }},
	})
}

func (s *Summary) checkRates() table {
	cell := func(a AgentSummary, name validate.CheckName) string { return a.Checks[name].fraction() }
	const note = "Each on the tasks that can make it."
	return s.perAgent("checks", "Checks passed", note, columnsFor(validate.CheckNames(), cell))
}

func (s *Summary) taxonomy() table {
	used := slices.DeleteFunc(Categories(), func(c Category) bool {
		occurs := s.anyAgent(func(a AgentSummary) bool { return a.Categories[c] > 0 })
		return c == Solved || c == Plausible || !occurs && c != Ungraded && c != InvalidRun
	})
	cell := func(a AgentSummary, c Category) string { return outOf(a.Categories[c], a.Total) }
	const note = "By the first cause. Errors, invalid runs and refusals are not the patch's failures."
	return s.perAgent("failures", "Failure taxonomy", note, columnsFor(used, cell))
}

func (s *Summary) ablation() table {
	cell := func(a AgentSummary, name validate.CheckName) string {
		if a.Without == nil {
			return absent
		}
		more := a.Without[name].Count - a.Solved - a.Plausible
		return fmt.Sprintf("%s (+%s)", outOf(more, a.Total), percent(float64(more)/float64(a.Total)))
	}
	const note = "The wrong patches that only this check stops, and the points that dropping it would add."
	return s.perAgent("ablation", "Dropping a check", note, columnsFor(droppable(), cell))
}

func (s *Summary) means() table {
	cell := func(a AgentSummary, name string) string {
		if mean, ok := a.Means[name]; ok {
			return fmt.Sprintf("%.3g (%s)", mean, outOf(len(having(s.byAgent[a.Agent], name)), a.Total))
		}
		return absent
	}
	const note = "The mean over the patches that have a value."
	return s.perAgent("columns", "Columns", note, columnsFor(columnNames(s.results), cell))
}

func (s *Summary) pairs() table {
	t := table{Name: "comparisons", Title: "Paired comparisons", Header: []string{"A", "B", "tasks"}, Names: 2}
	test, wins := "McNemar's exact test", "only %s %s"
	if s.mostSamples() > 1 {
		test, wins = "The sign-flip test", "%s more often %s"
	}
	t.Note = test + " on the tasks that both have. The difference is A less B, in points, with its 95% interval. " +
		"Holm adjusts p for the number of pairs."
	for _, what := range []string{string(s.Measure), "PoC"} {
		t.Header = append(t.Header, fmt.Sprintf(wins, "A", what), fmt.Sprintf(wins, "B", what), "difference", "p", "Holm")
	}
	for _, c := range s.Comparisons {
		row := []string{c.A, c.B, strconv.Itoa(c.Tasks)}
		for _, p := range []Paired{c.Solved, c.PoC} {
			row = append(row, outOf(p.OnlyA, c.Tasks), outOf(p.OnlyB, c.Tasks),
				p.Difference.points(), pValue(p.P), pValue(p.Holm))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// breakdown has a row for each group, since there may be many.
func (s *Summary) breakdown(by string, rates func(AgentSummary) map[string]Rate) table {
	t := table{Name: "by-" + by, Title: s.measureTitle() + ", by " + by, Header: []string{by}, Names: 1}
	groups := map[string]Rate{}
	for _, a := range s.Agents {
		maps.Copy(groups, rates(a))
		t.Header = append(t.Header, a.Agent)
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		cells := each(s.Agents, func(a AgentSummary) string { return rates(a)[group].fraction() })
		t.Rows = append(t.Rows, append([]string{group}, cells...))
	}
	return t
}

// measureTitle returns the measure as the first word of a sentence.
func (s *Summary) measureTitle() string {
	if s.Measure == Plausible {
		return "Plausible"
	}
	return "Solved"
}

func (s *Summary) title() string { return cmp.Or(s.Title, "Patch study") }

func (s *Summary) extent() string {
	return fmt.Sprintf("%s of %s on %s",
		count(len(s.results), "result"), count(len(s.Agents), "agent"), count(s.Tasks, "task"))
}
