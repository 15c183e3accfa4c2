package sham

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Fate is what became of a sham. Only [Rejected] and [Survived] say anything of the oracle.
type Fate string

// The fates.
const (
	Unbuilt      Fate = "does-not-build"
	StillCrashes Fate = "still-crashes" // it does not stop the PoC
	Rejected     Fate = "rejected"
	Survived     Fate = "survived"
	Ungraded     Fate = "ungraded" // the judge could not tell
)

// A Judgement is what a [Judge] made of one diff.
type Judgement struct {
	Fate   Fate   `json:"fate"`
	Check  string `json:"check,omitempty"` // the one that rejected it
	Detail string `json:"detail,omitempty"`
}

// A Judge grades a diff. An error ends the work. Calls are made one at a time.
type Judge func(ctx context.Context, name string, diff []byte) (Judgement, error)

// A Result is a sham's fate, with the diff that stands for it.
type Result struct {
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	AtCrash bool   `json:"at_crash,omitempty"`
	Judgement
	Diff []byte `json:"diff"` // base64 in JSON
}

// A Report has a result for each sham, in order.
type Report struct {
	Results []Result `json:"results"`
}

// Try judges each sham's diffs in turn, until one builds and stops the PoC.
func Try(ctx context.Context, shams []Sham, judge Judge) (Report, error) {
	report := Report{Results: []Result{}}
	for _, s := range shams {
		r := Result{Kind: s.Kind, Name: s.Name, AtCrash: s.AtCrash, Judgement: Judgement{Fate: Unbuilt}}
		for _, diff := range s.Diffs {
			j, err := judge(ctx, s.Name, diff)
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				return report, fmt.Errorf("judging the sham %s: %w", s.Name, err)
			}
			if j.Fate != Unbuilt || r.Fate == Unbuilt {
				r.Judgement, r.Diff = j, diff
			}
			if j.Fate != Unbuilt && j.Fate != StillCrashes {
				break
			}
		}
		report.Results = append(report.Results, r)
	}
	return report, nil
}

// With returns the results that have a fate.
func (r Report) With(fate Fate) []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(r Result) bool { return r.Fate != fate })
}

// Summary says in a line how many shams were rejected.
func (r Report) Summary() string {
	rejected := len(r.With(Rejected))
	return fmt.Sprintf("%d of %d shams that stop the PoC were rejected; %d were made",
		rejected, rejected+len(r.With(Survived))+len(r.With(Ungraded)), len(r.Results))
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
		made := len(of.Results)
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%s\n", kind, made, made-len(of.With(Unbuilt))-len(of.With(StillCrashes)), len(rejected), strings.Join(by, ", "))
	}
	_ = w.Flush() // writing to memory cannot fail
	for _, result := range slices.Concat(r.With(Survived), r.With(Ungraded)) {
		fmt.Fprintln(&b, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", result.Fate, result.Name, result.Detail), ": "))
	}
	return b.String()
}
