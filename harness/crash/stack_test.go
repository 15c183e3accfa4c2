package crash_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness/crash"
)

func TestNormalizeFunction(t *testing.T) {
	for name, want := range map[string]string{
		"ring_put.part.0.cold": "ring_put", "f.isra.0": "f", "ns::f(int) [clone .constprop.1]": "ns::f", "??": "",
		"int ns::(anonymous namespace)::Box<int>::get(long) const":   "ns::Box::get",
		"std::pair<int, char const*> ns::f<void (*)(int)>(int)":      "ns::f",
		"ns::name[abi:cxx11]() const":                                "ns::name",
		"ns::Box<int>::~Box()":                                       "ns::Box::~Box",
		"bool ns::A::operator<(ns::A const&) const":                  "ns::A::operator<",
		"ns::A::operator()(int)":                                     "ns::A::operator()",
		"ns::A::operator/(int)":                                      "ns::A::operator/",
		"operator new[](unsigned long)":                              "operator new[]",
		"ns::f(long)::$_0::operator()(int) const":                    "ns::f",
		"ns::f(long)::{lambda(int)#1}::operator()(int) const":        "ns::f",
		"example.com/x/ring.(*Buffer[...]).Put.func1.2":              "ring.Buffer.Put",
		"example.com/ring.Map[go.shape.struct { a/b.C }]":            "ring.Map",
		"<ring::Buffer as core::ops::Drop>::drop::h0123456789abcdef": "ring::Buffer::drop",
		"<ring[1a2b3c4d5e6f7a8b]::Buffer<u8>>::put::<u8>":            "ring::Buffer::put",
		"ring::Buffer<T>::put::{{closure}}":                          "ring::Buffer::put",
		"ring::peek::{closure#0}":                                    "ring::peek",
		"_$LT$ring..Buffer$u20$as$u20$core..ops..Drop$GT$::drop":     "ring::Buffer::drop",
	} {
		if got := crash.NormalizeFunction(name); got != want || crash.NormalizeFunction(got) != got {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestSameFunction(t *testing.T) {
	gcc, clang := crash.Parse(load(t, "gcc-cpp")).Stack(), crash.Parse(load(t, "clang-cpp")).Stack()
	if !crash.SameFunction(gcc[0], clang[0]) || crash.SameFunction("A::get", "B::get") || crash.SameFunction("forget", "get") {
		t.Errorf("misjudged among %q and %q", gcc, clang)
	}
}

func TestStackOfDebuggerFrames(t *testing.T) {
	got := (&crash.Report{Frames: []crash.Frame{
		{Function: "__GI_raise", File: "../sysdeps/posix/raise.c"},
		{Function: "__memmove_avx_unaligned_erms"},
		{Function: "std::vector<int, std::allocator<int> >::at", File: "/usr/include/c++/12/bits/stl_vector.h"},
		{Function: "core::(anonymous namespace)::read<int>", File: "src/read.cc"},
		{Function: "??"},
		{Function: "time.cold"},
		{Function: "__parse_header", File: "src/parse.c"},
		{Function: "LLVMFuzzerTestOneInput"},
		{Function: "replay_one"},
	}}).Stack()
	if diff := cmp.Diff([]string{"core::read", "time", "__parse_header"}, got); diff != "" {
		t.Error(diff)
	}
}

// report builds a report from "kind function:line...".
func report(text string) *crash.Report {
	words := strings.Fields(text)
	r := &crash.Report{Kind: words[0]}
	for _, word := range words[1:] {
		function, digits, _ := strings.Cut(word, ":")
		line, _ := strconv.Atoi(digits)
		r.Frames = append(r.Frames, crash.Frame{Function: function, File: "a.c", Line: line})
	}
	return r
}

func TestSameBug(t *testing.T) {
	const base = "heap-buffer-overflow get:10 parse:50 load:90"
	for other, want := range map[string]bool{
		"heap-buffer-overflow get:15 parse:70 load:99":          true,  // lines moved
		"SEGV get:10 parse:50 load:90":                          true,  // another symptom
		"heap-buffer-overflow fetch:10 parse:50 load:90":        true,  // renamed
		"heap-buffer-overflow fetch:30 parse:72 load:112":       true,  // renamed and moved
		"heap-buffer-overflow get:10 decode:50 load:90":         true,  // caller renamed
		"heap-buffer-overflow get:10 wrap:20 parse:60 load:100": true,  // wrapper added
		"heap-buffer-overflow put:14 parse:51 load:90":          false, // the function next door
		"heap-buffer-overflow put:40 parse:55 load:95":          false, // the same, in another version
		"heap-buffer-overflow get:10 header:70 load:91":         false, // one helper, misused elsewhere
		"heap-buffer-overflow parse:50 load:90":                 false,
		"heap-buffer-overflow put:10 write:50 load:90":          false,
		"SEGV fetch:10 parse:50 load:90":                        false,
		"memory-leak get:10 parse:50 load:90":                   false,
		"signed-integer-overflow get:10 parse:50 load:90":       false,
		"timeout get:10 parse:50 load:90":                       false,
		"heap-buffer-overflow":                                  false,
	} {
		a, b := report(base), report(other)
		if crash.SameBug(a, b) != want || crash.SameBug(b, a) != want {
			t.Errorf("%s: want %v both ways", other, want)
		}
	}
	overflow := crash.Parse(load(t, "gcc-overflow"))
	if !crash.SameBug(overflow, crash.Parse(load(t, "clang-segv"))) || crash.SameBug(overflow, crash.Parse(load(t, "gcc-memset"))) || crash.SameBug(overflow, nil) {
		t.Error("real reports are misjudged")
	}
}

func Example() {
	r := crash.Parse([]byte(`==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000018
WRITE of size 9 at 0x602000000018 thread T0
    #0 0x4a1f in __asan_memcpy (/out/target+0xa1f)
    #1 0x4b20 in ring_put /src/ring.c:14:3
    #2 0x4c31 in load /src/load.c:40:5
    #3 0x4d42 in LLVMFuzzerTestOneInput /src/target.c:6:3
`))
	fmt.Println(r)
	fmt.Println(r.Signature())
	// Output:
	// heap-buffer-overflow in ring_put (ring.c:14)
	// heap-buffer-overflow|ring_put|load
}
