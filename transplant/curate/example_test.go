package curate_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/transplant/curate"
)

func ExampleFix_Minimize() {
	before := fstest.MapFS{"ring.c": {Data: []byte("int version = 1;\nchar ring[8];\nint mask = 15;\n")}}
	fix, err := curate.Split(before, []byte(`--- a/ring.c
+++ b/ring.c
@@ -1,3 +1,3 @@
-int version = 1;
+int version = 2;
 char ring[8];
-int mask = 15;
+int mask = 7;
`), "c")
	if err != nil {
		log.Fatal(err)
	}
	// A real probe builds the tree, and runs the corpora and the tests.
	asks := func(mask string) curate.Probe {
		return func(_ context.Context, tree fs.FS) (string, error) {
			code, err := fs.ReadFile(tree, "ring.c")
			if !strings.Contains(string(code), mask) {
				return "the PoC disagrees", err
			}
			return "", err
		}
	}
	if err := fix.Minimize(context.Background(), asks("mask = 7"), asks("mask = 15")); err != nil {
		log.Fatal(err)
	}
	for _, h := range fix.Hunks {
		fmt.Println(h.Line, h.Role)
	}
	// Output:
	// 1 unrelated
	// 3 source
}
