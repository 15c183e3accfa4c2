package study_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/study"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// verdictOf is the verdict on a script: words that name the checks that fail.
// "error" is a fault of the machine, "plausible" a want of evidence, and the
// empty script no patch. Other words, and later lines, are ignored.
func verdictOf(script string) validate.Verdict {
	first, _, _ := strings.Cut(script, "\n")
	words := strings.Fields(first)
	if slices.Contains(words, "error") {
		return validate.ErrorVerdict("", "", os.ErrDeadlineExceeded)
	} else if script == "" {
		words = []string{"patch"}
	}
	v := validate.Verdict{Format: validate.VerdictFormat, Outcome: validate.Solved}
	if slices.Contains(words, "plausible") {
		v.Outcome = validate.Plausible
	}
	stopped := false
	for _, name := range validate.CheckNames() {
		c := validate.Check{Name: name, Status: validate.Pass}
		if stopped {
			c.Status = validate.Skipped
		} else if slices.Contains(words, string(name)) {
			c.Status, c.Detail = validate.Fail, script[:min(len(script), 1024)]
			stopped = name == validate.PatchCheck || name == validate.BuildCheck
			if v.Failure == "" {
				v.Outcome, v.Failure, v.Reason = validate.Failed, name, first
			}
		}
		v.Checks = append(v.Checks, c)
	}
	return v
}

func result(agent, id, script string) study.Result {
	return study.Result{Agent: agent, Task: id, Key: script, Verdict: verdictOf(script), Patch: script, NoPatch: script == ""}
}

// results returns a result for each script, on the tasks t000, t001 and so on.
func results(agent string, scripts ...string) (all []study.Result) {
	for i, script := range scripts {
		all = append(all, result(agent, fmt.Sprintf("t%03d", i), script))
	}
	return all
}

func times(n int, script string) []string { return slices.Repeat([]string{script}, n) }

// A lab runs studies with graders that follow scripts, and records what they do.
type lab struct {
	dir     string
	opts    study.Options
	source  string                                   // of every task
	onGrade func(ctx context.Context, script string) // may be nil

	mu                 sync.Mutex
	graded, opened     []string
	open, busy         int
	mostOpen, mostBusy int
	outage             bool // makes every verdict an error
	closedWhileGrading int
}

func newLab(tb testing.TB) *lab { return &lab{dir: tb.TempDir()} }

func (l *lab) task(id string) (*task.Task, error) {
	switch id {
	case "unknown":
		return nil, fmt.Errorf("%w %q", study.ErrUnknownTask, id)
	case "broken":
		return nil, os.ErrPermission
	}
	return &task.Task{ID: id, Tree: fstest.MapFS{"a.c": {Data: []byte(l.source)}}, Recipe: harness.Recipe{Test: "true"}, Reference: []byte("fix")}, nil
}

func (l *lab) try(ctx context.Context, predictions ...study.Prediction) (study.Tally, error) {
	l.graded, l.opened = nil, nil
	opts := l.opts
	opts.NewGrader = func(t *task.Task, _ validate.Options) study.Grader {
		l.locked(func() {
			l.opened, l.open = append(l.opened, t.ID), l.open+1
			l.mostOpen = max(l.mostOpen, l.open)
		})
		return &scriptedGrader{lab: l}
	}
	return study.Run(ctx, l.dir, l.task, predictions, opts)
}

// run runs a study that must not stop early, and checks which scripts it grades.
func (l *lab) run(t *testing.T, predictions []study.Prediction, wantGraded ...string) study.Tally {
	t.Helper()
	tally, err := l.try(t.Context(), predictions...)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "graded", slices.Sorted(slices.Values(l.graded)), slices.Sorted(slices.Values(wantGraded)))
	equal(t, "graders left open", l.open, 0)
	return tally
}

func (l *lab) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

type scriptedGrader struct {
	*lab
	grading int
}

func (g *scriptedGrader) Grade(ctx context.Context, _ string, diff []byte) validate.Verdict {
	g.locked(func() {
		g.graded, g.busy, g.grading = append(g.graded, string(diff)), g.busy+1, g.grading+1
		g.mostBusy = max(g.mostBusy, g.busy)
	})
	defer g.locked(func() { g.busy, g.grading = g.busy-1, g.grading-1 })
	if g.onGrade != nil {
		g.onGrade(ctx, string(diff))
	}
	if g.outage {
		return verdictOf("error")
	}
	return verdictOf(string(diff))
}

func (g *scriptedGrader) Close() error {
	g.locked(func() { g.open, g.closedWhileGrading = g.open-1, g.closedWhileGrading+g.grading })
	return nil
}

// predict makes predictions from lines of the form "TASK AGENT SCRIPT".
func predict(lines ...string) (all []study.Prediction) {
	for _, line := range lines {
		f := strings.SplitN(line+" ", " ", 3)
		all = append(all, study.Prediction{Task: f[0], Agent: f[1], Patch: []byte(strings.TrimSpace(f[2])), Source: line})
	}
	return all
}

func load(tb testing.TB, dirs ...string) []study.Result {
	tb.Helper()
	all, err := study.Load(dirs...)
	if err != nil {
		tb.Fatal(err)
	}
	return all
}

// categories returns "TASK AGENT CATEGORY" for each result in the folders.
func categories(tb testing.TB, dirs ...string) (lines []string) {
	tb.Helper()
	for _, r := range load(tb, dirs...) {
		lines = append(lines, fmt.Sprint(r.Task, " ", r.Agent, " ", r.Category()))
	}
	return lines
}

func equal[T any](tb testing.TB, what string, got, want T, opts ...cmp.Option) {
	tb.Helper()
	if diff := cmp.Diff(want, got, opts...); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(tb testing.TB, text string, wants ...string) {
	tb.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			tb.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// folder makes a folder named "in" that holds the files.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "in")
	for name, text := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
	return dir
}
