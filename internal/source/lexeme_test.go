package source

import (
	"bytes"
	goscanner "go/scanner"
	"go/token"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/lang"
)

var cases = []struct {
	lang      lang.Language
	src, want string
}{
	{lang.C, "\xef\xbb\xbfint caf\xe9=0x1p-3+.5;", "keyword:int ident:caf\xe9 operator:= number:0x1p-3 operator:+ number:.5 operator:;"},
	{lang.C, "in\\\nt a\\ \r\nb -\\\n> c", "keyword:int ident:ab operator:-> ident:c"},
	{lang.C, "//a\\\nb\r\nc /*/*/d", "comment://ab ident:c comment:/*/*/ ident:d"},
	{lang.C, "//a\rb", "comment://a ident:b"},
	{lang.C, "/**/ # include <a//b.h>\n<", "comment:/**/ directive:# ident:include header:<a//b.h> operator:<"},
	{lang.C, `#if __has_include("a\")`, `directive:# ident:if ident:__has_include operator:( header:"a\" operator:)`},
	{lang.C, "%:define a %:%: #b <:<%", "directive:# ident:define ident:a operator:## operator:# ident:b operator:[ operator:{"},
	{lang.C, `L"a\"" u8'\'' "\\"x`, `string:L"a\"" char:u8'\'' string:"\\" ident:x`},
	{lang.C, "\"a\n'b\n/*c", "string:\"a char:'b comment:/*c"},
	{lang.C, "class \x00", "ident:class invalid:\x00"},
	{lang.CPP, "1'000'0u 'a' v<::T> a<=>b", "number:1'000'0u char:'a' ident:v operator:< operator::: ident:T operator:> ident:a operator:<=> ident:b"},
	{lang.CPP, "R\"x()\"\\\n)x\" class", "string:R\"x()\"\\\n)x\" keyword:class"},
	{lang.Go, "a:=`\\\n//`&^0x1e+1_0i", "ident:a operator::= string:`\\\n//` operator:&^ number:0x1e operator:+ number:1_0i"},
	{lang.Go, "//a\\\nb", "comment://a\\ ident:b"},
	{lang.Rust, "/*/**/*/'a 'b' '\\n' 'é' b'\"'", "comment:/*/**/*/ lifetime:'a char:'b' char:'\\n' char:'é' char:b'\"'"},
	{lang.Rust, "r#\"\"\\\"# r#fn \"a\nb\" br\"\\\" #[", "string:r#\"\"\\\"# ident:r#fn string:\"a\nb\" string:br\"\\\" operator:# operator:["},
	{lang.Rust, "0..=1 1.max 1.5e-3 1usize+t.0.1", "number:0 operator:..= number:1 number:1 operator:. ident:max number:1.5e-3 number:1usize operator:+ ident:t operator:. number:0 operator:. number:1"},
}

func spell(l lang.Language, src []byte) string {
	var out []string
	for t := range Scan(l, src) {
		out = append(out, t.Kind.String()+":"+t.Text(src))
	}
	return strings.Join(out, " ")
}

func TestTokens(t *testing.T) {
	for _, tt := range cases {
		if got := spell(tt.lang, []byte(tt.src)); got != tt.want {
			t.Errorf("%s %q:\n got %q\nwant %q", tt.lang, tt.src, got, tt.want)
		}
	}
}

func TestDirectiveExtent(t *testing.T) {
	var got []bool
	for _, token := range lexemes(lang.C, []byte("a\n#b \\\n c /*\n*/ d\ne")) {
		got = append(got, token.InDirective)
	}
	if want := []bool{false, true, true, true, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSplicesChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := rapid.StringMatching(`[a-fL0-2 \n"'/*#<>:%.+=-]{0,40}`).Draw(t, "src")
		at := rapid.IntRange(0, len(src)).Draw(t, "at")
		if got, want := spell(lang.CPP, []byte(src[:at]+"\\\n"+src[at:])), spell(lang.CPP, []byte(src)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func goStarts(src []byte) (starts []int) {
	var s goscanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src))
	s.Init(file, src, nil, goscanner.ScanComments)
	for pos, tok, lit := s.Scan(); tok != token.EOF; pos, tok, lit = s.Scan() {
		if lit != "\n" {
			starts = append(starts, file.Offset(pos))
		}
	}
	return starts
}

func ownSource(tb testing.TB) []byte {
	src, err := os.ReadFile("scanner.go")
	if err != nil {
		tb.Fatal(err)
	}
	return src
}

func TestAgreesWithGoScanner(t *testing.T) {
	src := ownSource(t)
	var got []int
	for token := range Scan(lang.Go, src) {
		got = append(got, token.Start)
	}
	if !slices.Equal(got, goStarts(src)) {
		t.Error("tokens start at other offsets than go/scanner's")
	}
}

func BenchmarkScan(b *testing.B) {
	src := bytes.Repeat(ownSource(b), 100)
	timed := func(f func()) time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
	var ours, theirs time.Duration
	for b.Loop() {
		for range 10 {
			ours += timed(func() { lexemes(lang.Go, src) })
			theirs += timed(func() { goStarts(src) })
		}
	}
	b.ReportMetric(float64(ours)/float64(theirs), "x-go/scanner")
}

// lexemes returns the tokens of src, comments included.
func lexemes(l lang.Language, src []byte) []Lexeme {
	out := make([]Lexeme, 0, len(src)/6)
	for t := range Scan(l, src) {
		out = append(out, t)
	}
	return out
}
