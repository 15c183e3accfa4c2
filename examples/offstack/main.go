// Offstack says whether a task's fix lies away from its crash stack.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant/offstack"
)

const usage = `usage: offstack [flags] TASK

Runs the task's first PoC under gdb, and compares the call stack at each function
that the fix affects with the crash stack. Rho is the overlap of the two.
Exits with 0 if the bug is kept (no site on the crash stack, and rho at most 0.5),
1 if it is not, and 2 if it could not tell.

  offstack -json examples/quickstart/task
`

var (
	asJSON  = flag.Bool("json", false, "print one line of JSON")
	sandbox = sandboxflag.Register()
)

func main() {
	cli.Parse(usage, func(n int) bool { return n == 1 })
	cli.Main("offstack", run)
}

func run(ctx context.Context) (int, error) {
	t, err := task.Load(flag.Arg(0))
	if err != nil {
		return cli.Trouble, err
	}
	r, err := measure(ctx, t)
	if err != nil {
		return cli.Trouble, err
	}
	code, answer := cli.Success, "kept"
	if !r.Keep {
		code, answer = cli.Negative, "rejected"
	}
	if *asJSON {
		return code, json.NewEncoder(os.Stdout).Encode(r)
	}
	say("%s: %s: %s", t.ID, answer, r.Reason)
	say("crash: %s\n    %s", r.Crash, strings.Join(r.CrashStack, " < "))
	for _, v := range r.Sites {
		name := fmt.Sprintf("%s (%s:%d)", v.Function, v.File, v.Line)
		if len(v.Via) > 0 {
			name += " via " + strings.Join(v.Via, ", ")
		}
		if v.Rho == nil {
			say("site: %s: never reached", name)
		} else {
			say("site: %s: rho %.2f\n    %s", name, *v.Rho, strings.Join(v.Stack, " < "))
		}
	}
	return code, nil
}

func measure(ctx context.Context, t *task.Task) (*offstack.Result, error) {
	if len(t.Reference) == 0 {
		return nil, errors.New("the task has no fix: put it in private/reference.diff")
	}
	dir, err := os.MkdirTemp("", "offstack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	box := sandbox.For(t.Recipe)
	tree, pocs, err := t.Unpack(ctx, box, dir)
	if err != nil {
		return nil, err
	}
	if len(pocs) == 0 {
		return nil, errors.New("the task has no PoC: put one in poc/")
	}
	bar := cli.Bar(-1)
	defer func() { _ = bar.Clear() }()
	bug := offstack.Bug{Recipe: t.Recipe, Tree: tree, Overlay: t.Overlay, PoC: pocs[0], Fix: t.Reference}
	return offstack.Measure(ctx, bug, offstack.Options{Sandbox: box, Progress: bar.Describe})
}

func say(format string, args ...any) { fmt.Println(cli.Text(fmt.Sprintf(format, args...))) }
