package transplant_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/transplant"
)

func ExampleCarry() {
	diff := "--- a/ring.c\n+++ b/ring.c\n@@ -2,3 +2,3 @@ int put(struct ring *r, int len)\n" +
		"   trace(r, len);\n-  if (len > r->room)\n+  if (len >= r->room)\n     return FULL;\n"
	later := fstest.MapFS{"ring.c": {Data: []byte("int put(struct ring *r, int n) {\n\ttrace(r, n);\n\tif (n > r->room)\n\t\treturn FULL;\n}\n")}}
	applied, err := transplant.Carry(later, []byte(diff), transplant.CarryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	text, _ := fs.ReadFile(applied.Tree, "ring.c")
	fmt.Printf("%s%s\n", text, applied.Placements[0])
	// Output:
	// int put(struct ring *r, int n) {
	// 	trace(r, n);
	// 	if (n >= r->room)
	// 		return FULL;
	// }
	// ring.c:3: renamed [len:n]
}

func ExampleReplace() {
	tree := fstest.MapFS{"ring.c": {Data: []byte("int put(void) {\n\tif( used>CAP ) // full\n\t\treturn -1;\n}\n")}}
	applied, err := transplant.Replace(tree, []transplant.Block{{Path: "ring.c", Search: "if (used > CAP)\n", Replace: "if (used >= CAP)\n"}})
	if err != nil {
		log.Fatal(err)
	}
	text, _ := fs.ReadFile(applied.Tree, "ring.c")
	fmt.Printf("%s%s\n", text, applied.Placements[0])
	// Output:
	// int put(void) {
	// 	if (used >= CAP) // full
	// 		return -1;
	// }
	// ring.c:2: tokens
}

const (
	put = `int put(struct ring *r, int len)
{
    int room = r->cap - r->used;
    trace("put", len);
    copy(r, len);
    r->used += len;
    return room;
}
`
	guard = "    if (len > room)\n        return -1;\n"
	// addGuard puts guard before the call of copy.
	addGuard = `--- a/ring.c
+++ b/ring.c
@@ -103,5 +103,7 @@ int put(struct ring *r, int len)
     int room = r->cap - r->used;
     trace("put", len);
+    if (len > room)
+        return -1;
     copy(r, len);
     r->used += len;
     return room;
`
)

var guarded = strings.Replace(put, "    copy", guard+"    copy", 1)

func treeOf(files ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = &fstest.MapFile{Data: []byte(files[i+1]), Mode: 0o644}
	}
	return tree
}

func read(tree fs.FS, name string) string {
	data, err := fs.ReadFile(tree, name)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Carrying a patch to a drifted tree must give the patched tree, drifted likewise.
func TestCarryFollowsDrift(t *testing.T) {
	twin := strings.ReplaceAll(put, "int put", "int push")
	for _, c := range []struct {
		name, path string
		method     transplant.Method
		drift      []string
	}{
		{"none", "ring.c", transplant.Exact, nil},
		{"CRLF and a byte order mark", "ring.c", transplant.Exact, []string{"\n", "\r\n", "int put", "\ufeffint put"}},
		{"tabs", "ring.c", transplant.Tokens, []string{"    ", "\t"}},
		{"two spaces and CRLF", "ring.c", transplant.Tokens, []string{"    ", "  ", "\n", "\r\n"}},
		{"comments and wrapping", "ring.c", transplant.Tokens, []string{"r->used;", "\n        r->used; /* free */"}},
		{"context", "ring.c", transplant.LessContext, []string{"r->cap - r->used", "space(r)", "return room", "return 0"}},
		{"a twin with the old context", "ring.c", transplant.LessContext, []string{"return room;\n}\n", "return 0;\n}\n" + twin}},
		{"renamed variables", "ring.c", transplant.Renamed, []string{"len", "count", "room", "space"}},
		{"renamed function", "ring.c", transplant.Moved, []string{"int put", "int ring_put"}},
		{"function made a wrapper", "ring.c", transplant.Moved, []string{"int put(", "int put(void) { return put_n(r, 1); }\nint put_n("}},
		{"moved file", "src/ring.c", transplant.Moved, nil},
		{"renamed file", "lib/buffer.c", transplant.Moved, []string{"    ", "\t"}},
	} {
		drift := strings.NewReplacer(c.drift...).Replace
		for _, reverse := range []bool{false, true} {
			from, to := put, guarded
			if reverse {
				from, to = to, from
			}
			for _, base := range []fs.FS{nil, treeOf("ring.c", from)} {
				name := fmt.Sprintf("%s (reverse %t, base %t)", c.name, reverse, base != nil)
				applied, err := transplant.Carry(treeOf(c.path, drift(from)), []byte(addGuard), transplant.CarryOptions{Reverse: reverse, Base: base})
				if err != nil {
					t.Errorf("%s: %v", name, err)
				} else if diff := cmp.Diff(drift(to), read(applied.Tree, c.path)); diff != "" || applied.Placements[0].Method != c.method {
					t.Errorf("%s: placed as %v, want %s\n%s", name, applied.Placements, c.method, diff)
				}
			}
		}
	}
}

func TestCarryRefuses(t *testing.T) {
	twin := strings.ReplaceAll(put, "int put", "int push")
	for _, c := range []struct {
		name, reason string
		places       int
		tree         fs.FS
	}{
		{"applied", "already applied", 1, treeOf("ring.c", guarded+twin)},
		{"rewritten, with a twin left", "fits nowhere", 1, treeOf("ring.c", "int put(void)\n{\n    return 0;\n}\n"+twin)},
		{"two copies", "fits 2 places", 2, treeOf("ring.c", put+put)},
		{"two files", "fits 2 places", 2, treeOf("a.c", put, "b.c", put)},
		{"code in between", "fits 2 places", 2, treeOf("ring.c", strings.Replace(put, "    copy", "    lock(r);\n    copy", 1))},
		{"commented out", "fits nowhere", 0, treeOf("ring.c", "/*\n"+put+"*/\n")},
		{"only in a test", "is gone", 0, treeOf("tests/copy.c", put)},
	} {
		_, err := transplant.Carry(c.tree, []byte(addGuard), transplant.CarryOptions{})
		if r, ok := errors.AsType[*transplant.Refusal](err); !ok || !strings.Contains(r.Reason, c.reason) || len(r.Places) != c.places {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

// This file is long enough for quadratic work to show.
func TestCarryAmongManyTwins(t *testing.T) {
	var twins strings.Builder
	for i := range 500 {
		twins.WriteString(strings.Replace(put, "put", fmt.Sprint("set", i), 1))
	}
	_, err := transplant.Carry(treeOf("ring.c", twins.String()), []byte(addGuard), transplant.CarryOptions{Base: treeOf("ring.c", strings.Repeat("\n", 100)+put+twins.String())})
	if _, ok := errors.AsType[*transplant.Refusal](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestCarryPrefersTheFunctionToALookAlike(t *testing.T) {
	tree := treeOf("ring.c", strings.ReplaceAll(put, "int put", "int push"), "put.c", put)
	applied, err := transplant.Carry(tree, []byte(addGuard), transplant.CarryOptions{})
	if err != nil || fmt.Sprint(applied.Changed) != "[put.c]" {
		t.Errorf("got %+v, %v", applied, err)
	}
}

func TestReplace(t *testing.T) {
	type blocks = []transplant.Block
	for _, c := range []struct {
		name, path, text string
		blocks           blocks
		want             string // the text, or part of the error
	}{
		{"a swap", "a.c", "a(1);\nb(2);\n", blocks{{Search: "a(1);\n", Replace: "b(2);\n"}, {Search: "b(2);\n", Replace: "a(1);\n"}}, "b(2);\na(1);\n"},
		{"overlap", "a.c", "a(1);\nb(2);\n", blocks{{Search: "a(1);\nb(2);\n"}, {Search: "b(2);\n"}}, "overlaps"},
		{"whole words", "a.c", "if (len > n || n>CAP)\n", blocks{{Search: "n > CAP", Replace: "n >= CAP"}}, "if (len > n || n >= CAP)\n"},
		{"twice on its line", "a.c", "if (n > CAP) f(n > CAP);\n", blocks{{Search: "n > CAP", Replace: "n >= CAP", Line: 1}}, "fits 2 places"},
		{"context that ends within a line", "a.c", "\tf(a,b);\n\tg(c);\n", blocks{{Before: "  ", Search: "f(a, b);\n", Replace: "h(a);\n", After: "  g(c);\n"}}, "\th(a);\n\tg(c);\n"},
		{"a literal left open", "a.c", "f(a,b);\ng(c);\n", blocks{{Search: "f(a, b);\n", Replace: "\"q\\\n", After: "// d\n"}}, "fits nowhere"},
		{"a stale comment", "a.c", "/* newer */\nf(x);\n", blocks{{Search: "/* new */\nf(x);\n", Replace: "/* old */\nf(x);\n"}}, "/* newer */\nf(x);\n"},
		{"a comment that fits", "a.c", "/* new */\nf(x);\n", blocks{{Search: "/* new */\n", Replace: "/* old */\n"}}, "/* old */\nf(x);\n"},
		{"a line comment cannot swallow code", "a.c", "f(x); g(y);\n", blocks{{Search: "f(x);\n", Replace: "h(x); // why\n"}}, "h(x); g(y);\n"},
		{"the body of a new if", "a.c", "void f(void) {\n  if (b)\n    drop(p, q);\n  c();\n}\n", blocks{{Function: "f", Before: "  a();\n", Search: "  drop(p, q);\n", After: "  c();\n"}}, "fits nowhere"},
		{"a Go method", "a.go", "func (r *R) A() {\n\tf(x)\n}\n\nfunc (r *R) B(v interface{}) {\n\tf(x)\n}\n", blocks{{Function: "B", Search: "\tf(x)\n"}}, "func (r *R) A() {\n\tf(x)\n}\n\nfunc (r *R) B(v interface{}) {\n}\n"},
		{"a Rust method", "a.rs", "impl R {\n fn a() { f(x); }\n fn b<T>(v: [T; 2]) { f(x); }\n}\n", blocks{{Function: "b", Search: "f(x)", Replace: "g(x)"}}, "impl R {\n fn a() { f(x); }\n fn b<T>(v: [T; 2]) { g(x); }\n}\n"},
		{"a C++ constructor", "a.cc", "namespace n {\nvoid a() { f(x); }\nB::B() : m(1) { f(x); }\n}\n", blocks{{Function: "B", Search: "f(x)", Replace: "g(x)"}}, "namespace n {\nvoid a() { f(x); }\nB::B() : m(1) { g(x); }\n}\n"},
		{"layout counts outside code", "Makefile", "all:\n\tcc a.c\n", blocks{{Search: "  cc a.c\n", Replace: "  cc b.c\n"}}, "fits nowhere"},
		{"nothing to find", "a.c", "f(x);\n", blocks{{Replace: "g(x);\n"}}, "no text to search for"},
		{"a path outside", "../a.c", "", blocks{{Search: "x"}}, "within the tree"},
	} {
		for i := range c.blocks {
			c.blocks[i].Path = c.path
		}
		applied, err := transplant.Replace(treeOf(strings.TrimPrefix(c.path, "../"), c.text), c.blocks)
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.name, err)
		} else if err == nil && read(applied.Tree, c.path) != c.want {
			t.Errorf("%s: got %q", c.name, read(applied.Tree, c.path))
		}
	}
}

func TestCarrySeriesAndWholeFiles(t *testing.T) {
	last := strings.Replace(guarded, "-1", "-EFULL", 1)
	second, err := transplant.Diff(treeOf("ring.c", guarded, "old.h", "int a;\n"), treeOf("ring.c", last, "new.h", "int b;\n"))
	if err != nil {
		t.Fatal(err)
	}
	series := append([]byte(addGuard), second...)
	applied, err := transplant.Carry(treeOf("ring.c", put, "old.h", "int a;\n"), series, transplant.CarryOptions{})
	if err != nil || read(applied.Tree, "ring.c") != last || fmt.Sprint(applied.Changed) != "[new.h old.h ring.c]" {
		t.Errorf("got %+v, %v", applied, err)
	}
	if _, err := transplant.Blocks(series, transplant.CarryOptions{}); err == nil {
		t.Error("Blocks lost a created file in silence")
	}
	blocks, err := transplant.Blocks([]byte(addGuard), transplant.CarryOptions{Reverse: true})
	if err != nil || len(blocks) != 1 || blocks[0].Search != guard || blocks[0].Function != "put" || blocks[0].Line != 105 {
		t.Errorf("got %+v, %v", blocks, err)
	}
}

func TestCarryMakesWholeFilesWhereTheTreeHasMoved(t *testing.T) {
	base := treeOf("lib/ring.c", put, "lib/old.h", "int a;\n")
	diff, err := transplant.Diff(base, treeOf("lib/ring.c", guarded, "lib/new.h", "int b;\n"))
	if err != nil {
		t.Fatal(err)
	}
	applied, err := transplant.Carry(treeOf("v2/lib/ring.c", put, "v2/lib/old.h", "int a;\n"), diff, transplant.CarryOptions{Base: base})
	if err != nil || fmt.Sprint(applied.Changed) != "[v2/lib/new.h v2/lib/old.h v2/lib/ring.c]" {
		t.Errorf("got %+v, %v", applied, err)
	}
}

func TestCarryLeavesSkippedFilesAlone(t *testing.T) {
	opts := transplant.CarryOptions{Skip: func(path string) bool { return path == "copy.c" }}
	if applied, err := transplant.Carry(treeOf("copy.c", put), []byte(addGuard), opts); err == nil {
		t.Errorf("followed the code into %v", applied.Changed)
	}
	rename := func(from, to string) string {
		return fmt.Sprintf("diff --git a/%s b/%s\nrename from %[1]s\nrename to %[2]s\n", from, to) +
			strings.NewReplacer("a/ring.c", "a/"+from, "b/ring.c", "b/"+to).Replace(addGuard)
	}
	series := rename("copy.c", "b.c") + rename("b.c", "c.c") + strings.ReplaceAll(addGuard, "ring.c", "c.c")
	applied, err := transplant.Carry(treeOf("copy.c", put, "other.c", put), []byte(series), opts)
	if err != nil || len(applied.Changed) > 0 || fmt.Sprint(applied.Skipped) != "[b.c c.c copy.c]" {
		t.Errorf("got %+v, %v", applied, err)
	}
}

func TestCarryOnItsOwnTreeIsApply(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"int f(void)\n", "int g(int a) {\n", "{\n", "}\n", "\n", "  a++;\n", "  b = h(a);\n", "  /* c */\n", "#define A \\\n", "#if B\n", "#endif\n", "/*\n", " */\n"}), 1, 25)
	rapid.Check(t, func(t *rapid.T) {
		before, after := treeOf("a.c", strings.Join(lines.Draw(t, "before"), "")), treeOf("a.c", strings.Join(lines.Draw(t, "after"), ""))
		diff, err := transplant.Diff(before, after)
		if err != nil || len(diff) == 0 {
			return
		}
		for _, base := range []fs.FS{nil, before} {
			applied, err := transplant.Carry(before, diff, transplant.CarryOptions{Base: base})
			if err != nil && base == nil && strings.Contains(err.Error(), "already applied") {
				continue // a line repeated at the end of a file
			}
			if err != nil || read(applied.Tree, "a.c") != read(after, "a.c") {
				t.Fatalf("base %t: %v\n%s", base != nil, err, diff)
			}
		}
		// On any other text it may refuse, but only by blaming the patch.
		_, err = transplant.Carry(treeOf("a.c", strings.Join(lines.Draw(t, "other"), "")), diff, transplant.CarryOptions{})
		if _, misfit := errors.AsType[*transplant.PatchError](err); err != nil && !misfit {
			t.Fatal(err)
		}
	})
}

// Both pieces are numbered against the original, and only the line tells the three functions apart.
func TestCarryRepeatedHeader(t *testing.T) {
	body := "(int n)\n{\n\tprepare();\n\tcopy(n);\n\tfinish();\n}\n"
	file := "int one" + body + "int two" + body + "int three" + body
	helper := "/* Says whether n fits. */\nstatic int small(int n)\n{\n\treturn n < 8;\n}\n\n"
	diff := "--- a/a.c\n+++ b/a.c\n@@ -1,2 +1,8 @@\n+" + strings.ReplaceAll(helper[:len(helper)-1], "\n", "\n+") + "\n int one(int n)\n {\n" +
		"--- a/a.c\n+++ b/a.c\n@@ -15,3 +21,4 @@\n \tprepare();\n+\tcheck(n);\n \tcopy(n);\n \tfinish();\n"
	applied, err := transplant.Carry(treeOf("a.c", file), []byte(diff), transplant.CarryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := helper + "int one" + body + "int two" + body + "int three" + strings.Replace(body, "\tcopy", "\tcheck(n);\n\tcopy", 1)
	if got := read(applied.Tree, "a.c"); got != want {
		t.Errorf("got\n%s", got)
	}
}
