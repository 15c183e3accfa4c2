package probe_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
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

func TestALongSearchBuildsUnoptimisedFirst(t *testing.T) {
	const overflow, safe = "char table[8]; int main(int n, char **v) { return table[n + 7]; }", "int main(void) {}"
	for name, c := range map[string]struct{ bug, builds string }{
		"the bug shows unoptimised": {overflow, "1 1 0 0 0 1 "},
		"it does not":               {"#ifdef __OPTIMIZE__\n" + overflow + "\n#else\n" + safe + "\n#endif", "1 1 0 1 1 "},
	} {
		file := filepath.Join(t.TempDir(), "builds")
		recipe := &task.Task{PoCs: []harness.Input{{Name: "any"}}, Recipe: harness.Recipe{
			Build: "printf '%.1s ' ${CFLAGS#-O} | head -c 2 >>" + harness.Quote(file) + "; $CC $CFLAGS a.c -o $OUT/a",
			Run:   "$OUT/a {input}", Compiler: harness.GCC, Observe: harness.ObserveOff,
		}}
		try, err := probe.New(t.Context(), recipe, harness.Options{Sandbox: harness.None{}})
		if err != nil {
			t.Fatal(err)
		}
		kind := transplant.Original
		for _, code := range []string{c.bug, safe, safe, c.bug} {
			seen, err := try(t.Context(), transplant.Trial{Kind: kind, Tree: fstest.MapFS{"a.c": {Data: []byte(code)}}, Runs: 2})
			if err != nil || (seen.Same == 2) != (code == c.bug) {
				t.Errorf("%s: %+v, %v for %s", name, seen, err, code)
			}
			kind = transplant.Vulnerable
		}
		if builds, err := os.ReadFile(file); err != nil || string(builds) != c.builds {
			t.Errorf("%s: built at the levels %q, %v", name, builds, err)
		}
	}
}
