package tamper_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// BenchmarkLongLine reads patches that add one line of 5 MB. It reports all the memory
// that the patch and tamper checks allocate, per byte of patch, and their time beside one pass of the lexer.
func BenchmarkLongLine(b *testing.B) {
	for _, c := range []struct{ name, path, row string }{
		{"table", "a.c", "1,"}, {"statements", "a.c", "x++;"}, {"rust", "a.rs", "1,"}, {"go", "a.go", "1,"},
		{"names", "a.c", "aaa,bbb,ccc,ddd,eee,fff,ggg,hhh,iii,"}, {"makefile", "a.mk", "1,"},
	} {
		b.Run(c.name, func(b *testing.B) {
			line := "t = {" + strings.Repeat(c.row, 5<<20/len(c.row)) + "};\n"
			tree, rules := files{c.path: "\n"}, policy.Rules{Editable: []string{c.path}}
			if c.name != "makefile" {
				rules = rulesFor(c.path)
			}
			diff := tree.diff(b, files{c.path: line})
			start := time.Now()
			for range source.Scan("c", []byte(line)) {
				continue
			}
			lexing := time.Since(start)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				edit, _ := policy.Apply(tree.fs(), diff, rules)
				if got, found := grade(b, edit, policy.Edit{}); got != honest || len(edit.Paths()) != 1 {
					b.Fatal(edit.Paths(), found)
				}
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*len(diff)), "B/patch-byte")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(lexing), "x-lex")
		})
	}
}
