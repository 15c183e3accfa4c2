package source

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestDefinitions(t *testing.T) {
	for _, c := range []struct {
		language  lang.Language
		src, want string // | is a newline; each function is given with what stands last in its body
	}{
		{lang.C, "#if A|int f(int a) {|#else|int f(long a) {|#endif|1 } int g() { 2 }", "f:1 g:2"},
		{lang.C, "void f() {|#if 0|if (x) {|#endif|1 } void g() {|#if A|if (a) {|#else|if (b) {|#endif|} 2 }", "f:1 g:2"},
		{lang.C, "#if A|int f() { 1 }|#else|int f() { 2 }|#endif|#define G() {|int g() { 3 }", "f:1 f:2 g:3"},
		{lang.C, "#if A|struct a {|#else|struct b {|#endif|int x; }; int f() { 1 }", "f:1"},
		{lang.C, "struct ALIGNED(8) s { int x; }; DECLARE(t) { int y; }; int t[] = { 1 }; int (f)(void) { 2 }", "f:2"},
		{lang.CPP, "class API A : B { public: A() : x{1}, y(2) { 1 } int f() const noexcept(true) LOCKS(m) { 2 } };", "A::A:1 A::f:2"},
		{lang.CPP, "namespace a::b { template <> void f<int>(int x = {}) { 1 } struct L<K>::N { int operator()() { 2 } }; }",
			"a::b::f:1 a::b::L::N::operator():2"},
		{lang.Go, "package p|var f = func() { 0 }|type T struct{ g func() }|func (*T) h(struct{}) interface{ m() } { 1 }", "p.T.h:1"},
		{lang.Rust, "#![a] impl<T: A<B>> x::R for u8 where T: C { fn f() -> [u8; 4] { 1 } } m! { fn g<const N: u8>() -> A<{N}> { 2 } }",
			"R::f:1 g:2(nested)"},
	} {
		src := strings.ReplaceAll(c.src, "|", "\n")
		var got []string
		for _, d := range Definitions(c.language, src) {
			body := strings.Fields(src[d.BodyStart : d.End-1])
			got = append(got, d.Name+":"+body[len(body)-1]+map[bool]string{true: "(nested)"}[d.Nested])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.src, got, c.want)
		}
	}
}

func TestDefinitionsOfAnyTextAreInOrder(t *testing.T) {
	pieces := strings.Split("( ) [ ] { } { } ; , < > = : :: ~ * # ! f G operator class struct namespace public extern \"C\" "+
		"func package fn impl for mod \n \n#if\n \n#if\t0\n \n#else\n \n#endif\n", " ")
	rapid.Check(t, func(t *rapid.T) {
		l := rapid.SampledFrom([]lang.Language{lang.C, lang.CPP, lang.Go, lang.Rust}).Draw(t, "language")
		src := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 100, 1000).Draw(t, "pieces"), " ")
		last := -1
		for _, d := range Definitions(l, src) {
			if d.Start > d.NameStart || d.NameStart >= d.BodyStart || d.BodyStart >= d.End || d.End > len(src) || d.BodyStart <= last {
				t.Fatalf("%+v after a body at %d", d, last)
			}
			last = d.BodyStart
		}
	})
}
