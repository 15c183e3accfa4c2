package sham

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Report has a result for each sham, in order.
type Report struct {
	Results []Result `json:"results"`
}

// With returns the results that have a fate.
func (r Report) With(fate Fate) []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(r Result) bool { return r.Fate != fate })
}

// Unrejected returns the results that stop the PoC and were not rejected. Each is
// a correct fix or a gap in the oracle, and so is for a person to read.
func (r Report) Unrejected() []Result {
	return slices.Concat(r.With(Survived), r.With(Plausible), r.With(Ungraded))
}

// Summary says in a line how many shams were rejected.
func (r Report) Summary() string {
	rejected := len(r.With(Rejected))
	return fmt.Sprintf("%d of %d shams that stop the PoC were rejected; %d were made",
		rejected, rejected+len(r.Unrejected()), len(r.Results))
}

// String is the summary, a table by kind and by the check that rejects, and the shams to review.
func (r Report) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\nkind\tmade\tstop the PoC\trejected\tby\n", r.Summary())
	var kinds []Kind
	for _, result := range r.Results {
		if !slices.Contains(kinds, result.Kind) {
			kinds = append(kinds, result.Kind)
		}
	}
	for _, kind := range kinds {
		of := Report{slices.DeleteFunc(slices.Clone(r.Results), func(r Result) bool { return r.Kind != kind })}
		rejected, checks := of.With(Rejected), map[string]int{}
		for _, result := range rejected {
			checks[result.Check]++
		}
		by := []string{"-"}
		for i, check := range slices.Sorted(maps.Keys(checks)) {
			by = append(by[:i], fmt.Sprint(check, " ", checks[check]))
		}
		stopping := len(rejected) + len(of.Unrejected())
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%s\n", kind, len(of.Results), stopping, len(rejected), strings.Join(by, ", "))
	}
	_ = w.Flush() // writing to memory cannot fail
	for _, result := range r.Unrejected() {
		fmt.Fprintln(&b, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", result.Fate, result.Name, result.Detail), ": "))
	}
	return b.String()
}

// Sheet is [Report.String] as Markdown, for a task's review sheet.
func (r Report) Sheet() string {
	indent := strings.NewReplacer("\r", "", "\n", "\n    ")
	return "## Shams\n\n    " + indent.Replace(strings.TrimSpace(r.String())) + "\n\n"
}
