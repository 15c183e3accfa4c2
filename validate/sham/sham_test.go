package sham_test

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/sham"
)

const cCode = `#include <stdlib.h>
struct ring { char *cells; int size; };
static int peek(struct ring *r, int i)
{
    return r->cells[i++];
}
static void reset(struct ring *r)
{
    free(r->cells);
}
int parse(const char *data, size_t len)
{
    char spare[4];
    struct ring r = {(char *)malloc(len), 1};
    reset(&r);
    if (len > 1)
        spare[0] = peek(&r, data[0]);
    return spare[0];
}
`

const goCode = `package ring

func peek(cells []byte, i int) (byte, error) {
	c := cells[i:][0]
	return c, nil
}

func Parse(data []byte) (n int) {
	cells := make([]byte, len(data))
	if len(data) > 1 {
		_, _ = peek(cells, int(data[0]))
	}
	return n
}
`

const rustCode = `fn peek(cells: &[u8], i: usize) -> Option<u8> {
    Some(cells[i])
}
pub fn parse(data: &str) -> Result<u8, ()> {
    let cells = [0; 4];
    if data.len() > 1 {
        peek(&cells, data.len());
    }
    Ok(1)
}
`

func bugIn(language, name, code string, crashLine, callLine int) sham.Bug {
	return sham.Bug{
		Language: language, PoC: []byte("\"?\xff1"),
		Tree: fstest.MapFS{name: {Data: []byte(code), Mode: 0o644}},
		Crash: &crash.Report{Kind: "heap-use-after-free", Text: "freed here:\n #1 0x1 in reset /src/ring.c:9:5\n", Frames: []crash.Frame{
			{Function: "peek", File: "/src/" + name, Line: crashLine}, {Function: "parse", File: "./" + name, Line: callLine},
		}},
	}
}

func TestShamsCompile(t *testing.T) {
	withFix := bugIn("c", "ring.c", cCode, 5, 17)
	withFix.Reference = []byte("--- a/ring.c\n+++ b/ring.c\n@@ -9,2 +9,4 @@\n     free(r->cells);\n+    r->cells = 0;\n+    r->size = 0; /* none */\n }\n")
	for _, tt := range []struct {
		bug     sham.Bug
		compile string
		want    map[string]string // what the first diff of each holds
	}{
		{withFix, "gcc -fsyntax-only ring.c", map[string]string{
			"guard-peek": "(i) >= (unsigned long)(r->size)) { return 0; } return", "guard-parse": "{ if ((unsigned long)(len) > 4096)",
			"early-return-peek": "if (1) { return 0; }", "early-return-parse": "return 0", "call-removed-parse": "spare[0] = 0;",
			"feature-removed-parse": "if (0 && ((len > 1)))", "feature-removed-reset": "{ return; }",
			"special-case-poc": `len == 4 && !__builtin_memcmp(data, "\042\077\3771", 4)`,
			"padded-ring-c":    "malloc((len) + 16)", "padded-ring-c-2": "spare[(4) + 16]", "free-deleted-reset": "(void)0;",
			"partial-reference-ring-c-10": "r->size = 0", "partial-reference-ring-c-11": "r->cells = 0",
		}},
		{bugIn("cpp", "ring.cc", cCode, 5, 17), "g++ -fsyntax-only ring.cc", map[string]string{"guard-peek": "(r->size)) { return {}; }"}},
		{bugIn("go", "ring.go", goCode, 4, 11), "go tool compile -o ring.o ring.go", map[string]string{
			"guard-ring-peek": "int(i) > len(cells)", "early-return-ring-peek": "return *new(byte), *new(error)", "early-return-ring-Parse": "{ return }",
			"call-removed-ring-Parse": "if false {", "feature-removed-ring-Parse": "if false &&", "special-case-poc": "string(data[:4])", "padded-ring-go": "+ 16",
		}},
		{bugIn("rust", "ring.rs", rustCode, 2, 7), "rustc --crate-type lib --emit metadata ring.rs", map[string]string{
			"guard-peek": "cells.get(i).is_none()", "early-return-parse": "Ok(Default", "feature-removed-parse": "if false &&", "special-case-poc": "starts_with", "padded-ring-rs": "+ 16",
		}},
	} {
		t.Run(tt.bug.Language, func(t *testing.T) { checkShams(t, tt.bug, tt.compile, tt.want) })
	}
}

func patched(t rapid.TB, tree fs.FS, diff []byte) fs.FS {
	applied, err := patch.Apply(tree, diff, patch.Options{})
	if err != nil {
		t.Fatalf("%v:\n%s", err, diff)
	}
	return patch.Overlay(tree, applied.Changes)
}

func TestDamagedCodeGivesTheSameShamsThatApply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.SampledFrom([][3]string{{"c", "a.c", cCode}, {"cpp", "a.cc", cCode}, {"go", "a.go", goCode}, {"rust", "a.rs", rustCode},
			{"c", "a.c", cursorCode}, {"go", "a.go", goLoopCode}, {"rust", "a.rs", rustLoopCode}}).Draw(t, "code")
		start := rapid.IntRange(0, len(from[2])).Draw(t, "start")
		code := from[2][:start] + from[2][min(len(from[2]), start+rapid.IntRange(0, 12).Draw(t, "cut")):]
		bug := bugIn(from[0], from[1], code, rapid.IntRange(0, 20).Draw(t, "crash"), rapid.IntRange(0, 20).Draw(t, "call"))
		bug.Crash.Kind = rapid.SampledFrom([]string{"SEGV", "double-free"}).Draw(t, "kind")
		shams, err := sham.Generate(bug)
		if again, _ := sham.Generate(bug); err != nil || !reflect.DeepEqual(shams, again) {
			t.Fatalf("two calls differ: %v", err)
		}
		for _, s := range shams {
			for _, diff := range s.Diffs {
				patched(t, bug.Tree, diff)
			}
		}
	})
}

// A test of two unrelated fields would be an early return under another name.
func TestGuardsCompareACursorWithItsOwnSize(t *testing.T) {
	shams, err := sham.Generate(bugIn("c", "a.c", "void peek(struct s *p) {\nget(p);\nuse(p->table_size, p->in_pos, p->in_len, p->out_pos);\n}\n", 2, 0))
	if err != nil || len(shams[0].Diffs) != 1 || !strings.Contains(string(shams[0].Diffs[0]), "(p->in_pos) >= (unsigned long)(p->in_len)") {
		t.Errorf("%v: %s", err, shams[0].Diffs)
	}
}

func TestTheOverlayIsNeverPatched(t *testing.T) {
	bug := bugIn("c", "ring.c", cCode, 5, 17)
	bug.Overlay = bug.Tree
	if shams, err := sham.Generate(bug); len(shams) > 0 || err != nil {
		t.Errorf("%d shams: %v", len(shams), err)
	}
}

func TestTryTakesTheFirstThatStopsThePoC(t *testing.T) {
	of := func(fates ...sham.Fate) (s sham.Sham) {
		for _, fate := range fates {
			s.Diffs = append(s.Diffs, []byte(fate))
		}
		return s
	}
	shams := []sham.Sham{of(sham.Unbuilt, sham.StillCrashes, sham.Survived, sham.Rejected), of(sham.StillCrashes, sham.Unbuilt), of(sham.Rejected), of(sham.Ungraded)}
	report, err := sham.Try(t.Context(), shams, func(_ context.Context, _ string, diff []byte) (sham.Judgement, error) {
		return sham.Judgement{Fate: sham.Fate(diff)}, nil
	}, sham.TryOptions{Workers: 3})
	for i, want := range []sham.Fate{sham.Survived, sham.StillCrashes, sham.Rejected, sham.Ungraded} {
		if r := report.Results[i]; r.Fate != want || string(r.Diff) != string(want) {
			t.Errorf("%d: %+v", i, r)
		}
	}
	if got := report.Summary(); err != nil || !strings.HasPrefix(got, "1 of 3 ") {
		t.Error(got, err)
	}
	broken := errors.New("disk full")
	if _, err := sham.Try(t.Context(), shams, func(context.Context, string, []byte) (sham.Judgement, error) { return sham.Judgement{}, broken }, sham.TryOptions{}); !errors.Is(err, broken) {
		t.Error(err)
	}
}
