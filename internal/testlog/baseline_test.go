package testlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// ran makes a run of words: "a" passed, "!a" failed, and "exit" is a status of 1.
func ran(words string) (run Run) {
	for word := range strings.FieldsSeq(words) {
		if name, failed := strings.CutPrefix(word, "!"); failed {
			run.Failed = append(run.Failed, name)
		} else if word == "exit" {
			run.Failure = "exit status 1"
		} else {
			run.Passed = append(run.Passed, word)
		}
	}
	return run
}

func runsOf(text string) (runs []Run) {
	for words := range strings.SplitSeq(text, ",") {
		runs = append(runs, ran(words))
	}
	return runs
}

func judged(b Baseline, runs []Run) Regression {
	n := 0
	r, _ := b.Judge(func() (Run, error) {
		n++
		return runs[min(n, len(runs))-1], nil
	})
	return r
}

func TestWhatIsARegression(t *testing.T) {
	for _, c := range []struct{ name, reference, patched, want string }{
		{"a new test passes", "a", "a b", ""},
		{"a new test fails", "a", "a !b exit", "b; the test command ended with exit status 1"},
		{"it fails, and the command exits with 0", "a", "a !b", "b; "},
		{"it fails once", "a", "a !b exit, a", ""},
		{"its name varies", "a", "a !b exit, a !c exit", "; the test command ended with exit status 1"},
		{"an unstable test excuses the exit", "a u, a !u exit", "a !u exit", ""},
		{"but not another's failure", "a u, a !u exit", "a !u !b exit", "b; the test command ended with exit status 1"},
		{"nor an exit without it", "a u, a !u exit", "a u exit", "; no test failed, yet the test command ended with exit status 1"},
		{"a known failure excuses no new exit", "a !k", "a !k exit", "; the test command ended with exit status 1"},
		{"a known failure stays", "a !k exit", "a !k exit", ""},
		{"a new failure beside it", "a !k exit", "a !k !b exit", "b; "},
		{"the patch gets further than the reference", "a !k exit", "a k !b exit", ""},
	} {
		r, got := judged(NewBaseline(runsOf(c.reference)...), runsOf(c.patched)), ""
		if r.Found() {
			got = fmt.Sprintf("%s; %s", strings.Join(slices.Concat(r.Lost, r.NewFailures), " "), r.Contradiction)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNoRunOfTheReferenceRegressesFromIt(t *testing.T) {
	words := rapid.Custom(func(t *rapid.T) string {
		text := rapid.SampledFrom([]string{"", "exit"}).Draw(t, "exit")
		for _, name := range []string{"a", "b", "c"} {
			text += " " + rapid.SampledFrom([]string{"", name, "!" + name}).Draw(t, name)
		}
		return text
	})
	rapid.Check(t, func(t *rapid.T) {
		runs := runsOf(strings.Join(rapid.SliceOfN(words, 1, 4).Draw(t, "runs"), ","))
		for _, run := range runs {
			if r := judged(NewBaseline(runs...), []Run{run}); r.Found() {
				t.Fatalf("%+v", r)
			}
		}
	})
}

func TestCrashesAreToldFromAssertions(t *testing.T) {
	for log, want := range map[string]int{
		"not ok 1 - sums\n": 0,
		"thread 't' panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n":  0,
		"thread 't' panicked at src/lib.rs:9:5:\nindex out of bounds: the len is 3\n": 1,
		"==7==ERROR: AddressSanitizer: SEGV\nSUMMARY: AddressSanitizer: SEGV\n":       1,
		`{"Output":"panic: runtime error: index out of range [3]\n"}`:                 1,
		"1/2 Test #1: a ....***Exception: SegFault\n2/2 Test #2: b ....***Failed\n":   1,
	} {
		if got := countCrashes(Output{Stdout: []byte(log), Exit: 1}); got != want {
			t.Errorf("%q shows %d crashes, want %d", log, got, want)
		}
	}
}
