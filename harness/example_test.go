package harness_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
)

func Example() {
	ctx := context.Background()
	tree := fstest.MapFS{"target.c": {Data: []byte(`
		int LLVMFuzzerTestOneInput(const volatile char *data, unsigned long size) {
			data[3];
			return 0;
		}`)}}
	recipe := harness.Recipe{Build: "$CC $CFLAGS target.c $LIB_FUZZING_ENGINE -o $OUT/target", Run: "$OUT/target {input}"}
	// This code is our own. For anyone else's, leave Sandbox out.
	builder, err := harness.NewBuilder(ctx, recipe, harness.Options{Sandbox: harness.None{}})
	if err != nil {
		log.Fatal(err)
	}
	target, err := builder.Build(ctx, harness.Source{Tree: tree}, harness.ForReplay)
	if err != nil {
		log.Fatal(err)
	}
	defer target.Close()
	for _, text := range []string{"long enough", "no"} {
		switch result, err := harness.RunOne(ctx, target, harness.Input{Data: []byte(text)}); {
		case err != nil:
			fmt.Println(err)
		case result.Crash != nil:
			fmt.Println(text+":", result.Crash.Kind)
		default:
			fmt.Println(text+":", result)
		}
	}
	// Output:
	// long enough: exit status 0
	// no: heap-buffer-overflow
}
