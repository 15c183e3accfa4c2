package crash_test

import (
	"bytes"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/patchbench/patchbench/harness/crash"
)

func FuzzParse(f *testing.F) {
	for i, name := range []string{"gcc-leak", "clang-ubsan", "gcc-ubsan-bare", "gcc-race", "gcc-segv", "go-index", "go-race", "go-recovered",
		"rust-short", "rust-bare", "rust-recurse", "rust-alloc", "gcc-double", "startup-ptrace", "startup-gcc-shadow"} {
		f.Add(load(f, name), uint8(i))
	}
	f.Add([]byte("==1== ERROR: libFuzzer: deadly signal\n #0 0x1 (/t+0x1)\n #1 0x2 (/lib/libc.so.6+0x2)\n #2 0x3 (/t+0x3)\n"), uint8(0))
	f.Add([]byte("==1==ERROR: AddressSanitizer: stack-overflow\n #0 0x1 in int a::B<&operator<>::operator[](int) [clone .cold] a.cc:1:2\n"+
		" #1 0x2 in <a::B as c::D<fn() -> u8>>::f::{{closure}} a.rs:3\n #2 0x3 in _$LT$a..B$GT$::f::h0123456789abcdef (/t+0x3) (BuildId: 1)\n"), uint8(1))
	f.Add([]byte("thread 'a' panicked at 'b', c.rs:1:2\nAddressSanitizer:DEADLYSIGNAL\n"), uint8(2))
	crashes := [][]byte{
		[]byte("==1==ERROR: AddressSanitizer: SEGV on unknown address\n #0 0x1 in ring_put bugs.c:9\n #1 0x2 in run bugs.c:30\n"),
		load(f, "gcc-ubsan-bare"), load(f, "go-index"), load(f, "go-race"), load(f, "rust-bare"),
		load(f, "rust-alloc-bare"),
	}
	f.Fuzz(func(t *testing.T, log []byte, which uint8) {
		// No output hides the crash that follows it.
		known := crashes[int(which)%len(crashes)]
		if r := crash.Parse(slices.Concat(log, []byte(" "), known)); r == nil {
			t.Errorf("missed %q", known)
		}
		if r := crash.Parse(slices.Concat(log, []byte("\n"), known)); r == nil || r.IsLeak() {
			t.Errorf("got %v for %q", r, known)
		}
		r := crash.Parse(log)
		if again := crash.Parse(bytes.ReplaceAll(log, []byte("\n"), []byte("\x1b[0m\r\n"))); signature(again) != signature(r) {
			t.Errorf("got %s; with colours and CRLF, %s", signature(r), signature(again))
		}
		if r == nil {
			return
		}
		if r.Tool == "" || r.Kind == "" || r.Text == "" || !utf8.ValidString(r.Text+r.String()) || crash.StartupFailure(log) != "" {
			t.Errorf("unsound report %#v", r)
		}
		if other := crash.Parse(known); !crash.SameBug(r, r) || crash.SameBug(r, other) != crash.SameBug(other, r) {
			t.Errorf("SameBug is not reflexive and symmetric for %v and %v", r, other)
		}
	})
}
