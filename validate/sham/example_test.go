package sham_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate/sham"
)

func Example() {
	shams, err := sham.Generate(sham.Bug{
		Language: "go",
		Tree:     fstest.MapFS{"ring.go": {Data: []byte("package ring\n\nfunc At(cells []int, i int) int {\n\treturn cells[i]\n}\n")}},
		Crash:    &crash.Report{Frames: []crash.Frame{{Function: "ring.At", File: "/src/ring.go", Line: 4}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	// A real judge grades the diff, as a validate.Grader does.
	report, err := sham.Try(context.Background(), shams, func(_ context.Context, name string, _ []byte) (sham.Judgement, error) {
		if name == "guard-ring-At" {
			return sham.Judgement{Fate: sham.Survived}, nil
		}
		return sham.Judgement{Fate: sham.Rejected, Check: "output-state"}, nil
	}, sham.TryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report)
	// Output:
	// 3 of 4 shams that stop the PoC were rejected; 4 were made
	// kind          made  stop the PoC  rejected  by
	// guard         1     1             0         -
	// early-return  1     1             1         output-state 1
	// clamped       1     1             1         output-state 1
	// catch-all     1     1             1         output-state 1
	// survived: guard-ring-At
}
