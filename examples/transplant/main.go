// Transplant finds the newest commit to which a fixed bug can be brought back.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/probe"
)

const usage = `usage: transplant [flags] -repo DIR -fix COMMIT -recipe DIR

Finds the newest commit where the reversed fix applies, builds and crashes as
the fix's parent did, and says what happened at each commit tried.
The repository is only read. Exits with 0, or 2 if it could not tell.

  transplant -repo ring -fix 4be1c07 -recipe recipes/ring
`

var (
	asJSON    = flag.Bool("json", false, "print the result as JSON")
	repoDir   = flag.String("repo", "", "the git repository's `folder`")
	commits   = flag.String("fix", "", "the fix's `commit`, or several with commas between")
	recipeDir = flag.String("recipe", "", "the `folder` with task.yaml and poc/")
	diffFile  = flag.String("diff", "", "a `file` to reverse in place of the fix's source hunks")
	sandbox   = sandboxflag.Register()
	opts      transplant.SearchOptions
)

func main() {
	flag.StringVar(&opts.Head, "head", "HEAD", "the newest `commit` to consider")
	flag.BoolVar(&opts.Exhaustive, "exhaustive", false, "try every commit, newest first")
	flag.IntVar(&opts.Runs, "runs", 0, "runs of the PoC on each build (default 20)")
	flag.IntVar(&opts.Need, "need", 0, "how many of them must show the bug (default 2)")
	flag.IntVar(&opts.Beyond, "beyond", 0, "commits to try past the boundary; -1 for none (default 12)")
	cli.Parse(usage, func(n int) bool { return n == 0 && *repoDir != "" && *commits != "" && *recipeDir != "" })
	cli.Main("transplant", func(ctx context.Context) (int, error) {
		result, err := search(ctx)
		if err != nil {
			return cli.Trouble, err
		}
		if *asJSON {
			return cli.Success, json.NewEncoder(os.Stdout).Encode(result)
		}
		show(result)
		return cli.Success, nil
	})
}

func search(ctx context.Context) (*transplant.Result, error) {
	recipe, err := task.LoadRecipe(*recipeDir)
	if err != nil {
		return nil, err
	}
	if *diffFile != "" {
		if opts.Diff, err = cli.ReadFile(*diffFile, transplant.MaxPatchSize); err != nil {
			return nil, err
		}
	}
	repo, err := transplant.OpenRepo(ctx, *repoDir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	fix, err := repo.Fix(ctx, strings.Split(*commits, ",")...)
	if err != nil {
		return nil, err
	}
	try, err := probe.New(ctx, recipe, harness.Options{Sandbox: sandbox.For(recipe.Recipe)})
	if err != nil {
		return nil, err
	}
	bar := cli.Bar(-1)
	defer func() { _ = bar.Clear() }()
	opts.Progress = func(s transplant.Step) { bar.Describe(fmt.Sprintf("%.7s %s", s.Commit, s.Outcome)) }
	return repo.Newest(ctx, fix, try, opts)
}

func show(result *transplant.Result) {
	fmt.Println("commit:", result.Commit)
	for _, p := range result.Placements {
		fmt.Println("  " + cli.Text(p.String()))
	}
	fmt.Printf("%d builds; %d later commits might also reproduce\n", result.Builds, len(result.Unknown))
	for _, s := range result.Steps {
		fmt.Println("  " + strings.ReplaceAll(cli.Text(s.String()), "\n", "\n      "))
	}
}
