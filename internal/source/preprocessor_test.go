package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestConditionals(t *testing.T) {
	for _, c := range []struct{ src, want string }{
		{"#ifdef A|a|#elif B|b|#else|c|#endif|d", "a(ifdef A) -b(ifdef A elif B) -c(ifdef A elif B else) d()"},
		{"#if 0|a|#elifdef B|b|#else|c|#endif", "-a(if 0) b(if 0 elifdef B) -c(if 0 elifdef B else)"},
		{"#if 0|#if 0|a|#else|b|#endif|#else|#if X|c|#endif|#endif", "-a(if 0 if 0) -b(if 0 if 0 else) c(if 0 else if X)"},
		{"a|#endif|b|#else|c|#endif|d|#define E|#error if|e", "a() b() -c(else) d() e()"},
	} {
		tokens, _ := Tokenize(lang.C, strings.ReplaceAll(c.src, "|", "\n"))
		var open Conditionals
		var labels []string
		var conditions []Tokens // printed at the end, to show that later reads leave them intact
		for i, token := range tokens {
			if token.Kind == Directive {
				open.Read(tokens.Directive(i))
			} else if !token.InDirective {
				labels = append(labels, map[bool]string{true: "-"}[open.Hidden()]+token.Text)
				conditions = append(conditions, open.Conditions())
			}
		}
		for i := range labels {
			labels[i] += "(" + conditions[i].String() + ")"
		}
		if got := strings.Join(labels, " "); got != c.want || open.Depth() != 0 {
			t.Errorf("%s: got %s with %d open, want %s", c.src, got, open.Depth(), c.want)
		}
	}
}

func TestParseMacro(t *testing.T) {
	for src, want := range map[string]string{
		"#define A (x) + 1":       "{A false [] ( x ) + 1} true",
		"#define F(a, ...) g(a)":  "{F true [a __VA_ARGS__] g ( a )} true",
		"#define F(rest...) rest": "{F true [rest] rest} true",
		"#define":                 "{ false [] } false",
		"#undef A":                "{ false [] } false",
	} {
		_, directives, _ := Lex(lang.C, []byte(src))
		if got := fmt.Sprint(ParseMacro(directives[0])); got != want {
			t.Errorf("%s: got %s, want %s", src, got, want)
		}
	}
}

func TestLanguageOf(t *testing.T) {
	for _, c := range []struct {
		name, src     string
		project, want lang.Language
	}{
		{"a.h", "int class;", lang.C, lang.C},
		{"a.h", "int x;", lang.CPP, lang.CPP},
		{"a.h", "std::size_t x;", "", lang.CPP},
		{"a.h", "int x; /* class */", lang.Go, lang.C},
		{"a.hpp", "", lang.C, lang.CPP},
		{"a.c", "a::b", lang.CPP, lang.C},
		{"README", "", lang.C, ""},
	} {
		if got := LanguageOf(c.name, c.project, []byte(c.src)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
