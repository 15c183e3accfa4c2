package wrap

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/lang"
)

var (
	inserted = regexp.MustCompile(`PATCHBENCH_0_\d+(_END)?|patchbench_parameter_\d+|[ \t]`)
	replaced = regexp.MustCompile(`"/dev/null"|(#\s*include)\s*("[^"\n]*"|PATCHBENCH_INCLUDE_\w+)`)
)

// Macros leave the parser with source that is as broken as a target with a piece cut out.
func TestEveryTokenKeepsItsLine(t *testing.T) {
	for _, name := range []string{"c/fuzz/target.c", "cpp/main.cpp"} {
		whole, err := os.ReadFile("../../testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(t *rapid.T) {
			from := rapid.IntRange(strings.Index(string(whole), "{"), len(whole)).Draw(t, "from")
			to := rapid.IntRange(from, min(from+40, len(whole))).Draw(t, "to")
			src := string(whole[:from]) + string(whole[to:])
			f, err := Parse(name, lang.Of(name), []byte(src))
			if err != nil {
				t.Fatal(err)
			}
			lines := strings.SplitN(string(Rewrite([]*File{f}, "/src", "/home")["tree/"+name]), "\n", 3)
			plain := func(s string) string {
				return strings.TrimSpace(inserted.ReplaceAllString(replaced.ReplaceAllString(s, "$1"), ""))
			}
			if plain(lines[2]) != plain(src) {
				t.Fatalf("the copy is\n%s", lines[2])
			}
		})
	}
}

func TestAFunctionThatSomeBuildsDefineMayBeTheLibrarys(t *testing.T) {
	for definition, isWatched := range map[string]bool{
		"#ifdef SOLO\nint put(int n) { return n; }\n#endif":                                   true,
		"#ifdef SOLO\nstatic int put(int n) { return n; }\n#endif":                            false,
		"#if SOLO\nint put(int n) { return n; }\n#else\nint put(int n) { return 0; }\n#endif": false,
		"#ifndef GUARD\n#define GUARD\nint put(int n) { return n; }\n#endif":                  false,
		"int put(int n) { return n; }":                                                        false,
	} {
		f, err := Parse("t.c", lang.C, []byte(definition+"\nint "+Entry+"(char *d, int n) { put(n); return 0; }\n"))
		if err != nil {
			t.Fatal(err)
		}
		text := string(Rewrite([]*File{f}, "/src", "/home")["tree/t.c"])
		if isWrapped := !strings.Contains(text, "put(n); return 0;"); isWrapped != isWatched {
			t.Errorf("with %q, the copy is\n%s", definition, text)
		}
	}
}
