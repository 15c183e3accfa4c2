package corpus_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// scripted does one letter's worth at each run, round and round: a crash, a
// hang, a digit's number of leaks, an exit status, or printing the letter.
func scripted(script string) harness.RunnerFunc {
	runs := 0
	return func(context.Context, []byte) (r harness.Result, _ error) {
		switch step := script[runs%len(script)]; step {
		case 'C':
			r.Crash = &crash.Report{Kind: "SEGV"}
		case 'H':
			r.Limit = harness.TimeLimit
		case '1', '2':
			r.Crash = &crash.Report{Kind: crash.KindLeak, Leaked: int(step - '0')}
		case 'E':
			r.Code = 1
		case '.':
		default:
			r.Output = []byte{step}
		}
		runs++
		return r, nil
	}
}

func split(tb testing.TB, vulnerable, reference harness.Runner, in []harness.Input) (entries []corpus.Entry) {
	tb.Helper()
	err := corpus.Split(tb.Context(), vulnerable, reference, in, func(e corpus.Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return entries
}

func TestClasses(t *testing.T) {
	for _, c := range []struct {
		vulnerable, reference string
		class                 corpus.Class
		differs               bool
	}{
		{"C", ".", corpus.Crashing, false}, {"H", ".", corpus.Crashing, false}, {"C", "1", corpus.Crashing, false},
		{"1", ".", corpus.Crashing, false}, {"2", "1", corpus.Crashing, false},
		{".", ".", corpus.Benign, false}, {"1", "1", corpus.Benign, false}, {".", "1", corpus.Benign, false},
		{"a", "b", corpus.Benign, true}, {"E", ".", corpus.Benign, true}, {"ab", "a", corpus.Benign, true},
		{"a", "ba", corpus.Benign, false}, {"a", "bbbbc", corpus.Benign, false},
		{"C", "C", corpus.Foreign, false}, {".", "C", corpus.Foreign, false}, {"C", "H", corpus.Foreign, false},
		{".C", ".", corpus.Unstable, false}, {"CCCC.", ".", corpus.Unstable, false}, {"1.", ".", corpus.Unstable, false},
		{"C", "....C", corpus.Unstable, false}, {".", ".C", corpus.Unstable, false}, {"aaaaC", "b", corpus.Unstable, false},
	} {
		e := split(t, scripted(c.vulnerable), scripted(c.reference), inputs("x"))[0]
		if e.Class != c.class || e.Differs != c.differs {
			t.Errorf("%+v: got %v, differs %v", c, e.Class, e.Differs)
		}
	}
}

func TestSplitKeepsOrderAcrossBatches(t *testing.T) {
	var texts, got []string
	for i := range 5000 {
		texts = append(texts, fmt.Sprint(i))
	}
	for _, e := range split(t, toy(false), toy(true), inputs(slices.Concat(texts, texts)...)) {
		got = append(got, e.Source)
	}
	if !slices.Equal(got, texts) {
		t.Errorf("got %d entries, want each of %d once and in order", len(got), len(texts))
	}
}

func TestReduceKeepsCoverage(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		// Each of these letters is a branch of the toy.
		const letters = "0@HPX`hp"
		texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune(letters)), 1, 3, -1), 1, 60).Draw(rt, "texts")
		entries := split(t, toy(false), toy(true), inputs(texts...))
		kept := corpus.Reduce(slices.Concat(entries, entries), len(letters))
		names, text := map[string]bool{}, ""
		for _, e := range kept {
			names[e.Input.Name], text = true, text+e.Source
		}
		if want := min(len(entries), len(letters)); len(kept) != want || len(names) != want {
			rt.Fatalf("kept %d, %d distinct; want %d", len(kept), len(names), want)
		}
		if lost := strings.Trim(strings.Join(texts, ""), text); lost != "" {
			rt.Fatalf("the branch %q is lost", lost[0])
		}
	})
}

func TestReduceKeepsSitesAndDifferences(t *testing.T) {
	var entries []corpus.Entry
	for i := range 50 {
		entries = append(entries, corpus.Entry{Input: harness.Input{Name: fmt.Sprint(i)}, Site: "common"})
	}
	entries[47].Site, entries[48].Differs, entries[49].Differs = "rare", true, true
	var got []string
	for _, e := range corpus.Reduce(entries, 4) {
		got = append(got, e.Input.Name)
	}
	if want := []string{"0", "47", "48", "49"}; !slices.Equal(got, want) {
		t.Errorf("kept %v, want %v", got, want)
	}
}

func TestReduceKeepsEdgeCases(t *testing.T) {
	kept := corpus.Reduce(split(t, toy(false), toy(true), inputs("0@H", "0@", "@H0", "@")), 2)
	if kept[0].Source != "0@H" || kept[1].Source != "@" {
		t.Errorf("kept %q and %q, want the widest input and the simplest", kept[0].Source, kept[1].Source)
	}
}

// BenchmarkSplit compares 100,000 inputs at once with ten times 10,000, on builds simulated in Go.
func BenchmarkSplit(b *testing.B) {
	split := func(n, times int) time.Duration {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = fmt.Sprint(i, "(("[:i%3])
		}
		all, began := inputs(texts...), time.Now()
		for range times {
			builds := corpus.Builds{Vulnerable: toy(false), Reference: toy(true)}
			if grown, err := builds.Grow(b.Context(), inputs("(("), corpus.Options{Seeds: all}); err != nil || len(grown.Crashing)+len(grown.Benign) != n {
				b.Fatal(grown.Seen, err)
			}
		}
		return time.Since(began)
	}
	for b.Loop() {
		b.ReportMetric(split(100_000, 1).Seconds()/split(10_000, 10).Seconds(), "large/ten-small")
	}
}
