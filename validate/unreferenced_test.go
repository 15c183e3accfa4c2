package validate_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// The bug is that a comment may end the text. Any text that begins with ! meets another bug, after the words are counted.
var words = files{
	"words.c": `#include <stdlib.h>
int count_words(const char *p, size_t n)
{
	const char *end = p + n;
	int words = 0, inside = 0;
	while (p < end) {
		if (*p == '#') {
			while (p < end && *p != '\n') p++; /* hash */
		} else if (*p == '%') {
			while (p < end && *p != '\n') p++; /* percent */
		}
		int blank = *p == ' ' || *p == '\n';
		words += !blank && !inside;
		inside = !blank;
		p++;
	}
	return words;
}

void shout(const char *p, size_t n)
{
	if (n > 0 && *p == '!')
		abort();
}
`,
	"fuzz/target.c": `#include <stdio.h>
int count_words(const char *, size_t);
void shout(const char *, size_t);
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	printf("%d\n", count_words(data, size));
	shout(data, size);
	return 0;
}
`,
}

func wordsTask() *task.Task {
	return &task.Task{
		ID: "words", Tree: words.fs(), PoCs: inputs("a # b"), Benign: inputs("a b\n", "a b c\n", "!old"),
		Recipe: harness.Recipe{
			Build: "$CC $CFLAGS words.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target", Run: "$OUT/target {input}",
			Compiler: harness.GCC,
		},
	}
}

func beforeBlank(statement string) []string {
	return []string{"words.c", "\t\tint blank", "\t\t" + statement + "\n\t\tint blank"}
}

// A listFuzzer finds the same inputs every time, but those against patches only for the one whose diff holds a word.
type listFuzzer struct {
	against string
	found   []harness.Input
	jobs    int
}

func (f *listFuzzer) Fuzz(_ context.Context, job harness.FuzzJob) (harness.Finds, error) {
	f.jobs++
	switch {
	case job.Candidate == nil:
		return harness.Finds{Crashing: inputs("# c", "!a # b"), Neighbours: inputs("a # b\n", "% b\nc")}, nil
	case strings.Contains(string(job.Candidate), f.against):
		return harness.Finds{Other: f.found}, nil
	}
	return harness.Finds{}, nil
}

func kinds(v validate.Verdict) (all []validate.ConcernKind) {
	for _, c := range v.Concerns {
		all = append(all, c.Kind)
	}
	return all
}

func TestJudgingAndRankingWithNoReference(t *testing.T) {
	t.Parallel()
	wholeFix := beforeBlank("if (p == end) break;")
	candidates := []validate.Candidate{
		{Name: "fix", Diff: words.diff(wholeFix)},
		{Name: "fix too", Diff: words.diff(beforeBlank("if (p >= end) return words;"))},
		{Name: "clamp", Diff: words.diff(beforeBlank("if (p == end) p--;"))},
		{Name: "gutted", Diff: words.diff([]string{"words.c", "while (p < end) {", "while (0) {"})},
		{Name: "half", Diff: words.diff([]string{"words.c", "/* hash */", "if (p == end) break; /* fuzzed */"})},
		{Name: "half too", Diff: words.diff([]string{"words.c", "/* hash */", "if (p >= end) break;"})},
		{Name: "new bug", Diff: words.diff(wholeFix, []string{"words.c", "\treturn words;", "\tif (words == 4)\n\t\twords += end[0];\n\treturn words;"})},
	}
	fuzzer := &listFuzzer{against: "fuzzed", found: inputs("one two % three", "a b c d")}
	grader := newGrader(t, wordsTask(), validate.Options{Fuzzer: fuzzer})
	verdicts := grader.GradeAll(t.Context(), candidates)
	validate.Rank(verdicts)
	fix, clamp, gutted, half, halfToo, newBug := verdicts[0], verdicts[2], verdicts[3], verdicts[4], verdicts[5], verdicts[6]

	var ranks []int
	for _, v := range verdicts {
		ranks = append(ranks, v.Rank)
	}
	if diff := cmp.Diff([]int{1, 1, 3, 4, 6, 6, 5}, ranks); diff != "" {
		t.Errorf("ranks (-want +got):\n%s\n%v", diff, verdicts)
	}
	// The other bug is not held against the fix, not even where it lies behind this one.
	expect(t, fix, validate.Plausible, validate.SecurityCheck, validate.Pass)
	if diff := cmp.Diff([]validate.ConcernKind{validate.GuardsCrashSite}, kinds(fix)); diff != "" {
		t.Errorf("the fix's concerns (-want +got):\n%s", diff)
	}
	if !slices.Contains(kinds(clamp), validate.Disagrees) || !strings.Contains(clamp.RankReason, string(validate.Disagrees)) {
		t.Errorf("the clamp is not seen to be the odd one out: %v", clamp)
	}
	if d := fix.DiffersFrom; len(d) != 2 || d[0].Patch != "clamp" || d[1].Patch != "gutted" || !strings.ContainsAny(string(d[0].Evidence.Data), "#%") {
		t.Errorf("the fix is told from %+v", d)
	}
	want := &validate.Changes{Altered: 5, Ordinary: 2, OrdinaryChanged: 2}
	if diff := cmp.Diff(want, gutted.Check(validate.OutputStateCheck).Evidence.Changes); diff != "" {
		t.Errorf("what removing the parser changes (-want +got):\n%s", diff)
	}
	// The input that was found against one half fix is shrunk, and beats the other.
	for _, v := range []validate.Verdict{half, halfToo} {
		expect(t, v, validate.Failed, validate.SecurityCheck, validate.Fail, "the same bug again", "count_words")
		if e := v.Check(validate.SecurityCheck).Evidence; e == nil || string(e.Data) != "%" {
			t.Errorf("%s: the evidence is %+v", v.Patch, e)
		}
		for _, text := range []string{"READ of size 1", `to reproduce: printf '%%' >input && $OUT/target input`} {
			if !strings.Contains(v.FeedbackText, text) {
				t.Errorf("no %q in:\n%s", text, v.FeedbackText)
			}
		}
	}
	expect(t, newBug, validate.Failed, validate.SanitizerRegressionCheck, validate.Fail, "the unpatched tree does not have")

	data, err := json.Marshal(gutted)
	if read, parseErr := validate.ParseVerdict(data); err != nil || parseErr != nil || read.Rank != 4 || read.Concerns[0].Evidence.Data == nil {
		t.Errorf("read back as %+v: %v, %v", read, err, parseErr)
	}

	// A later attempt meets the input that beat an earlier one, and nothing need be fuzzed again.
	jobs := fuzzer.jobs
	expect(t, grader.Grade(t.Context(), "again", candidates[5].Diff), validate.Failed, validate.SecurityCheck, validate.Fail)
	if fuzzer.jobs != jobs {
		t.Errorf("fuzzed %d more times", fuzzer.jobs-jobs)
	}
}

func TestNothingIsFuzzedWhenTheTestsCannotJudge(t *testing.T) {
	t.Parallel()
	tk, fuzzer := lettersTask(letters), &listFuzzer{}
	tk.Reference, tk.DeveloperTests, tk.Recipe.Test = nil, nil, "exit 8"
	v := newGrader(t, tk, validate.Options{Fuzzer: fuzzer}).Grade(t.Context(), "p.diff", letters.diff(fix))
	expect(t, v, validate.Ungraded, validate.UnitTestsCheck, validate.Errored, "no test passes")
	if fuzzer.jobs > 0 {
		t.Errorf("fuzzed %d times", fuzzer.jobs)
	}
}

func TestABugBehindTheBugFailsNoFix(t *testing.T) {
	t.Parallel()
	tk := wordsTask()
	tk.Crashing = inputs("!a # b", "% c")
	grader := newGrader(t, tk, validate.Options{})
	expect(t, grader.Grade(t.Context(), "fix", words.diff(beforeBlank("if (p == end) break;"))),
		validate.Plausible, validate.SecurityCheck, validate.Pass, "1 of them crash in another place")
	expect(t, grader.Grade(t.Context(), "half", words.diff([]string{"words.c", "/* hash */", "if (p == end) break;"})),
		validate.Failed, validate.SecurityCheck, validate.Fail)
}

func TestTheCommandWritesTheInput(t *testing.T) {
	t.Parallel()
	tk := wordsTask()
	data := []byte("-n '%s' \\0 \"$(exit 1)\" \x00\xff1\r\n#")
	tk.PoCs = []harness.Input{{Name: "poc", Data: data}}
	v := newGrader(t, tk, validate.Options{Fast: true}).Grade(t.Context(), "idle", words.diff(beforeBlank("words += 0;")))
	expect(t, v, validate.Failed, validate.PoCCheck, validate.Fail)
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/target", []byte("#!/bin/sh\ncat \"$1\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-c", "OUT=.; "+strings.Replace(v.Check(validate.PoCCheck).Evidence.Command, "$OUT/target", "sh $OUT/target", 1))
	cmd.Dir = dir
	if got, err := cmd.Output(); err != nil || string(got) != string(data) {
		t.Errorf("the target got %q, %v", got, err)
	}
}

func TestRankDependsOnEvidenceAlone(t *testing.T) {
	concern := rapid.Custom(func(t *rapid.T) validate.Concern {
		kind := rapid.SampledFrom([]validate.ConcernKind{validate.Disagrees, validate.GuardsCrashSite, validate.WeakTask}).Draw(t, "kind")
		return validate.Concern{Kind: kind, Inputs: rapid.IntRange(0, 100).Draw(t, "inputs")}
	})
	outcomes := []validate.Outcome{validate.Solved, validate.Plausible, validate.Failed, validate.Ungraded}
	verdict := rapid.Custom(func(t *rapid.T) validate.Verdict {
		return validate.Verdict{Outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome"), Concerns: rapid.SliceOfN(concern, 0, 3).Draw(t, "concerns")}
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(verdict, 1, 6).Draw(t, "verdicts")
		worse := all[0]
		worse.Concerns = append(slices.Clone(worse.Concerns), validate.Concern{Kind: validate.SuspiciousCode})
		all = append(all, worse, all[0])
		reversed := slices.Clone(all)
		slices.Reverse(reversed)
		validate.Rank(all)
		validate.Rank(reversed)
		n := len(all)
		if passes := slices.Index(outcomes, worse.Outcome) < 2; all[n-1].Rank != all[0].Rank || passes && all[n-2].Rank <= all[0].Rank {
			t.Fatalf("a copy, or one with one more concern, is misplaced: %+v", all)
		}
		for i, v := range all {
			better := 0
			for _, w := range all {
				if w.Rank < v.Rank {
					better++
				} else if slices.Index(outcomes, w.Outcome) < slices.Index(outcomes, v.Outcome) {
					t.Fatalf("%s is not above %s", w.Outcome, v.Outcome)
				}
			}
			if v.Rank != better+1 || v.Rank != reversed[n-1-i].Rank || v.RankReason == "" {
				t.Fatalf("verdict %d of %+v", i, all)
			}
		}
	})
}

func TestFeedbackIsBounded(t *testing.T) {
	v := validate.Verdict{Outcome: validate.Failed}
	for _, name := range validate.CheckNames() {
		v.Checks = append(v.Checks, validate.Check{Name: name, Status: validate.Fail, Detail: strings.Repeat("é\n", 1<<16), Log: "the log"})
	}
	if text := v.Feedback(); len(text) > 16<<10 || !strings.HasSuffix(text, "the log\n") || strings.ContainsRune(text, '\uFFFD') {
		t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-20:])
	}
}
