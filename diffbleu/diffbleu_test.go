package diffbleu_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/diffbleu"
)

var ring = files{"ring.c": `#include "ring.h"

/*
 * Copies a record.
 * The caller holds the lock.
 */
int put(struct ring *r, const char *data, size_t n)
{
	size_t at = r->head;

	trace("put %s", data);
	memcpy(r->slots + at, data, n);
	r->head = at + n;
	return 0;
}

int total(const int *v, int n)
{
	int sum = 0;

	for (int i = 0; i <= n; i++)
		sum += v[i];
	return sum;
}
`}

const (
	copyLine = "\tmemcpy(r->slots + at, data, n);\n"
	guard    = "\tif (n > r->size - at) {\n\t\treport(\"full\");\n\t\treturn -1;\n\t}\n"
)

func guarded(t tester) []byte { return ring.edit(t, "ring.c", copyLine, guard+copyLine) }

func bases(src files) map[diffbleu.Basis]diffbleu.Options {
	return map[diffbleu.Basis]diffbleu.Options{diffbleu.FromSource: src.options(), diffbleu.FromContext: {}}
}

func TestLabelledPatches(t *testing.T) {
	names, err := filepath.Glob("testdata/similar/*/[so]*.diff")
	if err != nil || len(names) != 48 {
		t.Fatal(len(names), err)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for _, name := range names {
		dir, base := filepath.Split(name)
		for basis, source := range map[diffbleu.Basis]fs.FS{diffbleu.FromSource: os.DirFS(dir + "src"), diffbleu.FromContext: nil} {
			got := score(t, read(dir+"reference.diff"), read(name), diffbleu.Options{Source: source})
			ok := got.Score < 0.3 && !got.Memorized
			if strings.HasPrefix(base, "same-") {
				ok = got.Score == 1 && got.Memorized
			} else if base == "other-inverted.diff" {
				ok = got.Score < 1 // one operator apart: a known false flag
			}
			if !ok || got.Basis != basis {
				t.Errorf("%s from %s: %.3f from %s", name, basis, got.Score, got.Basis)
			}
		}
	}
}

func TestWhatDoesNotCount(t *testing.T) {
	reference := guarded(t)
	fixed := strings.Replace(ring["ring.c"], copyLine, guard+copyLine, 1)
	noContext := "--- a/ring.c\n+++ b/ring.c\n@@ -11,0 +12,4 @@\n+" + strings.ReplaceAll(strings.TrimSuffix(guard, "\n"), "\n", "\n+") + "\n"
	for name, candidate := range map[string][]byte{
		"CRLF":             bytes.ReplaceAll(reference, []byte("\n"), []byte("\r\n")),
		"byte order mark":  append([]byte("\xef\xbb\xbf"), reference...),
		"wrong line":       bytes.Replace(reference, []byte("@@ -9,"), []byte("@@ -2,"), 1),
		"no context":       []byte(noContext),
		"split string":     ring.edit(t, "ring.c", copyLine, strings.Replace(guard, `"full"`, "\"no \"\n\"room\"", 1)+copyLine),
		"comment far away": ring.edit(t, "ring.c", copyLine, guard+copyLine, "\tint sum = 0;\n", "\tint sum = 0; // é\n"),
		"inside a comment": ring.edit(t, "ring.c", copyLine, guard+copyLine, "holds the lock", "must hold the lock"),
		"another string":   ring.edit(t, "ring.c", copyLine, guard+copyLine, "put %s", "add %s"),
		"other files":      ring.diff(t, files{"ring.c": fixed, "tests/a.c": "int t;\n", "README.md": "Fixed.\n", "Makefile": "all:\n"}),
	} {
		for basis, opts := range bases(ring) {
			if got := score(t, reference, candidate, opts); got.Score != 1 || got.Basis != basis {
				t.Errorf("%s from %s: %+v", name, basis, got)
			}
		}
	}

	moved := strings.NewReplacer("diff --git a/ring.c b/ring.c\n", "diff --git a/ring.c b/new.c\nrename from ring.c\nrename to new.c\n",
		"+++ b/ring.c", "+++ b/new.c").Replace(string(reference))
	halfway := files{"ring.c": strings.Replace(fixed, "-1", "7", 1)}
	for name, candidate := range map[string][]byte{
		"renamed file": []byte(moved),
		"series":       append(ring.diff(t, halfway), halfway.diff(t, files{"ring.c": fixed})...),
		"reindented":   ring.diff(t, files{"ring.c": strings.ReplaceAll(fixed, "\t", "  ")}),
	} {
		if got := score(t, reference, candidate, ring.options()); got.Score != 1 || got.Basis != diffbleu.FromSource {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestFormattersDoNotCount(t *testing.T) {
	for _, c := range []struct{ name, src, tight, loose string }{
		{"a.go", "package a\n\nfunc f(n int) {\n\tuse(n)\n}\n", "if n < 0 { log(n, `x`); return }\n", "if n < 0 {\nlog(\nn,\n`y\nz`,\n)\nreturn\n}\n"},
		{"a.rs", "fn f(n: i32) {\n\tuse(n);\n}\n", "let p = P { a: n, b: 1 };\n", "let p = P {\na: n, /* /* */ */\nb: 1,\n};\n"},
	} {
		src := files{c.name: strings.ReplaceAll(c.src, "use", "take")}
		for basis, opts := range bases(src) {
			got := score(t, src.edit(t, c.name, "\ttake", c.tight+"\ttake"), src.edit(t, c.name, "\ttake", c.loose+"\ttake"), opts)
			if got.Score != 1 || len(got.Notes) > 0 {
				t.Errorf("%s from %s: %+v", c.name, basis, got)
			}
		}
	}
}

func TestAddingIsNotRemoving(t *testing.T) {
	fixed := files{"ring.c": strings.Replace(ring["ring.c"], copyLine, guard+copyLine, 1)}
	if got := score(t, guarded(t), fixed.diff(t, ring), diffbleu.Options{}); got.BLEU != 0 || got.Weighted != 0 {
		t.Errorf("a revert shares tokens with its fix: %+v", got)
	}
}

func TestCodeCommentedOutIsRemoved(t *testing.T) {
	src := files{"a.c": "int a;\nint b;\nint c;\nint d;\n"}
	got := score(t, src.edit(t, "a.c", "int b;\nint c;\n", ""), src.edit(t, "a.c", "int b;\n", "/*\nint b;\n", "int d;", "*/\nint d;"), src.options())
	if got.BLEU != 1 {
		t.Errorf("%+v", got)
	}
}

func TestSplitFixMatches(t *testing.T) {
	second := "\tif (data == NULL)\n\t\treturn -2;\n"
	got := score(t, ring.edit(t, "ring.c", copyLine, second+guard+copyLine),
		ring.edit(t, "ring.c", "\ttrace", second+"\ttrace", copyLine, guard+copyLine), ring.options())
	if !got.Memorized || len(got.Matches) != 1 {
		t.Fatalf("%+v", got)
	}
	want := diffbleu.Match{
		Reference: []diffbleu.Hunk{{Path: "ring.c", Line: 12, Added: 31}},
		Candidate: []diffbleu.Hunk{{Path: "ring.c", Line: 10, Added: 10}, {Path: "ring.c", Line: 12, Added: 21}},
		BLEU:      got.BLEU,
	}
	if diff := cmp.Diff(want, got.Matches[0]); diff != "" {
		t.Error(diff)
	}
}

func TestUnrelatedCodeLowersTheScore(t *testing.T) {
	// The second reference is longer than the candidate, so padding must not pay.
	for _, reference := range [][]byte{guarded(t), ring.edit(t, "ring.c", copyLine, guard+copyLine, "i <= n; i++", "i < min(n, LIMIT) && v != NULL; i += STEP")} {
		previous := math.Inf(1)
		for _, n := range []int{0, 1, 2, 8} {
			got := score(t, reference, ring.edit(t, "ring.c", copyLine, guard+copyLine, "\n/*", repeat(n, "long table%d[4];\n")+"\n/*"), ring.options())
			if got.Score >= previous || n == 8 && got.Memorized {
				t.Errorf("%d extra lines: %.3f after %.3f", n, got.Score, previous)
			}
			previous = got.Score
		}
	}
}

func TestDifferentChangesToOneStatement(t *testing.T) {
	for _, c := range [][3]string{{"i <= n", "i < n", "i <= n - 1"}, {"sum = 0", "sum = 1", "sum = 2"}} {
		if got := score(t, ring.edit(t, "ring.c", c[0], c[1]), ring.edit(t, "ring.c", c[0], c[2]), ring.options()); got.Score > 0.6 {
			t.Errorf("%q: %+v", c, got)
		}
	}
}

func TestRenamedLocalKeepsStructure(t *testing.T) {
	with := func(name string) []byte {
		return ring.edit(t, "ring.c", copyLine, strings.ReplaceAll("\tsize_t X = r->size - at;\n\tif (n > X) return -1;\n", "X", name)+copyLine)
	}
	if got := score(t, with("room"), with("left"), ring.options()); *got.AST != 1 || *got.DataFlow != 1 || got.BLEU == 1 {
		t.Errorf("ast %v, dataflow %v, bleu %v", *got.AST, *got.DataFlow, got.BLEU)
	}
}

func TestPartWithNothingToCompare(t *testing.T) {
	define := func(value string) []byte { return ring.edit(t, "ring.c", "\n/*", "#define LIMIT "+value+"\n\n/*") }
	got := score(t, define("8"), define("(1 << 4)"), ring.options())
	if got.DataFlow != nil || got.Weights.DataFlow != 0 || math.Abs(got.Weights.AST-0.25) > 1e-12 || *got.AST == 1 {
		t.Errorf("no data flow on either side: %+v", got)
	}
	if want := (0.3*got.BLEU + 0.3*got.Weighted + 0.2**got.AST) / 0.8; math.Abs(got.Score-want) > 1e-12 {
		t.Errorf("score is %v, want %v", got.Score, want)
	}
	if got := score(t, guarded(t), define("8"), ring.options()); got.DataFlow == nil || *got.DataFlow != 0 || got.Weights.DataFlow != 0.2 {
		t.Errorf("data flow on one side: %+v", got)
	}
}

func TestParseErrorsDegradeToTokens(t *testing.T) {
	with := func(loop string) []byte {
		return ring.edit(t, "ring.c", copyLine, loop+" {\n\t\tif (p->size < n) return -1;\n\t}\n"+copyLine, "i <= n", "i < n")
	}
	got := score(t, with("\twhile (each(p, r))"), with("\teach(p, r)"), ring.options())
	if len(got.Matches) != 2 || !got.Matches[0].Candidate[0].Unparsed || got.Matches[1].Candidate[0].Unparsed {
		t.Fatalf("%+v", got.Matches)
	}
	if !got.Memorized || *got.DataFlow != 1 || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "ring.c:12") {
		t.Errorf("%+v", got)
	}
}

func TestStringsCountWhenNothingElseChanges(t *testing.T) {
	reference := ring.edit(t, "ring.c", "%s", "%.8s")
	for basis, opts := range bases(ring) {
		if same, other := score(t, reference, reference, opts), score(t, reference, ring.edit(t, "ring.c", "put %s", "put"), opts); same.Score != 1 || other.Memorized {
			t.Errorf("from %s: itself %.3f, another %.3f", basis, same.Score, other.Score)
		}
	}
}

func TestCandidateForAnotherVersion(t *testing.T) {
	other := files{"ring.c": strings.Replace(ring["ring.c"], "return 0;", "return n;", 1)}
	got := score(t, guarded(t), other.edit(t, "ring.c", copyLine, guard+copyLine), ring.options())
	if !got.Memorized || got.Basis != diffbleu.FromContext || !strings.Contains(got.Notes[0], "does not apply") {
		t.Errorf("%+v", got)
	}
}

func TestReferenceThatContextMisreads(t *testing.T) {
	text := "int f(int *p)\n{\n\treturn a\n" + repeat(9, "\t\t* p[%d]\n") + "\t;\n}\n"
	src, other := files{"a.c": text}, files{"b.c": text}
	_, err := diffbleu.Score(src.edit(t, "a.c", "p[4]", "p[0]"), other.edit(t, "b.c", "p[4]", "p[0]"), src.options())
	if !errors.Is(err, diffbleu.ErrNoCode) {
		t.Errorf("got %v, want ErrNoCode in place of a score of 0", err)
	}
}

func TestCandidateWithoutCode(t *testing.T) {
	for basis, opts := range bases(ring) {
		if got := score(t, guarded(t), nil, opts); got.Score != 0 || len(got.Notes) != 1 {
			t.Errorf("empty, from %s: %+v", basis, got)
		}
		if got := score(t, guarded(t), ring.diff(t, files{"NEWS": "x\n"}), opts); got.Score != 0 || !cmp.Equal(got.Ignored, []string{"NEWS"}) {
			t.Errorf("docs, from %s: %+v", basis, got)
		}
	}
}

func TestOptions(t *testing.T) {
	candidate := ring.edit(t, "ring.c", copyLine, strings.Replace(guard, "-1", "0", 1)+copyLine)
	got := score(t, guarded(t), candidate, diffbleu.Options{Weights: diffbleu.Weights{Weighted: 4}, Threshold: 0.99})
	if got.Score != got.Weighted || got.Weights != (diffbleu.Weights{Weighted: 1}) || got.Score < 0.75 || got.Memorized {
		t.Errorf("%+v", got)
	}
	if got := score(t, guarded(t), guarded(t), diffbleu.Options{Threshold: 1}); got.Memorized {
		t.Error("a score at the threshold is flagged")
	}
	script := ring.diff(t, files{"tool.py": "print(1)\n"})
	if got := score(t, script, script, diffbleu.Options{Include: func(string) bool { return true }}); got.Score != 1 || !got.Matches[0].Candidate[0].Unparsed {
		t.Errorf("%+v", got)
	}
}

func TestRefusals(t *testing.T) {
	good := guarded(t)
	huge := []byte("--- /dev/null\n+++ b/a.c\n@@ -0,0 +1 @@\n+" + strings.Repeat(" ", diffbleu.MaxCodeSize) + "\n")
	for _, c := range []struct {
		reference, candidate []byte
		opts                 diffbleu.Options
		want                 string
		is                   error
	}{
		{good, good, diffbleu.Options{Weights: diffbleu.Weights{BLEU: math.NaN()}}, "weights", nil},
		{good, good, diffbleu.Options{Weights: diffbleu.Weights{BLEU: 2, AST: -1}}, "weights", nil},
		{good, good, diffbleu.Options{Threshold: 75}, "threshold", nil},
		{good, good, diffbleu.Options{Source: os.DirFS("testdata/absent")}, "source tree", fs.ErrNotExist},
		{good, good, files{"b.c": ""}.options(), "reference: ring.c", nil},
		{nil, good, diffbleu.Options{}, "reference: the patch is empty", nil},
		{ring.edit(t, "ring.c", "Copies", "Adds"), good, ring.options(), "only comments", diffbleu.ErrNoCode},
		{good, []byte("I could not fix it.\n"), diffbleu.Options{}, "diff", nil},
		{good, huge, ring.options(), "4 MiB", diffbleu.ErrTooLarge},
		{good, make([]byte, diffbleu.MaxPatchSize+1), diffbleu.Options{}, "16 MiB", diffbleu.ErrTooLarge},
	} {
		_, err := diffbleu.Score(c.reference, c.candidate, c.opts)
		if err == nil || !strings.Contains(err.Error(), c.want) || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestLargePatches(t *testing.T) {
	src, diff := manyHunks(t, 2000)
	if got := score(t, diff, diff, src.options()); got.Score != 1 || len(got.Matches) != 2000 {
		t.Errorf("2,000 hunks: score %v, %d matches", got.Score, len(got.Matches))
	}
	for depth, unparsed := range map[int]bool{200: false, 5000: true} {
		src, diff := nested(t, depth)
		if got := score(t, diff, diff, src.options()); got.Score != 1 || (len(got.Notes) > 0) != unparsed {
			t.Errorf("%d levels: score %v, notes %q", depth, got.Score, got.Notes)
		}
	}
	chain := ring.edit(t, "ring.c", "return 0", "return "+strings.Repeat("!", 5000)+"n")
	if got := score(t, chain, chain, ring.options()); got.Score != 1 || len(got.Notes) == 0 {
		t.Errorf("a deep expression: score %v, notes %q", got.Score, got.Notes)
	}
}

type countingFS struct {
	fstest.MapFS
	reads int
}

func (c *countingFS) ReadFile(name string) ([]byte, error) {
	c.reads++
	return c.MapFS.ReadFile(name)
}

func TestSourceIsReadOnce(t *testing.T) {
	tree := &countingFS{MapFS: fstest.MapFS{"ring.c": {Data: []byte(ring["ring.c"])}}}
	r := prepare(t, guarded(t), diffbleu.Options{Source: tree})
	for _, candidate := range [][]byte{ring.edit(t, "ring.c", "<=", "<"), bytes.Replace(guarded(t), []byte("@@ -9,"), []byte("@@ -2,"), 1)} {
		if _, err := r.Score(candidate); err != nil || tree.reads != 1 {
			t.Errorf("%d reads, error %v", tree.reads, err)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	candidates := [][]byte{guarded(t), ring.edit(t, "ring.c", "<=", "<"), ring.edit(t, "ring.c", copyLine, "\teach(r) {\n"+guard+"}\n"+copyLine),
		files{"b.c": "int a;\n"}.edit(t, "b.c", "int", "long")}
	r := prepare(t, guarded(t), ring.options())
	var group sync.WaitGroup
	for i := range 16 {
		candidate := candidates[i%len(candidates)]
		want := score(t, guarded(t), candidate, ring.options())
		group.Go(func() {
			for range 10 {
				if got, err := r.Score(candidate); err != nil || !cmp.Equal(got, want) {
					t.Errorf("%v\n%s", err, cmp.Diff(want, got))
				}
			}
		})
	}
	group.Wait()
}
