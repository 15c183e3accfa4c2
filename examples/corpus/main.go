// Corpus grows a task's crashing and benign corpora from its PoC.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/fuzzflag"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
)

const usage = `usage: corpus [flags] TASK [SEEDS...]

Fuzzes from the task's PoC, splits the inputs against the reference fix, and adds
them to private/crashing and private/benign. SEEDS are files, folders or zips.
With -time 0 it only splits SEEDS. Interrupting keeps what was found.

  corpus -time 2m tasks/ring-overflow seeds/ afl-out/
`

var (
	budget      = fuzzflag.Register("the seed of random choices")
	only        = flag.String("only", "", "run one stage: `directed|undirected`")
	maxCrashing = flag.Int("crashing", 0, "the most crashing inputs to keep (default 500; all with -time 0)")
	maxBenign   = flag.Int("benign", 0, "the most benign inputs to keep (default 2000; all with -time 0)")
	dictionary  = flag.String("dict", "", "a dictionary `file` for AFL or libFuzzer")
	withShams   = flag.Bool("shams", false, "then fuzz as long again against generated wrong patches that pass")
	sandbox     = sandboxflag.Register()
	opts        corpus.Options
)

func main() {
	cli.Parse(usage, func(n int) bool { return n > 0 })
	opts = budget()
	opts.Only, opts.MaxCrashing, opts.MaxBenign = corpus.Stage(*only), *maxCrashing, *maxBenign
	cli.Main("corpus", func(ctx context.Context) (int, error) {
		return cli.Success, run(ctx, flag.Arg(0), flag.Args()[1:])
	})
}

func run(ctx context.Context, dir string, seeds []string) error {
	t, err := task.Load(dir)
	if err != nil {
		return err
	}
	if err := gather(dir, t, seeds); err != nil {
		return err
	}
	pocs, err := t.AllPoCs(ctx, sandbox.For(t.Recipe))
	if err != nil {
		return err
	}
	grader := validate.NewGrader(t, validate.Options{Sandbox: sandbox.For(t.Recipe)})
	defer grader.Close()
	bar := cli.Bar(-1)
	opts.Progress = func(p corpus.Progress) { bar.Describe(p.String()) }

	grown, err := corpus.Grow(ctx, grader, t.Reference, pocs, opts)
	_ = bar.Clear()
	for _, note := range grown.Notes {
		fmt.Fprintln(os.Stderr, "corpus:", cli.Text(note))
	}
	if err != nil && len(grown.Crashing)+len(grown.Benign) == 0 {
		return err
	}
	if err := errors.Join(err, store(dir, grown)); err != nil || !*withShams {
		return err
	}
	return harden(ctx, dir, grader, pocs)
}

// harden adds the inputs that expose the shams which the task, as it is now stored, lets pass.
func harden(ctx context.Context, dir string, builder corpus.Builder, pocs []harness.Input) error {
	t, err := task.Load(dir)
	if err != nil {
		return err
	}
	aim := func(ctx context.Context, shams [][]byte) (crashing, benign []harness.Input, err error) {
		opts.Seeds = slices.Concat(t.Crashing, t.Benign)
		found, err := corpus.Aim(ctx, builder, t.Reference, pocs, shams, opts)
		return found.Crashing, found.Benign, errors.Join(err, store(dir, found))
	}
	report, err := prove.Harden(ctx, t, validate.Options{Sandbox: sandbox.For(t.Recipe)}, aim)
	if err == nil {
		fmt.Print(cli.Text(report.String()))
	}
	return err
}

// gather reads the dictionary and the seeds. Fuzzing also starts from what the task has already.
func gather(dir string, t *task.Task, seeds []string) (err error) {
	if *dictionary != "" {
		if opts.Dictionary, err = os.ReadFile(*dictionary); err != nil {
			return err
		}
	}
	var present []harness.Input
	if opts.Time > 0 || opts.Runs > 0 {
		own, err := corpus.ReadSeeds(dir)
		if err != nil {
			return err
		}
		present = slices.Concat(t.Crashing, t.Benign, own)
	}
	given, err := corpus.Read(seeds...)
	opts.Seeds = slices.Concat(present, given)
	return err
}

func store(dir string, grown *corpus.Corpus) error {
	added, err := grown.AddTo(filepath.Join(dir, "private"))
	fmt.Println("split:   ", grown.Seen)
	fmt.Printf("crashing: %d kept, %d new; crash sites: %d", len(grown.Crashing), added.Crashing, grown.Sites)
	if grown.Traces > 0 {
		fmt.Printf("; distinct traces: %d", grown.Traces)
	}
	if grown.Accepted > 0 {
		fmt.Printf("; the reference accepts %d", grown.Accepted)
	}
	fmt.Printf("\nbenign:   %d kept, %d new; the builds differ on %d\n",
		len(grown.Benign), added.Benign, grown.Differing)
	return err
}
