// Package fuzzflag holds the flags that give a program's fuzzing its budget.
package fuzzflag

import (
	"flag"

	"github.com/patchbench/patchbench/corpus"
)

// Register adds -time, -runs and -seed. Once the flags are parsed, the result returns them as options.
func Register(seedUsage string) func() corpus.Options {
	limit := flag.Duration("time", corpus.DefaultTime, "how long to fuzz in all; no limit if only -runs is given")
	runs := flag.Int("runs", 0, "how many inputs to try in all")
	seed := flag.Uint64("seed", 1, seedUsage)
	return func() corpus.Options {
		timed := false
		flag.Visit(func(f *flag.Flag) { timed = timed || f.Name == "time" })
		if *runs > 0 && !timed {
			return corpus.Options{Runs: *runs, Seed: *seed}
		}
		return corpus.Options{Time: *limit, Runs: *runs, Seed: *seed}
	}
}
