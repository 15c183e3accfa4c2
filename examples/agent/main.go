// Agent runs a patching agent on tasks, away from the answer, and grades its patches.
package main

import (
	"cmp"
	"context"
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

const usage = `usage: agent [flags] -out DIR (-preset NAME | -cmd COMMAND) (TASK... | -tasks DIR)

Runs an agent in a sandbox with the prompt on stdin, and grades what it changed.
Writes patch.diff, verdict.json, run.json, predictions.jsonl and agent.log into DIR.
Exits with 0 if the patch is solved or plausible, 1 if it failed, 2 on an error or an invalid run.

With several tasks, -tasks, -samples or -shard, each run goes into DIR/ID/SAMPLE, and the same command
goes on where it stopped. It exits with 0 if all were graded, whatever their verdicts, and otherwise with 2.

  agent -out runs/1 -cmd "sed -i 's/<= size/< size/' lib/ring.c" tasks/ring-overflow
  agent -out runs/2 -preset codex -ro ~/agents -endpoint URL -key-env MY_KEY -model MODEL -samples 5 -tasks tasks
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
	cli.Parse(usage, func(n int) bool {
		return (n > 0) != (*tasksDir != "") && *out != "" && (*preset == "") != (*command == "")
	})
	cli.Main("agent", run)
}

func run(ctx context.Context) (_ int, err error) {
	defer bar.Close()
	a := agent.Agent{Command: *command}
	if *preset != "" {
		a, err = agent.Preset(*preset)
		if err != nil {
			return cli.Trouble, err
		}
	}
	a.Name = cmp.Or(*name, a.Name)
	if isBatch() {
		return runBatch(ctx, a)
	}
	t, err := task.Load(flag.Arg(0))
	if err != nil {
		return cli.Trouble, err
	}
	if _, err := os.Stat(filepath.Join(*out, task.RunFile)); err == nil {
		return cli.Trouble, fmt.Errorf("%s already holds a run: name another folder, or remove it", *out)
	}
	r := newRunner(t, a)
	defer r.close()
	result, err := r.attempt(ctx, *out)
	if err != nil {
		return cli.Trouble, err
	}
	verdict, err := r.grade(ctx, *out, result)
	if err == nil && verdict.Outcome == validate.Failed {
		return cli.Negative, nil
	}
	return cli.Success, err
}
