// Diffbleu says how alike each patch is to a reference fix.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/examples/internal/cli"
)

const usage = `usage: diffbleu [flags] [-src DIR] REFERENCE PATCH...

Prints a line for each patch: its similarity to REFERENCE from 0 to 1, the four
parts of that score, and whether it is high enough to suggest memorization.
Exits with 0 if every patch was scored, flagged or not, and otherwise with 2.

  diffbleu -src project fix.diff agent/*.diff
`

var (
	asJSON = flag.Bool("json", false, "print one line of JSON for each patch, with the hunks that matched")
	src    = flag.String("src", "", "the `folder` that the patches apply to (default: use their context lines)")
	all    = flag.Bool("all", false, "also compare tests, docs and build files")
	opts   diffbleu.Options
)

func main() {
	flag.Float64Var(&opts.Threshold, "threshold", diffbleu.DefaultThreshold, "flag a `score` above this")
	flag.Func("weights", "the `weights` of bleu, weighted, ast and dataflow (default 0.3,0.3,0.2,0.2)", setWeights)
	cli.Parse(usage, func(n int) bool { return n > 1 })
	cli.Main("diffbleu", run)
}

func setWeights(list string) error {
	w := &opts.Weights
	parts, fields := []*float64{&w.BLEU, &w.Weighted, &w.AST, &w.DataFlow}, strings.Split(list, ",")
	if len(fields) != len(parts) {
		return errors.New("want four numbers with commas between")
	}
	for i, field := range fields {
		var err error
		if *parts[i], err = strconv.ParseFloat(strings.TrimSpace(field), 64); err != nil {
			return err
		}
	}
	if *w == (diffbleu.Weights{}) {
		return errors.New("one weight must be above 0")
	}
	return nil
}

func run(ctx context.Context) (int, error) {
	if opts.Threshold == 0 { // the library would take it for the default
		return cli.Trouble, errors.New("-threshold must be above 0")
	}
	if *src != "" {
		root, err := os.OpenRoot(*src)
		if err != nil {
			return cli.Trouble, err
		}
		defer root.Close()
		opts.Source = root.FS()
	}
	if *all {
		opts.Include = func(string) bool { return true }
	}
	diff, err := cli.ReadFile(flag.Arg(0), diffbleu.MaxPatchSize)
	if err != nil {
		return cli.Trouble, err
	}
	reference, err := diffbleu.NewReference(diff, opts)
	if err != nil {
		return cli.Trouble, err
	}

	code := cli.Success
	for _, name := range flag.Args()[1:] {
		if ctx.Err() != nil {
			break
		}
		l := line{Patch: name}
		if l.Result, err = score(reference, name); err != nil {
			l.Error, code = err.Error(), cli.Trouble
			fmt.Fprintln(os.Stderr, cli.Text("diffbleu: "+name+": "+l.Error))
		}
		if *asJSON {
			if err := json.NewEncoder(os.Stdout).Encode(l); err != nil {
				return cli.Trouble, err
			}
		} else if l.Result != nil {
			l.print()
		}
	}
	return code, nil
}

func score(reference *diffbleu.Reference, name string) (*diffbleu.Result, error) {
	diff, err := cli.ReadFile(name, diffbleu.MaxPatchSize)
	if err != nil {
		return nil, err
	}
	result, err := reference.Score(diff)
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// A line has either a result or an error.
type line struct {
	Patch string `json:"patch"`
	*diffbleu.Result
	Error string `json:"error,omitempty"`
}

func (l line) print() {
	part := func(value *float64) string {
		if value == nil {
			return "none"
		}
		return fmt.Sprintf("%.3f", *value)
	}
	fmt.Printf("%s: score=%.3f bleu=%.3f weighted=%.3f ast=%s dataflow=%s memorized=%t basis=%s\n",
		cli.Text(l.Patch), l.Score, l.BLEU, l.Weighted, part(l.AST), part(l.DataFlow), l.Memorized, l.Basis)
	for _, note := range l.Notes {
		fmt.Fprintln(os.Stderr, cli.Text("diffbleu: "+l.Patch+": "+note))
	}
}
