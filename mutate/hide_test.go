package mutate_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/mutate"
)

func files(nameText ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(nameText); i += 2 {
		tree[nameText[i]] = &fstest.MapFile{Data: []byte(nameText[i+1]), Mode: 0o644}
	}
	return tree
}

// fixOf returns the diff that replaces a text in the first file.
func fixOf(t *testing.T, old, fixed string, nameText ...string) (fstest.MapFS, []byte) {
	after := slices.Clone(nameText)
	after[1] = strings.Replace(after[1], old, fixed, 1)
	return files(nameText...), diff(t, files(nameText...), files(after...))
}

func against(fix []byte) mutate.Scorer {
	return func(_ context.Context, r *mutate.Result) (float64, error) {
		alike, err := diffbleu.Score(fix, r.Fix, diffbleu.Options{})
		return alike.Score, err
	}
}

func mustHide(t *testing.T, tree fs.FS, fix []byte, opts mutate.Options) *mutate.Result {
	t.Helper()
	r, err := mutate.Hide(t.Context(), tree, fix, against(fix), opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func output(t *testing.T, tree fs.FS, command string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	out, err := run(t, dir, "sh", "-c", command)
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return out
}

const cQueue = `#include <stdio.h>
#define MAX_ITEMS 4
#define ITEM(i) (ctx->items[i])
typedef struct { int count; unsigned char level; const int *items; } queue;

static int find_item(const queue *ctx, int key)
{
    if (ctx->count > 0 && ITEM(0) == key)
        return 0;
    return -1;
}

static int pop(queue *ctx, int key)
{
    if (ctx->level > 200)
        return -3;
    if (ctx->count > MAX_ITEMS || find_item(ctx, key) < 0)
        return -2;
    return ITEM(--ctx->count);
}

static int depth(const queue *q)
{
    unsigned char level = q->level;
    if (level > 3)
        return 3;
    char narrow = q->count;
    if (narrow < 0)
        return 2;
    return 1;
}

int main(void)
{
    int items[] = {1, 2, 3, 4};
    queue q = {4, 0, items}, wide = {200, 0, items};
    printf("%d %d %d\n", pop(&q, 1), pop(&q, 2), depth(&wide));
}
`

const goQueue = `package main

const maxItems = 4

type queue struct {
	count int
	items []int
}

func (q *queue) findItem(key int) int {
	if q.count > 0 && q.items[0] == key {
		return 0
	}
	return -1
}

func (q *queue) pop(key int) int {
	if q.count > maxItems || q.findItem(key) < 0 {
		return -2
	}
	q.count--
	return q.items[q.count]
}

func depth(data []int) int {
	size := len(data)
	if size > 3 {
		return 3
	}
	return 1
}

func main() {
	q := &queue{count: 4, items: []int{1, 2, 3, 4}}
	println(q.pop(1), q.pop(2), depth(q.items))
}
`

var queues = []struct{ file, source, old, fixed, run string }{
	{"q.c", cQueue, "ctx->count > MAX_ITEMS", "ctx->count >= MAX_ITEMS || ctx->count < 1", "gcc -Wall -Werror q.c && ./a.out"},
	{"q.go", goQueue, "q.count > maxItems", "q.count >= maxItems || q.count < 1", "GOFLAGS=-trimpath go run q.go"},
}

func TestHideChangesTheFixAndNotTheProgram(t *testing.T) {
	testenv.Need(t, "gcc")
	for _, q := range queues {
		tree, fix := fixOf(t, q.old, q.fixed, q.file, q.source)
		fixed := files(q.file, strings.Replace(q.source, q.old, q.fixed, 1))
		want := output(t, tree, q.run) + output(t, fixed, q.run)
		for seed := range uint64(2) {
			r := mustHide(t, tree, fix, mutate.Options{Seed: seed})
			if got := output(t, r.Tree, q.run) + output(t, r.Fixed, q.run); got != want {
				t.Errorf("got %q, want %q from\n%s", got, want, r.Files[q.file])
			}
			if r.Score >= 0.75 || r.TooSimilar || r.StillFits || strings.Count(string(r.Fix), "\n+") > 2 {
				t.Errorf("the fix scores %.2f:\n%s", r.Score, r.Fix)
			}
			if again := mustHide(t, tree, fix, mutate.Options{Seed: seed}); string(again.Files[q.file]) != string(r.Files[q.file]) {
				t.Error("one seed gives two trees")
			}
		}
	}
}

func TestHidingRules(t *testing.T) {
	testenv.Need(t, "gcc")
	for _, q := range queues {
		want := output(t, files(q.file, q.source), q.run)
		for _, name := range []string{"condition-helper", "extract-variable", "inline-variable"} {
			out, r := mutateFile(t, q.file, q.source, mutate.Options{Rules: only(t, name)})
			if got := output(t, files(q.file, out), q.run); len(r.Rewrites) == 0 || got != want {
				t.Errorf("%s prints %q, want %q, after %+v:\n%s", name, got, want, r.Refusals, out)
			}
		}
	}
	const head = "struct s { int n; volatile int v; int bits : 3; int *p; };\n#define AT(i) (p[i])\n"
	for _, c := range []struct{ rule, body string }{
		{"extract-variable", "if (s->v > 0) n++;"},
		{"extract-variable", "if (s->bits > 0) n++;"},
		{"extract-variable", "if (s && s->n > 0) n++;"},
		{"extract-variable", "if (s->n > g()) n++;"},
		{"extract-variable", "if (n) n--;\nelse if (s->n > 0) n++;"},
		{"inline-variable", "char c = s->n;\nif (c > 0) n++;"},
		{"inline-variable", "int m = s->n;\nif (n && m > 0) n++;"},
		{"inline-variable", "int m = s->n;\nif (m > 0) n = m;"},
		{"condition-helper", "if (s->p == &n && s->n) n++;"},
		{"condition-helper", "if (s->n && g()) n++;"},
		{"condition-helper", "int m;\nif (s->n && m) n++;"},
		{"condition-helper", "int *p = s->p;\nif (s->n && AT(0)) n++;"},
	} {
		src := head + "int f(struct s *s, int n)\n{\n" + c.body + "\nreturn n;\n}\n"
		if out, _ := mutateFile(t, "a.c", src, mutate.Options{Rules: only(t, c.rule)}); out != src {
			t.Errorf("%s made\n%s", c.rule, out)
		}
	}
}

func TestAFixMovesIntoTheHelper(t *testing.T) {
	tree, fix := fixOf(t, "ctx->count > 0 &&", "ctx->count > 1 &&", "q.c", cQueue)
	r := mustFix(t, tree, fix, mutate.Options{Rules: only(t, "condition-helper")})
	if !strings.Contains(string(r.Fix), "+    return ctx->count > 1 &&") {
		t.Errorf("the fix is\n%s", r.Fix)
	}
}

func TestOnlyPrivateNamesChange(t *testing.T) {
	const cUse, goUse = "int f(struct s *s)\n{\n    return 0 + %s;\n}\n", "func F(s *S) int {\n\treturn 0 + %s\n}\n"
	for _, c := range []struct {
		renamed         bool
		file, head, use string
		others          []string
	}{
		{true, "a.c", "struct s { int count; };\n", "s->count", nil},
		{true, "a.c", "static int count(void) { return 1; }\n", "count()", nil},
		{true, "a.c", "#define COUNT 3\n", "COUNT", nil},
		{true, "a.c", "enum { COUNT };\n", "COUNT", nil},
		{true, "a.c", "#include \"internal.h\"\n", "s->count", []string{"internal.h", "struct s { int count; };\n", "b.c", "int g(struct s *s) { return s->count; }\n"}},
		{true, "a.c", "struct s { int count; };\n", "s->count", []string{"a.h", "int g(int count);\n"}},
		{false, "a.c", "#include \"a.h\"\n", "s->count", []string{"a.h", "struct s { int count; };\n"}},
		{false, "a.c", "#include <s.h>\n", "s->count", nil},
		{false, "a.c", "int count(void) { return 1; }\n", "count()", nil},
		{false, "a.c", "static int count(void) { return *__func__; }\n", "count()", nil},
		{false, "a.c", "static int count;\n", "count", []string{"tests/t.c", "#include \"../a.c\"\nint g(void) { return count; }\n"}},
		{false, "a.c", "#ifndef COUNT\n#define COUNT 3\n#endif\n", "COUNT", nil},
		{false, "a.c", "#define COUNT 3\n#include <s.h>\n", "COUNT", nil},
		{false, "a.c", "#define COUNT 3\n", "COUNT", []string{"Makefile", "CFLAGS = -DCOUNT=3\n"}},
		{false, "a.c", "#define S(x) #x\n#define NAME(x) S(x)\nstatic int count;\nchar *name = NAME(count);\n", "count", nil},
		{false, "a.c", "#define GET(x) my_##x\nstatic int my_count;\n", "my_count", nil},
		{false, "a.c", "static int count;\n", "count", []string{"grammar.y", "%{ count++; %}\n"}},
		{true, "a.cc", "struct s { int count_; int get() { return count_; } };\n", "s->count_", nil},
		{false, "a.cc", "struct s { int count; };\nint g(Set t) { return t.count(1); }\n", "s->count", nil},
		{true, "a.go", "package a\n\ntype S struct{ count int }\n\n", "s.count", []string{"a_test.go", "package a\n\nfunc g(count int) {}\n"}},
		{false, "a.go", "package a\n\ntype S struct{ count int }\n\n", "s.count", []string{"a_test.go", "package a\n\nvar _ = S{count: 1}\n"}},
		{false, "a.go", "package a\n\ntype S struct{ Count int }\n\n", "s.Count", nil},
		{false, "a.go", "package a\n\ntype S struct{ count int }\n\nvar _ = v.FieldByName(\"count\")\n\n", "s.count", nil},
		{true, "a.go", "package a\n\ntype S struct{ count int }\n\n", "s.count", []string{"b.go", "package a\n\nvar _ = say(\"count\")\n"}},
		{false, "a.go", "package a\n\ntype S struct{ count int }\n\n", "s.count", []string{"a_test.go", "package a\n\nvar _ = ignore(\"count\")\n"}},
		{false, "a.go", "package a\n\n//go:linkname count b.c\nvar count int\n\n", "count", nil},
		{false, "a.go", "package a\n\nvar count int\n\n", "count", []string{"a.s", "MOVQ ·count(SB), AX\n"}},
	} {
		use := cUse
		if c.file == "a.go" {
			use = goUse
		}
		tree, fix := fixOf(t, "0 +", "1 +", append([]string{c.file, c.head + fmt.Sprintf(use, c.use)}, c.others...)...)
		r := mustHide(t, tree, fix, mutate.Options{Rules: []mutate.Rule{}})
		has := func(text []byte) bool { return strings.Contains(strings.ToLower(string(text)), "count") }
		if has(r.Fix) == c.renamed {
			t.Errorf("renamed is not %v:\n%s%v\n%s", c.renamed, c.head, c.others, r.Fix)
		}
		if text, _ := fs.ReadFile(r.Tree, "b.c"); has(text) {
			t.Errorf("another file keeps the name: %s", text)
		}
	}
}

func TestDecoysLookLikeTheFix(t *testing.T) {
	var source strings.Builder
	for i := range 30 {
		fmt.Fprintf(&source, "int f%d(int *buf, int len)\n{\n    int sum = %[1]d;\n    for (int i = 0; i < len; i++) {\n"+
			"        if (buf[i] > %[1]d && sum < len)\n            sum += buf[i];\n    }\n    return sum;\n}\n\n", i)
	}
	tree, fix := fixOf(t, "buf[i] > 7 &&", "buf[i] >= 7 &&", "a.c", source.String())
	if found := timesInTopThree(t, tree, fix, "f7"); found > 1 {
		t.Errorf("the fix's function has the most rewrites with %d of 5 seeds", found)
	}
}

func TestHideSearchesAndChecks(t *testing.T) {
	q := queues[0]
	tree, fix := fixOf(t, q.old, q.fixed, q.file, q.source)
	scores, byFix := []float64{0.9, 0.8, 0.85}, map[string]float64{}
	never := func(_ context.Context, r *mutate.Result) (float64, error) {
		if _, seen := byFix[string(r.Fix)]; !seen {
			byFix[string(r.Fix)] = scores[min(len(byFix), 2)]
		}
		return byFix[string(r.Fix)], nil
	}
	if r, err := mutate.Hide(t.Context(), tree, fix, never, mutate.Options{}); err != nil || r.Score != 0.8 || !r.TooSimilar {
		t.Errorf("with no variant under the threshold: %+v, %v", r, err)
	}

	r := mustHide(t, tree, fix, mutate.Options{Check: func(_ context.Context, r *mutate.Result) (bool, error) {
		text, err := fs.ReadFile(r.Tree, q.file)
		return strings.Contains(string(text), "int count;"), err
	}})
	backedOut := func(r mutate.Refusal) bool { return r.Rule == "rename-private" }
	if !strings.Contains(string(r.Files[q.file]), "int count;") || !slices.ContainsFunc(r.Refusals, backedOut) {
		t.Errorf("a rename that the check refuses gives\n%s", r.Files[q.file])
	}

	broken := errors.New("no score")
	failing := func(context.Context, *mutate.Result) (float64, error) { return 0, broken }
	if _, err := mutate.Hide(t.Context(), tree, fix, failing, mutate.Options{}); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestALargeFixDoesNotStandOut(t *testing.T) {
	var source strings.Builder
	for i := range 30 {
		fmt.Fprintf(&source, "int f%d(int *buf, int len, int off, int end)\n{\n    int sum = %[1]d;\n", i)
		for k := range 12 - 8*min(1, i%2) {
			fmt.Fprintf(&source, "    if (buf[off] > %d && end < len) {\n        sum += %d;\n    }\n    g();\n    g();\n    g();\n    g();\n", i, k)
		}
		source.WriteString("    return sum;\n}\n\n")
	}
	tree := files("a.c", source.String())
	fix := diff(t, tree, files("a.c", strings.ReplaceAll(source.String(), "buf[off] > 7 &&", "buf[off] >= 7 &&")))
	if found := timesInTopThree(t, tree, fix, "f7"); found > 1 {
		t.Errorf("the fix's function has the most rewrites with %d of 5 seeds", found)
	}
}

func TestWhatAFixRemovesIsRewrittenToo(t *testing.T) {
	const src = "int f(int n)\n{\n    int count = n + 1;\n    g(count);\n    return n;\n}\n"
	for _, header := range []string{"int f(int n)", "int renamed(int n)"} {
		tree, fix := fixOf(t, src, header+"\n{\n    h();\n    return n;\n}\n", "a.c", src)
		if r := mustHide(t, tree, fix, mutate.Options{}); strings.Contains(string(r.Fix), "int count") {
			t.Errorf("the fix is\n%s", r.Fix)
		}
	}
}

// timesInTopThree counts the seeds, of five, with which at most two functions have as many rewrites as the named one.
func timesInTopThree(t *testing.T, tree fs.FS, fix []byte, name string) (times int) {
	for seed := range uint64(5) {
		r, rewrites := mustHide(t, tree, fix, mutate.Options{Seed: seed}), map[string]int{}
		for _, rewrite := range r.Rewrites {
			rewrites[rewrite.Func]++
			if rewrite.Rule == "dead-code" {
				t.Errorf("dead code in %s", rewrite.Func)
			}
		}
		asMany := 0
		for _, n := range rewrites {
			if n >= rewrites[name] {
				asMany++
			}
		}
		if asMany <= 3 {
			times++
		}
		if text := string(r.Files["a.c"]); len(rewrites) < 30 || strings.Contains(text, "!(") || strings.Contains(text, "(7 <") {
			t.Errorf("%d functions were rewritten:\n%s", len(rewrites), text)
		}
	}
	return times
}
