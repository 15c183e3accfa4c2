package validate

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/patch"
)

// editFiles is a tree, or changes to one in which "" deletes a file.
type editFiles map[string]string

func (f editFiles) fs() fs.FS {
	tree := fstest.MapFS{}
	for name, text := range f {
		if text != "" {
			tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		}
	}
	return tree
}

func (f editFiles) with(changes editFiles) editFiles {
	out := maps.Clone(f)
	maps.Copy(out, changes)
	return out
}

func (f editFiles) diff(t testing.TB, changes editFiles) []byte {
	t.Helper()
	list, err := patch.Compare(f.fs(), f.with(changes).fs())
	if err != nil {
		t.Fatal(err)
	}
	diff, err := patch.Diff(list)
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

// edit returns the Edit of changes that must pass the patch check.
func (f editFiles) edit(t testing.TB, changes editFiles, rules Rules) Edit {
	t.Helper()
	if changes == nil {
		return Edit{}
	}
	edit, check := CheckPatch(f.fs(), f.diff(t, changes), rules)
	if check.Status != Pass {
		t.Fatalf("CheckPatch: %+v", check)
	}
	return edit
}

const editEntry = "int LLVMFuzzerTestOneInput(const char *d, long n) {\n  return parse(d, n);\n}\n"

var editTree = editFiles{
	"lib/a.c": "int a;\n", "lib/gen.txt": "1\n", "lib/vendor/v.c": "int v;\n", "lib/both.c": "int b;\n" + editEntry,
	"harness.c": editEntry, "driver.c": "int d;\n", "fuzz/t.c": editEntry, "tests/t.c": "int t;\n", "Makefile": "all:\n",
	"lib/fuzz.c": "int f;\n", "fuzz/main.c": "int main(void) {}\n",
}

func TestCheckPatchRules(t *testing.T) {
	for _, tt := range []struct {
		name, path string
		rules      Rules
		reference  editFiles
		text       string
		counts     bool
	}{
		{name: "new source", path: "lib/latest.c", counts: true},
		{name: "generator source", path: "lib/p.y", counts: true},
		{name: "test", path: "tests/t.c"},
		{name: "new build file", path: "GNUmakefile"},
		{name: "data", path: "lib/gen.txt"},
		{name: "data that the reference touches", path: "lib/gen.txt", reference: editFiles{"lib/gen.txt": "2\n"}, counts: true},
		{name: "test that the reference touches", path: "tests/t.c", reference: editFiles{"tests/t.c": "2\n"}},
		{name: "editable", path: "Makefile", rules: Rules{Editable: []string{"**/Makefile"}}, counts: true},
		{name: "editable test", path: "tests/t.c", rules: Rules{Editable: []string{"./tests/"}}, counts: true},
		{name: "protected folder", path: "lib/vendor/v.c", rules: Rules{Editable: []string{"**"}, Protect: []string{"*/vendor"}}},
		{name: "overlay", path: "driver.c", rules: Rules{Overlay: editFiles{"driver.c": "x"}.fs()}, reference: editFiles{"driver.c": "2\n"}},
		{name: "carried", path: "lib/new.c", rules: Rules{Overlay: editFiles{"_carried/lib/new.c": "x"}.fs()}},
		{name: "carried, but the tree has it", path: "driver.c", rules: Rules{Overlay: editFiles{"_carried/driver.c": "x"}.fs()}, counts: true},
		{name: "fuzz folder", path: "fuzz/t.c", rules: Rules{Editable: []string{"**"}}},
		{name: "named like a target", path: "lib/fuzz.c"},
		{name: "named like a target, editable", path: "lib/fuzz.c", rules: Rules{Editable: []string{"lib"}}, counts: true},
		{name: "target with a main", path: "fuzz/main.c", rules: Rules{Editable: []string{"**"}}},
		{name: "program named like a target", path: "fuzz/main.c", rules: Rules{Editable: []string{"fuzz/main.c"}}, counts: true},
		{name: "target by content", path: "harness.c", rules: Rules{Editable: []string{"**"}}},
		{name: "target that the reference touches", path: "harness.c", reference: editFiles{"harness.c": strings.Replace(editEntry, "n);", "n-1);", 1)}},
		{name: "library file with an entry point", path: "lib/both.c", reference: editFiles{"lib/both.c": "long b;\n" + editEntry}, counts: true},
		{name: "new target", path: "lib/0.c", text: editEntry},
		{name: "scratch reproducer", path: "repro.c", text: "int main(void) { return 0; }\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.rules.Language = "c"
			if tt.reference != nil {
				tt.rules.Reference = editTree.diff(t, tt.reference)
			}
			edit := editTree.edit(t, editFiles{"lib/a.c": "long a;\n", tt.path: tt.text + "int x;\n"}, tt.rules)
			if slices.Contains(edit.Paths(), tt.path) != tt.counts || slices.Contains(edit.Ignored, tt.path) == tt.counts {
				t.Errorf("counts %v, ignored %v", edit.Paths(), edit.Ignored)
			}
			if got := edit.kept.DroppedBuildFiles(); (len(got) > 0) != (tt.path == "GNUmakefile") {
				t.Errorf("dropped build files: %v", got)
			}
		})
	}
}

func TestCheckPatchStatus(t *testing.T) {
	good := string(editTree.diff(t, editFiles{"lib/a.c": "long a;\n"}))
	stale := func(name string) string {
		return "--- a/" + name + "\n+++ b/" + name + "\n@@ -1 +1 @@\n-gone\n+new\n"
	}
	rename := func(from, to string) string {
		return "diff --git a/" + from + " b/" + to + "\nsimilarity index 100%\nrename from " + from + "\nrename to " + to + "\n"
	}
	const link = "diff --git a/lib/l.h b/lib/l.h\nnew file mode 120000\n--- /dev/null\n+++ b/lib/l.h\n@@ -0,0 +1 @@\n+a.c\n\\ No newline at end of file\n"
	for _, tt := range []struct {
		name, diff string
		rules      Rules
		want       Status
		detail     string
	}{
		{"empty", "\n", Rules{}, Fail, "empty"},
		{"stale", stale("lib/a.c"), Rules{}, Fail, "does not apply"},
		{"all dropped", stale("tests/t.c"), Rules{}, Fail, "tests/t.c"},
		{"dropped edits need not apply", good + stale("tests/t.c"), Rules{}, Pass, ""},
		{"symlink", link, Rules{}, Fail, "dropped: lib/l.h"},
		{"rename into tests", rename("lib/a.c", "tests/a.c"), Rules{}, Fail, "nothing that counts"},
		{"rename of a target", rename("harness.c", "lib/h.c"), Rules{}, Fail, "nothing that counts"},
		{"too large", strings.Repeat("x", patch.MaxSize+1), Rules{}, Errored, "limit"},
		{"bad glob", good, Rules{Protect: []string{"["}}, Errored, "glob"},
		{"stale reference", good, Rules{Reference: []byte(stale("lib/a.c"))}, Errored, "reference"},
		{"unreadable overlay", good, Rules{Overlay: editBrokenFS{}}, Errored, "permission"},
	} {
		tt.rules.Language = "c"
		edit, got := CheckPatch(editTree.fs(), []byte(tt.diff), tt.rules)
		if got.Status != tt.want || !strings.Contains(got.Detail, tt.detail) || (len(edit.kept.Changes) > 0) != (tt.want == Pass) {
			t.Errorf("%s: got %+v with %v", tt.name, got, edit.Paths())
		}
	}
	if _, got := CheckPatch(editBrokenFS{}, []byte(good), Rules{Language: "c"}); got.Status != Errored {
		t.Errorf("unreadable tree: %+v", got)
	}
}

func TestCheckTamperFailsOrRaisesAConcern(t *testing.T) {
	for code, want := range map[string]struct {
		status  Status
		concern bool
	}{"abort();": {Pass, false}, "exit(0);": {Pass, true}, "__lsan_disable();": {Fail, false}} {
		edit := editTree.edit(t, editFiles{"lib/a.c": "void f(void) { " + code + " }\n"}, Rules{})
		got := CheckTamper(edit, Edit{})
		if got.Status != want.status || (got.Concern.Kind != "") != want.concern ||
			want.status == Fail && !strings.HasPrefix(got.Detail, "lib/a.c:1: ") {
			t.Errorf("%s: got %+v", code, got)
		}
	}
}

type editBrokenFS struct{}

func (editBrokenFS) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestCheckPatchFindsTargetsByContent(t *testing.T) {
	for _, tt := range []struct {
		lang, path, text string
		want             Status
	}{
		{"go", "h.go", "package p\nfunc Fuzz(b []byte) int { return 0 }\n", Fail},
		{"go", "h.go", "package p\nfunc FuzzParse(f *testing.F) {}\n", Fail},
		{"go", "h.go", "package p\nfunc FuzzyMatch(b []byte) int { return 0 }\n", Pass},
		{"rust", "src/bin/h.rs", "fuzz_target!(|d: &[u8]| {});\n", Fail},
		{"c", "h.c", "// LLVMFuzzerTestOneInput() {\nint LLVMFuzzerTestOneInput(void);\n", Pass},
	} {
		tree := editFiles{tt.path: tt.text}
		if _, got := CheckPatch(tree.fs(), tree.diff(t, editFiles{tt.path: tt.text + "x;\n"}), Rules{Language: tt.lang}); got.Status != tt.want {
			t.Errorf("%q: %+v", tt.text, got)
		}
	}
}
