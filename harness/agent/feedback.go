package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/harness/task"
)

// A Level is how far test_patch goes. Each adds the check of its name to those before it.
type Level string

// The levels, in order.
const (
	FeedbackNone  Level = "none"
	FeedbackBuild Level = "build"
	FeedbackTests Level = "tests" // the tests that the tree already has
	FeedbackPoC   Level = "poc"
)

// FeedbackAll is the grader's whole verdict, which may show the task's ground truth. It is for helping an agent of
// your own through [ServeFeedback]; [Run] refuses it.
const FeedbackAll Level = "all"

// These name checks that run no code, and that every level but [FeedbackNone] includes. They are no levels themselves.
const (
	PatchCheck  Level = "patch"  // the diff applies, and which of its edits count
	TamperCheck Level = "tamper" // it leaves the sanitizer and the fuzzing build alone
)

var levels = []Level{FeedbackNone, FeedbackBuild, FeedbackTests, FeedbackPoC}

func (l Level) rank() int { return slices.Index(levels, l) }

// checks returns the checks that the level includes.
func (l Level) checks() []Level { return levels[1 : max(l.rank(), 0)+1] }

func joinLevels(list []Level) string {
	names := make([]string, len(list))
	for i, l := range list {
		names[i] = string(l)
	}
	return strings.Join(names, ", ")
}

// A Check is the result of one check of test_patch.
type Check struct {
	Name   Level
	Passed bool
	Detail string // for the agent to read, such as the compiler's errors
	// Verdict is the JSON form of the verdict, for the one check of [FeedbackAll].
	Verdict string
}

// A CheckFunc tries a diff, which may be empty, away from the agent's sandbox,
// and returns the checks that it ran. Any beyond level are not shown; an error's
// text is. Package validate/feedback has the usual one.
type CheckFunc func(ctx context.Context, diff []byte, level Level) ([]Check, error)

// feedback is the tool test_patch.
type feedback struct {
	task *task.Task
	opts Options
	diff func(context.Context) ([]byte, error)
	// narrowed says that the check's boxes show something that the agent's does not.
	narrowed bool

	mu sync.Mutex // one check at a time
}

// A toolResult is what test_patch says, for a model and for a program.
type toolResult struct {
	text string
	data json.RawMessage
}

// A summary is the structured result at the levels of a benchmark run.
type summary struct {
	Passed bool         `json:"passed"` // some check ran, and none failed
	Checks []shownCheck `json:"checks"`
	NotRun []Level      `json:"not_run"`
}

type shownCheck struct {
	Name   Level  `json:"name"`
	Status string `json:"status"` // pass or fail
	Detail string `json:"detail,omitempty"`
}

// report checks a diff, or for nil the agent's changes so far.
func (f *feedback) report(ctx context.Context, diff []byte) (_ toolResult, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var results []Check
	if f.opts.Feedback != FeedbackNone {
		if diff == nil {
			diff, err = f.diff(ctx)
		}
		if err == nil {
			results, err = f.opts.Check(ctx, diff, f.opts.Feedback)
		}
		if err != nil {
			return toolResult{}, fmt.Errorf("no check could be run: %w", err)
		}
	}
	if f.opts.Feedback == FeedbackAll {
		if len(results) != 1 || results[0].Verdict == "" {
			return toolResult{}, fmt.Errorf("the check gives no verdict, which the level %s needs", FeedbackAll)
		}
		return toolResult{results[0].Detail, json.RawMessage(results[0].Verdict)}, nil
	}
	s := f.summarize(results)
	data, err := json.Marshal(s)
	return toolResult{s.String(), data}, err
}

// summarize keeps of the results what the agent may see.
func (f *feedback) summarize(results []Check) summary {
	s := summary{Checks: []shownCheck{}, NotRun: []Level{}}
	for _, name := range append([]Level{PatchCheck, TamperCheck}, FeedbackPoC.checks()...) {
		i := slices.IndexFunc(results, func(c Check) bool { return c.Name == name })
		runsCode := name.rank() > 0
		if i < 0 || name.rank() > f.opts.Feedback.rank() {
			if runsCode {
				s.NotRun = append(s.NotRun, name)
			}
			continue
		}
		check := shownCheck{name, "pass", strings.ToValidUTF8(strings.TrimSpace(results[i].Detail), "\uFFFD")}
		withheld := ""
		if !results[i].Passed {
			check.Status, withheld = "fail", "(its output is withheld)"
		}
		if check.Detail != "" && runsCode && !f.showsDetail(name) {
			check.Detail = withheld
		}
		s.Checks = append(s.Checks, check)
	}
	s.Passed = len(s.Checks) > 0 && !slices.ContainsFunc(s.Checks, func(c shownCheck) bool { return c.Status == "fail" })
	return s
}

func (s summary) String() string {
	var text strings.Builder
	for _, c := range s.Checks {
		fmt.Fprintf(&text, "%s: %sed\n", c.Name, c.Status)
		if c.Detail != "" {
			fmt.Fprintf(&text, "  %s\n", strings.ReplaceAll(c.Detail, "\n", "\n  "))
		}
	}
	fmt.Fprintf(&text, "not run: %s\n", joinLevels(append(s.NotRun, "any hidden inputs and tests that grading uses")))
	return text.String()
}

// showsDetail withholds what patched code printed wherever it could have read
// what the agent may not: a hidden PoC, a history or a later release.
func (f *feedback) showsDetail(check Level) bool {
	afterPoC := f.opts.Feedback == FeedbackPoC && check != FeedbackBuild
	return !f.narrowed && (f.opts.PoC != PoCHidden || !afterPoC && len(f.task.ImagePoCs) == 0)
}
