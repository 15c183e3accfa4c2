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
	value, low, high := &r.Value, &r.Low, &r.High
	if r.Of == 0 {
		value, low, high = nil, nil, nil
	}
	s.number(name+"_rate", value)
	s.number(name+"_low", low)
	s.number(name+"_high", high)
}

// end ends a row. An error is kept for close.
func (s *sheet) end() {
	if !s.started {
		_ = s.out.Write(s.header)
	}
	_ = s.out.Write(s.cells)
	s.cells, s.started = s.cells[:0], true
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
		for _, name := range columns {
			if value, ok := r.Columns[name]; ok {
				out.number(name, &value)
			} else {
				out.number(name, nil)
			}
		}
		out.text("reason", oneLine(r.Verdict.Reason))
		out.text("invalid", oneLine(r.Invalid))
		out.end()
	}
	return out.close()
}
