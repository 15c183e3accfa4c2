// Package crash reads sanitizer reports and panics out of a program's log, and
// says which crashes are the same.
//
// [Parse] understands AddressSanitizer, LeakSanitizer, MemorySanitizer,
// UndefinedBehaviorSanitizer and ThreadSanitizer from gcc and clang, libFuzzer,
// and the Go and Rust runtimes. [StartupFailure] recognises a sanitizer that
// could not do its work, which says nothing about the program.
// [Report.Signature] deduplicates the crashes of one build, and [SameBug]
// compares crashes across commits.
package crash

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Tool is what reported a crash.
type Tool string

// The tools that a Report can come from.
const (
	ASan      Tool = "AddressSanitizer"
	LSan      Tool = "LeakSanitizer"
	MSan      Tool = "MemorySanitizer"
	UBSan     Tool = "UndefinedBehaviorSanitizer"
	TSan      Tool = "ThreadSanitizer"
	LibFuzzer Tool = "libFuzzer"
	Go        Tool = "go"
	Rust      Tool = "rust"
	Signal    Tool = "signal" // a fatal signal and no report
)

// Kinds that callers treat apart. Each is spelled the same for every tool.
const (
	KindLeak          = "memory-leak"
	KindTimeout       = "timeout"
	KindOutOfMemory   = "out-of-memory"
	KindStackOverflow = "stack-overflow"
)

const (
	kindDeadlySignal = "deadly-signal"
	kindTargetExited = "fuzz-target-exited"
	kindPanic        = "panic"
	kindTooBig       = "allocation-size-too-big"

	signatureFrames = 3
)

// Report is one crash. Its methods read the fields afresh, so a caller that
// symbolizes later may replace Frames.
type Report struct {
	Tool    Tool    `json:"tool"`
	Kind    string  `json:"kind"`              // such as "heap-buffer-overflow"; free of addresses and values
	Message string  `json:"message,omitempty"` // the tool's own one-line description
	Access  string  `json:"access,omitempty"`  // "READ" or "WRITE", where the tool says
	Frames  []Frame `json:"frames,omitempty"`  // as printed, innermost first; for a leak, the first allocation listed
	Leaked  int     `json:"leaked,omitempty"`  // directly leaked objects
	Text    string  `json:"text,omitempty"`    // the report as valid UTF-8, without colours or carriage returns

	// Related holds the report's other stacks, in the order printed.
	Related []Stack `json:"related,omitempty"`
}

// Stack is a stack that explains a crash, such as the one that freed the memory.
type Stack struct {
	Role   Role    `json:"role"`
	Frames []Frame `json:"frames"` // as printed, innermost first
}

// Role says what happened at a [Stack].
type Role string

// The roles of a report's other stacks.
const (
	Freed          Role = "freed"           // the memory was freed
	Allocated      Role = "allocated"       // the memory was allocated, on the heap or in a function's frame
	Stored         Role = "stored"          // the uninitialised value was copied
	PreviousAccess Role = "previous-access" // the other half of a data race
	ThreadCreated  Role = "thread-created"  // a thread that took part was started
)

// Frame is one entry of a stack. What the log does not give is zero.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"` // the executable or shared library
	Offset   uint64 `json:"offset,omitempty"` // within Module
}

// FromSignal describes a process that died of a signal, by its Linux number,
// and left no report.
func FromSignal(sig int) *Report {
	names := strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
		CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)
	kind := fmt.Sprintf("signal-%d", sig)
	if sig >= 1 && sig <= len(names) {
		kind = "SIG" + names[sig-1]
	}
	text := "killed by " + kind
	return &Report{Tool: Signal, Kind: kind, Message: text, Text: text}
}

// IsLeak reports whether r is a memory leak. A nil report is not.
func (r *Report) IsLeak() bool { return r != nil && r.Kind == KindLeak }

// Stack returns the function names of [ProjectFrames], innermost first.
// Unsymbolized frames have no name and are left out.
func (r *Report) Stack() []string {
	var names []string
	for _, f := range ProjectFrames(r.Frames) {
		if f.Function != "" {
			names = append(names, f.Function)
		}
	}
	return names
}

// String describes r in a line: "heap-buffer-overflow in ring_put (ring.c:14)".
func (r *Report) String() string {
	if r == nil {
		return "no crash"
	}
	site := r.site()
	if len(site) == 0 {
		return r.Kind
	}
	switch top := site[0]; {
	case top.Function == "":
		return r.Kind + " at " + top.label()
	case top.File == "":
		return r.Kind + " in " + top.Function
	default:
		return fmt.Sprintf("%s in %s (%s)", r.Kind, top.Function, top.position())
	}
}

// Signature identifies a crash for deduplication: the kind and the top three
// project frames, joined by "|". A frame without a name stands as file:line or
// module+offset, and the latter means something only within one build.
//
// Exhaustion strikes at an arbitrary point, so a timeout or out-of-memory is its
// kind alone, and a stack overflow names the recurring frames in sorted order.
func (r *Report) Signature() string {
	if r.exhausted() {
		return r.Kind
	}
	var labels []string
	for _, f := range r.site() {
		labels = append(labels, f.label())
	}
	if r.Kind == KindStackOverflow {
		labels = recurring(labels)
	}
	return strings.Join(append([]string{r.Kind}, labels[:min(len(labels), signatureFrames)]...), "|")
}

func (r *Report) exhausted() bool { return r.Kind == KindTimeout || r.Kind == KindOutOfMemory }

// site is the project frames or, for a crash in main or the fuzz target
// itself, that one frame.
func (r *Report) site() []Frame {
	frames := r.Frames
	if r.Tool == LibFuzzer && len(frames) > 0 && frames[0].Function == "" {
		// libFuzzer's handler is linked into the target. Without names, only the
		// C library's frames below it show where it ends.
		if i := slices.IndexFunc(frames, isRuntime); i >= 0 {
			frames = frames[i:]
		}
	}
	project, entry := split(frames)
	if len(project) == 0 && entry != nil {
		return []Frame{*entry}
	}
	return project
}

// recurring returns the labels that occur more than once, sorted, or all of
// them as they are if none does.
func recurring(labels []string) []string {
	count := map[string]int{}
	var cycle []string
	for _, label := range labels {
		if count[label]++; count[label] == 2 {
			cycle = append(cycle, label)
		}
	}
	if cycle == nil {
		return labels
	}
	slices.Sort(cycle)
	return cycle
}

func (f Frame) label() string {
	switch {
	case f.Function != "":
		return f.Function
	case f.File != "":
		return f.position()
	default:
		return fmt.Sprintf("%s+%#x", path.Base(f.Module), f.Offset)
	}
}

func (f Frame) position() string {
	if f.Line == 0 {
		return path.Base(f.File)
	}
	return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
}
