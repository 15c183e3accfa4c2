package transplant_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/transplant"
)

// FuzzCarry carries the change between two texts to the first of them, and to a third.
func FuzzCarry(f *testing.F) {
	f.Add(put, guarded, strings.NewReplacer("    ", "\t", "len", "n", "\n", "\r\n").Replace(put), uint8(0))
	f.Add(guarded, put, "\ufeff"+strings.ReplaceAll(guarded, ";\n", "; /* c */ "), uint8(0))
	f.Add("#define A(x) \\\n  f(x, y, z)\n/* a\n * b\n */\n", "#define A(x) \\\n  g(x, y)\n/* a\n * c\n */\n", "#define A(x) f(x, y, z)", uint8(0))
	f.Add("func f() {\n\t// a\n\tg(a, b, `c`)\n}\n", "func f() {\n\t// b\n\th(a)\n}\n", "func f() {\n  // c\n  g(a, b, `c`) // d\n}\n", uint8(1))
	f.Add("a\nb\nc\n", "a\nc", "z\na\nb\nc\n", uint8(3))
	f.Fuzz(func(t *testing.T, before, after, other string, which uint8) {
		name := []string{"a.c", "a.go", "a.rs", "a.txt"}[which%4]
		diff, err := transplant.Diff(treeOf(name, before), treeOf(name, after))
		if err != nil || len(diff) == 0 {
			return
		}
		for _, base := range []fs.FS{nil, treeOf(name, before)} {
			for _, text := range []string{before, other} {
				applied, err := transplant.Carry(treeOf(name, text), diff, transplant.CarryOptions{Base: base})
				if _, misfit := errors.AsType[*transplant.PatchError](err); err != nil && !misfit {
					t.Fatal(err)
				}
				if err == nil && text == before && read(applied.Tree, name) != after {
					t.Fatalf("base %t: got %q from\n%s", base != nil, read(applied.Tree, name), diff)
				}
			}
		}
	})
}
