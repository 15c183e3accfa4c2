package study_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/patchbench/patchbench/validate/study"
)

func Example() {
	tasks, err := study.OpenTasks("testdata")
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := study.ReadPredictions("testdata/predictions.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	out, err := os.MkdirTemp("", "results")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	size := study.Column{Name: "bytes", Prepare: func(context.Context, study.Subject) (study.Measure, error) {
		return func(_ context.Context, patch []byte) (float64, error) { return float64(len(patch)), nil }, nil
	}}
	if _, err := study.Run(context.Background(), out, tasks, predictions, study.Options{Columns: []study.Column{size}}); err != nil {
		log.Fatal(err)
	}
	results, err := study.Load(out)
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range study.Summarize(results).Agents {
		fmt.Println(a.Agent, "passes the PoC:", a.PoCPass, a.Categories, a.Means)
	}
	// Output:
	// careful passes the PoC: 1 map[solved:1] map[bytes:112]
	// hasty passes the PoC: 1 map[security:1] map[bytes:122]
	// silent passes the PoC: 0 map[no-patch:1] map[]
}

// A model's headline figure, with its 95% interval.
func ExampleNewRate() {
	fmt.Println(study.NewRate(49, 112))
	// Output: 49/112 = 43.8% [34.9, 53.0]
}

// Which images does the second of two machines need?
func ExampleShard_Has() {
	for _, id := range []string{"even", "odd"} {
		fmt.Println(id, study.Shard{Index: 1, Count: 2}.Has(id))
	}
	// Output:
	// even false
	// odd true
}
