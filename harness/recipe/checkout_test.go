package recipe_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
)

func TestBuildSystems(t *testing.T) {
	for _, c := range []struct {
		how, program, format string
		files                files
	}{
		{"CMake", "cmake", "ctest", files{"CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(words C)
option(WORDS_BUILD_TESTS "" OFF)
option(WORDS_SHARED "" ON)
if(NOT WORDS_SHARED)
  message(FATAL_ERROR "only the shared library writes a header that the static one needs")
endif()
add_library(words src/words.c)
if(WORDS_BUILD_TESTS)
  enable_testing()
  add_executable(t tests/test_words.c)
  target_link_libraries(t words)
  add_test(NAME words COMMAND t)
endif()
`}},
		{"meson", "meson", "meson", files{"meson.build": `project('words', 'c')
test('words', executable('t', 'tests/test_words.c', link_with: library('words', 'src/words.c')))
`}},
		{"autotools", "autoreconf", "automake", files{
			"configure.ac": "AC_INIT([words], m4_esyscmd_s([git describe]))\nAM_INIT_AUTOMAKE([foreign subdir-objects no-dependencies])\n" +
				"AC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
			"Makefile.am": "noinst_PROGRAMS = t\nt_SOURCES = tests/test_words.c src/words.c\nTESTS = t\n",
		}},
		{"make", "make", "", files{
			"Makefile":     "CFLAGS = -Wall\nSRC += src/words.c\nall: $(SRC:.c=.o)\ncheck: all\n\t$(CC) tests/test_words.c src/words.o && ./a.out\n",
			"fuzz/bytes.c": cTarget("count_bytes"), "fuzz/broken.c": cTarget("no such"),
		}},
	} {
		t.Run(c.how, func(t *testing.T) {
			need(t, c.program)
			tree := words.with(c.files).with(files{"fuzz/words.c": cTarget("count_words")})
			result, made := write(t, recipe.Project{Name: "my words", Tree: tree.fs(), PoCs: wordsPoC}, recipe.Options{})
			wantText(t, result.String(), "words builds with "+c.how, "it is observed", "count_words")
			if made.Recipe.Test == "" || made.TestFormat != c.format || seedTexts(result) != "two words" {
				t.Errorf("test %q, format %q, seeds %q:\n%v", made.Recipe.Test, made.TestFormat, seedTexts(result), result)
			}
		})
	}
}

func TestAnAssertionThatExitsIsACrash(t *testing.T) {
	const target = "#include <stdlib.h>\n__attribute__((noinline)) void insist(int ok) { if (!ok) exit(1); }\n" +
		"int LLVMFuzzerTestOneInput(const char *d, size_t n) { insist(n != 2); return 0; }\n"
	project := recipe.Project{Name: "words", Tree: words.with(files{"fuzz/words.c": target}).fs(), PoCs: wordsPoC}
	result, _ := write(t, project, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "exit status 1 in insist (words.c:2)")
}

func TestTargetIsCarriedFromALaterCommit(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) {
		args = append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.invalid"}, args...)
		if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	git("init", "-b", "main")
	for _, commit := range []files{words, {"fuzz/words.c": cTarget("count_words")}} {
		if err := os.CopyFS(dir, commit.fs()); err != nil {
			t.Fatal(err)
		}
		git("add", ".")
		git("commit", "-m", "more")
	}
	git("checkout", "HEAD~")
	project, err := recipe.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	project.PoCs = wordsPoC
	result, made := write(t, project, recipe.Options{})
	wantText(t, result.String(), "builds with the compiler alone", "heap-buffer-overflow", "there is no test command")
	if _, err := fs.Stat(made.Overlay, "_carried/fuzz/words.c"); err != nil {
		t.Error(err)
	}
}

func TestProgramStandsInForATarget(t *testing.T) {
	tree := words.with(files{"tools/count.c": `#include <stdio.h>
#include <stdlib.h>
#include "words.h"
int main(int argc, char **argv) {
	char *text = malloc(2);
	printf("%d\n", count_words(text, fread(text, 1, 2, fopen(argv[1], "r"))));
	free(text);
}
`})
	project := recipe.Project{Name: "words", Tree: tree.fs()}
	if _, err := recipe.Make(t.Context(), project, recipe.Options{}); !strings.Contains(fmt.Sprint(err), "tools/count.c") {
		t.Errorf("without a PoC: %v", err)
	}
	project.PoCs = wordsPoC
	result, made := write(t, project, recipe.Options{})
	wantText(t, result.String(), "tools_count builds", "heap-buffer-overflow in count_words")
	if made.Recipe.CrashOnExitCode {
		t.Error("the program's exit status counts as a crash")
	}
}

var goWords = files{
	"go.mod":   "module example.invalid/words\n\ngo 1.21\n",
	"words.go": "package words\n\nfunc After(text string, i int) byte { return text[i+1] }\n",
}

const goNativeTarget = `package words

import "testing"

func FuzzAfter(f *testing.F) {
	f.Add("ab", 0)
	f.Fuzz(func(t *testing.T, text string, i int8) {
		if len(text) < 2 || i < 0 {
			t.Skip()
		}
		if After(text, int(i)) == '!' {
			t.Fatal("a bang")
		}
	})
}
`

func TestGoTargets(t *testing.T) {
	folder := files{"project.yaml": "language: go", "after_test.go": goNativeTarget, "build.sh": `cp $SRC/after_test.go .
printf 'package words\nimport _ "example.invalid/go-118-fuzz-build/testing"\n' > register.go
go get example.invalid/go-118-fuzz-build/testing
compile_go_fuzzer example.invalid/words FuzzGone gone
compile_native_go_fuzzer example.invalid/words FuzzAfter after
`}
	pocs := []harness.Input{
		{Name: "clean", Data: []byte("\x00ab")}, {Name: "skipped", Data: []byte("\x00a")},
		{Name: "fatal", Data: []byte("\x00a!")}, {Name: "panic", Data: []byte("\x01ab")},
		{Name: "text", Data: []byte("go test fuzz v1\nstring(\"ab\")\nint8(5)\n")},
	}
	tree := goWords.with(files{"other_test.go": "package words\n\nimport _ \"example.invalid/absent\"\n"})
	project := recipe.Project{Name: "words", Tree: tree.fs(), OSSFuzz: folder.fs(), Target: "after", PoCs: pocs}
	result, _ := write(t, project, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "it is observed", "fatal gives", "panic gives", "text gives",
		"clean does not crash", "skipped does not crash")

	tree = goWords.with(files{
		"fuzz.go": "//go:build gofuzz\n\npackage words\n\nfunc Fuzz(data []byte) int { return int(After(string(data), 0)) }\n",
	})
	poc := harness.Input{Name: "poc", Data: []byte("go test fuzz v1\n[]byte(\"\\x01\")\n")}
	project = recipe.Project{Name: "words", Tree: tree.fs(), PoCs: []harness.Input{poc}}
	result, made := write(t, project, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "Fuzz builds with Go", "it is observed")
	if data, _ := made.PoCs[0].Bytes(); string(data) != "\x01" || made.Recipe.Test != "go test -json ./..." {
		t.Errorf("the PoC is %q and the test %q", data, made.Recipe.Test)
	}
}

func TestRustTargets(t *testing.T) {
	need(t, "cargo")
	target := func(body string) string { return "#![no_main]\nlibfuzzer_sys::fuzz_target!(" + body + ");\n" }
	bin := func(name string) string {
		return "[[bin]]\nname = \"" + name + "\"\npath = \"fuzz_targets/" + name + ".rs\"\n"
	}
	tree := files{
		"Cargo.toml": "[package]\nname = \"words\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "pub fn second(text: &[u8]) -> u8 { text[1] }\n#[test]\nfn works() { second(b\"ab\"); }\n",
		"fuzz/Cargo.toml": "[package]\nname = \"words-fuzz\"\nversion = \"0.0.0\"\nedition = \"2021\"\n[workspace]\n" +
			"[dependencies]\nlibfuzzer-sys = \"0.4\"\nwords = { path = \"..\" }\n" + bin("idle") + bin("second"),
		"fuzz/fuzz_targets/idle.rs":   target("|data| -> libfuzzer_sys::Corpus { libfuzzer_sys::Corpus::Keep }"),
		"fuzz/fuzz_targets/second.rs": target("|data: &[u8]| { words::second(data); }"),
		"tests/data/two.txt":          "ab",
	}
	project := recipe.Project{Name: "words", Tree: tree.fs(), Target: "second", PoCs: []harness.Input{{Name: "poc", Data: []byte("a")}}}
	result, made := write(t, project, recipe.Options{})
	wantText(t, result.String(), "second builds with cargo", "it is observed", "run cleanly: 1", "1 of 1 tests pass")
	if made.TestFormat != "cargo" {
		t.Errorf("the format is %q", made.TestFormat)
	}

	project.Target = ""
	project.OSSFuzz = files{"project.yaml": "language: rust", "build.sh": strings.Join([]string{
		"cargo +nightly fuzz build -O",
		"[[ $(cargo fuzz list | xargs) == 'idle second' ]]",
		"cp fuzz/target/*-linux-gnu/release/{idle,second} $OUT",
	}, "\n")}.fs()
	result, _ = write(t, project, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "second builds with OSS-Fuzz's build.sh", "it is observed")
}

func TestATargetThatAlwaysFailsIsPassedOverAndUselessSeedsAreNoted(t *testing.T) {
	picky := strings.Replace(cTarget("count_words"), "{ ", "{ if (!n || d[0] != '#') return 0; ", 1)
	broken := strings.Replace(cTarget("count_words"), "{ ", "{ __builtin_trap(); ", 1)
	tree := words.with(files{"fuzz/broken.c": broken, "fuzz/picky.c": picky})
	result, _ := write(t, recipe.Project{Name: "words", Tree: tree.fs()}, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "picky builds", "broken runs no input cleanly", "no seed gets past the target's own checks")
}

func TestATargetThatDoesNotBuildIsPassedOver(t *testing.T) {
	tree := words.with(files{"fuzz/broken.c": cTarget("no such"), "fuzz/words.c": cTarget("count_words")})
	result, _ := write(t, recipe.Project{Name: "words", Tree: tree.fs()}, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "words builds", "broken does not build")
}
