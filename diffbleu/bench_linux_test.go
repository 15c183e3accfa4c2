package diffbleu_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/syntax"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports CPU time, which other load on the machine disturbs less.
func measure(b *testing.B, name string, work func() error) {
	b.Run(name, func(b *testing.B) {
		start := cpuTime(b)
		for b.Loop() {
			if err := work(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64((cpuTime(b)-start).Microseconds())/float64(b.N), "cpu-µs/op")
	})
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

func BenchmarkCandidate(b *testing.B) {
	const target = "\t\tmemcpy(s->field[2]"
	check := func(condition string) string {
		return strings.Replace(function("parse"), target, "\t\tif ("+condition+") {\n\t\t\treturn -1;\n\t\t}\n"+target, 1)
	}
	patched := check("at + len > n")
	measure(b, "parse alone", func() error {
		_, err := syntax.Parse(lang.C, []byte(patched))
		return err
	})
	for _, lines := range []int{60, 10_020} {
		padding := strings.Repeat(function("other"), (lines-60)/120)
		src := files{"a.c": padding + function("parse") + padding}
		reference := src.diff(b, files{"a.c": padding + check("len > n - at") + padding})
		candidate := src.diff(b, files{"a.c": padding + patched + padding})
		measure(b, fmt.Sprint("file of ", lines), scoring(prepare(b, reference, src.options()), candidate))
		if lines == 60 {
			measure(b, "context", scoring(prepare(b, reference, diffbleu.Options{}), candidate))
			measure(b, "unprepared", func() error {
				_, err := diffbleu.Score(reference, candidate, src.options())
				return err
			})
		}
	}
}

func BenchmarkGrowth(b *testing.B) {
	run := func(name string, n int, src files, diff []byte) {
		measure(b, fmt.Sprint(name, " ", n), scoring(prepare(b, diff, src.options()), diff))
	}
	for _, n := range []int{1000, 10_000} {
		src, diff := manyHunks(b, n)
		run("functions", n, src, diff)
		src = files{"a.c": "void f(int n)\n{\n" + repeat(n, "\tg(n, %d);\n") + "}\n"}
		run("one function", n, src, src.diff(b, files{"a.c": "void f(int n)\n{\n" + repeat(n, "\tif (n > %[1]d) n--;\n\tg(n, %[1]d);\n") + "}\n"}))
	}
	for _, n := range []int{25, 250, 10_000, 100_000} {
		src, diff := nested(b, n)
		run("depth", n, src, diff)
	}
}

// BenchmarkMemory reports how much the process grew, C heap included. Run it with
// -benchtime 100000x.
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
	diff := []byte("--- a/a.c\n+++ b/a.c\n@@ -1,0 +2 @@\n+n--;\n")
	work := scoring(prepare(b, diff, diffbleu.Options{}), diff)
	before := resident()
	for b.Loop() {
		if err := work(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(resident()-before, "grown-MiB")
}
