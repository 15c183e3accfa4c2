package offstack

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/crash"
)

func TestJaccardIsOfSets(t *testing.T) {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		rho := jaccard(a, b)
		disjoint := !slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
		if rho != jaccard(b, slices.Concat(a, a)) || jaccard(a, a) != 1 || rho > 1 || (rho == 0) != disjoint {
			t.Fatalf("rho is %v", rho)
		}
	})
}

func TestKeepIncludesOneHalf(t *testing.T) {
	for rho, want := range map[float64]bool{0: true, 0.5: true, 0.51: false} {
		r := Result{Sites: []Visit{{}, {Rho: &rho}}}
		if r.decide(); r.Keep != want {
			t.Errorf("at rho %v, keep is %v", rho, r.Keep)
		}
	}
}

func TestReadTrace(t *testing.T) {
	got := readTrace(`@begin
@started
@stop
#0  ns::(anonymous namespace)::Box<void (*)(int)>::operator() (this=..., n=...) at /src/a b.cc:7
#1  0x00005555 in table.(*Table).run (t=..., ~r0=...) at /src/table.go:9
#2  0x00007fff in ?? () from /lib/libc.so.6

Thread 2 "x" received signal SIGSEGV, Segmentation fault.
@stop
#0  0x00005555 in ns::f(int, char) ()
@end
`)
	want := [][]crash.Frame{{
		{Function: "ns::(anonymous namespace)::Box<void (*)(int)>::operator()", File: "/src/a b.cc", Line: 7},
		{Function: "table.(*Table).run", File: "/src/table.go", Line: 9},
		{Function: "??", Module: "/lib/libc.so.6"},
	}, {{Function: "ns::f(int, char)"}}}
	if diff := cmp.Diff(want, got.stops); diff != "" || got.signalStop != 1 || !got.finished || !got.crashed || got.forked {
		t.Errorf("%+v\n%s", got, diff)
	}
}
