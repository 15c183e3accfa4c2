package corpus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The fix is for "OV" and for a word that only a dictionary can supply. 'F' is another bug.
const twoBugs = `#include <stddef.h>
#include "fix.h"
static volatile int sink;
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
	if (size > 0 && data[0] == 'F') sink = data[size + 1];
	if (size > 1 && data[0] == 'O' && data[1] == 'V' && !FIXED) sink = data[size];
	unsigned hash = 0;
	for (size_t i = 0; i < size && i < 6; i++) hash = hash * 31 + data[i];
	if (hash == WORD && !FIXED) sink = data[size + 2];
	return 0;
}`

// twoBugsBuilder takes any diff to mean the fix.
type twoBugsBuilder struct {
	*harness.Builder
	noClang bool
}

func (b twoBugsBuilder) Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	if b.noClang && mode == harness.ForFuzzing {
		return nil, harness.ErrNoLibFuzzer
	}
	var hash uint32
	for _, c := range "sesame" {
		hash = hash*31 + uint32(c)
	}
	return b.Builder.Build(ctx, harness.Source{Tree: tree(map[string]string{
		"target.c": twoBugs, "fix.h": fmt.Sprintf("#define FIXED %d\n#define WORD %du\n", len(diff), hash),
	})}, mode)
}

func growTwoBugs(t *testing.T, noClang bool, opts corpus.Options) *corpus.Corpus {
	t.Helper()
	recipe := harness.Recipe{
		Build: `$CC $CFLAGS target.c $LIB_FUZZING_ENGINE -o $OUT/target && echo '"sesame"' >$OUT/target.dict`,
		Run:   "$OUT/target {input}",
	}
	if noClang {
		recipe.Compiler = harness.GCC
	}
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{})
	if errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(t, "user namespaces")
	}
	if err != nil {
		t.Fatal(err)
	}
	grown, err := corpus.Grow(t.Context(), twoBugsBuilder{builder, noClang}, []byte("fix"), inputs("OVER"), opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range contents(t, slices.Concat(grown.Crashing, grown.Benign)) {
		if strings.HasPrefix(text, "F") {
			t.Errorf("kept %q, which crashes the reference", text)
		}
	}
	return grown
}

func TestDirectedAloneWithoutClang(t *testing.T) {
	grown := growTwoBugs(t, true, corpus.Options{Runs: 100, MaxCrashing: 3, MaxBenign: 3, Seeds: inputs("F")})
	if len(grown.Crashing) != 3 || len(grown.Benign) != 3 || grown.Traces == 0 || grown.Seen.Foreign == 0 {
		t.Errorf("got %+v", grown)
	}
	if len(grown.Notes) != 1 || !strings.Contains(grown.Notes[0], "libFuzzer is not available") {
		t.Errorf("the notes are %q", grown.Notes)
	}
}

func TestLibFuzzerCarriesOnPastCrashes(t *testing.T) {
	testenv.Need(t, "clang")
	grown := growTwoBugs(t, false, corpus.Options{Only: corpus.Undirected, Runs: 4000, MaxCrashing: 3, MaxBenign: 3, Seeds: inputs("E", "F")})
	if len(grown.Notes) > 0 && strings.Contains(grown.Notes[0], "install clang") {
		testenv.Missing(t, "libFuzzer")
	}
	// One foreign input is a seed.
	if grown.Seen.Crashing+grown.Seen.Foreign < 4 || !slices.ContainsFunc(contents(t, grown.Crashing), func(s string) bool { return strings.HasPrefix(s, "sesame") }) {
		t.Errorf("split %v and kept %q (%q); want several crashes, and one from the dictionary", grown.Seen, contents(t, grown.Crashing), grown.Notes)
	}
}

func TestHuntNeedsNoPoC(t *testing.T) {
	recipe := harness.Recipe{Compiler: harness.GCC, Build: "$CC $CFLAGS target.c $LIB_FUZZING_ENGINE -o $OUT/target", Run: "$OUT/target {input}"}
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Sandbox: harness.None{}})
	if err != nil {
		t.Fatal(err)
	}
	opts := corpus.Options{Runs: 200, Seeds: inputs("xOV", "xF"), Dictionary: []byte(`"OV"`)}
	found, err := corpus.Hunt(t.Context(), twoBugsBuilder{builder, true}, opts)
	if err != nil || found.Sites != 2 {
		t.Errorf("%v; found %q at %d sites", err, contents(t, found.Crashing), found.Sites)
	}
}
