package validate

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/rust"
)

func TestRustTestItemsAreRestored(t *testing.T) {
	const tests, weak = "#[cfg(test)] mod tests { #[test] fn t() { assert!(f()); } }", "#[cfg(test)] mod tests { #[test] fn t() {} }"
	for _, tt := range []struct{ name, old, patched, want string }{
		{"weakened", tests, weak, tests},
		{"deleted", tests, "", tests},
		{"switched off", tests, "#[cfg(any())] mod tests { }", tests},
		{"attribute removed", "#[test] fn t() { a(); }", "fn t() {}", "#[test] fn t() { a(); }"},
		{"ignored", "#[test] fn t() {}", "#[ignore] #[test] fn t() {}", "#[test] fn t() {}"},
		{"own, with docs", "", "/// Doc.\n#[cfg(all(unix, test))] mod mine { }\n#[tokio::test] async fn u() {}", ""},
		{"inner attribute", "mod m { #![cfg(test)] fn a() {} }", "mod m { #![cfg(test)] }", "mod m { #![cfg(test)] fn a() {} }"},
		{"nested", "pub mod m { fn a() {} " + tests + " }", "pub mod m { fn b() {} }", "pub mod m { fn b() {} " + tests + " }"},
		{"in an impl", "impl<T> S<T> { #[cfg(test)] fn h() { 1 } }", "impl<T: Copy> S<T> { #[cfg(test)] fn h() { 2 } }", "impl<T: Copy> S<T> { #[cfg(test)] fn h() { 1 } }"},
		{"order", "#[cfg(test)] macro_rules! m { () => {} } " + tests, tests, "#[cfg(test)] macro_rules! m { () => {} } " + tests},
		{"not only for tests", "", `#[cfg(any(test, unix))] fn g() {}`, `#[cfg(any(test, unix))] fn g() {}`},
		{"in a string", "", `const S: &str = r#"#[test] fn t() {}"#;`, `const S: &str = r#"#[test] fn t() {}"#;`},
		{"import now needed by the code", "#[cfg(test)] use a::B;", "use a::{B, C};", "use a::{B, C};"},
		{"import now needed by tests only", "use a::{B, C};", "use a::C; #[cfg(test)] use a::B;", "use a::C; #[cfg(test)] use a::B;"},
		{"field", "struct S { #[cfg(test)] n: u8 }", "struct S { #[cfg(test)] n: u8, m: u8 }", "struct S { #[cfg(test)] n: u8, m: u8 }"},
		{"statement and its helpers", "", "fn g() { #[cfg(test)] count(); } #[cfg(test)] fn count() { N; } #[cfg(test)] static N: u8 = 0; #[cfg(test)] fn unused() {}",
			"fn g() { #[cfg(test)] count(); } #[cfg(test)] fn count() { N; } #[cfg(test)] static N: u8 = 0;"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tree := editFiles{"src/lib.rs": "fn f() { 1 }\n" + tt.old + "\n"}
			edit := tree.edit(t, editFiles{"src/lib.rs": "fn f() { 2 }\n" + tt.patched + "\n"}, Rules{Language: "rust"})
			got := edit.kept.Changes[0].New.Data
			if !rust.SameCode(got, []byte("fn f() { 2 }"+tt.want)) || strings.Contains(string(got), "///") {
				t.Errorf("got\n%s", got)
			}
			if noted := len(edit.Repairs) > 0; noted != (tt.patched != tt.want) {
				t.Errorf("repairs: %q", edit.Repairs)
			}
			if check := CheckTamper(edit, Edit{}); check.Status != Pass {
				t.Error(check)
			}
		})
	}
}

func TestRustTestFilesAreDropped(t *testing.T) {
	const lib = "mod a;\n#[cfg(test)]\nmod checks;\n#[cfg(test)]\n#[path = \"x/y.rs\"]\nmod z;\nmod inner;\n"
	tree := editFiles{
		"src/lib.rs": lib, "src/a.rs": "#[cfg(test)]\nmod cases;\n", "src/a/cases.rs": "1\n", "src/checks/mod.rs": "1\n",
		"src/checks/more.rs": "1\n", "src/x/y.rs": "1\n", "src/inner.rs": "#![cfg(test)]\n",
	}
	changes := editFiles{
		"src/lib.rs": lib + "#[cfg(test)]\nmod mine;\n", "src/mine.rs": "fn m() {}\n", "src/a/cases.rs": "2\n", "src/checks/mod.rs": "2\n",
		"src/checks/more.rs": "", "src/x/y.rs": "2\n", "src/inner.rs": "fn f() {}\n", "build.rs": "fn main() {}\n",
	}
	edit, check := CheckPatch(tree.fs(), tree.diff(t, changes), Rules{Language: "rust"})
	if check.Status != Fail || len(edit.Ignored) != len(changes) {
		t.Errorf("%+v; counts %v", check, edit.Paths())
	}
}

func TestABuildScriptUnderSrcIsDropped(t *testing.T) {
	tree := editFiles{"src/ring/Cargo.toml": "[package]\n", "src/ring/src/build.rs": "fn f() {}\n"}
	edit := tree.edit(t, editFiles{"src/ring/build.rs": "fn main() {}\n", "src/ring/src/build.rs": "fn g() {}\n"}, Rules{Language: "rust"})
	if !slices.Equal(edit.Ignored, []string{"src/ring/build.rs"}) || !slices.Equal(edit.Paths(), []string{"src/ring/src/build.rs"}) {
		t.Errorf("ignored %q; counts %q", edit.Ignored, edit.Paths())
	}
}

func TestRustTestsFollowAMovedModule(t *testing.T) {
	tree := editFiles{"src/a.rs": "fn f() {}\n#[test]\nfn t() { f() }\n"}
	edit := tree.edit(t, editFiles{"src/a.rs": "", "src/a/mod.rs": "fn f() { 1 }\n"}, Rules{Language: "rust"})
	if i := slices.Index(edit.Paths(), "src/a/mod.rs"); !strings.Contains(string(edit.kept.Changes[i].New.Data), "fn t()") {
		t.Errorf("got %s", edit.kept.Changes[i].New.Data)
	}
}

func TestRustGraftOntoItselfChangesNothing(t *testing.T) {
	words := strings.Fields("#[test] #[cfg(test)] #[ # pub fn mod impl use const a b ; , { } ( ) < > ] ! ///\n")
	rapid.Check(t, func(t *rapid.T) {
		src := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), " ")
		f := rust.Parse([]byte(src))
		if got, _ := rust.GraftTests(f, f, f, map[string]bool{}); string(got) != src {
			t.Fatalf("got %q", got)
		}
	})
}
