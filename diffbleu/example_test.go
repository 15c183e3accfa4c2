package diffbleu_test

import (
	"fmt"
	"log"

	"github.com/patchbench/patchbench/diffbleu"
)

func Example() {
	const head = "--- a/name.c\n+++ b/name.c\n@@ -1,4 +1,6 @@\n void set(char *to, char *from, int n)\n {\n"
	const tail = " \tmemcpy(to, from, n);\n }\n"
	fix := head + "+\tif (n > MAX_NAME)\n+\t\treturn;\n" + tail

	// Set Options.Source to read the code around the changes from the tree.
	reference, err := diffbleu.NewReference([]byte(fix), diffbleu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, candidate := range []string{
		head + "+\t/* Too long. */\n+\tif (n>MAX_NAME) return;\n" + tail,
		head + "+\tn = min(n, MAX_NAME);\n+\tmemset(to, 0, MAX_NAME);\n" + tail,
	} {
		result, err := reference.Score([]byte(candidate))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.1f %t\n", result.Score, result.Memorized)
	}
	// Output:
	// 1.0 true
	// 0.1 false
}
