package mutate_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/mutate"
)

func ExampleFix() {
	tree := fstest.MapFS{"sum.c": {Data: []byte(`int sum(const int *values, int len)
{
    int total = 0;
    for (int i = 0; i <= len; i++)
        total += values[i];
    return total;
}
`)}}
	fix := `--- a/sum.c
+++ b/sum.c
@@ -3,3 +3,3 @@
     int total = 0;
-    for (int i = 0; i <= len; i++)
+    for (int i = 0; i < len; i++)
         total += values[i];
`
	result, err := mutate.Fix(context.Background(), tree, []byte(fix), mutate.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(result.Fix)) {
		if line[0] == '-' || line[0] == '+' {
			fmt.Print(line)
		}
	}
	// Output:
	// --- a/sum.c
	// +++ b/sum.c
	// -    while (length >= pos) {
	// +    while (length > pos) {
}

func ExampleFile() {
	src := `int clamp(int value, int limit)
{
    if (value > limit)
        return limit;
    return value;
}
`
	rules, err := mutate.RulesNamed("swap-operands")
	if err != nil {
		log.Fatal(err)
	}
	result, err := mutate.File(context.Background(), "clamp.c", []byte(src), mutate.Options{Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", result.Files["clamp.c"])
	// Output:
	// int clamp(int value, int limit)
	// {
	//     if (limit < value)
	//         return limit;
	//     return value;
	// }
}

// A rule of your own may as well ask a model for its edits; then set Options.Check.
func ExampleRule() {
	prefix := mutate.Rule{
		Name: "prefix-increment",
		Propose: func(_ context.Context, f *mutate.Func) ([]mutate.Proposal, error) {
			at := strings.Index(f.Source, "; i++)")
			if at < 0 || f.Language != "c" {
				return nil, nil
			}
			return []mutate.Proposal{{At: at, Edits: []mutate.Edit{{Start: at + 2, End: at + 5, Text: "++i"}}}}, nil
		},
	}
	src := "void spin(int n) { for (int i = 0; i < n; i++) {} }\n"
	result, err := mutate.File(context.Background(), "spin.c", []byte(src), mutate.Options{Rules: []mutate.Rule{prefix}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", result.Files["spin.c"])
	// Output: void spin(int n) { for (int i = 0; i < n; ++i) {} }
}
