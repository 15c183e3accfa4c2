package harness

import (
	"cmp"
	"time"
)

// A Recipe says how to build a target, run one input and run the tests.
//
// Commands run under sh -c in the root of the tree. As in OSS-Fuzz, they get
// CC, CXX, CFLAGS, CXXFLAGS, OUT and LIB_FUZZING_ENGINE; and, if they read one
// of them, SANITIZER, FUZZING_ENGINE, ARCHITECTURE, SRC and WORK.
type Recipe struct {
	Language string // c, cpp, go or rust; empty means c
	Build    string
	Run      string // {input} becomes the input's path
	Test     string // runs after Build, in the same tree

	// Prepare fetches what the others need. It runs once for a tree, with the network, if the sandbox
	// allows that, and never sees a [Source]'s Edits. See [Preparer].
	Prepare string
	// Submodules holds the commit of each submodule, by its path, so that Prepare can run git submodule update.
	// A tree that is read from a repository knows its own.
	Submodules map[string]string

	// TestReport is a shell glob for files that Test writes its results to, if not to stdout.
	TestReport string
	// Output is the path of a file that Run writes its output to, if not to stdout.
	// Inputs then run one at a time.
	Output string
	// InputExtension, such as ".js", is given to the files of inputs that have none.
	InputExtension string
	// CrashOnExitCode makes any non-zero exit of Run a crash.
	CrashOnExitCode bool
	// LibFuzzer says that Run starts a program that was linked with libFuzzer
	// itself, as an image's own build does. Many inputs then share a process
	// while they neither print nor fail, and results have no processor time.
	LibFuzzer bool
	// Observe says whether each [Result] has a Record.
	Observe Observe

	Sanitizer Sanitizer // zero means Address
	Compiler  Compiler  // zero means clang if it works, else gcc
	// Env holds NAME=value pairs for every command. Sanitizer options such as
	// ASAN_OPTIONS are added to the harness's own; any other replaces it.
	Env []string

	Timeouts Timeouts
	// InputMemory is the most resident memory for one input, in bytes. Zero means 2560 MiB, as in OSS-Fuzz.
	InputMemory int64
	// Box describes the boxes to open. Its Language is set from the recipe's.
	Box Spec
}

// Timeouts limit the time of each step. Pauses, and waits for a processor or a disk, do not count.
type Timeouts struct {
	Build time.Duration // zero means 30 minutes
	Input time.Duration // zero means [DefaultInputTimeout]
	Test  time.Duration // zero means 30 minutes
}

// DefaultInputTimeout is the time limit of one input where the recipe sets none.
const DefaultInputTimeout = 10 * time.Second

// A Sanitizer is the instrumentation that C and C++ code is built with.
type Sanitizer string

// The sanitizers.
const (
	Address     Sanitizer = "address" // with LeakSanitizer
	Memory      Sanitizer = "memory"  // needs clang
	Undefined   Sanitizer = "undefined"
	NoSanitizer Sanitizer = "none"
)

// A Compiler is the choice of CC and CXX.
type Compiler string

// The compilers.
const (
	GCC   Compiler = "gcc"
	Clang Compiler = "clang"
	// ImageCompiler leaves the compiler, its flags and the fuzzing engine to the image.
	ImageCompiler Compiler = "image"
)

func (r Recipe) withDefaults() Recipe {
	r.Language = cmp.Or(r.Language, "c")
	r.Sanitizer = cmp.Or(r.Sanitizer, Address)
	if r.Language == "go" || r.Language == "rust" {
		r.Sanitizer = NoSanitizer // C flags would only break their C dependencies
	}
	r.Timeouts.Build = cmp.Or(r.Timeouts.Build, 30*time.Minute)
	r.Timeouts.Input = cmp.Or(r.Timeouts.Input, DefaultInputTimeout)
	r.Timeouts.Test = cmp.Or(r.Timeouts.Test, 30*time.Minute)
	r.InputMemory = cmp.Or(r.InputMemory, 2560<<20)
	r.Box.Language = r.Language
	if r.LibFuzzer {
		r.Run = r.withLibFuzzerFlags()
	}
	return r
}
