//go:build unix

package mutate_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate"
)

// millis returns the processor time that work takes.
func millis(b *testing.B, work func()) float64 {
	var before, after syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	work()
	if err := errors.Join(err, syscall.Getrusage(syscall.RUSAGE_SELF, &after)); err != nil {
		b.Fatal(err)
	}
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e6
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

// BenchmarkRule gives the cost of one rule on a function of 43 to 53 lines, in parses of that function.
func BenchmarkRule(b *testing.B) {
	const functions, parses = 50, 5
	for _, trap := range []string{"chains_c.c", "chains_go.go", "chains_rust.rs"} {
		src, rules := copies(b, trap, functions), mutate.Rules()
		b.Run(string(lang.Of(trap)), func(b *testing.B) {
			var parse, together, alone, rename float64
			for b.Loop() {
				for range parses {
					parse += millis(b, func() {
						if _, err := source.Parse(lang.Of(trap), []byte(src)); err != nil {
							b.Fatal(err)
						}
					}) / parses
				}
				together += millis(b, func() { mutateFile(b, trap, src, mutate.Options{}) }) / float64(len(rules))
				for _, rule := range rules {
					cost := millis(b, func() { mutateFile(b, trap, src, mutate.Options{Rules: []mutate.Rule{rule}}) })
					if alone += cost / float64(len(rules)); rule.Name == "rename" {
						rename += cost
					}
				}
			}
			b.ReportMetric(parse/float64(functions*b.N), "parse-cpu-ms")
			b.ReportMetric(together/parse, "rule-in-set/parse")
			b.ReportMetric(alone/parse, "rule-alone/parse")
			b.ReportMetric(rename/parse, "rename/parse")
		})
	}
}

// BenchmarkFileSize gives the cost of a file of 1,000 functions over that of ten files of 100.
func BenchmarkFileSize(b *testing.B) {
	short, long, opts := copies(b, "chains_c.c", 100), copies(b, "chains_c.c", 1000), mutate.Options{Rules: only(b, "swap-operands")}
	var apart, together float64
	for b.Loop() {
		for range 10 {
			apart += millis(b, func() { mutateFile(b, "a.c", short, opts) })
		}
		together += millis(b, func() { mutateFile(b, "a.c", long, opts) })
	}
	b.ReportMetric(together/apart, "one-file/ten-files")
}
