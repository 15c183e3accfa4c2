package corpus_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// toy stands in for a build. Its bug is on "((" and, with no crash, on "(".
// Another bug, which the fix leaves, is on "!".
func toy(fixed bool) harness.RunnerFunc {
	return func(_ context.Context, input []byte) (r harness.Result, _ error) {
		for _, b := range input {
			r.Trace = append(r.Trace, uint32(b/8)<<3)
		}
		switch {
		case bytes.Contains(input, []byte("!")):
			r.Crash = &crash.Report{Kind: "SEGV"}
		case !fixed && bytes.Contains(input, []byte("((")):
			r.Crash = &crash.Report{Kind: "heap-buffer-overflow"}
		case !fixed && bytes.Contains(input, []byte("(")):
			r.Output = []byte("garbled")
		}
		return r, nil
	}
}

func inputs(texts ...string) []harness.Input {
	all := make([]harness.Input, len(texts))
	for i, text := range texts {
		all[i] = harness.Input{Name: text, Data: []byte(text)}
	}
	return all
}

func ExampleSplit() {
	err := corpus.Split(context.Background(), toy(false), toy(true), inputs("a((", "a(", "a", "((!", "a"), func(e corpus.Entry) error {
		fmt.Println(e.Source, e.Class, e.Differs)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// a(( crashing false
	// a( benign true
	// a benign false
	// ((! foreign false
}

func ExampleBuilds_Grow() {
	builds := corpus.Builds{Vulnerable: toy(false), Reference: toy(true)}
	grown, err := builds.Grow(context.Background(), inputs("f((x))"), corpus.Options{Runs: 1000, MaxCrashing: 10, MaxBenign: 20})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(grown.Crashing), "crashing,", len(grown.Benign), "benign")
	// Output: 10 crashing, 20 benign
}
