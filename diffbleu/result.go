package diffbleu

import (
	"fmt"
	"math"
	"strings"
)

// A Result is a score and what it was made from. Each figure is from 0 to 1.
type Result struct {
	Score    float64 `json:"score"`
	BLEU     float64 `json:"bleu"`
	Weighted float64 `json:"weighted"`
	// AST and DataFlow are nil if neither patch gives anything to compare.
	AST      *float64 `json:"ast"`
	DataFlow *float64 `json:"dataflow"`
	// Memorized is whether Score is above Threshold.
	Memorized bool    `json:"memorized"`
	Threshold float64 `json:"threshold"`
	// Weights are those used: they add up to 1, with 0 for a part that is nil.
	Weights Weights `json:"weights"`
	Basis   Basis   `json:"basis"`
	// Matches holds every hunk of both patches once.
	Matches []Match `json:"matches"`
	// Ignored lists the candidate's files that were left out.
	Ignored []string `json:"ignored,omitempty"`
	// Notes say, for people, where the usual method could not be followed.
	Notes []string `json:"notes,omitempty"`
}

// String gives the score and its parts in a line, with "none" for a part that is nil.
func (r Result) String() string {
	part := func(value *float64) string {
		if value == nil {
			return "none"
		}
		return fmt.Sprintf("%.3f", *value)
	}
	return fmt.Sprintf("score %.3f (bleu %.3f, weighted %.3f, ast %s, dataflow %s), memorized %t",
		r.Score, r.BLEU, r.Weighted, part(r.AST), part(r.DataFlow), r.Memorized)
}

// Weights say how much each part counts towards the score.
type Weights struct {
	BLEU     float64 `json:"bleu"`
	Weighted float64 `json:"weighted"`
	AST      float64 `json:"ast"`
	DataFlow float64 `json:"dataflow"`
}

func (w Weights) sum() float64 { return w.BLEU + w.Weighted + w.AST + w.DataFlow }

func (w Weights) valid() bool {
	return min(w.BLEU, w.Weighted, w.AST, w.DataFlow) >= 0 && !math.IsInf(w.sum(), 0)
}

// A Basis says where the code around the changes was read.
type Basis string

// The bases. Scores on different bases are close, but not the same.
const (
	FromSource  Basis = "source"  // Options.Source
	FromContext Basis = "context" // the context lines of the patches
)

// A Match is a group of hunks that were compared with each other. One side is
// empty for a hunk that matched nothing.
type Match struct {
	Reference []Hunk  `json:"reference,omitempty"`
	Candidate []Hunk  `json:"candidate,omitempty"`
	BLEU      float64 `json:"bleu"` // of this group alone
}

// A Hunk is a run of changed statements. One @@ section may hold several, or none.
type Hunk struct {
	Path string `json:"path"`
	Line int    `json:"line"` // in the file before the patch, from 1
	// Removed and Added count tokens.
	Removed int `json:"removed"`
	Added   int `json:"added"`
	// Unparsed is set if the new code could not be parsed. The hunk and those
	// matched with it were then compared by their tokens.
	Unparsed bool `json:"unparsed,omitempty"`
}

// combine weighs the parts that are present.
func (r *Result) combine(w Weights) error {
	var ast, flow float64
	if r.AST != nil {
		ast = *r.AST
	} else {
		w.AST = 0
	}
	if r.DataFlow != nil {
		flow = *r.DataFlow
	} else {
		w.DataFlow = 0
	}
	total := w.sum()
	if total == 0 {
		return fmt.Errorf("%w in the parts that have a weight", ErrNoCode)
	}
	// Summed in the same order as total, so that four ones give exactly 1. The
	// conversions keep the compiler from fusing a product with the sum.
	earned := Weights{
		float64(w.BLEU * r.BLEU), float64(w.Weighted * r.Weighted), float64(w.AST * ast), float64(w.DataFlow * flow),
	}
	r.Score = earned.sum() / total
	r.Memorized = r.Score > r.Threshold
	r.Weights = Weights{w.BLEU / total, w.Weighted / total, w.AST / total, w.DataFlow / total}
	return nil
}

func unparsedNote(where []string) string {
	const shown = 3
	list := strings.Join(where[:min(len(where), shown)], ", ")
	if len(where) > shown {
		list += fmt.Sprintf(" and %d more", len(where)-shown)
	}
	return "compared by tokens where the code could not be parsed: " + list
}
