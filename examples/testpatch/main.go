// Testpatch is an MCP server that gives an agent of your own the tool test_patch.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/patchbench/patchbench/examples/internal/agentflag"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/fuzzflag"
	"github.com/patchbench/patchbench/examples/internal/repoflag"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/feedback"
)

const usage = `usage: testpatch [flags] [-dir DIR] TASK
       testpatch [flags] -repo DIR RECIPE

Serves the tool test_patch over MCP on stdin and stdout. Each call grades, in a sandbox,
the diff that it is given, or else the changes that an agent has made in DIR: a copy of
the task's tree, or the checkout. -feedback all, the default with -repo, gives the whole
verdict, which on a task shows what private/ holds.

  cp -r tasks/ring-overflow/src work
  testpatch -feedback poc -dir work tasks/ring-overflow
  testpatch -fuzz 30s -repo ring recipes/ring
`

var (
	dir     = flag.String("dir", "", "the `folder` that the agent edits")
	repo    = repoflag.Register()
	fuzzing = fuzzflag.RegisterPatches()
	sandbox = sandboxflag.Register()
	opts    agent.Options
)

func main() {
	agentflag.Feedback(&opts)
	cli.Parse(usage, func(n int) bool { return n == 1 })
	cli.Main("testpatch", run)
}

func run(ctx context.Context) (int, error) {
	chosen := false
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "feedback" })
	if repo.Dir != "" && !chosen {
		opts.Feedback = agent.FeedbackAll
	}
	if fuzzing.Wanted() && opts.Feedback != agent.FeedbackAll {
		return cli.Trouble, fmt.Errorf("-feedback %s shows nothing that fuzzing finds; add -feedback all", opts.Feedback)
	}
	t, _, err := repo.Load(ctx, flag.Arg(0))
	if err != nil {
		return cli.Trouble, err
	}
	opts.Sandbox = sandbox.For(t.Recipe)
	checker := feedback.NewChecker(t, validate.Options{Sandbox: opts.Sandbox, Fuzzer: fuzzing.Get()})
	defer checker.Close()
	opts.Check = checker.Check
	return cli.Success, agent.ServeFeedback(ctx, t, cmp.Or(*dir, repo.Dir), os.Stdin, os.Stdout, opts)
}
