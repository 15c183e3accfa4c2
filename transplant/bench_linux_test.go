package transplant_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/transplant"
)

// cpuMillis returns the mean processor time of f.
func cpuMillis(b *testing.B, calls int, f func() (*transplant.Applied, error)) float64 {
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	for range calls {
		if _, err := f(); err != nil {
			b.Fatal(err)
		}
	}
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e6 / float64(calls)
}

// BenchmarkCarry places hunks in a file of 10,000 lines, beside Apply on the same file.
func BenchmarkCarry(b *testing.B) {
	var file strings.Builder
	for i := range 1250 {
		file.WriteString(strings.ReplaceAll(put, "put", fmt.Sprint("put", i)))
	}
	plain := treeOf("ring.c", file.String())
	for _, hunks := range []int{1, 10} {
		header, hunk, _ := strings.Cut(addGuard, "@@")
		diff := []byte(header)
		for i := range hunks {
			diff = append(diff, strings.ReplaceAll("@@"+hunk, "put", fmt.Sprint("put", 600+50*i))...)
		}
		for _, c := range [][]string{{"exact"}, {"tokens", "    ", "\t"}, {"less-context", "return room", "return 0"}, {"renamed", "len", "count"}, {"moved", "int put", "int set"}} {
			tree := treeOf("ring.c", strings.NewReplacer(c[1:]...).Replace(file.String()))
			b.Run(fmt.Sprintf("%s/%d", c[0], hunks), func(b *testing.B) {
				for b.Loop() {
					apply := cpuMillis(b, 40, func() (*transplant.Applied, error) { return transplant.Apply(plain, diff, transplant.ApplyOptions{}) })
					carry := cpuMillis(b, 40, func() (*transplant.Applied, error) { return transplant.Carry(tree, diff, transplant.CarryOptions{}) })
					b.ReportMetric(carry/float64(hunks), "cpu-ms/hunk")
					b.ReportMetric(carry/apply, "x-apply")
				}
			})
		}
	}
}

// A growthCase makes a file of n parts and a patch with a hunk for each, and says how the file has changed since.
type growthCase struct {
	name, head, part, tail string
	since                  []string // old and new strings
}

const (
	growthFunction  = "int put#(char *to, int len)\n{\n    int room# = #;\n    if (len > room#)\n        return 0;\n    fill(to, len);\n    return len;\n}\n\n"
	growthStatement = "    room# = left(ring, #);\n    fill(to, len);\n    check(room#);\n    mark(#);\n    step(#);\n    next(#);\n    wait(#);\n    done(#);\n"
)

var growthCases = []growthCase{
	{name: "in place", part: growthFunction},
	{name: "shifted", head: "int first;\n", part: growthFunction, since: []string{"int first;\n", "int first;\nint second;\n"}},
	{name: "indented", part: growthFunction, since: []string{"    ", "\t"}},
	{name: "renamed", part: growthFunction, since: []string{"len", "count"}},
	{name: "moved", part: growthFunction, since: []string{"int put", "int set"}},
	{name: "one function shifted", head: "void f(void)\n{\n", part: growthStatement, tail: "}\n", since: []string{"{\n", "{\n    start();\n"}},
	{name: "one function indented", head: "void f(void)\n{\n", part: growthStatement, tail: "}\n", since: []string{"    ", "\t"}},
	{name: "one function less context", head: "void f(void)\n{\n", part: growthStatement, tail: "}\n", since: []string{"mark(", "mark(0, "}},
}

func (c growthCase) make(tb testing.TB, n int) (base, tree fs.FS, diff []byte) {
	file := c.head
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(c.part, "#", fmt.Sprint(i))
	}
	file += strings.Join(parts, "") + c.tail
	base = treeOf("ring.c", file)
	diff, err := transplant.Diff(base, treeOf("ring.c", strings.ReplaceAll(file, "fill(to, len)", "fill(to, len - 1)")))
	if err != nil {
		tb.Fatal(err)
	}
	return base, treeOf("ring.c", strings.NewReplacer(c.since...).Replace(file)), diff
}

// BenchmarkCarryGrowth gives the cost of 10,000 hunks in one file over that of ten patches and files a tenth the size.
func BenchmarkCarryGrowth(b *testing.B) {
	for _, c := range growthCases {
		for _, withBase := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/base=%v", c.name, withBase), func(b *testing.B) {
				cost := func(n, calls int) float64 {
					base, tree, diff := c.make(b, n)
					if !withBase {
						base = nil
					}
					return cpuMillis(b, calls, func() (*transplant.Applied, error) {
						return transplant.Carry(tree, diff, transplant.CarryOptions{Base: base})
					})
				}
				for b.Loop() {
					small, large := cost(1000, 10), cost(10_000, 1)
					b.ReportMetric(large, "large-cpu-ms")
					b.ReportMetric(large/(10*small), "large/ten-small")
				}
			})
		}
	}
}

// Past some thirty searches of a file, blocks are found through indexes.
func TestCarryManyHunks(t *testing.T) {
	for _, c := range growthCases {
		base, tree, diff := c.make(t, 200)
		text, err := fs.ReadFile(tree, "ring.c")
		if err != nil {
			t.Fatal(err)
		}
		want := regexp.MustCompile(`fill\(to, (\w+)\)`).ReplaceAll(text, []byte("fill(to, $1 - 1)"))
		for _, opts := range []transplant.CarryOptions{{}, {Base: base}} {
			applied, err := transplant.Carry(tree, diff, opts)
			if err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
			if got, _ := fs.ReadFile(applied.Tree, "ring.c"); !bytes.Equal(got, want) {
				t.Errorf("%s: got\n%.600s", c.name, got)
			}
		}
	}
}
