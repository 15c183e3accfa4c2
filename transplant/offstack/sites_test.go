package offstack_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/offstack"
)

type files map[string]string

func (f files) tree() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

// edit returns the diff that replaces, in whichever files hold it, each old text with the new one after it.
func (f files) edit(t rapid.TB, pairs ...string) []byte {
	t.Helper()
	after := maps.Clone(f)
	for name, text := range f {
		after[name] = strings.NewReplacer(pairs...).Replace(text)
	}
	return f.diff(t, after)
}

func (f files) diff(t rapid.TB, after files) []byte {
	t.Helper()
	diff, err := transplant.Diff(f.tree(), after.tree())
	if err != nil || len(diff) == 0 {
		t.Fatalf("the edit made no diff: %v", err)
	}
	return diff
}

var projects = map[string]files{
	"c": {
		"ring.h": `#ifndef RING_H
#define RING_H
#define SIZE 8
#define LAST (SIZE - 1)
typedef unsigned char pos;
typedef struct { int head; int tail; char name[SIZE]; } ring;
typedef struct { int head; } list;
enum { IDLE, BUSY, DONE };
extern int limit;
int put(ring *r);
#endif
`,
		"ring.c": `#include "ring.h"
int limit = 3;
static int count = 1;
REGISTER(ring, 1);
// Adds one.
int put(ring *r) {
	r->head++;
	return count;
}
int wrap(int n) { return n & LAST; }
int label(ring *r) { return r->name[0]; }
int drain(ring *r) { int count = 2; return r->tail + count; }
#ifdef FAST
int state(void) { return IDLE; }
#endif
int done(int tail) { return tail == DONE; }
`,
		"other.c":           "#include \"ring.h\"\nstatic int count;\nint full(pos p) { return p + count > limit; }\n",
		"tests/ring_test.c": "int main(void) { return LAST + 100; }\n",
		"fuzz/target.c":     "int LLVMFuzzerTestOneInput(void) { return SIZE + 100; }\n",
	},
	"cpp": {
		"box.h": `namespace ns {
class NS_API Box {
 public:
  int get() const { return size_; }
  int get(int at) const { return at + 1; }
  void grow(int by = 4);
 private:
  short size_;
};
template <typename T> T twice(T x) { return x * 2; }
}
`,
		"box.cc": "#include \"box.h\"\nvoid ns::Box::grow(int by) { size_ += by; }\nint use(ns::Box b) { int size_ = 0; b.grow(); return size_; }\n",
	},
	"go": {
		"ring/ring.go": `package ring

import "fmt"

const (
	Idle = iota
	Busy
)

var limit = 3

type Ring struct {
	head uint8
	tail int
}

func New() *Ring { return &Ring{head: 1} }

func (r *Ring) Put() { func() { r.head += 2 }() }

func Full(n int) bool { return n > limit }

func Show() { limit := 1; fmt.Print(limit, Idle) }
`,
		"ring/ring_test.go": "package ring\n\nfunc TestFull() { Full(limit) }\n",
		"app/app.go":        "package app\n\nvar limit = 9\n\nfunc Run() int { return ring.Busy + limit }\n",
	},
	"rust": {
		"src/lib.rs": `use std::fmt;
const LIMIT: usize = 3;
macro_rules! clamp { ($x:expr) => { $x.min(7) }; }
pub struct Ring { head: u8, tail: usize }
impl Ring {
    pub fn new(head: u8) -> Self { Self { head, tail: 0 } }
    #[inline]
    pub fn put(&mut self) { self.head += 1; }
    pub fn full(&self) -> bool { clamp!(self.tail) > LIMIT }
}
#[cfg(test)]
mod tests {
    #[test]
    fn limit() { assert_eq!(LIMIT, 33); }
}
`,
	},
}

func describe(m offstack.Mapping) string {
	var parts []string
	for _, s := range m.Sites {
		parts = append(parts, strings.TrimSuffix(s.Function+" via "+strings.Join(s.Via, "+"), " via "))
	}
	for _, name := range m.Unmapped {
		parts = append(parts, "unmapped "+name)
	}
	return strings.Join(parts, "; ")
}

func TestMap(t *testing.T) {
	for _, c := range []struct{ language, name, old, new, want string }{
		{"c", "statement", "r->head++", "r->head--", "put"},
		{"c", "pure insertion", "\treturn count;", "\tcheck();\n\treturn count;", "put"},
		{"c", "comment", "Adds one.", "Adds an entry.", ""},
		{"c", "layout", "\tr->head++;\n", "  r -> head ++ ;\r\n\n", ""},
		{"c", "tests and fuzz targets", "+ 100", "+ 101", ""},
		{"c", "new function between two", "int label", "static int helper(void) { return 1; }\nint label", ""},
		{"c", "removed function", "int wrap(int n) { return n & LAST; }\n", "", "wrap"},
		{"c", "macro through a macro and a field", "SIZE 8", "SIZE 16", "wrap via macro SIZE; label via macro SIZE"},
		{"c", "macro that an #if tests", "#define LAST", "#define FAST\n#define LAST", "state via macro FAST"},
		{"c", "macro that is redefined", "int put(ring *r);", "int put(ring *r);\n#undef LAST\n#define LAST 3", "wrap via macro LAST"},
		{"c", "condition", "#ifdef FAST", "#ifndef FAST", "state"},
		{"c", "type", "unsigned char pos", "unsigned pos", "full via type pos"},
		{"c", "field, not a parameter of its name", "int tail; char", "long tail; char", "drain via field tail"},
		{"c", "field that another struct has too", "{ int head; int", "{ long head; int", "put via field head"},
		{"c", "padding", "int tail; char", "int tail; int pad; char", "put via type ring; label via type ring; drain via type ring"},
		{"c", "order of fields", "int head; int tail;", "int tail; int head;", "put via type ring; label via type ring; drain via type ring"},
		{"c", "global", "limit = 3", "limit = 4", "full via global limit"},
		{"c", "static, not another file's or a local", "count = 1", "count = 0", "put via global count"},
		{"c", "constant that is shifted", "BUSY, DONE", "BUSY, WAIT, DONE", "done via constant DONE"},
		{"c", "constant at the end", "BUSY, DONE", "BUSY, DONE, WAIT", ""},
		{"c", "include", "#include \"ring.h\"\nint limit", "#include <stdio.h>\n#include \"ring.h\"\nint limit", ""},
		{"c", "macro call outside a function", "REGISTER(ring, 1)", "REGISTER(ring, 2)", "unmapped ring.c"},
		{"cpp", "overload", "at + 1", "at + 2", "ns::Box::get"},
		{"cpp", "template", "x * 2", "x * 3", "ns::twice"},
		{"cpp", "member without this", "short size_", "int size_", "ns::Box::grow via field size_; ns::Box::get via field size_"},
		{"cpp", "default argument", "by = 4", "by = 8", "ns::Box::grow via declaration grow; use via declaration grow"},
		{"go", "closure", "+= 2", "+= 3", "ring.Ring.Put"},
		{"go", "field", "head uint8", "head uint16", "ring.New via field head; ring.Ring.Put via field head"},
		{"go", "variable, not another package's or a local", "limit = 3", "limit = 4", "ring.Full via global limit"},
		{"go", "iota", "\tBusy\n", "\tWait\n\tBusy\n", "app.Run via global Busy"},
		{"go", "import and new variable", "import \"fmt\"\n", "import (\n\t\"errors\"\n\t\"fmt\"\n)\n\nvar errFull = errors.New(\"full\")\n", ""},
		{"rust", "method", "+= 1", "+= 2", "Ring::put"},
		{"rust", "attribute", "#[inline]", "#[cold]", "Ring::put"},
		{"rust", "constant", "usize = 3", "usize = 4", "Ring::full via global LIMIT"},
		{"rust", "macro", "min(7)", "min(6)", "Ring::full via macro clamp"},
		{"rust", "field", "{ head: u8, tail", "{ head: u16, tail", "Ring::new via field head; Ring::put via field head"},
		{"rust", "test module", "33", "34", ""},
		{"rust", "new impl", "#[cfg(test)]", "impl Drop for Ring { fn drop(&mut self) {} }\n#[cfg(test)]", ""},
	} {
		t.Run(c.language+"/"+c.name, func(t *testing.T) {
			p := projects[c.language]
			m, err := offstack.Map(p.tree(), p.edit(t, c.old, c.new), c.language)
			if got := describe(m); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestMapFieldWithItsUsers(t *testing.T) {
	p := projects["c"]
	m, err := offstack.Map(p.tree(), p.edit(t, "int tail; char", "int tail; int used; char", "r->head++", "r->used = r->head++"), "c")
	if got := describe(m); err != nil || got != "put" {
		t.Errorf("got %q, %v; want only put", got, err)
	}
}

func TestMapMovedFile(t *testing.T) {
	before := files{"a.c": "int f(void) { return 1; }\nint g(void) { return 2; }\n"}
	after := files{"src/b.c": "int f(void) { return 1; }\nint g(void) { return 3; }\n"}
	m, err := offstack.Map(before.tree(), before.diff(t, after), "")
	if diff := cmp.Diff([]offstack.Site{{Function: "g", File: "a.c", Line: 2}}, m.Sites); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMapLongEnumeration(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "\tE%d = %[1]d,\n", i)
	}
	p := files{"a.c": "enum e {\n" + text.String() + "};\nint f(void) { return E4999; }\n"}
	m, err := offstack.Map(p.tree(), p.edit(t, "= 4999,", "= 0,"), "c")
	if got := describe(m); err != nil || got != "f via constant E4999" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMapRefuses(t *testing.T) {
	p := projects["c"]
	diff := p.edit(t, "r->head++", "r->head--")
	if _, err := offstack.Map(p.tree(), diff, "java"); err == nil || !strings.Contains(err.Error(), "java") {
		t.Errorf("unknown language: %v", err)
	}
	_, err := offstack.Map(files{"ring.c": "int x;\n"}.tree(), diff, "c")
	if err == nil || !strings.Contains(err.Error(), "ring.c") {
		t.Errorf("patch that does not fit: %v", err)
	}
}

// Whatever the layout, the sites are exactly the functions whose code was changed.
func TestMapFindsChangedFunctions(t *testing.T) {
	shapes := map[string][3]string{
		"c":    {"a.c", "", "int f%d(void) {%sreturn %d; }\n"},
		"cpp":  {"a.cc", "", "template <class T> T f%d() {%sreturn %d; }\n"},
		"go":   {"a.go", "package a\n", "func f%d() int {%sreturn %d }\n"},
		"rust": {"a.rs", "", "fn f%d() -> u8 {%s%d }\n"},
	}
	gap := rapid.SampledFrom([]string{" ", "\n\t", "\r\n", " /* } */ ", " // {\n"})
	rapid.Check(t, func(t *rapid.T) {
		language := rapid.SampledFrom([]string{"c", "cpp", "go", "rust"}).Draw(t, "language")
		shape := shapes[language]
		before, after := shape[1], shape[1]+"// patched\n"
		var want, got []string
		for i, change := range rapid.SliceOfN(rapid.IntRange(0, 1), 1, 6).Draw(t, "changes") {
			before += fmt.Sprintf(shape[2], i, gap.Draw(t, "before"), 0)
			after += fmt.Sprintf(shape[2], i, gap.Draw(t, "after"), change)
			if change > 0 {
				want = append(want, fmt.Sprint("f", i))
			}
		}
		p := files{shape[0]: before}
		m, err := offstack.Map(p.tree(), p.diff(t, files{shape[0]: after}), language)
		for _, s := range m.Sites {
			got = append(got, strings.TrimPrefix(s.Function, "a."))
		}
		if err != nil || !cmp.Equal(got, want) || len(m.Unmapped) > 0 {
			t.Fatalf("got %v, %v; want %v", m, err, want)
		}
	})
}

func TestTouches(t *testing.T) {
	at := func(function, file string, line int) *crash.Report {
		return &crash.Report{Frames: []crash.Frame{{Function: "memcpy"}, {Function: function, File: file, Line: line}}}
	}
	for _, c := range []struct {
		language, name, old, new string
		report                   *crash.Report
		want                     bool
		err                      error
	}{
		{"c", "on the stack", "r->head++", "r->head--", at("put", "/src/ring.c", 7), true, nil},
		{"c", "off it", "r->head++", "r->head--", at("wrap", "/src/ring.c", 10), false, nil},
		{"c", "lines of another version", "r->head++", "r->head--", at("wrap", "/src/ring.c", 7), false, nil},
		{"c", "no file", "r->head++", "r->head--", at("put.part.0", "", 0), true, nil},
		{"c", "same name in another file", "r->head++", "r->head--", at("put", "/src/other.c", 3), false, nil},
		{"c", "renamed by a macro", "r->head++", "r->head--", at("ring_put", "../ring.c", 7), true, nil},
		{"c", "through a macro", "SIZE 8", "SIZE 9", at("wrap", "ring.c", 10), true, nil},
		{"c", "unmapped", "ring, 1", "ring, 2", at("put", "ring.c", 7), false, offstack.ErrUnmapped},
		{"c", "no report", "SIZE 8", "SIZE 9", nil, false, offstack.ErrNoStack},
		{"c", "not symbolized", "SIZE 8", "SIZE 9", at("", "", 0), false, offstack.ErrNoStack},
		{"cpp", "overload", "at + 1", "at + 2", at("ns::Box::get(int) const", "/src/box.h", 5), true, nil},
		{"cpp", "other overload", "at + 1", "at + 2", at("ns::Box::get() const", "/src/box.h", 4), false, nil},
		{"go", "wrapper of a go statement", "+= 2", "+= 3", at("ring.(*Ring).Put.gowrap1", "/src/ring/ring.go", 19), false, offstack.ErrNoStack},
		{"go", "closure", "+= 2", "+= 3", at("example.com/x/ring.(*Ring).Put.func1", "/src/ring/ring.go", 19), true, nil},
		{"go", "a dependency's file", "+= 2", "+= 3", at("container/ring.(*Ring).Next", "/go/src/container/ring/ring.go", 19), false, nil},
		{"rust", "method", "+= 1", "+= 2", at("ring::Ring::put", "./src/lib.rs", 8), true, nil},
	} {
		t.Run(c.language+"/"+c.name, func(t *testing.T) {
			p := projects[c.language]
			got, err := offstack.Touches(p.tree(), p.edit(t, c.old, c.new), c.language, c.report)
			if got != c.want || !errors.Is(err, c.err) {
				t.Errorf("got %v, %v; want %v, %v", got, err, c.want, c.err)
			}
		})
	}
}
