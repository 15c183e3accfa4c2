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
	cpu := func() float64 {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e6
	}
	for _, hunks := range []int{1, 10} {
		header, hunk, _ := strings.Cut(addGuard, "@@")
		diff := []byte(header)
		for i := range hunks {
			diff = append(diff, strings.ReplaceAll("@@"+hunk, "put", fmt.Sprint("put", 600+50*i))...)
		}
		for _, c := range [][]string{{"apply"}, {"exact"}, {"tokens", "    ", "\t"}, {"less-context", "return room", "return 0"}, {"renamed", "len", "count"}, {"moved", "int put", "int set"}} {
			tree := treeOf("ring.c", strings.NewReplacer(c[1:]...).Replace(file.String()))
			b.Run(fmt.Sprintf("%s/%d", c[0], hunks), func(b *testing.B) {
				start := cpu()
				for b.Loop() {
					var err error
					if c[0] == "apply" {
						_, err = transplant.Apply(tree, diff, transplant.ApplyOptions{})
					} else {
						_, err = transplant.Carry(tree, diff, transplant.CarryOptions{})
					}
					if err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric((cpu()-start)/float64(b.N*hunks), "cpu-ms/hunk")
			})
		}
	}
}
