// Mutate prints a source file rewritten so that it does the same in other words.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/mutate"
)

const usage = `usage: mutate [-seed N] [-rule NAME] [-func NAME] [-root DIR] [-v] FILE
       mutate -rules

Prints FILE, which is C, C++, Go or Rust, with its functions rewritten and their
behaviour kept. Where no rewrite is safe, it prints FILE as it is and says so.

  mutate -seed 7 -func parse_header src/parse.c > variant.c

`

var (
	seed    = flag.Uint64("seed", 0, "picks the variant")
	list    = flag.Bool("rules", false, "list the rules")
	root    = flag.String("root", "", "the project's `folder`, searched for headers (default: that of FILE)")
	verbose = flag.Bool("v", false, "list each rewrite and refusal on standard error")
)

func main() {
	var opts mutate.Options
	flag.Func("rule", "apply only the rule with this `name`; may be repeated", func(name string) error {
		rules, err := mutate.RulesNamed(name)
		if err != nil {
			return fmt.Errorf("%w: -rules lists them", err)
		}
		opts.Rules = append(opts.Rules, rules...)
		return nil
	})
	flag.Func("func", "mutate only the function with this `name`; may be repeated", func(name string) error {
		opts.Funcs = append(opts.Funcs, name)
		return nil
	})
	cli.Parse(usage, func(n int) bool { return *list && n == 0 || !*list && n == 1 })
	cli.Main("mutate", func(ctx context.Context) (int, error) {
		if *list {
			listed := map[string]bool{}
			for _, r := range append(mutate.Rules(), mutate.HidingRules()...) {
				if !listed[r.Name] {
					fmt.Println(r.Name)
				}
				listed[r.Name] = true
			}
			return cli.Success, nil
		}
		return cli.Success, run(ctx, flag.Arg(0), opts)
	})
}

func run(ctx context.Context, file string, opts mutate.Options) error {
	src, err := cli.ReadFile(file, mutate.MaxFileSize)
	if err != nil {
		return err
	}
	dir, name, err := locate(file)
	if err != nil {
		return err
	}
	opts.Seed, opts.Tree = *seed, os.DirFS(dir)
	result, err := mutate.File(ctx, name, src, opts)
	if err != nil {
		return err
	}
	if *verbose {
		for _, r := range result.Rewrites {
			note(r.Site, "rewritten "+r.OldName+" "+r.NewName)
		}
		for _, r := range result.Refusals {
			note(r.Site, "declined: "+r.Reason)
		}
	} else if len(result.Rewrites) == 0 {
		fmt.Fprintf(os.Stderr, "mutate: nothing was rewritten; -v lists the %d refusals\n", len(result.Refusals))
	}
	_, err = os.Stdout.Write(result.Files[name])
	return err
}

// locate returns the project's folder, and the path of file in it.
func locate(file string) (dir, name string, err error) {
	if *root == "" {
		return filepath.Dir(file), filepath.Base(file), nil
	}
	if dir, err = filepath.Abs(*root); err != nil {
		return "", "", err
	}
	if file, err = filepath.Abs(file); err != nil {
		return "", "", err
	}
	name, err = filepath.Rel(dir, file)
	return dir, filepath.ToSlash(name), err
}

func note(at mutate.Site, text string) {
	text = strings.Join(strings.Fields(at.Rule+" "+text), " ") // the rule and the names may be empty
	fmt.Fprintln(os.Stderr, cli.Text(fmt.Sprintf("%s:%d: %s: %s", at.Path, at.Line, at.Func, text)))
}
