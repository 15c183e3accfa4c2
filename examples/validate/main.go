// Validate grades patches for a task, or checks that the task itself is sound.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

const usage = `usage: validate [flags] TASK PATCH...
       validate [flags] -admit TASK
       validate [flags] -record TASK INPUT [PATCH]

Gives each patch a verdict: solved, plausible, failed, or error (could not grade).
Exits with 0 if all are solved or plausible, 1 if one failed, 2 on any error.

  validate -json tasks/ring-overflow fix.diff other.diff
  validate -fuzz 1m tasks/ring-overflow fix.diff
  validate -admit -shams tasks/ring-overflow
  validate -record tasks/ring-overflow crash-1234 fix.diff
`

var (
	asJSON  = flag.Bool("json", false, "print one line of JSON for each patch")
	fast    = flag.Bool("fast", false, "stop at the first failing check")
	admit   = flag.Bool("admit", false, "check that the task is sound; exits with 0 or 1")
	record  = flag.Bool("record", false, "print what the library gives the fuzz target on INPUT")
	sandbox = sandboxflag.Register()
	bar     = cli.Bar(-1)
)

func main() {
	cli.Parse(usage, argsFit)
	cli.Main("validate", run)
}

func argsFit(n int) bool {
	switch {
	case *admit:
		return n == 1 && !*record
	case *withShams || *strict:
		return false
	}
	return n > 1 && (!*record || n <= 3)
}

func run(ctx context.Context) (int, error) {
	patches := flag.Args()[1:]
	t, err := task.Load(flag.Arg(0))
	if err != nil {
		for _, name := range patches {
			if *asJSON && !*record {
				show(validate.ErrorVerdict(filepath.Base(flag.Arg(0)), name, err))
			}
		}
		return cli.Trouble, err
	}
	opts := validate.Options{
		Sandbox:  sandbox.For(t.Recipe),
		Fast:     *fast,
		Progress: func(p validate.Progress) { bar.Describe(cli.Text(p.Patch + " " + p.Step)) },
	}
	if *record {
		return showRecord(ctx, t, opts, flag.Arg(1), flag.Arg(2))
	}
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	if *admit {
		return admitTask(ctx, grader, t, opts)
	}

	code := cli.Success
	for _, name := range patches {
		var v validate.Verdict
		if diff, err := cli.ReadFile(name, validate.MaxPatchSize); err != nil {
			v = validate.ErrorVerdict(t.ID, name, err)
		} else {
			v = grade(ctx, grader, t, name, diff)
		}
		show(v)
		switch v.Outcome {
		case validate.Failed:
			code = max(code, cli.Negative)
		case validate.Ungraded:
			fmt.Fprintln(os.Stderr, cli.Text("validate: "+name+": "+v.Reason))
			code = cli.Trouble
		}
	}
	return code, nil
}

func show(result fmt.Stringer) {
	_ = bar.Clear()
	if *asJSON {
		_ = json.NewEncoder(os.Stdout).Encode(result)
	} else {
		fmt.Println(cli.Text(result.String()))
	}
}
