//go:build unix

package mutate_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/syntax"
	"github.com/patchbench/patchbench/mutate"
)

// measure reports processor time for each of the units that work does.
func measure(b *testing.B, units int, work func()) {
	cpu := func() float64 {
		var u syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
			b.Fatal(err)
		}
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e6
	}
	start := cpu()
	for b.Loop() {
		work()
	}
	b.ReportMetric((cpu()-start)/float64(b.N*units), "cpu-ms/unit")
}

// copies returns a file that holds the function of a trap n times, and nothing else to mutate.
func copies(b *testing.B, trap string, n int) string {
	src := read(b, filepath.Join("testdata/traps", trap))
	start := strings.LastIndex(src[:strings.Index(src, "target(")], "\n") + 1
	function := src[start : start+strings.Index(src[start:], "\n}\n")+3]
	var file strings.Builder
	file.WriteString(src[:start])
	for i := range n {
		file.WriteString(strings.Replace(function, "target", fmt.Sprint("target", i), 1) + "\n")
	}
	return file.String()
}

// A unit is one function of 43 to 53 lines and one rule. The baseline parses it once.
func BenchmarkRule(b *testing.B) {
	const functions = 10
	for _, trap := range []string{"chains_c.c", "chains_go.go", "chains_rust.rs"} {
		src := copies(b, trap, functions)
		b.Run(trap+"/baseline", func(b *testing.B) {
			measure(b, functions, func() {
				if _, err := syntax.Parse(lang.Of(trap), []byte(src)); err != nil {
					b.Fatal(err)
				}
			})
		})
		b.Run(trap+"/default", func(b *testing.B) {
			measure(b, functions*len(mutate.Rules()), func() { mutateFile(b, trap, src, mutate.Options{}) })
		})
		for _, rule := range mutate.Rules() {
			b.Run(trap+"/"+rule.Name, func(b *testing.B) {
				measure(b, functions, func() { mutateFile(b, trap, src, mutate.Options{Rules: []mutate.Rule{rule}}) })
			})
		}
	}
}

// A unit is one function and one rule, in files of growing size.
func BenchmarkFileSize(b *testing.B) {
	for _, n := range []int{10, 100, 1000} {
		src := copies(b, "chains_c.c", n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			measure(b, n, func() { mutateFile(b, "a.c", src, mutate.Options{Rules: only(b, "swap-operands")}) })
		})
	}
}
