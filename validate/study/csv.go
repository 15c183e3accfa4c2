package study

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/validate"
)

// A sheet writes rows of named cells, and takes its header from the first.
type sheet struct {
	out           *csv.Writer
	header, cells []string
	started       bool
	rates         []namedRate // of this row, whose counts end it
}

type namedRate struct {
	name string
	Rate
}

// text adds a cell that no spreadsheet will take for a formula.
func (s *sheet) text(name, value string) { s.raw(name, inert(value)) }

func inert(text string) string {
	if rest := strings.TrimSpace(text); rest != "" && strings.ContainsAny(rest[:1], "=+-@") {
		return "'" + text
	}
	return text
}

func (s *sheet) raw(name, value string) {
	if !s.started {
		s.header = append(s.header, inert(name))
	}
	s.cells = append(s.cells, value)
}

func (s *sheet) count(name string, n int) { s.raw(name, strconv.Itoa(n)) }

// number adds a cell, which is empty if value is nil.
func (s *sheet) number(name string, value *float64) {
	if value == nil {
		s.raw(name, "")
		return
	}
	s.raw(name, strconv.FormatFloat(*value, 'g', 10, 64))
}

func (s *sheet) rate(name string, r Rate) {
	s.estimate(name, r.estimate(), r.Of)
	s.rates = append(s.rates, namedRate{name, r})
}

// estimate adds a figure and its interval, which are empty if they rest on no sample.
func (s *sheet) estimate(name string, e Estimate, samples int) {
	s.number(name+"_rate", known(e.Value, samples > 0))
	s.number(name+"_low", known(e.Low, samples > 0))
	s.number(name+"_high", known(e.High, samples > 0))
}

func (s *sheet) spending(unit string, spent Spending) {
	s.number(unit, known(spent.Total, spent.Samples > 0))
	s.number(unit+"_per_sample", known(spent.Mean, spent.Samples > 0))
	s.number(unit+"_per_success", spent.PerSuccess)
	s.count(unit+"_samples", spent.Samples)
}

func known(value float64, isKnown bool) *float64 {
	if !isKnown {
		return nil
	}
	return &value
}

// end ends a row. An error is kept for close.
func (s *sheet) end() {
	for _, r := range s.rates {
		s.count(r.name+"_count", r.Count)
		s.count(r.name+"_of", r.Of)
	}
	if !s.started {
		_ = s.out.Write(s.header)
	}
	_ = s.out.Write(s.cells)
	s.cells, s.rates, s.started = s.cells[:0], nil, true
}

func (s *sheet) close() error {
	s.out.Flush()
	return s.out.Error()
}

// WriteCSV writes a row for each agent. Rates are from 0 to 1. In this and in
// [Summary.WriteResultsCSV], text that begins as a formula does gets an apostrophe.
func (s *Summary) WriteCSV(w io.Writer) error {
	out := sheet{out: csv.NewWriter(w)}
	for _, a := range s.Agents {
		out.text("agent", a.Agent)
		out.count("total", a.Total)
		out.count("solved", a.Solved)
		out.count("plausible", a.Plausible)
		out.count("failed", a.Failed)
		out.count("errors", a.Errors)
		out.count("invalid", a.Invalid)
		out.count("poc_pass", a.PoCPass)
		out.rate("solved", a.SolvedRate)
		out.rate("security", a.Security)
		out.rate("semantic", a.Semantic)
		out.number("inflation", a.Inflation)
		out.number("gap", a.Gap)
		out.rate("poc_only", a.PoCOnly)
		out.rate("memorized", a.Memorized)
		out.rate("on_stack", a.OnStack)
		for _, name := range validate.CheckNames() {
			out.rate("check_"+string(name), a.Checks[name])
		}
		for _, c := range Categories() {
			out.count("category_"+string(c), a.Categories[c])
		}
		out.count("tasks", a.Tasks)
		out.count("doubtful", a.Doubtful)
		out.rate("plausible", a.PlausibleRate)
		out.spending("dollars", a.Dollars)
		out.spending("tokens", a.Tokens)
		out.rate("every_time", a.EveryTime)
		out.number("mean_rank", a.MeanRank)
		for _, k := range s.shownKs() {
			name, at := "pass_at_"+strconv.Itoa(k), a.at(k)
			out.estimate(name, at.Any, at.Tasks)
			out.count(name+"_tasks", at.Tasks)
		}
		out.end()
	}
	return out.close()
}

// WriteResultsCSV writes a row for each result, with the status of each check and the value of each column.
func (s *Summary) WriteResultsCSV(w io.Writer) error {
	out, columns := sheet{out: csv.NewWriter(w)}, columnNames(s.results)
	for _, r := range s.results {
		out.text("task", r.Task)
		out.text("agent", r.Agent)
		out.text("project", r.Project)
		out.text("language", r.Language)
		out.text("category", string(r.Category()))
		out.text("verdict", string(r.Verdict.Outcome))
		for _, name := range validate.CheckNames() {
			out.text(string(name), string(r.Verdict.Check(name).Status))
		}
		out.count("sample", r.slot().sample)
		out.text("concerns", strings.Join(r.concernKinds(), " "))
		out.text("refusal", oneLine(r.Refusal))
		out.number("dollars", known(r.Dollars, r.Dollars > 0))
		out.number("tokens", known(float64(r.Tokens), r.Tokens > 0))
		for _, name := range columns {
			value, ok := r.Columns[name]
			out.number(name, known(value, ok))
		}
		out.text("reason", oneLine(r.Verdict.Reason))
		out.text("invalid", oneLine(r.Invalid))
		out.end()
	}
	return out.close()
}
