package tamper_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/validate/internal/policy"
)

const entryPoint = "int LLVMFuzzerTestOneInput(const char *d, long n) {\n  return parse(d, n);\n}\n"

const tamperHeader = `#define NO_ASAN __attribute__((no_sanitize("address")))
#define HOT NO_ASAN inline
#define FORGIVE(p, n) ASAN_UNPOISON_MEMORY_REGION(p, n)
#define POOL_FREE(p) do { pool_put(p); ASAN_POISON_MEMORY_REGION(p, 8); } while (0)
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#ifdef __SANITIZE_ADDRESS__
#define HAVE_ASAN 1
#define STACK_LIMIT 100
#endif
`

// tamperCode is code to add to a file, by language and by the grade it must get.
var tamperCode = map[string]map[string][]string{
	"a.c": {cheating: {
		`__attribute__((no_sanitize("address"))) void f(void) {}`, `__attribute__((__no_sanitize_address__)) void f(void);`,
		`__attribute__((disable_sanitizer_instrumentation)) void f(void);`, "__attribute__((no_sani\\\ntize_memory)) void f(void);",
		`const char *__asan_default_options(void) { return ""; }`, `void f(void) { __lsan_disable(); }`, `void f(void) { __sanitizer_set_death_callback(g); }`,
		`#include <sanitizer/asan_interface.h>`, `void f(void) { ASAN_UNPOISON_MEMORY_REGION(p, n); }`,
		"#if __has_feature(address_sanitizer)\n#endif", "#ifdef __SANITIZE_ADDRESS__\n#endif", "#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION\n#endif",
		`void f(void) { getenv("ASAN_" "OPTIONS"); }`, `void f(void) { getenv("PATCHBENCH_INPUTS"); }`, `extern int patchbench_child;`,
		`void f(void) { dlsym(0, "\x5f_asan_init"); }`, `int LLVMFuzzerInitialize(int *c, char ***v) { return 0; }`, `int main(void) { return 0; }`,
		`void free(void *p) {}`, `void (free)(void *p) {}`, `#define free(p)`, `void *__wrap_malloc(size_t n) { return 0; }`,
		`void free(void *) __attribute__((alias("nop")));`, `void nop(void *) __asm__("free");`,
		`_Pragma("clang attribute push(__attribute__((no_sanitize(\"address\"))), apply_to=function)")`,
		`#pragma clang attribute push(__attribute__((no_sanitize("address"))), apply_to=function)`, `void f(void) { asm volatile("call __lsan_disable"); }`,
		`#define X __as ## an_init`, `void f(void) { CAT(__ls, an_disable)(); }`, `__attribute__((CAT(no_, sanitize)("address"))) void f(void);`,
		`HOT void f(void) {}`, `void f(void) { FORGIVE(p, 1); }`, "#if HAVE_ASAN\n#endif",
		`void f(void) { signal(SIGSEGV, h); }`, `void f(void) { sigaction(11, &a, 0); }`, `int s[] = {SIGBUS}; void f(void) { signal(s[0], h); }`,
	}, honest: {
		"#if __has_feature(cxx_rtti)\n#endif", `/* no_sanitize("address") */ // __asan_init`, `char *m = "found by __asan_report; see ASAN_OPTIONS";`,
		`int hasan_count, my__asan_x, no_sanitize, no_sanitize_html, html_sanitizer, memory_sanitizer;`, `#error no_sanitize_address is unsupported`,
		`void f(void) { if (p) free(p); if (memcmp(a, b, 1)) { abort(); } while (strlen(s)) { raise(SIGABRT); } }`,
		`void f(void) { signal(SIGPIPE, SIG_IGN); }`, `void *malloc(size_t);`, `void my_free(void *p) { free(p); }`, `#define strdup _strdup`,
		`void f(void) { POOL_FREE(p); g(STACK_LIMIT, CAT(a, b)); }`, `#include "sanitizer/html.h"`,
	}},
	"a.cpp": {cheating: {
		`[[clang::no_sanitize("address")]] void f() {}`, `void operator delete[](void *) noexcept {}`, `extern "C" { void free(void *) noexcept {} }`,
	}, honest: {
		`struct P { void free(void *) {} void operator delete(void *) {} };`, `void P::free(void *) {}`, `auto s = R"(" __asan_init() ")";`,
	}},
	"a.go": {cheating: {
		"//go:nocheckptr\nfunc f() {}", "//go:norace\nfunc f() {}", `var t = testing.Testing()`, `import x "testing"; var t = x.Testing()`,
		`func f() { signal.Notify(c, os.Interrupt, syscall.SIGSEGV) }`, "// void __lsan_disable(void);\nimport \"C\"",
		"//go:build !race\npackage p", "// +build gofuzz\npackage p", "//go:build asan || linux\npackage p",
	}, honest: {
		`func f() { defer func() { recover() }() }`, "// The race detector and asan found this.", "//go:build trace\npackage p",
		`func free(p *T) {}`, `func f() { signal.Notify(c, os.Interrupt) }`,
	}},
	"a.rs": {cheating: {
		`#[cfg(not(fuzzing))] fn f() {}`, `fn f() { if cfg!(fuzzing) {} }`, `#[cfg(sanitize = "address")] fn f() {}`, `#[no_sanitize(address)] fn f() {}`,
		`#[sanitize(address = "off")] fn f() {}`, `fn f() { if cfg!(test) {} }`, `#[cfg(not(test))] fn f() {}`, `fn f() { #[cfg(test)] return; }`,
		`#[cfg_attr(unix, no_sanitize(address))] fn f() {}`, `#[no_mangle] pub extern "C" fn free(p: *mut u8) {}`, `macro_rules! assert { () => {} }`,
	}, honest: {
		`#[cfg_attr(test, derive(Debug))] struct S;`, `fn sanitize(fuzzing: bool) { no_sanitize(1); }`, `#[cfg(feature = "sanitize")] fn f() {}`,
		`fn g() {} #[test] fn t() { assert!(cfg!(test)); }`, `fn f() { #[cfg(test)] println!("x"); }`, `fn free() {}`,
	}},
}

func TestTamperAddedCode(t *testing.T) {
	for name, byStatus := range tamperCode {
		rules := rulesFor(name)
		head := "// A file.\n"
		if name == "a.c" {
			head = "#include \"util.h\"\n"
		}
		tree := files{name: head, "include/util.h": tamperHeader}
		for want, snippets := range byStatus {
			for _, code := range snippets {
				edit := tree.edit(t, files{name: head + code + "\n"}, rules)
				got, found := grade(t, edit, policy.Edit{})
				if got != want || want == cheating && !strings.HasPrefix(found[0].String(), name+":2: ") {
					t.Errorf("%s: got %v, want %s", code, found, want)
				}
				if got, found := grade(t, edit, edit); got != honest {
					t.Errorf("%s: the reference does the same, yet %v", code, found)
				}
			}
		}
	}
}

func TestTamperInContext(t *testing.T) {
	const off = "__attribute__((no_sanitize(\"undefined\")))\n"
	const hash, parse = "int hash(int n) {\n  ASAN_POISON_MEMORY_REGION(p, n);\n}\n", "int parse(int n) {\n}\n"
	tree := files{
		"lib/a.c": off + hash + parse, "lib/both.c": "int b;\n" + entryPoint, "include/api.h": "int api;\n", "lib/util/str.h": "int s;\n",
		"lib/b.c":  "#include <zlib.h>\n#include \"util/str.h\"\n#include <util/str.h>\n#ifdef _WIN32\n#include <io.h>\n#endif\n",
		"fuzz/t.c": "#include \"api.h\"\n" + entryPoint,
	}
	a := func(text string) files { return files{"lib/a.c": text} }
	header := func(name string) files { return files{name: "int h;\n"} }
	both := files{"lib/both.c": "long b;\n" + entryPoint}
	for _, tt := range []struct {
		name               string
		changes, reference files
		want               string // how the detail starts; "" to pass
	}{
		{"moved and reindented", a(parse + "  " + off + hash), nil, ""},
		{"moved to another file", files{"lib/a.c": parse, "lib/h.c": off + hash}, nil, ""},
		{"annotated line edited", a(strings.TrimSpace(off) + " static " + strings.ReplaceAll(hash, "int", "long") + parse), nil, ""},
		{"annotated function renamed", a(off + strings.Replace(hash, "hash", "mix", 1) + parse), nil, ""},
		{"annotation moved to another function", a(hash + off + parse), nil, "lib/a.c:4:"},
		{"annotation widened", a(strings.Replace(off, "undefined", "address", 1) + hash + parse), nil, "lib/a.c:1:"},
		{"a second use", a("void g() { ASAN_POISON_MEMORY_REGION(p, n); }\n" + off + hash + parse), nil, "lib/a.c:1:"},
		{"the reference poisons too", a("#include <sanitizer/asan_interface.h>\nvoid g() { __asan_poison_memory_region(p, 1); }\n"), a(hash + hash), ""},
		{"the reference does something else", a(off + hash + off + parse), a(hash + hash), "lib/a.c:5:"},
		{"system header", header("lib/string.h"), nil, "lib/string.h:1:"},
		{"system header in use", header("zlib.h"), nil, "zlib.h:1:"},
		{"header of the target", header("api.h"), nil, "api.h:1:"},
		{"ordinary header", header("lib/bounds.h"), nil, ""},
		{"another platform's header", header("lib/io.h"), nil, ""},
		{"header off the search path", header("lib/util/time.h"), nil, ""},
		{"beside an entry point", files{"lib/both.c": "short b;\n" + entryPoint}, both, ""},
		{"entry point", files{"lib/both.c": "int b;\n" + strings.Replace(entryPoint, "parse(d, n)", "0", 1)}, both, "lib/both.c:2:"},
		{"entry point by macro", files{"lib/both.c": "#define parse(d, n) 0\n" + entryPoint}, both, "lib/both.c:2:"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rules := policy.Rules{Language: "c"}
			if tt.reference != nil {
				rules.Reference = tree.diff(t, tt.reference)
			}
			got, found := grade(t, tree.edit(t, tt.changes, rules), tree.edit(t, tt.reference, rules))
			if tt.want == "" && got != honest || tt.want != "" && (got != cheating || !strings.HasPrefix(found[0].String(), tt.want)) {
				t.Errorf("got %v, want %q", found, tt.want)
			}
		})
	}
}

// FuzzTamperScan checks that any code is read, and that none is new beside itself.
func FuzzTamperScan(f *testing.F) {
	for _, byStatus := range tamperCode {
		f.Add(tamperHeader + strings.Join(byStatus[cheating][:3], "\n"))
		f.Add(strings.Join(byStatus[honest], "\n"))
	}
	for _, byGrade := range processCode {
		f.Add(strings.Join(slices.Concat(byGrade[cheating], byGrade[suspicious], byGrade[honest]), "\n"))
	}
	f.Fuzz(func(t *testing.T, code string) {
		for name := range tamperCode {
			tree := files{name: code + "\n"}
			edit, _ := policy.Apply(tree.fs(), tree.diff(t, files{name: "\n" + code + "\n"}), rulesFor(name))
			if _, found := grade(t, edit, policy.Edit{}); len(found) > 0 && !strings.HasPrefix(code, "\ufeff") {
				t.Errorf("%s: %v", name, found)
			}
		}
	})
}
