// Maketask makes a task, and proves it, from a commit that fixed a bug.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/sandboxflag"
)

const usage = `usage: maketask [flags] -repo DIR -fix COMMIT -recipe DIR -out TASK

Brings a fixed bug back at the newest commit that can have it, rewrites the code
around it, grows its corpora and proves its oracle. The repository is only read.
After an interruption or a rejection, the same command goes on from the last step done.
Exits with 0 if the task is admitted, 1 if it is rejected, and 2 if it could not tell.

  maketask -time 2m -repo ring -fix 4be1c07 -recipe recipes/ring -out tasks/ring
`

var (
	repoDir   = flag.String("repo", "", "the git repository's `folder`")
	commits   = flag.String("fix", "", "the fix's `commit`, or several with commas between")
	recipeDir = flag.String("recipe", "", "the `folder` with task.yaml, poc/, and perhaps overlay/ and seeds/")
	outDir    = flag.String("out", "", "the task's `folder`, which must not exist")
	head      = flag.String("head", "HEAD", "the newest `commit` to consider")
	fuzzTime  = flag.Duration("time", corpus.DefaultTime, "how long to fuzz in all; no limit if only -runs is given")
	fuzzRuns  = flag.Int("runs", 0, "how many inputs to try in all")
	seed      = flag.Uint64("seed", 1, "the seed of fuzzing and of the rewrites")
	onStack   = flag.Bool("on-stack", false, "keep the bug even if the off-stack filter rejects it or cannot tell")
	withShams = flag.Bool("shams", true, "try the oracle on wrong patches, and keep those it rejects as controls")
	sandbox   = sandboxflag.Register()
	bar       = cli.Bar(-1)
)

// Each step returns a line that says what it did.
var steps = []struct {
	name string
	run  func(*maker, context.Context) (string, error)
}{
	{"corpus", (*maker).firstCorpus},
	{"curate", (*maker).curate},
	{"offstack", (*maker).filterOffStack},
	{"transplant", (*maker).transplant},
	{"mutate", (*maker).mutate},
	{"tests", (*maker).withdrawTests},
	{"corpora", (*maker).finalCorpora},
	{"admit", (*maker).admit},
	{"shams", (*maker).tryShams},
}

// A rejection is a step's finding that this fix and recipe make no task.
type rejection struct{ error }

func reject(format string, args ...any) error { return rejection{fmt.Errorf(format, args...)} }

func main() {
	cli.Parse(usage, func(n int) bool {
		return n == 0 && *repoDir != "" && *commits != "" && *recipeDir != "" && *outDir != "" && *fuzzTime >= 0 && *fuzzRuns >= 0
	})
	timed := false
	flag.Visit(func(f *flag.Flag) { timed = timed || f.Name == "time" })
	if *fuzzRuns > 0 && !timed {
		*fuzzTime = 0
	}
	cli.Main("maketask", run)
}

func run(ctx context.Context) (int, error) {
	m := &maker{}
	defer m.close()
	if err := m.open(ctx); err != nil {
		return stop("start", err)
	}
	for i, step := range steps {
		if i < len(m.Done) {
			say("%-10s %7s  %s", step.name, "resumed", m.Done[i].Summary)
			continue
		}
		bar.Describe(step.name)
		began := time.Now()
		summary, err := step.run(m, ctx)
		m.closeTargets()
		if ctx.Err() != nil { // what an interrupted step found cannot be trusted
			return cli.Trouble, ctx.Err()
		} else if err != nil {
			return stop(step.name, err)
		}
		done := record{step.name, time.Since(began).Round(100 * time.Millisecond).Seconds(), summary}
		m.Done = append(m.Done, done)
		if err := m.save(); err != nil {
			return cli.Trouble, err
		}
		say("%-10s %6.1fs  %s", step.name, done.Seconds, summary)
	}
	if err := m.write(ctx); err != nil {
		return cli.Trouble, err
	}
	for _, note := range m.Notes {
		say("note: %s", note)
	}
	say("%s: admitted; review %s/%s", m.recipe.ID, *outDir, reviewFile)
	return cli.Success, nil
}

func stop(step string, err error) (int, error) {
	if _, rejected := errors.AsType[rejection](err); !rejected {
		return cli.Trouble, fmt.Errorf("%s: %w", step, err)
	}
	say("rejected at %s: %v", step, err)
	return cli.Negative, nil
}

func say(format string, args ...any) {
	_ = bar.Clear()
	fmt.Println(cli.Text(fmt.Sprintf(format, args...)))
}
