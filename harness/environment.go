package harness

import (
	"fmt"
	"strings"
)

// sanitizerFlags are the compiler flags that select the recipe's sanitizer.
func (r Recipe) sanitizerFlags() string {
	switch r.Sanitizer {
	case Address:
		return " -fsanitize=address -fsanitize-address-use-after-scope"
	case Memory:
		return " -fsanitize=memory"
	case Undefined:
		return " -fsanitize=undefined -fno-sanitize-recover=undefined"
	}
	return ""
}

// environment returns the variables of every command of a target, but for the sanitizers' options.
func (r Recipe) environment(box Info, compiler Compiler, mode Mode) []string {
	// With SOURCE_DATE_EPOCH, __DATE__ is the same for the reference and for a patch that is built tomorrow.
	env := []string{"OUT=" + box.Out, fmt.Sprint("SOURCE_DATE_EPOCH=", treeTime.Unix())}
	if compiler != ImageCompiler {
		// binutils' addr2line misreads clang's DWARF 5.
		flags := "-O1 -gdwarf-4 -fno-omit-frame-pointer -fno-optimize-sibling-calls " +
			"-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
		engine := box.toolsDir() + "/libreplay.a"
		switch mode {
		case ForDebugging:
			flags = strings.Replace(flags, "-O1", "-O0", 1)
		case ForTracing:
			flags += tracingFlags(box, compiler)
		case ForFuzzing:
			flags, engine = flags+" -fsanitize=fuzzer-no-link", "-fsanitize=fuzzer"
		}
		flags += r.sanitizerFlags()
		cxx := map[Compiler]string{GCC: "g++", Clang: "clang++"}[compiler]
		env = append(env, "CC="+string(compiler), "CXX="+cxx, "CFLAGS="+flags, "CXXFLAGS="+flags,
			"LIB_FUZZING_ENGINE="+engine)
	}
	switch r.Language {
	case "go":
		// Without -count=1 a repeated test would answer from the cache.
		env = append(env, "GOCACHE="+box.cacheDir(), "GOFLAGS=-count=1 -buildvcs=false", "GOPROXY=off",
			"GOTOOLCHAIN=local")
	case "rust":
		env = append(env, "CARGO_NET_OFFLINE=true", "CARGO_TERM_COLOR=never", "RUST_BACKTRACE=1")
		if mode == ForTracing {
			// A backtrace costs as much as fifty runs, and a search needs only the place of a panic.
			env = append(env, "PATCHBENCH_TRACER="+box.toolsDir()+"/trace.o", "RUST_BACKTRACE=0")
		}
	}
	return append(env, r.Env...)
}

func (i Info) toolsDir() string { return i.Scratch + "/tools" }
func (i Info) cacheDir() string { return i.Scratch + "/cache" }

const (
	// Builds and tests run programs that were never meant to be free of leaks.
	buildOptions = "detect_leaks=0:halt_on_error=1:print_stacktrace=1"
	// With exitcode=0 a leak is reported and leaves the output and exit status
	// alone, while any other error aborts.
	replayOptions = "detect_leaks=1:halt_on_error=1:print_stacktrace=1:exitcode=0:abort_on_error=1:" +
		"handle_abort=1:handle_sigill=1"
)

// sanitizerEnv returns the option variables: the harness's options, then the recipe's, then last.
func (r Recipe) sanitizerEnv(options, last string) []string {
	var env []string
	for _, name := range []string{"ASAN_OPTIONS", "MSAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"} {
		// A fix may rely on malloc failing, as it does outside the sanitizer.
		value := name + "=allocator_may_return_null=1:" + options
		if name == "ASAN_OPTIONS" {
			value += ":detect_odr_violation=0:detect_stack_use_after_return=1"
		}
		for _, pair := range r.Env {
			if own, ok := strings.CutPrefix(pair, name+"="); ok {
				value += ":" + own
			}
		}
		// ASan reads UBSAN_OPTIONS after its own, which would undo the recipe's.
		if name != "UBSAN_OPTIONS" || r.Sanitizer != Address {
			env = append(env, value+":"+last)
		}
	}
	return env
}
