package mutate_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/mutate"
)

func only(tb testing.TB, name string) []mutate.Rule {
	tb.Helper()
	rules, err := mutate.RulesNamed(name)
	if err != nil {
		tb.Fatal(err)
	}
	return rules
}

// Running a mutant cannot show these: they concern faults, or other configurations.
func TestRefusals(t *testing.T) {
	for _, c := range []struct{ rule, head, body, reason string }{
		{"swap-operands", "", "return p[0] < p[n];", "two effects or faults"},
		{"extract-condition", "", "if (p[n] > 0) n = 0;", "may fault"},
		{"extract-condition", "", "if (n + 1 > 0) n = 0;", "may fault"},
		{"extract-condition", "", "int m;\nif (n > 0 && m > 0) n = 0;", "before it is set"},
		{"expand-assignment", "", "p[n] += 1;", "evaluated twice"},
		{"expand-assignment", "", "volatile int v = 0;\nv += n;", "evaluated twice"},
		{"switch-to-if", "", "switch (*p) { case 1: return 1; case 2: return 2; }", "evaluated again"},
		{"split-condition", "", "if (n < 0 || n > 9) return p[n];", "would be repeated"},
		{"split-condition", "#define BOTH n++; n++\n", "if (n && p) BOTH;", "macro"},
		{"swap-branches", "#define BOTH n++; n++\n", "if (n) n--; else BOTH;", "macro"},
		{"loop-form", "", "for (; n; n = *p) { int cell = 0; p = &cell; }", "outlive the step"},
		{"loop-form", "", "#pragma omp parallel for\nfor (int i = 0; i < n; i++) p[i] = 0;", "directive"},
		{"loop-form", "#define SKIP continue\n", "for (; n; n--) { SKIP; }", "skip the step"},
		{"temporary", "", "if ((p = &(int){n}) != 0) n = 0;", "live longer"},
		{"rename", "", "LOAD();", "not seen"},
		{"rename", "#include \"absent.h\"\n", "put_byte(0);", "not seen"},
		{"rename", "", "assert(p && n);", "as text"},
		{"rename", "", "#if A\nn++;\n#else\np += n;\n#endif", "cannot see"},
		{"expand-assignment", "#define next real_next\n", "n += (next(&n));", "may change the target"},
		{"swap-operands", "#define TWICE(a) (2 * (a))\n", "return n < TWICE(next(&n));", "two effects"},
		{"swap-operands", "#define CALL(f) (f())\n", "return n < CALL(next);", "two effects"},
		{"swap-operands", "#define next(p) next(p)\n", "return n < next(&n);", "two effects"},
		{"swap-operands", "#define IO (state.io)\n", "return n < IO.next();", "two effects"},
		{"extract-condition", "#define LIMIT (MAX)\n", "int MAX = 3;\nif (n > LIMIT) n = 0;", "may fault"},
		{"loop-form", "#define AUTO __attribute__((cleanup(drop)))\n", "for (; p; p = next(p)) { AUTO int *q = p; }", "outlive the step"},
		{"temporary", "", "#pragma omp parallel for\nfor (n = 0; n < 9; n++) {\nif (p[n] > 0) p[n] = 0;\n}", "directive"},
		{"continue-to-else", "", "while (n--) {\nif (n == 2) continue;\ng();\n#if A\n#else\nh();\n#endif\n}", "directive"},
		{"split-condition", "", "if (n && p) { g(); }\n#if A\n#else\nelse { h(); }\n#endif", "directive"},
		{"dead-code", "", "if (setjmp(env)) n++;", "return twice"},
		{"dead-code", "", "n = = 1;", "does not parse"},
	} {
		src := c.head + "int f(int *p, int n)\n{\n" + c.body + "\nreturn 0;\n}\n"
		out, r := mutateFile(t, "a.c", src, mutate.Options{Rules: only(t, c.rule)})
		if out != src || !slices.ContainsFunc(r.Refusals, func(r mutate.Refusal) bool { return strings.Contains(r.Reason, c.reason) }) {
			t.Errorf("%s: want the refusal %q, got %+v and\n%s", c.rule, c.reason, r.Refusals, out)
		}
	}
}

// Each case is a rewrite that would be wrong, or the right one in its place.
func TestNearMisses(t *testing.T) {
	for _, c := range []struct{ file, rule, src, want, never string }{
		{"a.c", "swap-operands", "int f(int a, int b)\n{\nreturn(a)<b;\n}\n", "return b>(a);", ""},
		{"a.c", "swap-branches", "void f(int n, int *p)\n{\nif(n)n--;else*p=2;\n}\n", "else n--;", ""},
		{"a.go", "swap-branches", "package a\nfunc f(ok bool) {\nif!ok { g() } else { h() }\n}\n", "if ok {", ""},
		{"a.go", "swap-operands", "package a\nfunc f(n int) {\ng(-1>n)\n}\n", "n< -1", ""},
		{"a.go", "swap-branches", "package a\nfunc f(n int) {\nif n>=-1 { g() } else { h() }\n}\n", "n< -1", ""},
		{"a.c", "loop-form", "void f(int n)\n{\nwhile (n) {\ng();\nn--;\n#if A\n#else\nh(n);\n#endif\n}\n}\n", "for (; n;)", ""},
		{"a.rs", "swap-branches", "fn f(y: f64) {\nlet mut x = 0f64;\nx += y;\nif x < 1f64 { g() } else { h() }\n}\n", "!(x < 1f64)", ""},
		{"a.rs", "if-to-switch", "fn f(x: u8, b0: u8, b1: u8) {\nif x == b0 { g() } else if x == b1 { h() }\n}\n", "", "match"},
		{"a.rs", "temporary", "fn f(n: u8) {\n#[cfg(a)]\n// 1\n// 2\n// 3\nif n > 0 { g(); }\nh();\n}\n", "", "let"},
	} {
		out, r := mutateFile(t, c.file, c.src, mutate.Options{Rules: only(t, c.rule)})
		if !strings.Contains(out, c.want) || c.never != "" && strings.Contains(out, c.never) {
			t.Errorf("%s: want %q and never %q, got %+v and\n%s", c.rule, c.want, c.never, r.Refusals, out)
		}
	}
}

func TestHeadersShowWhatMacrosCapture(t *testing.T) {
	tree := fstest.MapFS{"include/lib/io.h": {Data: []byte("#define put_byte(c) (*out++ = (c))\n")}}
	src := "#include <lib/io.h>\nAPI(void) emit(out, count)\n  char *out; int count;\n{\n  put_byte(count);\n}\n"
	_, r := mutateFile(t, "src/a.c", src, mutate.Options{Tree: tree, Rules: only(t, "rename")})
	if len(r.Rewrites) != 1 || r.Rewrites[0].OldName != "count" || r.Rewrites[0].Func != "emit" {
		t.Errorf("want only count renamed, got %+v", r.Rewrites)
	}
}

func TestMacrosInTypeHeadsMakeNoFunctions(t *testing.T) {
	const members = " {\n  int count;\n}"
	types := "struct ALIGNED(8) a" + members + ";\nclass b : public BASE(x)" + members + ";\nRECORD(c)" + members + ";\n" +
		"typedef struct d PACKED(1)" + members + " d;\n"
	src := types + "namespace lib VISIBLE(all) {\nint f(int n)\n{\n  return n;\n}\n}\n"
	out, r := mutateFile(t, "a.cc", src, mutate.Options{})
	if !strings.HasPrefix(out, types) || len(r.Rewrites) == 0 || r.Rewrites[0].Func != "lib::f" {
		t.Errorf("got %+v and\n%s", r.Rewrites, out)
	}
}

func TestRust2015(t *testing.T) {
	src := "fn f(n: u8) -> R {\n    try!(g());\n    Ok(n < 3)\n}\n"
	if out, r := mutateFile(t, "a.rs", src, mutate.Options{Rules: only(t, "swap-operands")}); out != strings.Replace(src, "n < 3", "3 > n", 1) {
		t.Errorf("got %+v and\n%s", r.Refusals, out)
	}
}

func TestLayoutFollowsTheFile(t *testing.T) {
	src := "int f(int n)\n{\n\tif( n > 0 && n < 9 )\n\t{\n\t\tn++; /* stays */\n\t}\n\treturn n;\n}\n"
	want := "int f(int n)\n{\n\tif( n > 0 )\n\t{\n\t\tif( n < 9 )\n\t\t{\n\t\t\tn++; /* stays */\n\t\t}\n\t}\n\treturn n;\n}\n"
	if out, _ := mutateFile(t, "a.c", src, mutate.Options{Rules: only(t, "split-condition")}); out != want {
		t.Errorf("got\n%s\nwant\n%s", out, want)
	}
}

func traps(t *testing.T) []string {
	files, _ := filepath.Glob("testdata/traps/*")
	if files = slices.DeleteFunc(files, func(f string) bool { return filepath.Ext(f) == ".out" }); len(files) == 0 {
		t.Fatal("no traps")
	}
	return files
}

func TestSavedOnWindows(t *testing.T) {
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	for _, file := range traps(t) {
		src := read(t, file)
		want, _ := mutateFile(t, file, src, mutate.Options{})
		if got, _ := mutateFile(t, file, windows(src), mutate.Options{}); got != windows(want) {
			t.Errorf("%s: got\n%s\nwant\n%s", file, got, want)
		}
	}
}

// Whatever the damage, there is no error, and the bytes change only with a rewrite.
func TestDamagedSource(t *testing.T) {
	files := traps(t)
	rapid.Check(t, func(rt *rapid.T) {
		file := rapid.SampledFrom(files).Draw(rt, "file")
		src := read(t, file)
		for range 2 {
			at := rapid.IntRange(0, len(src)).Draw(rt, "at")
			junk := rapid.SampledFrom([]string{"", "{", "}", "(", ";", "\n#else\n", "\"", "\xff", "/**/", " else "}).Draw(rt, "junk")
			src = src[:at] + junk + src[min(len(src), at+rapid.IntRange(0, 12).Draw(rt, "cut")):]
		}
		r, err := mutate.File(t.Context(), file, []byte(src), mutate.Options{Rules: everyRule()})
		if err != nil || (len(r.Rewrites) == 0) != (string(r.Files[file]) == src) {
			rt.Fatalf("%v on\n%s", err, src)
		}
	})
}
