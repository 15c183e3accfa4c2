package mutate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/mutate"
)

func TestNewNamesSayWhatTheOldOnesDid(t *testing.T) {
	for _, c := range []struct{ file, rule, src, want string }{
		{"a.c", "rename", "int f(MD_CONTAINER *c)\n{\n    return c->n;\n}\n", "container cont"},
		{"a.c", "rename", "int f(const char *json)\n{\n    return *json;\n}\n", "json_ptr"},
		{"a.go", "rename", "package a\n\nfunc f() {\n\tun := unqualifiedName()\n\tg(un)\n}\n", "name ident unqualName unqualifiedIdent"},
		{"a.go", "rename", "package a\n\nfunc f(friend bool) bool {\n\treturn friend\n}\n", "isFriend"},
		{"a.c", "temporary", "void f(char *s, int n)\n{\n    if (n > 0 && *s == '\\\\')\n        g();\n}\n", "is_backslash at_backslash"},
		{"a.c", "temporary", "void f(int off, int size)\n{\n    if (off >= size)\n        g();\n}\n", "at_end"},
		{"a.go", "temporary", "package a\n\nfunc f(text string) {\n\tif len(text) < 1 {\n\t\tg()\n\t}\n}\n", "empty isEmpty"},
	} {
		for seed := range uint64(4) {
			out, r := mutateFile(t, c.file, c.src, mutate.Options{Seed: seed, Rules: only(t, c.rule)})
			if len(r.Rewrites) == 0 || !slices.Contains(strings.Fields(c.want), r.Rewrites[0].NewName) {
				t.Errorf("want one of %q in\n%s", c.want, out)
			}
		}
	}
}

func TestAConventionChangesThroughoutAGoPackage(t *testing.T) {
	src := "package main\n\ntype parserState struct{ str string }\n\n" +
		"func main() {\n\ttext := \"abcdefghijk\"\n\tprintln(newState(text).at7(1))\n}\n\n" +
		"func newState(s string) *parserState {\n\treturn &parserState{str: s}\n}\n\n" +
		"func (p *parserState) shadowed(txt, input string) string {\n\treturn p.str + txt + input\n}\n"
	for i := range 8 {
		src += fmt.Sprintf("\nfunc (p *parserState) at%d(offset int) byte {\n\treturn p.str[offset+%[1]d]\n}\n", i)
	}
	tree, fix := fixOf(t, "offset+7", "offset+8", "a.go", src)
	r := mustHide(t, tree, fix, mutate.Options{Rules: []mutate.Rule{}})
	text := string(r.Files["a.go"])
	if strings.Contains(text, "(p ") || strings.Contains(text, "offset") || strings.Count(text, ".text") != 9 {
		t.Errorf("want another receiver and parameter, and the one name for str that no function of it has:\n%s", text)
	}
	if got := output(t, r.Tree, "GOFLAGS=-trimpath go run a.go") + output(t, r.Fixed, "GOFLAGS=-trimpath go run a.go"); got != "105\n106\n" {
		t.Errorf("got %q", got)
	}
}

func TestARenameAlignsBothSidesOfAFixOrNeither(t *testing.T) {
	const src = "package a\n\ntype S struct {\n\tbuf  int\n\tLast int\n}\n\nfunc F(s *S) int {\n\treturn s.buf + 1\n}\n"
	tree, fix := fixOf(t, "s.buf + 1", "s.buf  +  2", "a.go", src)
	if r := mustHide(t, tree, fix, mutate.Options{Rules: []mutate.Rule{}}); strings.Count(string(r.Fix), "\n+") != 2 || strings.Contains(string(r.Fix), "s.buf ") {
		t.Errorf("the fix is\n%s", r.Fix)
	}
}
