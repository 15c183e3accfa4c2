// Command recipe writes the recipe of a checkout, and proves it by running it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
)

const usage = `usage: recipe [flags] -repo DIR -out RECIPE [POC...]

Works out how to build the checkout, run an input and run the tests: from the project's
OSS-Fuzz folder, or from its own build system and fuzz targets. The checkout is only read.
Exits with 0 if the recipe works, 1 if none was found, and 2 if it could not tell.

  recipe -repo ring -out recipes/ring crash-7f3a
  recipe -ossfuzz oss-fuzz/projects/ring -repo ring -out recipes/ring crash-7f3a
`

var (
	repoDir   = flag.String("repo", "", "the checkout's `folder`")
	outDir    = flag.String("out", "", "the recipe's `folder`, which must not exist")
	ossFuzz   = flag.String("ossfuzz", "", "the project's `folder` in OSS-Fuzz, with its Dockerfile")
	target    = flag.String("target", "", "the fuzz target's `name` or source (default the one that the PoC crashes)")
	sanitizer = flag.String("sanitizer", "", "`address|memory|undefined|none` (default address)")
	runTests  = flag.Bool("tests", true, "run the tests, to choose their command and format")
	sandbox   = sandboxflag.Register()
	beside    []string
)

func main() {
	flag.Func("beside", "the `folder` of another repository to put beside the tree; may be repeated", func(dir string) error {
		beside = append(beside, dir)
		return nil
	})
	cli.Parse(usage, func(int) bool {
		isKnown := slices.Contains([]string{"", "address", "memory", "undefined", "none"}, *sanitizer)
		return *repoDir != "" && *outDir != "" && isKnown
	})
	cli.Main("recipe", run)
}

func run(ctx context.Context) (int, error) {
	if _, err := os.Lstat(*outDir); err == nil {
		return cli.Trouble, fmt.Errorf("%s exists: remove it, or name another folder", *outDir)
	}
	project, err := open(ctx, flag.Args())
	if err != nil {
		return cli.Trouble, err
	}
	bar := cli.Bar(-1)
	result, err := recipe.Make(ctx, project, recipe.Options{
		Harness:   harness.Options{Sandbox: sandbox.For(harness.Recipe{})},
		Sanitizer: harness.Sanitizer(*sanitizer), SkipTests: !*runTests, Progress: bar.Describe,
	})
	_ = bar.Clear()
	_, unbuilt := errors.AsType[*harness.BuildError](err)
	if unbuilt || errors.Is(err, recipe.ErrNoTarget) || errors.Is(err, recipe.ErrNoCrash) {
		fmt.Fprintln(os.Stderr, "recipe:", cli.Text(err.Error()))
		return cli.Negative, nil
	} else if err != nil {
		return cli.Trouble, err
	}
	if err := result.Write(*outDir); err != nil {
		return cli.Trouble, err
	}
	fmt.Printf("%s\nwrote %s\n", cli.Text(result.String()), *outDir)
	return cli.Success, nil
}

func open(ctx context.Context, pocs []string) (recipe.Project, error) {
	p, err := recipe.Open(ctx, *repoDir)
	if err != nil {
		return p, err
	}
	if *ossFuzz != "" {
		p.OSSFuzz = os.DirFS(*ossFuzz)
	}
	p.Beside = map[string]fs.FS{}
	for _, dir := range beside {
		other, err := recipe.Open(ctx, dir)
		if err != nil {
			return p, err
		}
		p.Beside[other.Name] = other.Tree
	}
	for _, name := range pocs {
		data, err := cli.ReadFile(name, harness.MaxInput)
		if err != nil {
			return p, err
		}
		p.PoCs = append(p.PoCs, harness.Input{Name: filepath.Base(name), Data: data})
	}
	// A source file that is not the checkout's is a target of the user's own.
	p.Target = *target
	if inside, err := filepath.Rel(*repoDir, *target); err == nil && isIn(p.Tree, inside) {
		p.Target = inside
	} else if data, err := os.ReadFile(*target); err == nil && filepath.Ext(*target) != "" && !isIn(p.Tree, *target) {
		err = p.UseTarget(*target, data)
		return p, err
	}
	return p, nil
}

func isIn(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && !info.IsDir()
}
