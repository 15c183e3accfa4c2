package diffbleu_test

import (
	"errors"
	"flag"
	"log"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/diffbleu"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line overrides this
		log.Fatal(err)
	}
	m.Run()
}

// Lines are drawn in any order, so most programs are broken somewhere.
var vocabulary = map[string][]string{
	"a.c": {"int f(int a, char *b) {", "}", "}", "if (a > 1) {", "} else {", "for (int i = 0; i < a; i++) {", "a += b[i];", "int c = a;",
		"return c;", "switch (a) {", "case 1:", "break;", "#if A", "#else", "#endif", "g(&a, \"s\",", "b->n);", "/*", "*/", "\xff"},
	"a.cc": {"namespace n {", "class B {", "public:", "};", "}", "B::B(int &a) : m(a) {", "for (auto &e : v) {", "auto [p, q] = a;",
		"try {", "} catch (E &e) {", "auto l = [a](int u) { return u; };", "this->m = a;", "throw e;"},
	"a.go": {"func (r *R) f(a, b int) (e error) {", "}", "}", "if c := a; c > 0 {", "for k, v := range b {", "a, c := g(a)", "r.m[k]++",
		"switch t := a.(type) {", "case int:", "select {", "case v := <-b:", "return", "var (", ")", "`"},
	"a.rs": {"impl S {", "fn f(&mut self, a: u8) {", "}", "}", "let Some(c) = a else {", "};", "if let Ok(b) = a {", "match a {",
		"S { p, .. } if p > 0 => p,", "for i in 0..a {", "self.n += a;", "g(&mut a, |u| u);", "assert!(a > 1);"},
}

func drawEdit(t *rapid.T, name string, lines []string) files {
	for range rapid.IntRange(1, 3).Draw(t, "edits") {
		at := rapid.IntRange(0, len(lines)).Draw(t, "at")
		end := min(len(lines), at+rapid.IntRange(0, 2).Draw(t, "removed"))
		lines = slices.Concat(lines[:at], rapid.SliceOfN(rapid.SampledFrom(vocabulary[name]), 0, 4).Draw(t, "added"), lines[end:])
	}
	return files{name: strings.Join(lines, "\n") + "\n"}
}

func TestProperties(t *testing.T) {
	for name, words := range vocabulary {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			lines := rapid.SliceOfN(rapid.SampledFrom(words), 1, 20).Draw(t, "lines")
			src := files{name: strings.Join(lines, "\n") + "\n"}
			reference, candidate := src.diff(t, drawEdit(t, name, lines)), src.diff(t, drawEdit(t, name, lines))
			for basis, opts := range bases(src) {
				r, err := diffbleu.NewReference(reference, opts)
				if len(reference) == 0 || errors.Is(err, diffbleu.ErrNoCode) {
					continue
				}
				if err != nil {
					t.Fatal(err)
				}
				if self, err := r.Score(reference); err != nil || self.Score != 1 || self.Basis != basis {
					t.Fatalf("against itself, from %s: %+v, %v", basis, self, err)
				}
				got := score(t, reference, candidate, opts)
				for _, part := range []*float64{&got.Score, &got.BLEU, &got.Weighted, got.AST, got.DataFlow} {
					if part != nil && !(*part >= 0 && *part <= 1) {
						t.Fatalf("out of range: %+v", got)
					}
				}
				if again, err := r.Score(candidate); err != nil || !reflect.DeepEqual(got, again) {
					t.Fatalf("a second run differs (%v):\n%s", err, cmp.Diff(got, again))
				}
			}
		}))
	}
}

func TestOrderOfFilesDoesNotCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := strings.Split(ring["ring.c"], "\n")
		var reference []byte
		var sections [][]byte
		for _, name := range []string{"x.c", "y.c", "z.c"} {
			src := files{name: ring["ring.c"]}
			reference = append(reference, src.edit(t, name, copyLine, guard+name[:1]+"++;\n"+copyLine)...)
			sections = append(sections, src.diff(t, files{name: drawEdit(t, "a.c", lines)["a.c"]}))
		}
		r := prepare(t, reference, diffbleu.Options{})
		a, errA := r.Score(slices.Concat(sections...))
		b, errB := r.Score(slices.Concat(rapid.Permutation(sections).Draw(t, "order")...))
		if errA != nil || errB != nil || !cmp.Equal(a, b) {
			t.Fatal(errA, errB, cmp.Diff(a, b))
		}
	})
}
