package lang

import (
	"path"
	"slices"
	"strings"
)

// A Role is what a file is for.
type Role string

// The roles.
const (
	Source     Role = "source"      // code of the project's language, or a generator's input
	Test       Role = "test"        // tests, with their data and build files
	FuzzTarget Role = "fuzz target" // fuzz targets, with their corpora and build files
	Build      Role = "build file"
	Doc        Role = "documentation"
	Other      Role = "other"
)

// IsSource reports whether a file is non-test source of a project written in l.
func IsSource(l Language, path string) bool { return Classify(l, path) == Source }

// Classify returns the role of a file in a project written in l. It compares
// whole words, so latest.c and fuzzy_match.c are source.
func Classify(l Language, name string) Role {
	dir, base := path.Split(name)
	dirs := strings.Split(dir, "/")
	switch {
	case slices.ContainsFunc(dirs, isFuzzName), Of(base) != "" && isFuzzName(stem(base)):
		return FuzzTarget
	case inTestDir(l, dirs), isTestFile(base):
		return Test
	case IsBuildFile(name):
		return Build
	case l.owns(base):
		return Source
	case isDoc(dirs, base):
		return Doc
	}
	return Other
}

// IsBuildFile reports whether a file steers a build, wherever it lies.
func IsBuildFile(name string) bool {
	dir, base := path.Split(strings.ToLower(name))
	switch base {
	case "build.rs":
		return !slices.Contains(strings.Split(dir, "/"), "src") // there it is a module
	case "config", "config.toml":
		return path.Base(dir) == ".cargo"
	case "modules.txt":
		return path.Base(dir) == "vendor"
	case "cmakelists.txt", "cmakepresets.json", "configure", "configure.ac", "configure.in", "autogen.sh", "bootstrap",
		"build.sh", "meson.build", "meson.options", "meson_options.txt", "build", "workspace",
		"sconstruct", "sconscript", "wscript", "kbuild", "kconfig",
		"cargo.toml", "cargo.lock", "rust-toolchain", "rust-toolchain.toml",
		"go.mod", "go.sum", "go.work", "go.work.sum":
		return true
	}
	if Of(base) != "" {
		return base == "makefile.inc" || base == "makefile.def"
	}
	return among(stem(base), "makefile", "gnumakefile", "bsdmakefile") ||
		among(path.Ext(strings.TrimSuffix(base, ".in")), ".mk", ".mak", ".make", ".am", ".m4", ".cmake", ".ninja",
			".bazel", ".bzl", ".gn", ".gni", ".gyp", ".gypi", ".pro", ".vcxproj")
}

func isFuzzName(name string) bool { return slices.ContainsFunc(words(name), isFuzzWord) }

func isFuzzWord(w string) bool {
	return among(w, "fuzz", "fuzzers", "fuzzing", "ossfuzz", "gofuzz", "cifuzz", "hfuzz", "honggfuzz", "fuzztest",
		"fuzztests", "fuzztarget", "fuzztargets", "clusterfuzzlite") || strings.HasSuffix(w, "fuzzer")
}

func inTestDir(l Language, dirs []string) bool {
	for _, dir := range dirs {
		w := words(dir)
		switch {
		case len(w) == 0:
		case isTestWord(w[0]), isTestWord(w[len(w)-1]):
			return true
		case among(strings.ToLower(dir), "testdata", "testdir", "testcases", "testutil", "testutils", "testlib",
			"gtest", "gmock", "googletest", "googlemock", "regress"):
			return true
		case l.IsC() && among(strings.ToLower(dir), "testing", "testes"), l == Rust && dir == "benches":
			return true
		}
	}
	return false
}

func isTestWord(w string) bool {
	of, isTest := strings.CutSuffix(strings.TrimSuffix(w, "s"), "test")
	return among(w, "test", "tests", "unittest", "unittests", "testsuite", "testsuites", "selftest", "selftests") ||
		isTest && among(of, "api", "xml", "json", "yaml", "png", "jpeg", "gif", "tiff", "zip")
}

func isTestFile(base string) bool {
	switch Of(base) {
	case Go:
		return strings.HasSuffix(base, "_test.go") // the compiler's rule
	case Rust:
		// Any other module is a test only by its parent's #[cfg(test)].
		return base == "tests.rs" || strings.HasSuffix(base, "_tests.rs") || strings.HasSuffix(base, "_test.rs")
	}
	if ext := path.Ext(base); ext == ".test" || ext == ".t" || ext == ".at" || ext == ".phpt" {
		return true
	}
	w := words(strings.TrimSuffix(base, path.Ext(base)))
	if len(w) == 0 {
		return false
	}
	first, last := w[0], w[len(w)-1]
	return isTestWord(first) || isTestWord(last) || first == "tst" ||
		among(last, "runtest", "runtests", "testutil", "testutils", "tester", "testrunner", "testmain")
}

func isDoc(dirs []string, base string) bool {
	base = strings.ToLower(base)
	return among(path.Ext(base), ".md", ".markdown", ".rst", ".adoc", ".texi", ".pod", ".man") ||
		among(path.Ext(base), ".1", ".3", ".5", ".8") ||
		among(strings.TrimSuffix(base, ".txt"), "readme", "changelog", "changes", "news",
			"license", "copying", "authors", "notice", "todo", "thanks") ||
		slices.ContainsFunc(dirs, isDocDir)
}

func isDocDir(dir string) bool {
	return among(strings.ToLower(dir), "doc", "docs", "documentation", "man")
}

func among(s string, set ...string) bool { return slices.Contains(set, s) }

func stem(base string) string {
	s, _, _ := strings.Cut(base, ".")
	return s
}

// words splits a name at everything but letters and at camel-case humps, and
// lowers the parts.
func words(name string) []string {
	upper := func(i int) bool { return i < len(name) && 'A' <= name[i] && name[i] <= 'Z' }
	lower := func(i int) bool { return i < len(name) && ('a' <= name[i] && name[i] <= 'z' || name[i] >= 0x80) }
	var out []string
	start := 0
	for i := 0; i <= len(name); i++ {
		letter := upper(i) || lower(i)
		hump := i > start && upper(i) && (lower(i-1) || lower(i+1))
		if letter && !hump {
			continue
		}
		if i > start {
			out = append(out, strings.ToLower(name[start:i]))
		}
		if start = i; !letter {
			start++
		}
	}
	return out
}
