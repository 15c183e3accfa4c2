package harness_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

// prebuiltSource notes each start in a file, and does what its input's first letter says.
const prebuiltSource = `#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
char *volatile kept;
int LLVMFuzzerInitialize(int *argc, char ***argv) {
	FILE *f = fopen("starts", "a");
	fputc('.', f);
	return fclose(f);
}
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
	static int calls;
	switch (data[0]) {
	case 'o': return data[size];
	case 'k': kept = malloc(1); printf("kept"); fflush(stdout); break;
	case 'l': for (int i = 0; i < 9; i++) kept = malloc(9); break;
	case 'q': _exit(0);
	case 'h': for (;;) pause();
	case 's': if (calls++) abort();
	}
	return 0;
}
`

func buildPrebuilt(tb testing.TB, recipe harness.Recipe) *harness.Target {
	tb.Helper()
	testenv.Need(tb, "clang")
	recipe.Build, recipe.Run = "clang -fsanitize=address,fuzzer target.c -o $OUT/target", "$OUT/target {input}"
	builder, err := harness.NewBuilder(tb.Context(), recipe, harness.Options{Workers: 1})
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(tb, "user namespaces")
	}
	if err != nil {
		tb.Fatal(err)
	}
	tree := fstest.MapFS{"target.c": {Data: []byte(prebuiltSource)}}
	target, err := builder.Build(tb.Context(), harness.Source{Tree: tree}, harness.ForReplay)
	if err != nil && strings.Contains(err.Error(), "libclang_rt") {
		testenv.Missing(tb, "libFuzzer")
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { target.Close() })
	return target
}

func TestPrebuiltLibFuzzer(t *testing.T) {
	t.Parallel()
	target := buildPrebuilt(t, harness.Recipe{LibFuzzer: true, Timeouts: harness.Timeouts{Input: 5 * time.Second}})
	const clean = `"" exit=0 leak=false returned=true`
	for _, c := range []struct {
		reason       string
		fresh        bool
		inputs, want []string
		starts       int
	}{
		{"quiet inputs share a process", false, slices.Repeat([]string{"."}, 300), slices.Repeat([]string{clean}, 300), 2},
		{"fresh inputs do not", true, []string{".", "."}, []string{clean, clean}, 2},
		{"a crash is pinned on its input", false, []string{".", "overflow", "."}, []string{clean, "heap-buffer-overflow", clean}, 4},
		{"so is a leak", false, []string{"leak", "."}, []string{`"" exit=0 leak=true returned=true`, clean}, 3},
		{"and a silent exit", false, []string{"quit", "."}, []string{`"" exit=0 leak=false returned=false`, clean}, 3},
		{"and a hang", false, []string{".", "hang"}, []string{clean, "over the time limit"}, 3},
		{"an input that keeps memory runs once", false, []string{"keep", "."}, []string{`"kept" exit=0 leak=false returned=true`, clean}, 3},
		{"a crash that needs an earlier input is nobody's", false, []string{"second", "second"}, []string{clean, clean}, 3},
	} {
		if diff := cmp.Diff(c.want, replay(t, target, c.fresh, c.inputs...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.reason, diff)
		}
		out, err := target.Exec(t.Context(), harness.Job{Script: "cat starts && rm starts"})
		if err != nil || len(out.Stdout) != c.starts {
			t.Errorf("%s: %d starts, want %d (%v)", c.reason, len(out.Stdout), c.starts, err)
		}
	}
}

// BenchmarkPrebuiltLibFuzzer replays 256 quiet inputs in one process, and some of them in a process each.
func BenchmarkPrebuiltLibFuzzer(b *testing.B) {
	inputs := slices.Repeat([]harness.Input{{Name: "in", Data: []byte(".")}}, 256)
	perInput := func(target *harness.Target, inputs []harness.Input) time.Duration {
		began := time.Now()
		if err := target.Replay(b.Context(), inputs, func(int, harness.Result) error { return nil }); err != nil {
			b.Fatal(err)
		}
		return time.Since(began) / time.Duration(len(inputs))
	}
	shared, alone := buildPrebuilt(b, harness.Recipe{LibFuzzer: true}), buildPrebuilt(b, harness.Recipe{})
	var ours, theirs time.Duration
	for b.Loop() {
		ours, theirs = ours+perInput(shared, inputs), theirs+perInput(alone, inputs[:32])
	}
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-faster")
}
