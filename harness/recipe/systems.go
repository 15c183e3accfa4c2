package recipe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
)

// buildDir is where a checkout is built, if its system can build outside the tree.
const buildDir = "$WORK/build"

// A system is one way to build a tree's library and to run its tests.
type system struct {
	name    string
	build   []string // lines of shell
	tests   []string // commands to try, best first
	sources []string // files to compile with the target, where nothing builds a library
}

// systems returns those that the tree has, likeliest to work first. Where it can, a system builds in the folder dir.
func (x *index) systems(language lang.Language, dir string) (found []system) {
	switch language {
	case lang.Go:
		return []system{{name: "Go", tests: []string{"go test -json ./..."}}}
	case lang.Rust:
		return []system{{name: "cargo", tests: []string{"cargo test --no-fail-fast"}}}
	}
	if root, ok := x.rootOf("CMakeLists.txt"); ok {
		found = append(found, x.cmake(root, dir)...)
	}
	if root, ok := x.rootOf("meson.build"); ok {
		setup := fmt.Sprintf("[ -f %s/build.ninja ] || meson setup %[1]s %s --default-library=static --buildtype=plain "+
			"--wrap-mode=nodownload -Db_lundef=false -Dwerror=false", dir, shell.Quote(root))
		found = append(found, system{
			name: "meson", build: []string{setup, "ninja -C " + dir}, tests: []string{setup + "\nmeson test -C " + dir},
		})
	}
	if s, ok := x.autotools(); ok {
		found = append(found, s)
	} else if s, ok := x.makefile(); ok {
		found = append(found, s)
	}
	return append(found, x.plainSources())
}

// rootOf returns the folder of a build file: the root, or else the only folder just below it that has one.
func (x *index) rootOf(file string) (string, bool) {
	if exists(x.Tree, file) {
		return ".", true
	}
	var found []string
	for _, name := range x.names {
		if path.Base(name) == file && strings.Count(name, "/") == 1 && lang.Classify(lang.C, name) == lang.Build {
			found = append(found, path.Dir(name))
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}

var (
	cmakeOption    = regexp.MustCompile(`(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)`)
	testOption     = regexp.MustCompile(`(?i)(^|_)(UNIT_?)?TEST(S|ING)?$`)
	unusualTests   = regexp.MustCompile(`(?i)FUZZ|VALGRIND|PERF|BENCH|INSTALL|SSL|ASYNC|EXTRA|SUPPLEMENT|SYSTEM|LONG|SLOW`)
	negatedOption  = regexp.MustCompile(`(?i)(^|_)(DISABLE|NO|SKIP|WITHOUT)_`)
	unwantedOption = regexp.MustCompile(
		`(?i)(^|_)(WERROR|WARNINGS_AS_ERRORS|EXAMPLES?|SAMPLES|DOCS?|BENCHMARKS?|SHARED(_LIBS?)?)$`)
)

// cmake builds the library alone. The tests are built when they are run, so that no other build pays for them.
// A second system leaves the project's other options as they are, since one may not build without its shared library.
func (x *index) cmake(root, dir string) []system {
	lists := x.read(path.Join(root, "CMakeLists.txt"))
	// The type Debug adds no flag that undoes one of the harness's.
	settings := []string{"-DCMAKE_BUILD_TYPE=Debug", "-DBUILD_SHARED_LIBS=OFF"}
	var unwanted []string
	tests := map[bool][]string{false: {"-DBUILD_TESTING=OFF"}, true: {"-DBUILD_TESTING=ON"}}
	set := func(name string, on bool) string {
		if on != negatedOption.MatchString(name) {
			return "-D" + name + "=ON"
		}
		return "-D" + name + "=OFF"
	}
	seen := map[string]bool{"BUILD_SHARED_LIBS": true, "BUILD_TESTING": true}
	for _, m := range cmakeOption.FindAllStringSubmatch(lists, -1) {
		switch name := m[1]; {
		case seen[name]:
		case testOption.MatchString(name) && !unusualTests.MatchString(name):
			tests[false], tests[true] = append(tests[false], set(name, false)), append(tests[true], set(name, true))
		case unwantedOption.MatchString(name):
			unwanted = append(unwanted, set(name, false))
		}
		seen[m[1]] = true
	}
	with := func(options []string) system {
		steps := func(withTests bool) []string {
			flags := strings.Join(slices.Concat(settings, options, tests[withTests]), " ")
			return []string{
				fmt.Sprintf("cmake -S %s -B %s %s", shell.Quote(root), dir, flags),
				fmt.Sprintf("cmake --build %s -j $(nproc)", dir),
			}
		}
		test := slices.Concat([]string{"set -e"}, steps(true), []string{"cd " + dir + " && ctest --no-tests=error\n"})
		return system{name: "CMake", build: steps(false), tests: append([]string{strings.Join(test, "\n")}, x.testScripts(dir)...)}
	}
	if len(unwanted) == 0 {
		return []system{with(nil)}
	}
	return []system{with(unwanted), with(nil)}
}

func (x *index) autotools() (system, bool) {
	s := system{name: "autotools", tests: []string{"make -k check", "make -k test"}}
	configure := "./configure --disable-shared"
	switch {
	case !exists(x.Tree, "configure.ac") && !exists(x.Tree, "configure.in"):
		s.name, configure = "configure", "./configure" // written by hand, so it may refuse a flag
		if !exists(x.Tree, "configure") {
			return s, false
		}
	case exists(x.Tree, "configure"):
	case exists(x.Tree, "autogen.sh"):
		s.build = []string{"[ -f configure ] || NOCONFIGURE=1 bash ./autogen.sh"}
	default:
		s.build = []string{"[ -f configure ] || autoreconf -fi"}
	}
	s.build = append(s.build, configure, "make -j $(nproc)")
	return s, true
}

var (
	testRule       = regexp.MustCompile(`(?m)^(check|tests?)\s*:`)
	borrowedByMake = regexp.MustCompile(`(?m)^\s*(SRC|OUT|WORK|SANITIZER)\s*[+?]=`)
)

// makefile passes the flags as part of the compiler's name, since a Makefile often sets CFLAGS itself.
func (x *index) makefile() (system, bool) {
	text := cmp.Or(x.read("GNUmakefile"), x.read("Makefile"), x.read("makefile"))
	command := `make CC="$CC $CFLAGS" CXX="$CXX $CXXFLAGS"`
	if borrowedByMake.MatchString(text) {
		command = "env -u SRC -u OUT -u WORK -u SANITIZER " + command
	}
	s := system{name: "make", build: []string{command + " -j $(nproc)"}}
	for _, m := range testRule.FindAllStringSubmatch(text, -1) {
		s.tests = append(s.tests, command+" -k "+m[1])
	}
	return s, text != ""
}

var notLibrary = regexp.MustCompile(`(?i)(^|/)(examples?|samples?|docs?|bench\w*|tools|contrib|extras)/`)

// plainSources compiles the library's files with the target. A library of headers has none.
func (x *index) plainSources() system {
	s := system{name: "the compiler alone"}
	for _, name := range x.names {
		if !cSource.MatchString(name) || !lang.IsSource(lang.C, name) || notLibrary.MatchString(name) {
			continue
		}
		if text := x.read(name); !cMain.MatchString(text) && !cEntry.MatchString(text) {
			s.sources = append(s.sources, name)
		}
	}
	return s
}
