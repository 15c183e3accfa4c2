package differential

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

func TestAHandlerThatKeepsMoreIsFound(t *testing.T) {
	sources := map[string]string{
		"a.go": "package a\n\nfunc f(i int) (err error) {\n\tdefer func() {\n\t\tif r := recover(); r != nil {\n" +
			"\t\t\tif e, ok := r.(own); ok {\n\t\t\t\terr = e\n\t\t\t\treturn\n\t\t\t}\n\t\t\tpanic(r)\n\t\t}\n\t}()\n\treturn get(i)\n}\n",
		"a.cc": "int f(int i) {\n\ttry { check(i); }\n\tcatch (const Own &e) { log(e); throw; }\n\treturn get(i);\n}\n",
		"a.rs": "fn f(i: u8) -> u8 {\n    get(i);\n    match catch_unwind(|| run()) {\n        Ok(v) => v,\n        Err(e) => resume_unwind(e),\n    }\n}\n",
	}
	for _, c := range []struct{ path, from, to, want string }{
		{"a.go", "panic(r)", "err = bad", "a.go:5"},
		{"a.go", "r.(own)", "r.(error)", "a.go:5"},
		{"a.go", "panic(r)", "panic(r) // not ours", ""},
		{"a.go", "get(i)", "get(i - 1)", ""},
		{"a.cc", "throw;", "", "a.cc:3"},
		{"a.cc", "const Own &e", "const std::exception &e", "a.cc:3"},
		{"a.cc", "get(i)", "get(i - 1)", ""},
		{"a.rs", "resume_unwind(e)", "0", "a.rs:3"},
		{"a.rs", "get(i)", "get(i - 1)", ""},
	} {
		change := func(from, to string) []patch.Change {
			old := sources[c.path]
			return []patch.Change{{Path: c.path, Old: &patch.Blob{Data: []byte(old)}, New: &patch.Blob{Data: []byte(strings.Replace(old, from, to, 1))}}}
		}
		edit, l := change(c.from, c.to), lang.Of(c.path)
		if got := CatchesMore(l, edit, change("get(i)", "get(0)")); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.from, c.to, got, c.want)
		}
		if got := CatchesMore(l, edit, edit); got != "" {
			t.Errorf("%s to %s: got %q, though the reference does the same", c.from, c.to, got)
		}
	}
}
