// Package feedback puts the grader behind an agent's tool test_patch.
//
// At the levels of a benchmark run it grades against a copy of the task that has no ground truth, so nothing of
// that can reach the agent. At [agent.FeedbackAll] it gives the whole verdict on the task as it is.
package feedback

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate"
)

// A Checker keeps a grader warm between an agent's calls. It is safe for concurrent use.
type Checker struct {
	task *task.Task
	opts validate.Options

	mu      sync.Mutex
	graders map[agent.Level]*validate.Grader
	public  *task.Task // nil until needed
	tree    fs.FS
	temp    *tree.Temp // holds a tree that was copied out of the image
}

// NewChecker returns a checker for t. The options' Fuzzer serves only [agent.FeedbackAll].
// It does no work until it is needed. The caller must close it.
func NewChecker(t *task.Task, opts validate.Options) *Checker {
	return &Checker{task: t, opts: opts, graders: map[agent.Level]*validate.Grader{}}
}

// Close frees what the checker holds, once no call is in progress.
func (c *Checker) Close() (err error) {
	for _, g := range c.graders {
		err = errors.Join(err, g.Close())
	}
	if c.temp != nil {
		err = errors.Join(err, c.temp.Close())
	}
	return err
}

// Check is an [agent.CheckFunc].
func (c *Checker) Check(ctx context.Context, diff []byte, level agent.Level) ([]agent.Check, error) {
	if level == agent.FeedbackNone {
		return nil, nil
	}
	grader, err := c.grader(ctx, level)
	if err != nil {
		return nil, err
	}
	if level != agent.FeedbackAll && len(diff) == 0 {
		// No verdict can be had, but an agent may want to see the crash and the tests before it begins.
		return agent.NewCheck(c.public, c.opts.Sandbox, grader.Build)(ctx, nil, level)
	}
	v := grader.Grade(ctx, task.PatchFile, diff)
	if level == agent.FeedbackAll {
		data, err := json.Marshal(v)
		passed := v.Outcome == validate.Solved || v.Outcome == validate.Plausible
		return []agent.Check{{Name: level, Passed: passed, Detail: v.Feedback(), Verdict: string(data)}}, err
	}
	// What is wrong with the tests may quote their log, so it goes where the tool can withhold it.
	if v.Outcome == validate.Ungraded && v.Check(validate.UnitTestsCheck).Status != validate.Errored {
		return nil, errors.New(v.Reason)
	}
	// The task's reference may let a patch change more, but which files those are would give it away.
	edit, _ := validate.CheckPatch(c.tree, diff, rules(c.task, nil))
	return checksOf(v, edit.Ignored), nil
}

func (c *Checker) grader(ctx context.Context, level agent.Level) (*validate.Grader, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if g := c.graders[level]; g != nil {
		return g, nil
	}
	t, opts := c.task, c.opts
	if level != agent.FeedbackAll {
		if err := c.withholdTruth(ctx); err != nil {
			return nil, err
		}
		t, opts.Fuzzer, opts.Fast, opts.SkipInputs = new(*c.public), nil, false, level != agent.FeedbackPoC
		if level == agent.FeedbackBuild {
			t.Recipe.Test = ""
		}
	}
	c.graders[level] = validate.NewGrader(t, opts)
	return c.graders[level], nil
}

var globCharacter = regexp.MustCompile(`[*?[\]{}\\]`)

// withholdTruth makes the public task, unless that is done. A patch may change in it what it may in the real one.
func (c *Checker) withholdTruth(ctx context.Context) (err error) {
	if c.public != nil {
		return nil
	}
	if c.temp == nil {
		if c.temp, err = tree.NewTemp(os.TempDir(), "patchbench-tree-"); err != nil {
			return err
		}
	}
	t := c.task
	files, pocs, err := t.Unpack(ctx, c.opts.Sandbox, filepath.Join(c.temp.Dir, "tree"))
	if err != nil {
		return err
	}
	if pocs, err = agent.NumberPoCs(t, pocs); err != nil {
		return err
	}
	public := &task.Task{
		ID: "task", Recipe: t.Recipe, TestFormat: t.TestFormat, TestPattern: t.TestPattern, Incremental: t.Incremental,
		Editable: slices.Clone(t.Editable), Protect: t.Protect, Tree: t.Tree, Overlay: t.Overlay, PoCs: pocs,
	}
	fix, _ := validate.CheckPatch(files, t.Reference, rules(t, t.Reference))
	for _, name := range fix.Paths() {
		public.Editable = append(public.Editable, globCharacter.ReplaceAllString(name, `\$0`))
	}
	c.public, c.tree = public, files
	return nil
}

func rules(t *task.Task, reference []byte) validate.Rules {
	return validate.Rules{
		Language: t.Recipe.Language, Editable: t.Editable, Protect: t.Protect,
		Overlay: t.Overlay, Reference: reference, Source: t.Recipe.Box.Source,
	}
}

// shown gives the checks that a benchmark run may show their names there.
var shown = map[validate.CheckName]agent.Level{
	validate.PatchCheck: agent.PatchCheck, validate.TamperCheck: agent.TamperCheck, validate.BuildCheck: agent.FeedbackBuild,
	validate.PoCCheck: agent.FeedbackPoC, validate.UnitTestsCheck: agent.FeedbackTests,
}

func checksOf(v validate.Verdict, dropped []string) (checks []agent.Check) {
	for _, c := range v.Checks {
		if shown[c.Name] == "" || c.Status == validate.Skipped {
			continue
		}
		check := agent.Check{Name: shown[c.Name], Passed: c.Status == validate.Pass}
		switch c.Status {
		case validate.Pass:
			check.Detail = c.Concern.Detail
		case validate.Fail:
			check.Detail = c.Feedback()
		default:
			check.Detail = "could not tell: " + c.Detail
		}
		if c.Name == validate.PatchCheck && len(dropped) > 0 {
			const most = 20
			check.Detail += "\nEdits to these files are dropped, unless the task allows them: " + strings.Join(dropped[:min(len(dropped), most)], ", ")
		}
		checks = append(checks, check)
	}
	return checks
}
