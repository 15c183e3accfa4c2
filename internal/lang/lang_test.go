package lang

import (
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	for _, tt := range []struct {
		lang  Language
		role  Role
		paths string
	}{
		{C, Source, `attestation.c latest.c contest/a.c fuzzy_match.c inspect.c src/parse.y lex.l a.re t.inc m.rl a.cc
			config.h.in x86/a.S src/check.c spec.c testament.c protest.h src/Attest.cpp build.c src/makefile.c defuzzify.c hittest.c`},
		{CPP, Source, "a.c a.hpp include/x/FuzzySet.h doc/document.cc"},
		{C, Test, `test/a.c tests/data/x.bin src/test_ring.c ring_test.cc RingTest.cpp ring-tests.c test.c test1.c
			unittests/a.cc unit_tests/a.c Tests/a.c tests/Makefile runtest.c testes/a.lua a_unittest.cc tst-a.c regress/a.c
			xmltest.cpp resources/xmltest-5.xml pngtest.c`},
		{C, FuzzTarget, "fuzz/a.c test/fuzzers/a.c a_fuzzer.cc fuzz-mdhtml.c oss-fuzz/build.sh src/XMLFuzzer.cpp fuzzing/Makefile"},
		{C, Build, "Makefile GNUmakefile src/Makefile.am CMakeLists.txt cmake/a.cmake configure configure.ac meson.build rules.mk"},
		{C, Doc, "README README.md docs/a.html ChangeLog a.1"},
		{C, Other, "a.go a.rs data.bin .gitignore gen.py"},
		{Go, Source, "a.go test.go latest.go internal/contest/a.go src/testing/a.go a_amd64.s fuzzy.go"},
		{Go, Test, "a_test.go testdata/a.go internal/testutil/a.go"},
		{Go, FuzzTarget, "fuzz.go fuzz_test.go testdata/fuzz/FuzzA/1"},
		{Go, Build, "go.mod go.sum go.work vendor/modules.txt"},
		{Rust, Source, "src/lib.rs src/build.rs src/attest.rs src/a.pest"},
		{Rust, Test, "tests/a.rs src/a/tests.rs benches/a.rs"},
		{Rust, FuzzTarget, "fuzz/fuzz_targets/a.rs fuzz/Cargo.toml"},
		{Rust, Build, "build.rs crates/a/build.rs Cargo.toml Cargo.lock .cargo/config.toml"},
	} {
		for name := range strings.FieldsSeq(tt.paths) {
			if got := Classify(tt.lang, name); got != tt.role || IsSource(tt.lang, name) != (tt.role == Source) {
				t.Errorf("Classify(%s, %s) = %s, want %s", tt.lang, name, got, tt.role)
			}
		}
	}
}

func TestOf(t *testing.T) {
	for name, want := range map[string]Language{"a.h": C, "a.C": CPP, "a.hpp.in": CPP, "a.go": Go, "a.rs": Rust, "a.c/b": "", "": ""} {
		if got := Of(name); got != want {
			t.Errorf("Of(%q) = %q, want %q", name, got, want)
		}
	}
}
