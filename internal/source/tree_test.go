//go:build cgo

package source

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	sitter "github.com/smacker/go-tree-sitter"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line overrides this
		log.Fatal(err)
	}
	m.Run()
}

func mustParse(t *testing.T, l lang.Language, src string) *Tree {
	t.Helper()
	tree, err := Parse(l, []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestFunctions(t *testing.T) {
	for _, c := range []struct {
		language  lang.Language
		src, want string
	}{
		{lang.C, "int p(void);\nstatic char *f(int a) { return 0; }\nint (*g(void))(int) { return 0; }", "f g"},
		{lang.C, "int ZEXPORT f(int a) { return a; }\nint ZEXPORT g(z_streamp s) { return 1; }\nint ZEXPORT h() { return 1; }", "f g h"},
		{lang.C, "int f(a, b) int a; char *b; { return a; }", "f"},
		{lang.C, "int ZEXPORT f(a, b)\nz_streamp a;\nint (*b)();\n{ return 1; }\nlocal void g(s)\nstate *s;\n{ s->x = 1; }", "f g"},
		{lang.C, "API(char *) f(const item *i) { return 0; }\nstatic void * CDECL g(size_t n) { return 0; }", "f g"},
		{lang.C, "void f(void) { list_for_each(p, h) { use(p); } }\nint t[] = { 1 };", "f"},
		{lang.C, "void f(int x) { if (x) {}\n#if A\nelse if (y) { g(); }\n#endif\n}", "f"},
		{lang.CPP, "namespace ns { namespace { template <class T> struct Box { Box() : a(1) {} ~Box() {} int &get() const { return a; }" +
			" bool operator==(Box o) { return 1; } operator bool() { return 1; } }; } template <class T> void Box<T>::put() { [] {}(); } }",
			"ns::Box::Box ns::Box::~Box ns::Box::get ns::Box::operator== ns::Box::operator bool ns::Box::put"},
		{lang.Go, "package ring\nfunc New() { _ = func() {} }\nfunc (b *Buffer[T]) Put() {}\nfunc asm()\n", "ring.New ring.Buffer.Put"},
		{lang.Rust, "mod m { impl<T> Drop for Buffer<T> { fn drop(&mut self) { fn inner() {} } } } trait R { fn a(); fn b() {} } fn top() {}",
			"m::Buffer::drop m::Buffer::drop::inner R::b top"},
	} {
		var names []string
		for _, f := range mustParse(t, c.language, c.src).Functions() {
			names = append(names, f.Name)
			if body := f.Body.Text(); body[0] != '{' || f.Start >= f.Body.Start || f.End != f.Body.End {
				t.Errorf("%s is %q with body %q", f.Name, c.src[f.Start:f.End], body)
			}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.src, got, c.want)
		}
	}
}

func TestNodes(t *testing.T) {
	src := "int f(int a) {\n  if (a > 1) /* c */\n    return 2\n}\n"
	tree := mustParse(t, lang.C, src)
	at := strings.Index(src, "a > 1")
	n := tree.Covering(at, at+3)
	if n.Kind != "binary_expression" || n.Line() != 2 || n.HasError || n.Child("right").Text() != "1" || n.Parent.Field != "condition" {
		t.Errorf("covering node is %s %q on line %d", n.Kind, n.Text(), n.Line())
	}
	if op := n.Child("operator"); op.Named || op.Kind != ">" || op.Child("x").Child("y") != nil {
		t.Errorf("operator is %s", op.Kind)
	}
	statement := n.Parent.Parent
	if !statement.HasError || statement.EndLine() != 3 || len(statement.NamedChildren()) != 2 {
		t.Errorf("statement is %q", statement.Text())
	}
	if !slices.ContainsFunc(slices.Collect(statement.Preorder()), func(n *Node) bool { return n.Missing && n.Kind == ";" }) {
		t.Error("the semicolon is not marked missing")
	}
}

func TestLimits(t *testing.T) {
	if _, err := Parse(lang.C, make([]byte, MaxSize+1)); !errors.Is(err, ErrLimit) {
		t.Errorf("too large: %v", err)
	}
	if _, err := parse(lang.C, []byte(strings.Repeat("int a;", 1e5)), time.Microsecond); !errors.Is(err, ErrLimit) {
		t.Errorf("too slow: %v", err)
	}
	if root := mustParse(t, lang.C, "long b;").Root; root.HasError || root.End != 7 || len(root.Children) != 1 {
		t.Error("the parse that was cut short spoiled the next")
	}
	if _, err := Parse("java", nil); err == nil {
		t.Error("parsed an unknown language")
	}
	const depth = 50_000
	tree := mustParse(t, lang.C, "void f(void)"+strings.Repeat("{", depth)+strings.Repeat("}", depth))
	if len(tree.Functions()) != 1 || tree.Root.HasError {
		t.Error("deep nesting was misread")
	}
}

// libraryWalk describes the nodes through go-tree-sitter's own API.
func libraryWalk(t *rapid.T, l lang.Language, src string) (nodes []string) {
	root, err := sitter.ParseCtx(context.Background(), []byte(src), grammars[l]().language)
	if err != nil {
		t.Fatal(err)
	}
	cursor := sitter.NewTreeCursor(root)
	defer cursor.Close()
	for {
		n := cursor.CurrentNode()
		nodes = append(nodes, fmt.Sprint(n.Type(), cursor.CurrentFieldName(), n.StartByte(), n.EndByte(), n.IsNamed(), n.IsMissing(), n.ChildCount()))
		if cursor.GoToFirstChild() {
			continue
		}
		for !cursor.GoToNextSibling() {
			if !cursor.GoToParent() {
				return nodes
			}
		}
	}
}

func TestAnyTextGivesASoundTree(t *testing.T) {
	words := strings.Fields("int f ( ) { } ; : :: ~ , fn func impl struct operator if \" /* # \xff \x00 < > * a")
	rapid.Check(t, func(t *rapid.T) {
		l := rapid.SampledFrom([]lang.Language{lang.C, lang.CPP, lang.Go, lang.Rust}).Draw(t, "language")
		src := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), " ")
		tree, err := Parse(l, []byte(src))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for n := range tree.Root.Preorder() {
			got = append(got, fmt.Sprint(n.Kind, n.Field, n.Start, n.End, n.Named, n.Missing, len(n.Children)))
		}
		if want := libraryWalk(t, l, src); !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
		for n := range tree.Root.Preorder() {
			at := n.Start
			for _, c := range n.Children {
				if c.Parent != n || c.Start < at || c.End > n.End || c.HasError && !n.HasError {
					t.Fatalf("%s %q does not fit in %s %q", c.Kind, c.Text(), n.Kind, n.Text())
				}
				at = c.End
			}
		}
		for _, f := range tree.Functions() {
			if f.Start > f.Body.Start || f.Body.End > f.End {
				t.Fatalf("the body of %s is outside it", f.Name)
			}
		}
	})
}
