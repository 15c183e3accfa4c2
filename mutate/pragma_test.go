package mutate_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/mutate"
)

func TestPragmasKeepTheirCode(t *testing.T) {
	const nest = `    for (y = 0; y < h; y++) {
        for (x = 0; x < w; x++) {
            if (x < y && y > 2)
                sum += x * y;
        }
    }
`
	const other = "    for (int k = 0; k < w; k++)\n        sum += k;\n"
	for _, c := range []struct{ above, governed string }{
		{"", "#pragma omp parallel for collapse(2) reduction(+:sum)\n" + nest},
		{"", "#ifdef _OPENMP\n#pragma omp parallel\n#pragma omp for collapse(2)\n#endif\n" + nest},
		{"", "#pragma omp parallel\n    {\n" + nest + "    }\n"},
		{"", "#pragma omp atomic\n    sum += w;\n"},
		{"", "    {\n#pragma STDC FP_CONTRACT OFF\n    sum += h;\n" + nest + "    }\n"},
		{"#define FLUSH _Pragma(\"omp flush(sum)\")\n", "    {\n    FLUSH;\n" + nest + "    }\n"},
	} {
		src := c.above + "long work(int w, int h)\n{\n    long sum = 0;\n    int x, y;\n" + c.governed + other + "    return sum;\n}\n"
		for seed := range uint64(4) {
			got, _ := mutateFile(t, "a.c", src, mutate.Options{Seed: seed, Rules: everyRule()})
			if !strings.Contains(got, c.governed) || strings.Contains(got, other) {
				t.Errorf("seed %d: want the governed code kept, and the other loop rewritten:\n%s", seed, got)
			}
		}
	}
	src := "#pragma omp declare simd uniform(w)\nint twice(int w, int n)\n{\n    return w < n ? w * 2 : n;\n}\n"
	if got, _ := mutateFile(t, "a.c", src, mutate.Options{}); got != src {
		t.Errorf("a function under a pragma was rewritten:\n%s", got)
	}
}
