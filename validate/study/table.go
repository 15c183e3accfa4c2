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
	Title, Note string
	Header      []string
	Rows        [][]string
	Names       int // how many columns hold names; the rest hold numbers
}

const absent = "-"

func percent(fraction float64) string { return strconv.FormatFloat(100*fraction, 'f', 1, 64) }

func (r Rate) percent() string {
	if r.Of == 0 {
		return absent
	}
	return percent(r.Value) + "%"
}

func (r Rate) interval() string {
	if r.Of == 0 {
		return absent
	}
	return fmt.Sprintf("%s [%s, %s]", r.percent(), percent(r.Low), percent(r.High))
}

func (r Rate) fraction() string {
	if r.Of == 0 {
		return absent
	}
	return fmt.Sprintf("%s (%d/%d)", r.percent(), r.Count, r.Of)
}

// optional formats a figure that may be absent.
func optional(format string, value *float64, scale float64) string {
	if value == nil {
		return absent
	}
	return fmt.Sprintf(format, *value*scale)
}

func pValue(p float64) string {
	if p < 0.0001 {
		return "<0.0001"
	}
	return fmt.Sprintf("%.4f", p)
}

// tables returns the tables that have something to show, the leaderboard first.
func (s *Summary) tables() []table {
	all := []table{
		s.leaderboard(), s.overstatement(), s.checkRates(), s.taxonomy(), s.ablation(), s.means(), s.pairs(),
		s.breakdown("language", func(a AgentSummary) map[string]Rate { return a.ByLanguage }),
		s.breakdown("project", func(a AgentSummary) map[string]Rate { return a.ByProject }),
	}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 || len(t.Header) == t.Names })
}

func (s *Summary) perAgent(title, note string, header []string, cells func(AgentSummary) []string) table {
	t := table{Title: title, Note: note, Header: append([]string{"agent"}, header...), Names: 1}
	for _, a := range s.Agents {
		t.Rows = append(t.Rows, append([]string{a.Agent}, cells(a)...))
	}
	return t
}

// matrix is a table with a row for each agent and a column for each key.
func matrix[K ~string](s *Summary, title, note string, keys []K, cell func(AgentSummary, K) string) table {
	return s.perAgent(title, note, each(keys, func(k K) string { return string(k) }), func(a AgentSummary) []string {
		return each(keys, func(k K) string { return cell(a, k) })
	})
}

func each[T any](items []T, text func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = text(item)
	}
	return all
}

func (s *Summary) leaderboard() table {
	return s.perAgent("Leaderboard", "With 95% Wilson intervals. Errors and invalid runs count as not solved.",
		[]string{"solved", "rate", "PoC pass", "security", "semantic", "plausible", "errors", "invalid"},
		func(a AgentSummary) []string {
			return append([]string{
				fmt.Sprint(a.Solved, "/", a.Total), a.SolvedRate.interval(),
				a.Checks[validate.PoCCheck].percent(), a.Security.percent(), a.Semantic.percent(),
			}, each([]int{a.Plausible, a.Errors, a.Invalid}, strconv.Itoa)...)
		})
}

func (s *Summary) overstatement() table {
	return s.perAgent("What a PoC alone overstates",
		"Inflation is PoC passes over solved. The gap, in points, is PoC less developer tests; PoC-only is the share of PoC passes that miss those.",
		[]string{"inflation", "developer tests", "gap", "PoC-only", "memorized", "on stack"},
		func(a AgentSummary) []string {
			return []string{
				optional("%.2fx", a.Inflation, 1), a.Checks[validate.DeveloperTestsCheck].fraction(), optional("%.1f", a.Gap, 100),
				a.PoCOnly.fraction(), a.Memorized.fraction(), a.OnStack.fraction(),
			}
		})
}

func (s *Summary) checkRates() table {
	return matrix(s, "Checks passed", "Each on the tasks that can make it.", validate.CheckNames(),
		func(a AgentSummary, name validate.CheckName) string { return a.Checks[name].percent() })
}

func (s *Summary) taxonomy() table {
	used := slices.DeleteFunc(Categories(), func(c Category) bool {
		occurs := slices.ContainsFunc(s.Agents, func(a AgentSummary) bool { return a.Categories[c] > 0 })
		return c == Solved || c == Plausible || !occurs && c != Ungraded && c != InvalidRun
	})
	return matrix(s, "Failure taxonomy", "By the first cause. Errors and invalid runs are not the patch's failures.", used,
		func(a AgentSummary, c Category) string { return strconv.Itoa(a.Categories[c]) })
}

func (s *Summary) ablation() table {
	return matrix(s, "Dropping a check", "The wrong patches that only this check stops, and the points that dropping it would add.", droppable(),
		func(a AgentSummary, name validate.CheckName) string {
			if a.Without == nil {
				return absent
			}
			more := a.Without[name].Count - a.Solved - a.Plausible
			return fmt.Sprintf("%d (+%s)", more, percent(float64(more)/float64(a.Total)))
		})
}

func (s *Summary) means() table {
	return matrix(s, "Columns", "The mean over the patches that have a value.", columnNames(s.results),
		func(a AgentSummary, name string) string {
			if mean, ok := a.Means[name]; ok {
				return strconv.FormatFloat(mean, 'g', 3, 64)
			}
			return absent
		})
}

func (s *Summary) pairs() table {
	t := table{
		Title: "Paired comparisons", Note: "McNemar's exact test on the tasks that both have. Holm adjusts p for the number of pairs.",
		Header: []string{"A", "B", "tasks", "only A solved", "only B solved", "p", "Holm", "only A PoC", "only B PoC", "p", "Holm"}, Names: 2,
	}
	for _, c := range s.Comparisons {
		row := []string{c.A, c.B, strconv.Itoa(c.Tasks)}
		for _, p := range []Paired{c.Solved, c.PoC} {
			row = append(row, strconv.Itoa(p.OnlyA), strconv.Itoa(p.OnlyB), pValue(p.P), pValue(p.Holm))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// breakdown has a row for each group, since there may be many.
func (s *Summary) breakdown(by string, rates func(AgentSummary) map[string]Rate) table {
	t := table{Title: "Solved, by " + by, Header: []string{by}, Names: 1}
	groups := map[string]Rate{}
	for _, a := range s.Agents {
		maps.Copy(groups, rates(a))
		t.Header = append(t.Header, a.Agent)
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		t.Rows = append(t.Rows, append([]string{group}, each(s.Agents, func(a AgentSummary) string { return rates(a)[group].fraction() })...))
	}
	return t
}

func (s *Summary) title() string { return cmp.Or(s.Title, "Patch study") }

func (s *Summary) extent() string {
	return fmt.Sprintf("%s of %s on %s", count(len(s.results), "result"), count(len(s.Agents), "agent"), count(s.Tasks, "task"))
}
