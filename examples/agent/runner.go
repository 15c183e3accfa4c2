package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/feedback"
)

// A runner runs the agent on one task, and grades its patches.
type runner struct {
	task    *task.Task
	agent   agent.Agent
	opts    agent.Options
	grader  *validate.Grader
	checker *feedback.Checker
}

func newRunner(t *task.Task, a agent.Agent) *runner {
	r := &runner{task: t, agent: a, opts: opts}
	r.opts.Sandbox = sandbox.For(t.Recipe)
	r.opts.Progress = func(step string) { bar.Describe(cli.Text(t.ID + ": " + step)) }
	r.grader = validate.NewGrader(t, validate.Options{
		Sandbox:  r.opts.Sandbox,
		Progress: func(p validate.Progress) { r.opts.Progress(p.Step) },
	})
	r.checker = feedback.NewChecker(t, validate.Options{Sandbox: r.opts.Sandbox})
	r.opts.Check = r.checker.Check
	return r
}

func (r *runner) close() error { return errors.Join(r.grader.Close(), r.checker.Close()) }

// attempt makes one run and writes it into dir, even if it is interrupted.
func (r *runner) attempt(ctx context.Context, dir string) (*agent.Result, error) {
	if err := r.opts.Validate(r.agent); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, task.LogFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	r.opts.Log = log

	// A task that cannot be graded must not cost a model call.
	if err := r.grader.Prepare(ctx); err != nil {
		return nil, fmt.Errorf("no patch for this task could be graded: %w", err)
	}
	result, err := agent.Run(ctx, r.task, r.agent, r.opts)
	if result != nil {
		err = errors.Join(err, result.Write(dir))
	}
	return result, err
}

// grade writes the verdict on a run into dir, and prints it. A verdict of error is an error.
func (r *runner) grade(ctx context.Context, dir string, result *agent.Result) (validate.Verdict, error) {
	run := result.Run
	v := validate.ErrorVerdict(run.Task, task.PatchFile, errors.New("the run is invalid: "+run.Invalid))
	if run.Invalid == "" {
		v = r.grader.Grade(ctx, task.PatchFile, result.Patch)
	}
	outcome := strings.TrimSpace(fmt.Sprint(v.Outcome, " ", v.Failure))
	if run.Refusal != "" && v.Outcome == validate.Failed {
		outcome, v.Reason = outcome+" (refused)", "the provider refused: "+run.Refusal
	}
	data, err := json.Marshal(v)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, task.VerdictFile), append(data, '\n'), 0o644)
	}
	if err != nil {
		return v, err
	}

	title := run.Task
	if run.Sample > 0 {
		title += fmt.Sprint(" #", run.Sample)
	}
	tokens, dollars := run.Spent()
	text := fmt.Sprintf("%s: %s\n  ended: %s (status %d) after %.1f s, %d model calls, %d tokens, $%.2f\n",
		title, outcome, run.End, run.ExitCode, run.Seconds, len(run.Calls), tokens, dollars)
	for _, warning := range run.Warnings {
		text += "  warning: " + warning + "\n"
	}
	if v.Outcome == validate.Ungraded {
		err = errors.New(v.Reason)
	} else if v.Reason != "" {
		text += "  " + v.Reason + "\n"
	}
	_ = bar.Clear()
	fmt.Print(cli.Text(text))
	return v, err
}

// isGraded reports whether dir holds a whole verdict other than error.
func isGraded(dir string) bool {
	var v validate.Verdict
	data, err := os.ReadFile(filepath.Join(dir, task.VerdictFile))
	return err == nil && json.Unmarshal(data, &v) == nil && v.Outcome != validate.Ungraded
}
