package study_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/study"
)

func TestRerunDoesOnlyWhatChanged(t *testing.T) {
	l := newLab(t)
	all := predict("1 a good", "1 b good", "1 c patch", "1 d", "2 a error")
	equal(t, "tally", l.run(t, all, "good", "patch", "", "error"), study.Tally{Saved: 5, Errors: 1})
	equal(t, "results", categories(t, l.dir), []string{"1 a solved", "1 b solved", "1 c patch", "1 d no-patch", "2 a error"})
	equal(t, "tally", l.run(t, all, "error"), study.Tally{Kept: 4, Saved: 1, Errors: 1})
	equal(t, "tasks opened", l.opened, []string{"2"})

	l.run(t, predict("1 a patch again"), "patch again")
	equal(t, "after a change", categories(t, l.dir)[0], "1 a patch")
	l.run(t, all[:1])
	equal(t, "after changing it back", categories(t, l.dir)[0], "1 a solved")

	for _, change := range []func(){
		func() { l.source = "changed" },
		func() { l.opts.Fast = true },
		func() { l.opts.Sandbox = func(harness.Recipe) harness.Sandbox { return harness.None{} } },
		func() {
			l.opts.Sandbox = func(harness.Recipe) harness.Sandbox { return harness.Local{ReadOnly: []string{"/opt"}} }
		},
	} {
		change()
		l.run(t, all[:1], "good")
		l.run(t, all[:1])
	}
	l.opts.Workers, l.opts.CacheDir = 7, t.TempDir()
	l.run(t, all[:1])

	all[0].Run = &task.Run{Invalid: "outage"}
	l.run(t, all[:1])
	equal(t, "after a new record of the run", categories(t, l.dir)[0], "1 a invalid")
}

func TestAChangedPatchNeverInheritsAVerdict(t *testing.T) {
	l := newLab(t)
	l.run(t, predict("1 a good"), "good")
	// The first result comes from a machine whose clock is ahead.
	name := resultFiles(t, l.dir)[0]
	data, err := os.ReadFile(name)
	must(t, err)
	must(t, os.WriteFile(name, []byte(strings.Replace(string(data), `"saved":"2`, `"saved":"3`, 1)), 0o644))
	l.outage = true
	l.run(t, predict("1 a other"), "other")
	equal(t, "results", categories(t, l.dir), []string{"1 a error"})
}

func resultFiles(t *testing.T, dir string) []string {
	names, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	must(t, err)
	return names
}

func TestProblemsAreNamedAndTheRestGoOn(t *testing.T) {
	l := newLab(t)
	var warned []error
	l.opts.Warn = func(err error) { warned = append(warned, err) }
	all := predict("unknown a x", "unknown b x", "broken a x", "1 a first", "1 a last", "1 a last", "../.. /../a.b odd", "1 b")
	all[len(all)-1].Err = os.ErrNotExist
	tally := l.run(t, all, "first", "last", "odd")
	equal(t, "results", categories(t, l.dir), []string{"../.. /../a.b solved", "1 a solved", "1 a solved", "1 a solved", "1 b error", "broken a error"})
	equal(t, "files", len(resultFiles(t, l.dir)), 6)
	equal(t, "problems and warnings", []int{len(tally.Problems), len(warned)}, []int{1, 1})
	contains(t, fmt.Sprint(tally.Problems), `unknown a x and 1 more: unknown task "unknown"`)

	l.opts.Shard = study.Shard{Index: 2, Count: 2}
	_, err := l.try(t.Context(), all...)
	contains(t, fmt.Sprint(err), "no shard 2 of 2")
}

func TestADamagedResultIsNamedAndGradedAgain(t *testing.T) {
	l := newLab(t)
	all := predict("1 a good", "2 a fine")
	l.run(t, all, "good", "fine")
	name := resultFiles(t, l.dir)[0]
	must(t, os.WriteFile(filepath.Join(l.dir, "1", ".partial-left-by-a-kill"), []byte("{"), 0o644))
	whole, err := os.ReadFile(name)
	must(t, err)
	equal(t, "a result is JSON", json.Valid(whole), true)
	for text, want := range map[string]string{string(whole[:len(whole)-9]): "is damaged", "": "is damaged", `{"format": 1, "ta`: "is damaged", "{}": "is damaged", `{"format": 2, "task": 1}`: "has format 2"} {
		must(t, os.WriteFile(name, []byte(text), 0o644))
		got, err := study.Load(l.dir)
		equal(t, "results", len(got), 1)
		contains(t, fmt.Sprint(err), name+" "+want)
		l.run(t, all, "good")
		equal(t, "results", len(load(t, l.dir)), 2)
	}
}

func TestShardsMergeByCopying(t *testing.T) {
	var all []study.Prediction
	for i := range 12 {
		all = append(all, predict(fmt.Sprint(i, " a good"), fmt.Sprint(i, " b patch"))...)
	}
	whole, merged, graded := newLab(t), t.TempDir(), 0
	_, err := whole.try(t.Context(), all...)
	must(t, err)
	var dirs []string
	for i, shard := range []study.Shard{{Index: 0, Count: 3}, {Index: 1, Count: 3}, {Index: 2, Count: 3}, {}} {
		l := newLab(t)
		l.opts.Shard, l.outage = shard, i == 3 // the last machine fails at everything
		_, err := l.try(t.Context(), all...)
		must(t, err)
		must(t, os.CopyFS(merged, os.DirFS(l.dir)))
		dirs, graded = append(dirs, l.dir), graded+len(l.graded)
	}
	equal(t, "patches graded", graded, 2*len(all))
	equal(t, "copied together", categories(t, merged), categories(t, whole.dir))
	equal(t, "loaded together", categories(t, append(dirs, merged)...), categories(t, whole.dir))
	whole.dir = merged
	equal(t, "tally", whole.run(t, all), study.Tally{Kept: len(all)})
}

func TestThePoolIsBoundedAndGroupedByTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		var all []study.Prediction
		var scripts []string
		for i := range 30 {
			scripts = append(scripts, fmt.Sprint("good", i))
			all = append(all, predict(fmt.Sprint(i%5, " agent", i, " ", scripts[i]))...)
		}
		var seen []study.Progress
		l.opts.Workers, l.opts.Progress = 3, func(p study.Progress) { seen = append(seen, p) }
		l.onGrade = func(context.Context, string) { time.Sleep(time.Minute) }
		start := time.Now()
		l.run(t, all, scripts...)
		equal(t, "time, with no worker ever idle", time.Since(start), 10*time.Minute)
		equal(t, "tasks opened", slices.Sorted(slices.Values(l.opened)), []string{"0", "1", "2", "3", "4"})
		equal(t, "most at once, and closed in use", []int{l.mostBusy, l.closedWhileGrading}, []int{3, 0})
		if l.mostOpen > 2*3 {
			t.Errorf("%d graders were open at once", l.mostOpen)
		}
		equal(t, "first progress", seen[0], study.Progress{Total: 30})
		equal(t, "time left at 12 and at the end", []time.Duration{seen[12].Left, seen[30].Left}, []time.Duration{6 * time.Minute, 0})
	})
}

func TestAFailureCausedByTheEndOfTheJobIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		l.opts.Workers = 1
		ctx, cancel := context.WithCancel(t.Context())
		l.onGrade = func(_ context.Context, script string) {
			if time.Sleep(time.Minute); script == "build killed" {
				time.AfterFunc(100*time.Millisecond, cancel)
			}
		}
		all := predict("1 a security", "1 b build killed", "1 c good", "2 a later")
		if _, err := l.try(ctx, all...); !errors.Is(err, context.Canceled) {
			t.Errorf("got the error %v", err)
		}
		equal(t, "results", categories(t, l.dir), []string{"1 a security"})
		l.run(t, all, "build killed", "good", "later")
	})
}

func TestColumns(t *testing.T) {
	l := newLab(t)
	all := predict("1 a good", "1 b patch", "1 c nan", "1 d flaky", "1 e none")
	l.run(t, all, "good", "patch", "nan", "flaky", "none")

	var mu sync.Mutex
	var calls []string
	called := func(what string) {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, what)
	}
	fault := os.ErrDeadlineExceeded
	l.opts.Columns = []study.Column{{Name: "size", Prepare: func(_ context.Context, s study.Subject) (study.Measure, error) {
		called("task " + s.Task.ID)
		return func(_ context.Context, patch []byte) (float64, error) {
			called(string(patch))
			value := map[string]float64{"good": 4, "nan": math.NaN(), "flaky": 5}[string(patch)]
			if string(patch) == "flaky" && fault != nil {
				value = math.NaN() // the error counts
			}
			return value, map[string]error{"flaky": fault, "none": study.ErrNoValue}[string(patch)]
		}, nil
	}}}
	contains(t, fmt.Sprint(l.run(t, all).Problems), "task 1: column size: i/o timeout")
	equal(t, "calls", slices.Sorted(slices.Values(calls)), []string{"flaky", "good", "nan", "none", "task 1"})

	calls, fault = nil, nil
	equal(t, "tally", l.run(t, all), study.Tally{Kept: 4, Saved: 1})
	equal(t, "calls", calls, []string{"task 1", "flaky"})
	equal(t, "means", study.Summarize(load(t, l.dir)[3:4]).Agents[0].Means, map[string]float64{"size": 5})
	equal(t, "reason", load(t, l.dir)[2].Unmeasured["size"], "no value: got NaN")
}

func TestEvidenceStaysInTheFileUntilAskedFor(t *testing.T) {
	l := newLab(t)
	all := predict("1 a patch caf\xe9")
	all[0].Run = &task.Run{Prompt: "Fix it.", Calls: []task.ModelCall{{Usage: task.Usage{InputTokens: 7}, Dollars: 2}}}
	l.run(t, all, "patch caf\xe9")
	light := load(t, l.dir)[0]
	full, err := light.WithEvidence()
	must(t, err)
	evidence := func(r study.Result) []string { return []string{r.Patch, r.Verdict.Checks[0].Detail, r.Run.Prompt} }
	equal(t, "without", evidence(light), []string{"", "", ""})
	equal(t, "with", evidence(full), []string{"patch caf\uFFFD", "patch caf\uFFFD", "Fix it."})
	equal(t, "spent", []float64{float64(light.Tokens), light.Dollars}, []float64{7, 2})
}
