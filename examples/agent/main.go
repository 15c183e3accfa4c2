// Agent runs a patching agent on a task, away from the answer, and grades its patch.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/agentflag"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

const usage = `usage: agent [flags] -out DIR (-preset NAME | -cmd COMMAND) TASK

Runs an agent in a sandbox with the prompt on stdin, and grades what it changed.
Writes patch.diff, verdict.json, run.json, predictions.jsonl and agent.log into DIR.
Exits with 0 if the patch is solved or plausible, 1 if it failed, 2 on an error or an invalid run.

  agent -out runs/1 -cmd "sed -i 's/<= size/< size/' lib/ring.c" tasks/ring-overflow
  agent -out runs/2 -preset codex -ro ~/agents -endpoint URL -key-env MY_KEY -model MODEL tasks/ring-overflow
`

var (
	out     = flag.String("out", "", "the `folder` for the results")
	preset  = flag.String("preset", "", "the agent: `"+strings.Join(agent.Presets(), "|")+"`")
	command = flag.String("cmd", "", "the agent, as a shell `command`")
	name    = flag.String("name", "", "the agent's `name` in the record (default the preset's, or custom)")
	sandbox = sandboxflag.Register()
	bar     = cli.Bar(-1)
	opts    agent.Options
)

func main() {
	agentflag.Run(&opts)
	cli.Parse(usage, func(n int) bool { return n == 1 && *out != "" && (*preset == "") != (*command == "") })
	cli.Main("agent", run)
}

func run(ctx context.Context) (int, error) {
	defer bar.Close()
	t, err := task.Load(flag.Arg(0))
	if err != nil {
		return cli.Trouble, err
	}
	a := agent.Agent{Command: *command}
	if *preset != "" {
		if a, err = agent.Preset(*preset); err != nil {
			return cli.Trouble, err
		}
	}
	a.Name = cmp.Or(*name, a.Name)
	opts.Sandbox = sandbox.For(t.Recipe)
	opts.Progress = func(step string) { bar.Describe(cli.Text(step)) }
	grader := validate.NewGrader(t, validate.Options{Sandbox: opts.Sandbox, Progress: func(p validate.Progress) { opts.Progress(p.Step) }})
	defer grader.Close()
	opts.Check = agent.NewCheck(t, opts.Sandbox, grader.Build)
	if err := opts.Validate(a); err != nil {
		return cli.Trouble, err
	}
	log, err := createLog()
	if err != nil {
		return cli.Trouble, err
	}
	defer log.Close()
	opts.Log = log

	// A task that cannot be graded must not cost a model call.
	if err := grader.Prepare(ctx); err != nil {
		return cli.Trouble, fmt.Errorf("no patch for this task could be graded: %w", err)
	}
	result, err := agent.Run(ctx, t, a, opts)
	if result != nil {
		err = errors.Join(err, result.Write(*out))
	}
	if err != nil {
		return cli.Trouble, err
	}
	if why := result.Run.Invalid; why != "" {
		return report(result.Run, validate.ErrorVerdict(t.ID, task.PatchFile, errors.New("the run is invalid: "+why)))
	}
	return report(result.Run, grader.Grade(ctx, task.PatchFile, result.Patch))
}

func createLog() (*os.File, error) {
	if _, err := os.Stat(filepath.Join(*out, task.RunFile)); err == nil {
		return nil, fmt.Errorf("%s already holds a run: name another folder, or remove it", *out)
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(*out, task.LogFile))
}

func report(run task.Run, v validate.Verdict) (int, error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = os.WriteFile(filepath.Join(*out, task.VerdictFile), append(data, '\n'), 0o644)
	}
	if err != nil {
		return cli.Trouble, err
	}
	_ = bar.Clear()
	tokens, dollars := run.Spent()
	fmt.Println(cli.Text(strings.TrimSpace(fmt.Sprintf("%s: %s %s", run.Task, v.Outcome, v.Failure))))
	fmt.Printf("  ended: %s (status %d) after %.1f s, %d model calls, %d tokens, $%.2f\n", run.End, run.ExitCode, run.Seconds, len(run.Calls), tokens, dollars)
	if v.Outcome == validate.Ungraded {
		return cli.Trouble, errors.New(v.Reason)
	}
	if v.Reason != "" {
		fmt.Println("  " + cli.Text(v.Reason))
	}
	if v.Outcome == validate.Failed {
		return cli.Negative, nil
	}
	return cli.Success, nil
}
