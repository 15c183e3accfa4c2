package diffbleu_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure returns the mean CPU time of work, which other load on the machine disturbs less.
func measure(b *testing.B, times int, work func() error) float64 {
	start := cpuTime(b)
	for range times {
		if err := work(); err != nil {
			b.Fatal(err)
		}
	}
	return (cpuTime(b) - start).Seconds() / float64(times)
}

func scoring(r *diffbleu.Reference, candidate []byte) func() error {
	return func() error {
		_, err := r.Score(candidate)
		return err
	}
}

// function returns 60 lines of C.
func function(name string) string {
	return "static int " + name + "(struct state *s, const char *in, size_t n)\n{\n\tsize_t at = 0;\n" +
		repeat(5, `	/* Read field %[1]d. */
	if (s->flags & FIELD_%[1]d) {
		size_t len = in[at++];

		while (len > 0 && in[at] == ' ') {
			len--;
			at++;
		}
		memcpy(s->field[%[1]d], in + at, len);
		at += len;
	}
`) + "\treturn at == n;\n}\n"
}

// BenchmarkCandidate scores a guard added to a 60-line function, against parsing that function alone.
func BenchmarkCandidate(b *testing.B) {
	const target, times = "\t\tmemcpy(s->field[2]", 300
	check := func(condition string) string {
		return strings.Replace(function("parse"), target, "\t\tif ("+condition+") {\n\t\t\treturn -1;\n\t\t}\n"+target, 1)
	}
	patched := check("at + len > n")
	work := map[string]func() error{}
	for name, others := range map[string]int{"prepared": 0, "long-file": 83} {
		padding := strings.Repeat(function("other"), others)
		src := files{"a.c": padding + function("parse") + padding}
		reference := src.diff(b, files{"a.c": padding + check("len > n - at") + padding})
		candidate := src.diff(b, files{"a.c": padding + patched + padding})
		work[name] = scoring(prepare(b, reference, src.options()), candidate)
		if others == 0 {
			work["context"] = scoring(prepare(b, reference, diffbleu.Options{}), candidate)
			work["unprepared"] = func() error {
				_, err := diffbleu.Score(reference, candidate, src.options())
				return err
			}
		}
	}
	for b.Loop() {
		parse := measure(b, times, func() error {
			_, err := source.Parse(lang.C, []byte(patched))
			return err
		})
		b.ReportMetric(1000*parse, "parse-cpu-ms")
		for name, score := range work {
			b.ReportMetric(measure(b, times, score)/parse, name+"/parse")
		}
	}
}

// BenchmarkGrowth gives the cost of a patch over that of ten patches a tenth its size.
func BenchmarkGrowth(b *testing.B) {
	oneFunction := func(t tester, n int) (files, []byte) {
		src := files{"a.c": "void f(int n)\n{\n" + repeat(n, "\tg(n, %d);\n") + "}\n"}
		return src, src.diff(t, files{"a.c": "void f(int n)\n{\n" + repeat(n, "\tif (n > %[1]d) n--;\n\tg(n, %[1]d);\n") + "}\n"})
	}
	for _, c := range []struct {
		name string
		size int
		make func(tester, int) (files, []byte)
	}{{"hunks", 10_000, manyHunks}, {"one-function", 10_000, oneFunction}, {"depth", 100_000, nested}} {
		b.Run(c.name, func(b *testing.B) {
			work := func(n int) func() error {
				src, diff := c.make(b, n)
				// A candidate equal to the reference would not be parsed again.
				return scoring(prepare(b, diff, src.options()), bytes.ReplaceAll(diff, []byte("n > "), []byte("n >= ")))
			}
			small, large := work(c.size/10), work(c.size)
			for b.Loop() {
				b.ReportMetric(measure(b, 1, large)/(10*measure(b, 10, small)), "large/ten-small")
			}
		})
	}
}

// BenchmarkMemory reports how much the process grows over 100,000 scores, C heap included.
func BenchmarkMemory(b *testing.B) {
	resident := func() float64 {
		debug.FreeOSMemory()
		statm, err := os.ReadFile("/proc/self/statm")
		var size, pages int
		if err == nil {
			_, err = fmt.Sscan(string(statm), &size, &pages)
		}
		if err != nil {
			b.Fatal(err)
		}
		return float64(pages*os.Getpagesize()) / (1 << 20)
	}
	const head = "--- a/a.c\n+++ b/a.c\n@@ -1,0 +2 @@\n"
	work := scoring(prepare(b, []byte(head+"+n--;\n"), diffbleu.Options{}), []byte(head+"+n++;\n"))
	before := resident()
	for b.Loop() {
		measure(b, 100_000, work)
	}
	b.ReportMetric(resident()-before, "grown-MiB")
}
