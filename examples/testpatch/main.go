// Testpatch is an MCP server that gives an agent of your own the tool test_patch.
package main

import (
	"context"
	"flag"
	"os"

	"github.com/patchbench/patchbench/examples/internal/agentflag"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

const usage = `usage: testpatch [flags] -dir DIR TASK

Serves the tool test_patch over MCP on stdin and stdout. Each call builds and tests,
in a sandbox, the changes that an agent has made in DIR, a copy of the task's tree.

  cp -r tasks/ring-overflow/src work
  testpatch -feedback poc -dir work tasks/ring-overflow
`

var (
	dir     = flag.String("dir", "", "the `folder` that the agent edits")
	sandbox = sandboxflag.Register()
	opts    agent.Options
)

func main() {
	agentflag.Feedback(&opts)
	cli.Parse(usage, func(n int) bool { return n == 1 && *dir != "" })
	cli.Main("testpatch", run)
}

func run(ctx context.Context) (int, error) {
	t, err := task.Load(flag.Arg(0))
	if err != nil {
		return cli.Trouble, err
	}
	opts.Sandbox = sandbox.For(t.Recipe)
	grader := validate.NewGrader(t, validate.Options{Sandbox: opts.Sandbox})
	defer grader.Close()
	opts.Check = agent.NewCheck(t, opts.Sandbox, grader.Build)
	return cli.Success, agent.ServeFeedback(ctx, t, *dir, os.Stdin, os.Stdout, opts)
}
