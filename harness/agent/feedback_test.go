package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func TestFeedbackShowsNoMoreThanItsLevel(t *testing.T) {
	tk, _ := newTask()
	tellAll := func(context.Context, []byte, Level) ([]Check, error) {
		return []Check{
			{Name: "developer-tests", Detail: "hidden test"}, {Name: FeedbackPoC, Detail: "poc detail"},
			{Name: FeedbackTests, Passed: true, Detail: "log"}, {Name: FeedbackBuild, Passed: true, Detail: "build detail"},
		}, nil
	}
	report := func(level Level, poc PoCMode) string {
		f := &feedback{task: tk, opts: Options{Feedback: level, PoC: poc, Check: tellAll}, diff: func(context.Context) ([]byte, error) { return nil, nil }}
		return must(f.report(t.Context(), nil)).text
	}
	const built, hidden = "build: passed\n  build detail\n", "any hidden inputs and tests that grading uses\n"
	for level, want := range map[Level]string{
		FeedbackNone:  "not run: build, tests, poc, " + hidden,
		FeedbackBuild: built + "not run: tests, poc, " + hidden,
		FeedbackTests: built + "tests: passed\n  log\nnot run: poc, " + hidden,
		FeedbackPoC:   built + "tests: passed\n  log\npoc: failed\n  poc detail\nnot run: " + hidden,
	} {
		if got := report(level, PoCPath); got != want {
			t.Errorf("at %s, got:\n%swant:\n%s", level, got, want)
		}
	}
	wantNone(t, report(FeedbackPoC, PoCHidden), "poc detail", "log")
	tk.ImagePoCs = []string{"/opt/poc"}
	wantNone(t, report(FeedbackPoC, PoCHidden), "detail")
}

func TestServeFeedbackRefusesTheTasksOwnTree(t *testing.T) {
	tk, _ := newTask()
	dir := t.TempDir()
	tk.Tree = os.DirFS(dir)
	wantAll(t, fmt.Sprint(ServeFeedback(t.Context(), tk, dir, strings.NewReader(""), io.Discard, Options{})), "give the agent a copy")
}

func TestNewCheck(t *testing.T) {
	tk, _ := newTask()
	sandbox := local(t)
	opts := Options{Feedback: FeedbackPoC, Check: NewCheck(tk, sandbox, newGrader(t, tk, sandbox).Build)}
	edit := func(from, to string) []byte {
		return diffOf("lookup.c", vulnerable, strings.Replace(vulnerable, from, to, 1))
	}
	for _, c := range []struct {
		diff []byte
		want []string
	}{
		{nil, []string{"nothing has been changed", "tests: passed", "poc: failed\n  poc-1.txt"}},
		{edit("abort();", "oops"), []string{"build: failed", "oops", "not run: tests, poc"}},
		{edit("index < 0", "index > 2"), []string{"tests: failed\n  1 no longer pass: last", "poc: passed"}},
		// Only the hidden input and the hidden test catch this one.
		{edit("index < 0", "index == 7"), []string{"build: passed", "tests: passed", "poc: passed"}},
	} {
		f := &feedback{task: tk, opts: opts, diff: func(context.Context) ([]byte, error) { return c.diff, nil }}
		got := must(f.report(t.Context(), nil)).text
		wantAll(t, got, c.want...)
		wantNone(t, got, "hidden-", "past-the-end", "sizeof", tk.ID)
	}
}
