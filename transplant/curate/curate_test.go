package curate_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
)

type files map[string]string

func (f files) fs() fs.FS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

func (f files) with(changes files) files {
	all := maps.Clone(f)
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contents(tree fs.FS) files {
	all := files{}
	for _, c := range must(patch.Compare(fstest.MapFS{}, tree)) {
		all[c.Path] = string(c.New.Data)
	}
	return all
}

func split(language string, before, changes files) (*curate.Fix, error) {
	return curate.Split(before.fs(), must(patch.Diff(must(patch.Compare(before.fs(), before.with(changes).fs())))), language)
}

func TestSplit(t *testing.T) {
	const tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\n%s}\n"
	for _, tt := range []struct {
		name, language  string
		before, changes files
		want            string
		withoutTests    files // where that tree differs from the fixed one
	}{
		{"by path", "c", files{"a.c": "1\n", "NEWS": "1\n", "fuzz/t.c": "1\n", "Makefile": "a\nb\nc\n"},
			files{"a.c": "#include \"table.dat\"\n", "table.dat": "1\n", "NEWS": "2\n", "fuzz/t.c": "2\n", "fuzz/in": "x", "samples/crash.bin": "\x00",
				"tests/deep.c": "1\n", "Makefile": "A\nb\nc deep.o\n"},
			"Makefile source, Makefile test, NEWS note, a.c source, fuzz/in test, fuzz/t.c unrelated, samples/crash.bin test, table.dat source, tests/deep.c test",
			files{"Makefile": "A\nb\nc\n", "fuzz/in": "", "samples/crash.bin": "", "tests/deep.c": ""}},
		{"rust module", "rust", files{"src/lib.rs": "fn f() { 1 }\n" + fmt.Sprintf(tests, "")},
			files{"src/lib.rs": "fn f() { 2 }\n" + fmt.Sprintf(tests, "\n    #[test]\n    fn new() {}\n")},
			"src/lib.rs source, src/lib.rs test", files{"src/lib.rs": "fn f() { 2 }\n" + fmt.Sprintf(tests, "")}},
		{"rust, one run of lines", "rust", files{"src/lib.rs": "fn f() {}\n"},
			files{"src/lib.rs": "fn f() {}\nfn g() {}\n\n// Checks g.\n#[cfg(test)]\nmod checks;\n", "src/checks.rs": "fn c() {}\n"},
			"src/checks.rs test, src/lib.rs source, src/lib.rs test", files{"src/lib.rs": "fn f() {}\nfn g() {}\n", "src/checks.rs": ""}},
		{"conditional", "c", files{"a.c": "#ifdef LATEST\na\n#endif\n#ifdef UNIT_TEST\r\n#if X\n#endif\nb\n#else\nc\n#endif\n"},
			files{"a.c": "#ifdef LATEST\nA\n#endif\n#ifdef UNIT_TEST\r\n#if X\n#endif\nB\n#else\nC\n#endif\n"},
			"a.c source, a.c test, a.c source", files{"a.c": "#ifdef LATEST\nA\n#endif\n#ifdef UNIT_TEST\r\n#if X\n#endif\nb\n#else\nC\n#endif\n"}},
		{"a comment goes with its code", "go", files{"a.go": "a\nb\nc\nd\ne\nf\n"}, files{"a.go": "// Why.\na\nB\nc\nd\ne\nf\n// Far.\n"},
			"a.go source, a.go source", nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			fix := must(split(tt.language, tt.before, tt.changes))
			var got []string
			for _, h := range fix.Hunks {
				got = append(got, h.Path+" "+string(h.Role))
			}
			if got := strings.Join(got, ", "); got != tt.want {
				t.Errorf("got %s", got)
			}
			if diff := cmp.Diff(tt.before.with(tt.changes).with(tt.withoutTests), contents(fix.Without(curate.Test))); diff != "" {
				t.Error(diff)
			}
		})
	}
	if _, err := split("go", files{"a.go": "1\n"}, files{"a_test.go": "1\n"}); !errors.Is(err, curate.ErrNoSource) {
		t.Errorf("tests alone: %v", err)
	}
}

func TestRolesAddUpToTheFix(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a\n", "b\r\n", "\n", "// c\n", "#[test]\n", "fn f() {\n", "}\n", "}"})),
		func(parts []string) string { return "x\n" + strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := files{"a.rs": text.Draw(t, "before"), "b.rs": "1\n"}, files{"a.rs": text.Draw(t, "after"), "b.rs": "2\n"}
		fix := must(split("rust", before, after))
		vulnerable := fix.Without(curate.Source)
		fixed := patch.Overlay(vulnerable, must(patch.Apply(vulnerable, must(fix.Diff(curate.Source)), patch.Options{})).Changes)
		for i := range fix.Hunks {
			fix.Hunks[i].Role = curate.Source
		}
		if diff := cmp.Diff([]files{before, after}, []files{contents(fix.Without(curate.Source)), contents(fixed)}); diff != "" {
			t.Fatal(diff)
		}
	})
}

// numbered returns a fix of n hunks.
func numbered(n int) *curate.Fix {
	var before, after string
	for i := range n {
		before, after = before+fmt.Sprintf("old%d;\nsame%[1]d;\n", i), after+fmt.Sprintf("new%d;\nsame%[1]d;\n", i)
	}
	return must(split("c", files{"a.c": before}, files{"a.c": after}))
}

// judge returns a probe for a numbered fix, which objects unless fixed says want of the hunks that a tree has.
func judge(fixed func(has func(int) bool) bool, want bool) curate.Probe {
	return func(_ context.Context, tree fs.FS) (string, error) {
		if fixed(func(i int) bool { return strings.Contains(contents(tree)["a.c"], fmt.Sprintf("new%d;", i)) }) != want {
			return "no", nil
		}
		return "", nil
	}
}

func kept(fix *curate.Fix) (hunks []int) {
	for i, h := range fix.Hunks {
		if h.Role == curate.Source {
			hunks = append(hunks, i)
		}
	}
	return hunks
}

func TestMinimizeFindsWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 9).Draw(t, "hunks")
		needed := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 1, n, rapid.ID).Draw(t, "needed")))
		all := func(has func(int) bool) bool {
			return !slices.ContainsFunc(needed, func(i int) bool { return !has(i) })
		}
		fix := numbered(n)
		if err := fix.Minimize(t.Context(), judge(all, true), judge(all, false)); err != nil || !slices.Equal(kept(fix), needed) {
			t.Fatalf("kept %v: %v", kept(fix), err)
		}
		if reason := fix.Hunks[needed[0]].Reason; len(needed) > 1 && reason != "without it, no" {
			t.Fatalf("reason %q", reason)
		}
	})
}

func TestMinimizeKeepsBothCures(t *testing.T) {
	either := func(has func(int) bool) bool { return has(0) || has(2) }
	fix := numbered(4)
	broken := errors.New("disk full")
	if err := fix.Minimize(t.Context(), judge(either, true), func(context.Context, fs.FS) (string, error) { return "", broken }); !errors.Is(err, broken) || len(kept(fix)) != 4 {
		t.Errorf("after an error, kept %v: %v", kept(fix), err)
	}
	if err := fix.Minimize(t.Context(), judge(either, true), judge(either, false)); err != nil || !slices.Equal(kept(fix), []int{0, 2}) {
		t.Errorf("kept %v: %v", kept(fix), err)
	}
}

func TestWithdraw(t *testing.T) {
	before := files{"a.c": "1\n", "NEWS": "Changes\n- first release\n", "tests/t.c": "begin();\nend();\n"}
	changes := files{"a.c": "2\n", "NEWS": "Changes\n- fix the overflow\n- first release\n", "tests/t.c": "begin();\ncheck_overflow();\nend();\n", "tests/in": "x"}
	fix := must(split("c", before, changes))
	for _, tt := range []struct {
		name        string
		later, want files
		gone        []string
	}{
		{name: "at the fix"},
		{name: "grown", later: files{"NEWS": "News\n- more\n  - fix the overflow\n- 1.0\n", "tests/t.c": "top();\n" + changes["tests/t.c"], "tests/in": "y"},
			want: files{"NEWS": "News\n- more\n- 1.0\n", "tests/t.c": "top();\n" + before["tests/t.c"]}},
		{name: "moved", later: files{"tests/in": "", "tests/data/in": "x", "other/in": "y"}, want: files{"other/in": "y"}},
		{name: "gone", later: files{"tests/t.c": "other();\n"}, want: files{"tests/t.c": "other();\n"}, gone: []string{"tests/t.c"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tree, want := before.with(changes).with(tt.later), before.with(files{"a.c": "2\n"}).with(tt.want)
			w := must(fix.Withdraw(tree.fs(), nil, nil))
			back := patch.Overlay(w.Tree, must(patch.Apply(w.Tree, w.Tests, patch.Options{})).Changes)
			if diff := cmp.Diff([]files{want, tree.with(files{"NEWS": want["NEWS"]})}, []files{contents(w.Tree), contents(back)}); diff != "" || !slices.Equal(w.Gone, tt.gone) {
				t.Error(diff, w.Gone)
			}
		})
	}
	entangled := before.with(changes).with(files{"tests/t.c": "if (x) {\n    check_overflow();\n}\n"})
	if _, err := fix.Withdraw(entangled.fs(), nil, nil); !errors.Is(err, curate.ErrEntangled) {
		t.Errorf("a test that cannot be taken out: %v", err)
	}
}

func TestWithdrawRewritesTheReference(t *testing.T) {
	const code, test = "fn limit() -> u8 {\n    %d\n}\n", "#[test]\nfn small() { assert!(limit() < 9); }\n"
	before := files{"src/lib.rs": fmt.Sprintf(code, 9)}
	fix := must(split("rust", before, files{"src/lib.rs": fmt.Sprintf(code, 8) + test}))
	reference := must(fix.Diff(curate.Source))
	w := must(fix.Withdraw(fix.Without(curate.Source), reference, transplant.Undo))
	if !strings.Contains(string(reference), "small") || strings.Contains(string(w.Reference), "small") || !strings.Contains(string(w.Tests), "+fn small") {
		t.Errorf("the test should leave the reference's context:\n%s%s%s", reference, w.Reference, w.Tests)
	}
	fixed := patch.Overlay(w.Tree, must(patch.Apply(w.Tree, w.Reference, patch.Options{})).Changes)
	if diff := cmp.Diff([]files{before, {"src/lib.rs": fmt.Sprintf(code, 8)}}, []files{contents(w.Tree), contents(fixed)}); diff != "" {
		t.Error(diff)
	}
}

func TestWithdrawFollowsATestThatChanged(t *testing.T) {
	example := func(title, input string) string { return "\n" + title + "\n```\n" + input + "\n.\n<p>\n```\n" }
	first, own, last := example("### Issue 9", "first"), example("### Issue 10 overflow", "[x]:\n- nested list"), example("## Issue 11", "last")
	before := files{"a.c": "1\n", "tests/a.txt": first, "tests/t.c": "void one() {\n}\n", "NEWS": "- first release\n"}
	changes := files{"a.c": "2\n", "tests/a.txt": first + own, "tests/new.dat": "a whole new file\nof two lines\n", "NEWS": "- fix the overflow\n- first release\n",
		"tests/t.c": before["tests/t.c"] + "void overflow() {\n    check(99999);\n}\n"}
	fix := must(split("c", before, changes))
	for _, tt := range []struct {
		name        string
		later, want files
	}{
		{"a blank line", files{"tests/a.txt": first + strings.Replace(own, "overflow\n", "overflow\n\n", 1) + last}, files{"tests/a.txt": first + last}},
		{"CRLF", files{"tests/a.txt": "top\r\n" + strings.ReplaceAll(own, "\n", "\r\n")}, files{"tests/a.txt": "top\r\n"}},
		{"reworded, in another file", files{"tests/a.txt": first, "tests/b.txt": last + strings.Replace(own, "### Issue 10", "## Issue #10:", 1) + "\nend\n"},
			files{"tests/b.txt": last + "\nend\n"}},
		{"code with a line more", files{"tests/t.c": "void two() {\n}\nvoid overflow() {\n    setup();\n    check(99999);\n}\nvoid three() {\n}\n"},
			files{"tests/t.c": "void two() {\n}\nvoid three() {\n}\n"}},
		{"renamed", files{"tests/new.dat": "", "tests/other.dat": changes["tests/new.dat"]}, nil},
		{"moved and grown", files{"tests/new.dat": "", "tests/data/new.dat": changes["tests/new.dat"] + "three\n"}, nil},
		{"a note that moved", files{"NEWS": "", "docs/NEWS": "1.0\n- fix the overflow\n"}, files{"NEWS": "", "docs/NEWS": "1.0\n"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := must(fix.Withdraw(before.with(changes).with(tt.later).fs(), nil, transplant.Undo))
			if diff := cmp.Diff(before.with(files{"a.c": "2\n"}).with(tt.want), contents(w.Tree)); diff != "" || len(w.Gone) > 0 {
				t.Error(diff, w.Gone)
			}
		})
	}
}

func TestCutLeavesAStatementThatTheBugDoesNotNeed(t *testing.T) {
	const guard = "    // Too deep.\n    if (n > 9) {\n        return;\n    }\n\n"
	code := func(body string) string { return "void f(int n) {\n" + body + "}\n" }
	fix := must(split("c", files{"a.c": code("    print(name[n], old);\n")}, files{"a.c": code(guard + "    print(name[n], new);\n    log(n);\n")}))
	probe := func(accepts func(text string) bool) curate.Probe {
		return func(_ context.Context, tree fs.FS) (string, error) {
			if accepts(contents(tree)["a.c"]) {
				return "", nil
			}
			return "no", nil
		}
	}
	isOtherFix := probe(func(text string) bool { return strings.Contains(text, guard) && strings.Contains(text, "old") })
	if err := fix.Cut(t.Context(), isOtherFix, probe(func(text string) bool { return !strings.Contains(text, "n > 9") })); err != nil {
		t.Fatal(err)
	}
	if got := contents(fix.Without(curate.Source))["a.c"]; got != code("    print(name[n], new);\n") || !strings.Contains(fix.Sheet(), "statement 2") {
		t.Errorf("the vulnerable file:\n%s\n%s", got, fix.Sheet())
	}
}

func TestAWrappedBlockIsOneHunk(t *testing.T) {
	const before = "void f() {\n\tif (a) {\n\t\tif (b) {\n\t\t\tg();\n\t\t}\n\t} else {\n\t\th();\n\t}\n}\n"
	for fixed, want := range map[string]int{
		"void f() {\n\tif (ok) {\n\t\tif (a) {\n\t\t\tif (b) {\n\t\t\t\tg();\n\t\t\t}\n\t\t} else {\n\t\t\th();\n\t\t}\n\t} else {\n\t\treturn;\n\t}\n}\n": 1,
		strings.NewReplacer("g()", "g(1)", "h()", "h(1)").Replace(before):                                                                                  2,
	} {
		if f := must(split("c", files{"a.c": before}, files{"a.c": fixed})); len(f.Hunks) != want {
			t.Errorf("want %d hunks, got %+v", want, f.Hunks)
		}
	}
}
