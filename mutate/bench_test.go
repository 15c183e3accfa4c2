//go:build unix

package mutate_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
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

// A largeFunction is a file with one function of many like lines.
type largeFunction struct{ name, head, line, tail string }

var largeFunctions = []largeFunction{
	{"table.c", "int f(int i)\n{\n    static const int t[] = {\n", "        #, 0x1f, -2, 7,\n", cTail},
	{"rows.c", "int f(int i)\n{\n    static const struct row t[] = {\n", "        { #, \"n#\", NULL }, /* # */\n", cTail},
	{"table.go", "package p\n\nfunc f(i int) int {\n\tt := []int{\n", "\t\t#, 0x1f, -2, 7,\n",
		"\t}\n\tif i < 0 {\n\t\treturn 0\n\t}\n\treturn t[i]\n}\n"},
	{"table.rs", "fn f(i: usize) -> i32 {\n    let t = [\n", "        (#, -2, 7),\n",
		"    ];\n    if i > 5 {\n        return 0;\n    }\n    t[i].0\n}\n"},
	{"statements.c", "int f(int i)\n{\n", "    if (i < #)\n        i += 2;\n", "    return i;\n}\n"},
	{"locals.c", "int f(int i)\n{\n", "    for (int k# = 0; k# < i; k#++)\n        g(k#);\n", "    return i;\n}\n"},
	{"statements.go", "package p\n\nfunc f(i int) int {\n", "\tif i < # {\n\t\ti += 2\n\t}\n", "\treturn i\n}\n"},
}

const cTail = "    };\n    if (i < 0)\n        return 0;\n    return sizeof t[i];\n}\n"

func (f largeFunction) rows(n int) string {
	var rows strings.Builder
	for i := range n {
		rows.WriteString(strings.ReplaceAll(f.line, "#", fmt.Sprint(i)))
	}
	return rows.String()
}

// BenchmarkFunctionSize gives the cost of one large function over that of ten a tenth its size,
// and the most heap that it needs. A table has 100,000 lines, and other code 5,000 statements.
func BenchmarkFunctionSize(b *testing.B) {
	for _, f := range largeFunctions {
		b.Run(f.name, func(b *testing.B) {
			n := 5000
			if strings.Contains(f.line, ",") {
				n = 100_000
			}
			short, long := f.head+f.rows(n/10)+f.tail, f.head+f.rows(n)+f.tail
			var peak uint64
			watch := mutate.Rule{Name: "watch", Propose: func(context.Context, *mutate.Func) ([]mutate.Proposal, error) {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapAlloc)
				return nil, nil
			}}
			var opts mutate.Options
			for _, rule := range mutate.Rules() {
				opts.Rules = append(opts.Rules, rule, watch)
			}
			for b.Loop() {
				small := millis(b, func() { mutateFile(b, f.name, short, opts) })
				large := millis(b, func() { mutateFile(b, f.name, long, opts) })
				b.ReportMetric(large, "large-cpu-ms")
				b.ReportMetric(large/(10*small), "large/ten-small")
			}
			b.ReportMetric(float64(peak>>20), "heap-MiB")
		})
	}
}

// The rows that are not read are kept, and the code around them is rewritten as if the table were short.
func TestLongTable(t *testing.T) {
	for _, f := range largeFunctions[:4] {
		mutated := func(rows string) string {
			got, _ := mutateFile(t, f.name, f.head+rows+f.tail, mutate.Options{})
			before, after, found := strings.Cut(got, rows)
			if !found {
				t.Fatalf("%s: the rows have changed", f.name)
			}
			return before + after
		}
		if short, long := mutated(f.rows(3)), mutated(f.rows(500)); long != short || long == f.head+f.tail {
			t.Errorf("%s: with a long table:\n%s\nwith a short one:\n%s", f.name, long, short)
		}
	}
	// A row that uses a variable is read, however late it comes.
	f := largeFunctions[0]
	src := strings.Replace(f.head, "static const ", "", 1) + f.rows(500) + "1, i + 1, 2,\n" + f.tail
	got, _ := mutateFile(t, f.name, src, mutate.Options{Rules: only(t, "rename")})
	if regexp.MustCompile(`\bi\b`).MatchString(got) {
		t.Errorf("i is not renamed everywhere:\n%s", got[len(got)-200:])
	}
}
