package harness

// A Mode is what a target is built for.
type Mode int

// The modes.
const (
	ForReplay    Mode = iota // optimised, with the replay driver
	ForDebugging             // as ForReplay, but not optimised, so that every frame is there
	ForFuzzing               // with clang's libFuzzer as the engine
	ForTracing               // as ForReplay, and each [Result] has a Trace
)

// buildPrefix goes before the build command. For debugging, it asks the toolchains that do not
// read the harness's $CFLAGS to keep every frame, adding to what the recipe or the image sets.
// For fuzzing and tracing, it asks them for their coverage.
func (r Recipe) buildPrefix(mode Mode) string {
	switch {
	case mode == ForFuzzing && r.Box.OSSFuzz != "":
		return "export PATCHBENCH_FUZZING=yes\n" // for compile_go_fuzzer and cargo fuzz
	case mode == ForTracing && r.Language == "rust":
		return rustTracingPrefix
	case mode != ForDebugging:
	case r.Language == "go":
		return `export GOFLAGS="$GOFLAGS -gcflags=all=-l"` + "\n"
	case r.Language == "rust":
		return "export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=true CARGO_PROFILE_DEV_STRIP=false " +
			"CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_STRIP=false\n"
	case r.Compiler == ImageCompiler:
		return `export CFLAGS="$CFLAGS -O0 -g" CXXFLAGS="$CXXFLAGS -O0 -g"` + "\n"
	}
	return ""
}
