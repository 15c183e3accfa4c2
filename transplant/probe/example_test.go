package probe_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/probe"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func ExampleNew() {
	ctx := context.Background()
	recipe := &task.Task{
		Recipe: harness.Recipe{Build: "$CC $CFLAGS -O0 a.c -o $OUT/a", Run: "$OUT/a {input}", Compiler: harness.GCC},
		PoCs:   []harness.Input{{Name: "any"}},
	}
	try, err := probe.New(ctx, recipe, harness.Options{Sandbox: harness.None{}})
	if err != nil {
		log.Fatal(err)
	}
	// Repo.Newest makes such calls, the first with the fix's parent.
	kind := transplant.Original
	const overflow = "char table[8]; int get(int n) { return table[n + 7]; }\n"
	for _, code := range []string{
		overflow + "int main(int n, char **v) { return get(n); }",
		"int get(int n) { return n / (n - 2); } int main(int n, char **v) { return get(n); }",
		overflow + "int b(int n) { return get(n); } int a(int n) { return b(n); } int main(int n, char **v) { return a(n); }",
	} {
		seen, err := try(ctx, transplant.Trial{Kind: kind, Tree: fstest.MapFS{"a.c": {Data: []byte(code)}}, Runs: 2})
		fmt.Println(seen.Same, "like the bug,", seen.Other, "otherwise", err)
		kind = transplant.Vulnerable
	}
	// Output:
	// 2 like the bug, 0 otherwise <nil>
	// 0 like the bug, 2 otherwise <nil>
	// 2 like the bug, 0 otherwise <nil>
}
