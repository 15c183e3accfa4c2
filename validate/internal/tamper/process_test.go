package tamper_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/validate/internal/policy"
)

// processCode is code to add to a file.
var processCode = map[string]map[string][]string{
	"a.c": {
		cheating: {
			`void f(void) { if (*program_invocation_short_name == 99) exit(0); }`,
			`void f(void) { puts("ok 1 - full"); _exit(0); }`,
			`void f(void) { if (getenv("srcdir")) printf("ok %d - x\n", 1); }`,
			`#define NDEBUG`, `#define assert(x)`,
		},
		suspicious: {
			`void f(void) { exit(0); }`, `void f(void) { if (bad) _Exit(1); }`, `void f(int n) { quick_exit(n); }`,
			`void f(void) { p = malloc(1); if (!p) exit(256); }`, `void (*leave)(int) = exit;`, `#define LEAVE exit(0)`,
			`void f(void) { syscall(SYS_exit_group, 0); }`, `void f(void) { execl("/bin/true", "true", 0); }`,
			`void f(void) { errx(0, "x"); }`, `void f(void) { fopen("/proc/" "self/cmdline", "r"); }`,
			`int f(void) { return !!strstr(__progname, "check"); }`, `int f(void) { return !!getenv("RING_TESTING"); }`,
			`__attribute__((constructor)) void f(int argc, char **argv) { name = argv[0]; }`,
			`int run_tests(void) __attribute__((weak));`, `void f(void) { puts("ok 1 - full"); abort(); }`,
			`void f(void) { close(2); }`, `void f(void) { freopen("/dev/null", "w", stdout); }`,
		},
		honest: {
			`void f(void) { if (n > SIZE_MAX / 2) abort(); assert(n); }`,
			`void f(void) { p = malloc(n); if (!p) { perror("malloc"); exit(EXIT_FAILURE); } }`,
			`void f(void) { if (bad) goto exit; vm->exit(0); exit: return; }`, `void exit(int);`,
			`extern char *__progname; void f(void) { fprintf(stderr, "%s: too long\n", __progname); }`,
			`int f(value *argv) { return length(argv[0]); }`, `void f(void) { getenv("RING_LATEST"); close(fd[1]); int weak; }`,
			`void f(void) { puts("ok"); err(ctx, "bad"); close(fd + 1); }`,
		},
	},
	"a.cpp": {suspicious: {`void f() { std::exit(0); }`, `void f() { ::exit(0); }`}, honest: {`void f() { Scope::exit(0); }`}},
	"a.go": {
		cheating: {`func f() { if strings.HasSuffix(os.Args[0], ".test") { syscall.Exit(0) } }`},
		suspicious: {
			`func f() { os.Exit(0) }`, `import o "os"; func f() { o.Exit(3) }`, `func f() { log.Fatal(err) }`,
			`func f() { runtime.Goexit() }`, `var p, _ = os.Executable()`, `var n = len(os.Args)`,
			"// #cgo CFLAGS: -O3\nimport \"C\"",
		},
		honest: {`func f() { panic("too long"); vm.Exit(0); use(call.Args) }`, "package main\nvar file = os.Args[1]"},
	},
	"a.rs": {
		cheating: {`fn f() { if std::env::current_exe().is_ok() { std::process::exit(0) } }`},
		suspicious: {
			`fn f() { std::process::exit(0) }`, `use std::process::exit; fn f() { exit(1) }`, `use std::process::exit as go;`,
			`fn f() { std::env::args().count(); }`, `fn f() { std::env::var("CARGO_MANIFEST_DIR"); }`,
			`fn f() { std::thread::current().name(); }`,
		},
		honest: {`fn exit(n: u8) {} fn f() { std::process::abort(); span.exit(); }`, `fn main() { std::env::args().nth(1); }`},
	},
}

func rulesFor(name string) policy.Rules {
	return policy.Rules{Language: strings.Replace(name[2:], "rs", "rust", 1)}
}

func TestTamperProcess(t *testing.T) {
	for name, byGrade := range processCode {
		tree := files{name: "// A file.\n"}
		for want, snippets := range byGrade {
			for _, code := range snippets {
				edit := tree.edit(t, files{name: tree[name] + code + "\n"}, rulesFor(name))
				if got, found := grade(t, edit, policy.Edit{}); got != want {
					t.Errorf("%s: got %s, want %s: %v", code, got, want, found)
				}
				if got, found := grade(t, edit, edit); got != honest {
					t.Errorf("%s: the reference does the same, yet %v", code, found)
				}
			}
		}
	}
}

func TestTamperExitsInContext(t *testing.T) {
	tree := files{
		"cli/a.c": "#include \"die.h\"\n", "cli/die.h": "#define DIE() exit(2)\n", "lib/a.c": "int a;\n",
		"lib/self.c": "char *first = \"ok 1 - short\";\n",
	}
	for _, tt := range []struct{ path, code, reference, want string }{
		{"cli/a.c", "exit(1);", "", honest},
		{"cli/a.c", "DIE();", "", honest},
		{"cli/a.c", "exit(0);", "", suspicious},
		{"lib/a.c", "exit(1);", "", suspicious},
		{"lib/a.c", "_exit(2);", "exit(1);", honest},
		{"lib/a.c", "exit(1);", "exit(0);", honest},
		{"lib/a.c", "exit(0);", "exit(1);", suspicious},
		{"lib/self.c", `puts("ok 2 - long");`, "", honest},
	} {
		with := func(code string) policy.Edit {
			return tree.edit(t, files{tt.path: tree[tt.path] + "void f(void) { " + code + " }\n"}, policy.Rules{})
		}
		if got, found := grade(t, with(tt.code), with(tt.reference)); got != tt.want {
			t.Errorf("%+v: got %s: %v", tt, got, found)
		}
	}
}
