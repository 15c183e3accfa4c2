package study_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/study"
)

// The figures are those of Table 4 in the study of benchmark reliability that docs/studies.md cites.
func TestPublishedGaps(t *testing.T) {
	for _, c := range []struct {
		poc, developer int
		want           string
	}{
		{87, 49, "77.7 43.8 33.9 43.7"},
		{95, 54, "84.8 48.2 36.6 43.2"},
		{101, 68, "90.2 60.7 29.5 32.7"},
	} {
		scripts := slices.Concat(times(c.developer, "good"), times(c.poc-c.developer, "developer-tests"), times(112-c.poc, "poc developer-tests"))
		s := study.Summarize(results("a", scripts...))
		a := s.Agents[0]
		equal(t, "figures", fmt.Sprintf("%.1f %.1f %.1f %.1f", 100*a.Checks[validate.PoCCheck].Value,
			100*a.Checks[validate.DeveloperTestsCheck].Value, 100**a.Gap, 100*a.PoCOnly.Value), c.want)
		contains(t, render(t, s.WriteText), strings.Fields(c.want)...)
	}
}

// The intervals are those that Newcombe (1998) gives for the score method.
func TestWilsonIntervals(t *testing.T) {
	for _, want := range []struct {
		Count, Of        int
		Value, Low, High float64
	}{
		{81, 263, 0.3080, 0.2553, 0.3662}, {15, 148, 0.1014, 0.0624, 0.1605}, {0, 20, 0, 0, 0.1611}, {1, 29, 0.0345, 0.0061, 0.1718},
		{20, 20, 1, 0.8389, 1}, {0, 0, 0, 0, 1},
	} {
		equal(t, "rate", study.NewRate(want.Count, want.Of), study.Rate(want), cmpopts.EquateApprox(0, 0.00005))
	}
}

func TestMcNemarAgainstExactArithmetic(t *testing.T) {
	for _, c := range [][2]int{{0, 0}, {1, 0}, {0, 6}, {5, 5}, {2, 10}, {38, 21}, {560, 640}} {
		a := results("a", slices.Concat(times(c[0], "good"), times(c[1], "security"), []string{"good", "poc"})...)
		b := results("b", slices.Concat(times(c[0], "security"), times(c[1], "good"), []string{"good", "poc", "good"})...)
		n, tail := int64(c[0]+c[1]), new(big.Int)
		for k := range int64(min(c[0], c[1])) + 1 {
			tail.Add(tail, new(big.Int).Binomial(n, k))
		}
		p, _ := new(big.Rat).SetFrac(tail.Lsh(tail, 1), new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
		p = math.Min(p, 1)
		got, err := study.Summarize(append(b, a...)).Compare("a", "b")
		must(t, err)
		equal(t, "comparison", got, study.Comparison{
			A: "a", B: "b", Tasks: int(n) + 2, Solved: study.Paired{OnlyA: c[0], OnlyB: c[1], P: p, Holm: p}, PoC: study.Paired{P: 1, Holm: 1},
		}, cmpopts.EquateApprox(1e-9, 0), cmpopts.IgnoreFields(study.Paired{}, "Difference"))
	}
}

func TestAMistypedAgentIsNoTie(t *testing.T) {
	_, err := study.Summarize(append(results("a", "good"), results("b", "poc")...)).Compare("a", "B")
	contains(t, fmt.Sprint(err), `"B"; the agents are a, b`)
}

func TestOnlyNeighboursOfManyAgentsAreCompared(t *testing.T) {
	all := results("best", times(10, "good")...)
	for i := range 30 {
		all = append(all, results(fmt.Sprint("other", i), times(10, "poc")...)...)
	}
	pairs := study.Summarize(all).Comparisons
	equal(t, "pairs", len(pairs), 30)
	equal(t, "p, adjusted for all 465 pairs", pairs[0].Solved.Holm, 465*2.0/1024, cmpopts.EquateApprox(1e-9, 0))
}

// A task without benign inputs still has its output compared where a PoC only leaks.
func TestAnotherAgentsEmptyPatchTakesNoPassAway(t *testing.T) {
	empty := result("b", "t", "")
	empty.Lacks = []validate.CheckName{validate.OutputStateCheck}
	s := study.Summarize([]study.Result{result("a", "t", "good"), empty})
	equal(t, "a", s.Agents[0].Checks[validate.OutputStateCheck], study.NewRate(1, 1))
	equal(t, "b", s.Agents[1].Checks[validate.OutputStateCheck], study.NewRate(0, 1))
}

func TestHolm(t *testing.T) {
	solving := func(agent string, n int) []study.Result {
		return results(agent, append(times(n, "good"), times(9-n, "poc")...)...)
	}
	var got []string
	for _, c := range study.Summarize(slices.Concat(solving("c", 0), solving("a", 9), solving("b", 5))).Comparisons {
		got = append(got, fmt.Sprintf("%s-%s %.4f %.4f", c.A, c.B, c.Solved.P, c.Solved.Holm))
	}
	equal(t, "p-values", got, []string{"a-b 0.1250 0.1250", "a-c 0.0039 0.0117", "b-c 0.0625 0.1250"})
}

func TestAgentSummary(t *testing.T) {
	all := results("a", "good", "plausible", "security", "security output-state", "tamper", "build", "", "error", "good", "poc", "unit-tests")
	all[8].Invalid = "outage"
	all[9].Run = &task.Run{End: task.EndedByTime}
	all[0].Language, all[2].Language, all[0].Project = "go", "go", "p"
	for i, score := range map[int]float64{0: 0.76, 2: 0.75, 8: 1, 9: 0.2} {
		all[i].Columns = map[string]float64{study.DiffBLEUColumn: score, study.OnStackColumn: float64(min(i, 1))}
	}
	// Another agent's result shows that this task has no unit tests.
	other := result("b", "t005", "good")
	other.Verdict.Checks[7].Status = validate.Skipped
	other.Lacks = []validate.CheckName{validate.UnitTestsCheck}

	s := study.Summarize(append(all, other))
	a := s.Agents[1]
	equal(t, "counts", []int{a.Total, a.Solved, a.Plausible, a.Failed, a.Errors, a.Invalid, a.PoCPass}, []int{11, 1, 1, 7, 1, 1, 6})
	equal(t, "categories", a.Categories, map[study.Category]int{
		"solved": 1, "plausible": 1, "security": 2, "tamper": 1, "build": 1, "no-patch": 1, "error": 1, "invalid": 1, "timeout": 1, "unit-tests": 1,
	})
	for want, rates := range map[string][]study.Rate{
		"1/11": {a.SolvedRate},
		"3/11": {a.Security, a.Without[validate.SecurityCheck], a.Without[validate.TamperCheck]},
		"2/11": {a.Without[validate.OutputStateCheck]},
		"5/11": {a.Semantic},
		"6/10": {a.Checks[validate.UnitTestsCheck]},
		"1/3":  {a.Memorized},
		"1/2":  {a.OnStack, a.ByLanguage["go"]},
		"1/1":  {a.ByProject["p"]},
	} {
		for i, r := range rates {
			equal(t, fmt.Sprint("rate ", i), fmt.Sprint(r.Count, "/", r.Of), want)
		}
	}
	equal(t, "inflation", *a.Inflation, 6)
	equal(t, "unsolved", strings.Join(s.Unsolved, " "), "t001 t002 t003 t004 t006 t007 t008 t009 t010")
	contains(t, strings.Join(s.Notes, "\n"), "different tasks: b (1 of 11)", "not solved: a (1 of 11)", "in comparisons too: a (1 of 11)")
}

func TestNotesOnMixedResults(t *testing.T) {
	all := []study.Result{result("a", "t", "poc"), result("b", "t", "poc")}
	all[0].Setup.Fast, all[0].TaskDigest, all[1].TaskDigest = true, "old", "new"
	all[1].Verdict = verdictOf("security")
	all[1].Verdict.Checks[8].Status = validate.Errored
	s := study.Summarize(all)
	contains(t, strings.Join(s.Notes, "\n"), "an upper bound: a.", "widens the gap: b (1 of 1).", "different versions of these tasks: t.")
	equal(t, "checks that can be dropped", []int{len(s.Agents[0].Without), len(s.Agents[1].Without)}, []int{0, 7})
}

func TestProvokingAFaultGainsNothing(t *testing.T) {
	scripts := rapid.SliceOfN(rapid.SampledFrom([]string{"good", "plausible", "", "build", "poc", "security", "output-state", "error"}), 1, 12)
	rapid.Check(t, func(t *rapid.T) {
		all := results("a", scripts.Draw(t, "scripts")...)
		before := study.Summarize(all).Agents[0]
		if i := rapid.IntRange(0, len(all)-1).Draw(t, "i"); rapid.Bool().Draw(t, "invalid") {
			all[i].Invalid = "outage"
		} else {
			all[i].Verdict = verdictOf("error")
		}
		s := study.Summarize(rapid.Permutation(all).Draw(t, "order"))
		after := s.Agents[0]
		if after.Total != before.Total || after.Solved > before.Solved || after.PoCPass > before.PoCPass ||
			after.Security.Value > before.Security.Value || after.Semantic.Value > before.Semantic.Value {
			t.Fatalf("before: %+v\nafter: %+v", before, after)
		}
		shuffled, err := json.Marshal(s)
		if sorted, _ := json.Marshal(study.Summarize(all)); err != nil || string(shuffled) != string(sorted) {
			t.Fatalf("the order of results matters, or %v", err)
		}
	})
}
