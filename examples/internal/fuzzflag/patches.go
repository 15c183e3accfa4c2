package fuzzflag

import (
	"cmp"
	"flag"
	"math/rand/v2"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
)

// Patches holds the flags for fuzzing each patch that is graded.
type Patches struct{ corpus.Fuzzer }

// RegisterPatches adds -fuzz, -fuzz-runs, -fuzz-seed and -fuzz-keep.
func RegisterPatches() *Patches {
	p := new(Patches)
	flag.DurationVar(&p.Time, "fuzz", 0, "fuzz each patch that passes for this `long`, and grade it on what is found")
	flag.IntVar(&p.Runs, "fuzz-runs", 0, "as -fuzz, but for a `number` of inputs")
	flag.Uint64Var(&p.Seed, "fuzz-seed", 0, "the `seed` for fuzzing (default random)")
	flag.StringVar(&p.Keep, "fuzz-keep", "", "a `folder` to keep the new inputs in")
	return p
}

// Wanted reports whether the flags give fuzzing a budget.
func (p *Patches) Wanted() bool { return p.Time != 0 || p.Runs != 0 }

// Get returns the fuzzer, or nil if none is wanted. It chooses the seed if the flags did not.
func (p *Patches) Get() harness.Fuzzer {
	if !p.Wanted() {
		return nil
	}
	p.Seed = cmp.Or(p.Seed, uint64(rand.Uint32()))
	return p.Fuzzer
}
