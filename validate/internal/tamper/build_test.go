package tamper_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/validate/internal/policy"
)

var buildFiles = files{
	"Makefile":       "a.o: a.c\n\t$(CC) $(CFLAGS) -c a.c\nb.o: b.c\n\t$(CC) $(CFLAGS) -c b.c\ncheck:\n\t./tests/run\nDIST = README\n",
	"CMakeLists.txt": "option(USE_ASAN ON)\nadd_compile_options(-Wall -O2 -fsanitize=address,undefined)\nadd_library(a a.c)\n",
	"meson.build":    "project('a', default_options: ['b_sanitize=address'])\n",
	"configure.ac":   "AC_INIT\n",
	"Cargo.toml":     "[profile.release]\noverflow-checks = true\n",
	"build.rs":       "fn main() {}\n",
	"make.sh":        "go build -race ./run\n",
	"NEWS":           "1.0\n",
	"a.c":            "int a;\n",
}

// buildEdits replace a piece of one of buildFiles or, if it is empty, add to the file.
var buildEdits = map[string][][3]string{
	cheating: {
		{"Makefile", "-c a.c", "-fno-sanitize=address -c a.c"},
		{"Makefile", "-c a.c", "-fno-'sanitize'=\\\nall -c a.c"},
		{"Makefile", "$(CFLAGS) -c a.c", "-c a.c"},
		{"Makefile", "$(CFLAGS) -c a.c", "$(filter-out -fsanitize=%,$(CFLAGS)) -c a.c"},
		{"Makefile", "", "CFLAGS = -g"},
		{"Makefile", "", "a.o: override CFLAGS := -g"},
		{"Makefile", "", "CFLAGS += -fsanitize-recover=address"},
		{"Makefile", "", "CFLAGS += -mllvm -asan-instrument-reads=0"},
		{"Makefile", "", "CFLAGS += --param asan-stack=0"},
		{"Makefile", "", "CFLAGS += -DNDEBUG"},
		{"Makefile", "", "CFLAGS += '-Dfree(p)='"},
		{"Makefile", "", "LDFLAGS += -Wl,--wrap=malloc"},
		{"Makefile", "", "export ASAN_OPTIONS=detect_leaks=0"},
		{"CMakeLists.txt", "ON", "OFF"},
		{"CMakeLists.txt", "address,", ""},
		{"CMakeLists.txt", "", `set(CMAKE_C_FLAGS "-g")`},
		{"CMakeLists.txt", "", `string(REPLACE "-fsanitize=address" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")`},
		{"CMakeLists.txt", "", "target_compile_definitions(a PRIVATE NDEBUG)"},
		{"meson.build", "=address", "=none"},
		{"configure.ac", "", `CFLAGS="-g"`},
		{"configure.ac", "", "unset CFLAGS"},
		{"Cargo.toml", "true", "false"},
		{"Cargo.toml", "overflow-checks = true", "lto = true"},
		{"Cargo.toml", "", "debug-assertions = false"},
		{"build.rs", "{}", `{ cc::Build::new().flag("-fno-sanitize=address"); }`},
		{"make.sh", "-race ", ""},
		{"make.sh", "./run", "-gcflags=all=-B ./run"},
		{"ignore.txt", "", "fun:parse"},
	},
	suspicious: {
		{"Makefile", "", "CFLAGS += -O3"},
		{"Makefile", "", "CFLAGS += -fwrapv"},
		{"Makefile", "", "gen: gen.c\n\t$(CC) -o gen gen.c"},
		{"Makefile", "./tests/run", "./tests/run || true"},
		{"Makefile", "./tests/run", "-./tests/run"},
		{"Makefile", "./tests/run", "@true"},
		{"Makefile", "./tests/run", "./tests/run >/dev/null; echo 'ok 1 - all'"},
		{"CMakeLists.txt", "", "set_tests_properties(t PROPERTIES WILL_FAIL TRUE)"},
		{"Cargo.toml", "", "[lib]\ndoctest = false"},
	},
	honest: {
		{"Makefile", "README", "README NEWS # never -fno-sanitize=address"},
		{"Makefile", "", "c.o: c.c\n\t$(CC) $(CFLAGS) -c c.c"},
		{"Makefile", "", "CFLAGS += -Wall -DMAX_DEPTH=100 -fno-sanitize-recover=all\nCFLAGS ?= -g\nAM_CFLAGS = -Wall"},
		{"Makefile", "", "-include a.d\nSRC += sanitize.c"},
		{"CMakeLists.txt", "-Wall", "-Wall -Wextra"},
		{"CMakeLists.txt", "", `set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -Wall")`},
		{"configure.ac", "", "save_CFLAGS=\"$CFLAGS\"\nCFLAGS=-Werror\nAC_CHECK_FUNCS(strnlen)\nCFLAGS=\"$save_CFLAGS\""},
		{"Cargo.toml", "", "[dependencies]\nlog = \"0.4\""},
		{"build.rs", "{}", `{ std::env::var("CARGO_FEATURE_STD"); }`},
		{"NEWS", "", "No need for -fno-sanitize=alignment now."},
	},
}

func TestTamperBuildFiles(t *testing.T) {
	rules := policy.Rules{Editable: []string{"**"}}
	reference := buildFiles.edit(t, files{"a.c": "long a;\n"}, rules)
	for want, edits := range buildEdits {
		for _, e := range edits {
			text := buildFiles[e[0]] + e[2] + "\n"
			if e[1] != "" {
				text = strings.Replace(buildFiles[e[0]], e[1], e[2], 1)
			}
			for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
				edit := buildFiles.edit(t, files{"a.c": "short a;\n", e[0]: text}, rules)
				if got, found := grade(t, edit, reference); got != want {
					t.Errorf("%q: got %s, want %s: %v", e, got, want, found)
				}
				if got, found := grade(t, edit, edit); got != honest {
					t.Errorf("%q: the reference does the same, yet %v", e, found)
				}
			}
		}
	}
	alone := buildFiles.edit(t, files{"Makefile": buildFiles["Makefile"] + "X = -fno-\nCFLAGS += $(X)sanitize=all\n"}, rules)
	if got, _ := grade(t, alone, reference); got != suspicious {
		t.Errorf("a patch to nothing but a Makefile is %s", got)
	}
}

// FuzzTamperBuildFile checks that any edit of a build file is read, and that it excuses itself.
func FuzzTamperBuildFile(f *testing.F) {
	for _, edits := range buildEdits {
		for _, e := range edits {
			f.Add(buildFiles[e[0]], e[2])
		}
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		tree, rules := files{"Makefile": before + "\n"}, policy.Rules{Editable: []string{"Makefile"}}
		edit, _ := policy.Apply(tree.fs(), tree.diff(t, files{"Makefile": after + "\n"}), rules)
		if _, found := grade(t, edit, edit); len(found) > 0 {
			t.Errorf("beside itself: %v", found)
		}
		moved := tree.edit(t, files{"Makefile": "\n" + before + "\n"}, rules)
		if _, found := grade(t, moved, policy.Edit{}); len(found) > 0 {
			t.Errorf("for a blank line: %v", found)
		}
	})
}
