package diffbleu

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestBLEU(t *testing.T) {
	for _, c := range []struct {
		reference, candidate string
		bleu, weighted       float64
	}{
		{"if ( n > 8 ) return - 1 ;", "if ( n >= 8 ) return 0 ;", 0.185629, 0.190708}, // as k4black/codebleu gives
		{"x", "x", 1, 1},
		{"x", "y", 0, 0},
		{"x", "", 0, 0},
	} {
		grams := func(text string) ngrams { return newNgrams(nil, normalize(lang.C, []byte(text), false).tokens) }
		o := newOverlap(grams(c.reference), grams(c.candidate))
		if !(math.Abs(o.bleu()-c.bleu) < 1e-6 && math.Abs(o.weighted()-c.weighted) < 1e-6) {
			t.Errorf("%q, %q: %v and %v, want %v and %v", c.reference, c.candidate, o.bleu(), o.weighted(), c.bleu, c.weighted)
		}
	}
}

// In a programCase, | separates the lines of the program.
type programCase struct {
	language      lang.Language
	program, want string
}

// The use under test is the argument of use1,
// and want lists the lines whose definitions reach it; 0 is outside.
func TestReachingDefinitions(t *testing.T) {
	for _, c := range []programCase{
		{lang.C, "void f(int a) {|a = 1;|a = 2;|use1(a);}", "[3]"},
		{lang.C, "void f(int a) {|if (g)|a++;|use1(a);}", "[1 3]"},
		{lang.C, "void f(int a) {|if (g) a = 1;|else a += 2;|use1(a);}", "[2 3]"},
		{lang.C, "void f(int a) {|if (g) a = 1; else|use1(a);}", "[1]"},
		{lang.C, "void f(int a) {|if (g) { a = 1; return; }|use1(a);}", "[1]"},
		{lang.C, "void f(int a) {|{ int a = 1; a = 2; }|use1(a);}", "[1]"},
		{lang.C, "void f(int a) {|while (g) {|use1(a);|a = 1; }}", "[1 4]"},
		{lang.C, "void f(int a) {|while (g) { a = 0;|use1(a);|a = 1; }}", "[2]"},
		{lang.C, "void f(void) { for (int i = 0; i < 9; i++)|use1(i);}", "[1 1]"},
		{lang.C, "void f(int a) { switch (g) {|case 1: a = 1; break;|case 2: a = 2;|case 3:|use1(a);}}", "[1 3]"},
		{lang.C, "void f(int *a) {|a[g] = 1;|h(&a);|use1(a);}", "[1 2 3]"},
		{lang.C, "void f(S *p) {|p->n = 1;|p->m = 2;|use1(p->n);}", "[2]"},
		{lang.C, "void f(int a) {|#if A|a = 1;|#endif|use1(a);}", "[1 3]"},
		{lang.C, "void f(int g) { g = 1; }|void h(void) {|use1(g);}", "[0]"},
		{lang.CPP, "void f(V &v) {|for (auto &v : g)|use1(v);}", "[2]"},
		{lang.CPP, "void f(V &a) {|auto l = [](int a) { a = 1; };|if (int a = 2) {}|use1(a);}", "[1]"},
		{lang.CPP, "void f() {|auto [a, b] = g();|try {} catch (E &b) {}|use1(b);}", "[2]"},
		{lang.Go, "func f(a int) {|a, b := g()|use1(a)}", "[2]"},
		{lang.Go, "func f(a int) {|if a := g(); a > 0 { a++ }|use1(a)}", "[1]"},
		{lang.Go, "func f() (e error) {|var a int|for _, v := range g { a += v }|use1(a)}", "[2 3]"},
		{lang.Go, "func f(a int) { switch {|case g: a = 1|default: a = 2|}|use1(a)}", "[2 3]"},
		{lang.Go, "func f(a any) {|switch a := a.(type) { case int:|use1(a)}}", "[2]"},
		{lang.Rust, "fn f(a: u8) {|let a = a + 1;|use1(a);}", "[2]"},
		{lang.Rust, "fn f(a: u8) {|if let Some(a) = g {} else {|use1(a);}}", "[1]"},
		{lang.Rust, "fn f(a: u8) { match g {|S { a } => {|use1(a);} None => {} }}", "[2]"},
		{lang.Rust, "fn f(mut a: u8) {|for i in 0..9 { a += i; }|h(&a);|use1!(a);}", "[1 2]"},
		{lang.Rust, "fn f(&mut self) {|self.n = 1;|use1(self.n);}", "[2]"},
	} {
		text := strings.ReplaceAll(c.program, "|", "\n")
		s, err := analyze(c.language, normalize(c.language, []byte(text), false))
		if err != nil {
			t.Fatal(err)
		}
		lineOf := map[int]int{} // of each statement's first token
		for i, owner := range slices.Backward(s.owners) {
			lineOf[owner] = s.tokens[i].line
		}
		lineOf[0] = 0
		line := 1 + strings.Count(text[:strings.Index(text, "use1")], "\n")
		var got []int
		for _, u := range s.uses {
			if lineOf[u.statement] == line {
				got = nil
				for _, d := range u.from {
					got = append(got, lineOf[s.definitions[d].statement])
				}
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s\ngot %v, want %s", c.program, got, c.want)
		}
	}
}

func TestSlice(t *testing.T) {
	const before = "void f(int a,\nint b) {\nint n = a;\nint other = b;\nwhile (g) {\nskip(other);\n%s\ncopy(n);\nagain(n);\n}\n}\n"
	c, err := readChange(excerpts{list: []excerpt{{"a.c", 1, fmt.Appendf(nil, before, ""), fmt.Appendf(nil, before, "if (n > 8) break;")}}}, &change{})
	if err != nil {
		t.Fatal(err)
	}
	s := c.sites[0]
	in := s.affected(s.hunks)
	var lines []int
	for i, owner := range s.owners {
		if in[owner] != unaffected {
			lines = append(lines, s.tokens[i].line)
		}
	}
	// The definition, the loop and its closing brace, the guard, and the use it guards.
	if got, want := slices.Compact(lines), []int{3, 5, 7, 8, 10}; !slices.Equal(got, want) {
		t.Errorf("the slice has lines %v, want %v", got, want)
	}
}

func TestDefinitionCuts(t *testing.T) {
	for _, c := range []programCase{
		{lang.C, "#define A \\|1|/*|*/|int f()|{|a;|}|int b;", "[0 2 4 8]"},
		{lang.C, "void f() {|#if A|if (a) {|#else|if (b) {|#endif|}|}|int b;", "[0 8]"},
		{lang.CPP, "namespace n {|class B {|public:|void f() {|a;|}|enum class E {|X|};|};|}", "[0 1 2 3 6 9 10]"},
		{lang.Go, "package a|func f(|a int,|) {|b()|}|var c int", "[0 1 6]"},
		{lang.Rust, "impl S {|fn f() -> impl T {|a;|}|fn g() {}|}", "[0 1 4 5]"},
	} {
		f := newFile("", []byte(strings.ReplaceAll(c.program, "|", "\n")))
		all, lazy := definitionCuts(c.language, f, f.count()), lazyCuts(c.language, f)
		if first := lazy(1); !slices.Equal(first, all[:2]) || !slices.Equal(lazy(f.count()), all) {
			t.Errorf("%s: read lazily, the cuts start %v", c.program, first)
		}
		if got := all[:len(all)-1]; fmt.Sprint(got) != c.want {
			t.Errorf("%s\ngot %v, want %s", c.program, got, c.want)
		}
	}
}
