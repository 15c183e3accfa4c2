package harness

import (
	"time"

	"github.com/patchbench/patchbench/harness/crash"
)

// A Result is what a target did on one input.
type Result struct {
	Exit
	// Crash is the sanitizer report, leak, panic or fatal signal, if there was
	// one. Its frames have no names until [Target.Symbolize] is called.
	Crash *crash.Report
	// Output is stdout, or the recipe's output file. NoOutput says that the file was not written.
	Output   []byte
	NoOutput bool
	// Stderr holds at most the first and last 128 KiB.
	Stderr []byte
	// Called and Returned say whether the replay driver called the fuzz target
	// and whether that returned. Both are false for a target with its own main.
	Called, Returned bool
	// Wall is the time that the run took, less pauses and long waits for a processor. CPU is processor time.
	Wall, CPU time.Duration
	// Trace lists the branches that a build [ForTracing] took, in order, up to
	// 262,144 of them. A branch is listed the first 32 times that it is taken,
	// then each time its count doubles. The numbers hold within one build.
	Trace []uint32
	// Record is what the library gave the fuzz target. It is nil if the target is
	// [Target.Unobserved], and may be nil or cut short if the input crashed.
	Record Record
}

// Clean reports whether the input ran within its limits and without a crash or leak.
// An ordinary non-zero exit is clean.
func (r Result) Clean() bool { return r.Crash == nil && r.Limit == "" }

// String describes the result in a line.
func (r Result) String() string {
	if r.Crash != nil {
		return r.Crash.String()
	}
	return r.Exit.String()
}
