// Validate grades patches for a task, or checks that the task itself is sound.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/fuzzflag"
	"github.com/patchbench/patchbench/examples/internal/repoflag"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/validate"
)

const usage = `usage: validate [flags] TASK PATCH...
       validate [flags] -repo DIR RECIPE [PATCH...]
       validate [flags] -admit TASK
       validate [flags] -record TASK INPUT [PATCH]

Gives each patch a verdict: solved, plausible, failed, or error (could not grade).
Exits with 0 if all are solved or plausible, 1 if one failed, 2 on any error.
The patch - is read from stdin. With -repo, patches apply to the checkout's HEAD,
and with no patch its uncommitted changes are graded.

  validate -json tasks/ring-overflow fix.diff other.diff
  validate -repo ring recipes/ring
  validate -fuzz 1m tasks/ring-overflow fix.diff
  validate -rank -fuzz 30s -repo ring recipes/ring a.diff b.diff c.diff
  validate -admit -shams tasks/ring-overflow
  validate -record tasks/ring-overflow crash-1234 fix.diff
`

var (
	asJSON  = flag.Bool("json", false, "print one line of JSON for each patch")
	fast    = flag.Bool("fast", false, "stop at the first failing check")
	clean   = flag.Bool("clean", false, "build each patch from nothing, with no shortcuts")
	admit   = flag.Bool("admit", false, "check that the task is sound; exits with 0 or 1")
	record  = flag.Bool("record", false, "print what the library gives the fuzz target on INPUT")
	repo    = repoflag.Register()
	rank    = flag.Bool("rank", false, "compare the patches with one another, and rank them")
	fuzzing = fuzzflag.RegisterPatches()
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
	return (n > 1 || n == 1 && repo.Dir != "" && !*record) && (!*record || n <= 3)
}

func run(ctx context.Context) (int, error) {
	patches := flag.Args()[1:]
	if len(patches) == 0 && !*admit {
		patches = []string{uncommittedName}
	}
	t, uncommitted, err := repo.Load(ctx, flag.Arg(0))
	if err == nil && fuzzing.Wanted() && repo.Dir == "" {
		fuzzing.Seeds, err = corpus.ReadSeeds(flag.Arg(0))
	}
	if err != nil {
		for _, name := range patches {
			if *asJSON && !*record {
				show(validate.ErrorVerdict(filepath.Base(flag.Arg(0)), name, err))
			}
		}
		return cli.Trouble, err
	}
	fuzzing.Progress = func(p corpus.Progress) { bar.Describe(p.String()) }
	opts := validate.Options{
		Sandbox:  sandbox.For(t.Recipe),
		Fast:     *fast,
		Clean:    *clean,
		Progress: func(p validate.Progress) { bar.Describe(cli.Text(p.Patch + " " + p.Step)) },
	}
	if *record {
		return showRecord(ctx, t, opts, flag.Arg(1), flag.Arg(2))
	}
	if !*admit {
		opts.Fuzzer = fuzzing.Get()
	}
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	if *admit {
		return admitTask(ctx, grader, t, opts)
	}
	return gradePatches(ctx, grader, t.ID, patches, uncommitted), nil
}

// uncommittedName is what a verdict calls a checkout's own changes.
const uncommittedName = "uncommitted"

func show(result fmt.Stringer) {
	_ = bar.Clear()
	if *asJSON {
		_ = json.NewEncoder(os.Stdout).Encode(result)
	} else {
		fmt.Println(cli.Text(result.String()))
	}
}
