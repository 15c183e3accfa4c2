package validate

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Rank sets Rank and RankReason in each of one task's verdicts, and leaves their order alone. It reads only the
// verdicts, so stored ones serve too; those of [Grader.GradeAll] hold the most evidence.
//
// Solved patches come first, then plausible ones, then failed ones, the later the check the better, and last those
// that could not be graded. Among patches that did not fail, the one whose concerns weigh less is better. A rank
// is one more than the number of better patches, so equal evidence gives equal rank.
func Rank(verdicts []Verdict) {
	standings := make([]standing, len(verdicts))
	for i, v := range verdicts {
		standings[i] = standingOf(v)
	}
	sorted := slices.SortedFunc(slices.Values(standings), standing.compare)
	for i, s := range standings {
		better, _ := slices.BinarySearchFunc(sorted, s, standing.compare)
		verdicts[i].Rank, verdicts[i].RankReason = better+1, rankReason(verdicts[i])
	}
}

// A standing is what a rank rests on. Less is better.
type standing struct{ tier, weight int }

func (s standing) compare(t standing) int {
	return cmp.Or(cmp.Compare(s.tier, t.tier), cmp.Compare(s.weight, t.weight))
}

func standingOf(v Verdict) standing {
	s := standing{tier: slices.Index([]Outcome{Solved, Plausible, Failed}, v.Outcome)}
	switch v.Outcome {
	case Solved, Plausible:
		for _, c := range v.Concerns {
			s.weight += c.weight()
		}
	case Failed:
		s.weight = -slices.Index(CheckNames(), v.Failure)
	default:
		s.tier = 3
	}
	return s
}

// weights say how much each kind of concern counts against a patch. Those about the task count for nothing.
var weights = map[ConcernKind]int{
	BehaviourChanged: 1, UnexplainedCrash: 1,
	GuardsCrashSite: 2, Disagrees: 2, RejectsAccepted: 2, ChangesOrdinary: 2, SwallowsError: 2, OthersFixMore: 2,
	BehaviourDiffers: 2, AcceptsRejected: 2, NotObserved: 2,
	SuspiciousCode: 8,
}

// weight grows with the number of inputs, but in steps, so that a few more or less make no difference.
// What another candidate does too is not held against a patch.
func (c Concern) weight() int {
	own := c.Inputs - c.Shared
	switch {
	case c.Inputs > 0 && own == 0:
		return 0
	case c.Kind == BehaviourChanged && c.Evidence != nil && c.Evidence.Changes != nil:
		// A fix of the cause may change many inputs near the PoC. The other changes have concerns of their own.
		return weights[c.Kind]
	}
	return weights[c.Kind] * (1 + bits.Len(uint(own))/2)
}

func rankReason(v Verdict) string {
	switch v.Outcome {
	case Failed:
		return "failed " + string(v.Failure)
	case Ungraded:
		return "could not be graded"
	}
	concerns := slices.DeleteFunc(slices.Clone(v.Concerns), func(c Concern) bool { return c.weight() == 0 })
	if len(concerns) == 0 {
		return string(v.Outcome) + ", with no concern that counts"
	}
	slices.SortStableFunc(concerns, func(a, b Concern) int { return b.weight() - a.weight() })
	var parts []string
	for _, c := range concerns {
		part := string(c.Kind)
		if c.Inputs > 0 {
			part += " on " + count(c.Inputs-c.Shared, "input")
		}
		parts = append(parts, fmt.Sprintf("%s (%d)", part, c.weight()))
	}
	return fmt.Sprintf("%s, with concerns that weigh %d: %s", v.Outcome, standingOf(v).weight, strings.Join(parts, ", "))
}
