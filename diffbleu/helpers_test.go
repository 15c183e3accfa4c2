package diffbleu_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/internal/patch"
)

// A tester is a test, a benchmark or a property.
type tester interface {
	Helper()
	Fatal(args ...any)
}

// files maps paths to contents.
type files map[string]string

func (f files) options() diffbleu.Options {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return diffbleu.Options{Source: tree}
}

// diff returns the patch that writes the given files.
func (f files) diff(t tester, written files) []byte {
	t.Helper()
	var changes []patch.Change
	for _, name := range slices.Sorted(maps.Keys(written)) {
		c := patch.Change{Path: name, New: &patch.Blob{Data: []byte(written[name]), Mode: 0o644}}
		if old, ok := f[name]; ok {
			c.Old = &patch.Blob{Data: []byte(old), Mode: 0o644}
		}
		changes = append(changes, c)
	}
	diff, err := patch.Diff(changes)
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

// edit returns the patch that makes the replacements, given as old and new in turn.
func (f files) edit(t tester, name string, pairs ...string) []byte {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(f[name], pairs[i]) {
			t.Fatal(name, "lacks", pairs[i])
		}
	}
	return f.diff(t, files{name: strings.NewReplacer(pairs...).Replace(f[name])})
}

func prepare(t tester, reference []byte, opts diffbleu.Options) *diffbleu.Reference {
	t.Helper()
	r, err := diffbleu.NewReference(reference, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func score(t tester, reference, candidate []byte, opts diffbleu.Options) diffbleu.Result {
	t.Helper()
	result, err := diffbleu.Score(reference, candidate, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// repeat joins n copies of format, in which %[1]d is the copy's number.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// manyHunks returns a file of n functions and a patch that guards each.
func manyHunks(t tester, n int) (files, []byte) {
	src := files{"a.c": repeat(n, "int f%[1]d(int n)\n{\n\treturn t[n + %[1]d];\n}\n")}
	return src, src.diff(t, files{"a.c": repeat(n, "int f%[1]d(int n)\n{\n\tif (n > %[1]d) return 0;\n\treturn t[n + %[1]d];\n}\n")})
}

// nested returns a patch that adds n blocks, each inside the one before.
func nested(t tester, n int) (files, []byte) {
	src := files{"a.c": "void f(int n)\n{\n\tg(n);\n}\n"}
	return src, src.edit(t, "a.c", "\tg(n);\n", repeat(n, "while (n > %d) { n--;\n")+"g(n);\n"+strings.Repeat("}\n", n))
}
