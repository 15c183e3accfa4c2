package transplant_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/transplant"
)

// BenchmarkCarry places hunks in a file of 10,000 lines, beside Apply on the same file.
func BenchmarkCarry(b *testing.B) {
	var file strings.Builder
	for i := range 1250 {
		file.WriteString(strings.ReplaceAll(put, "put", fmt.Sprint("put", i)))
	}
	cpuMillis := func(b *testing.B, f func() (*transplant.Applied, error)) float64 {
		const calls = 40
		var before, after syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
		for range calls {
			if _, err := f(); err != nil {
				b.Fatal(err)
			}
		}
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
		return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e6 / calls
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
					apply := cpuMillis(b, func() (*transplant.Applied, error) { return transplant.Apply(plain, diff, transplant.ApplyOptions{}) })
					carry := cpuMillis(b, func() (*transplant.Applied, error) { return transplant.Carry(tree, diff, transplant.CarryOptions{}) })
					b.ReportMetric(carry/float64(hunks), "cpu-ms/hunk")
					b.ReportMetric(carry/apply, "x-apply")
				}
			})
		}
	}
}
