// Package judge holds the one rule for each question about a run: is this a new fault ([Case.Faulty]), is this the
// same behaviour ([Case.Compare]), did the tests regress ([RunTests]), and was that chance ([Confirmed], [Replay]).
// It returns data; package validate puts it into words.
package judge

import (
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A Case is an input and what a correct build does on it.
type Case struct {
	Input harness.Input
	Expectation
	// Want gives the reference's behaviour, which may be on disk. Nil means that it is not compared.
	Want func() (Behaviour, error)
}

// An Expectation is the small part of a [Case], as an oracle stores it.
type Expectation struct {
	// Runs is how many times to run the input, for a crash that comes only sometimes.
	Runs int `json:",omitempty"`
	// Leaks is how many objects may leak. More is a new leak.
	Leaks int `json:",omitempty"`
	// Returns says that the fuzz target must be called and return, not end the process.
	Returns bool `json:",omitempty"`
	// CPU is the processor time that the reference takes. Zero allows any.
	CPU time.Duration `json:",omitempty"`
	// Crashed says that the input crashes the unpatched tree, and Bug is the kind of that crash, if a tool named one.
	Crashed bool   `json:",omitempty"`
	Bug     string `json:",omitempty"`
	// Affected says that the input is harmless, but the reference changes what it does.
	Affected bool `json:",omitempty"`
}

// Faulty reports whether r is an error that the reference does not make.
func (e Expectation) Faulty(r harness.Result) bool { return Fatal(r) || Leaked(r) > e.Leaks }

// Quits reports whether the process ended inside the fuzz target, which a fuzzer counts as a crash.
func (e Expectation) Quits(r harness.Result) bool { return e.Returns && !r.Returned }

// showsBug reports whether a tool saw, on this very input, the kind of error that the unpatched tree makes.
func (e Expectation) showsBug(r harness.Result) bool {
	return r.Crash != nil && r.Crash.Tool != crash.Signal && r.Crash.Kind == e.Bug && e.Faulty(r)
}

// Fatal reports whether a run crashed or went over a limit. A leak is not fatal.
func Fatal(r harness.Result) bool { return r.Limit != "" || r.Crash != nil && !r.Crash.IsLeak() }

// Leaked counts a result's leaked objects. A leaked cycle has no direct leak, and counts as one.
func Leaked(r harness.Result) int {
	if !r.Crash.IsLeak() {
		return 0
	}
	return max(1, r.Crash.Leaked)
}

// A slowdown is severe past this factor, after allowances for noise and for
// the leak check, which a patch that keeps one block alive brings on every input.
const (
	Slowdown       = 20
	inputAllowance = 50 * time.Millisecond
	totalAllowance = 2 * time.Second
)

func tooSlow(cases []Case, cpu time.Duration) bool {
	allowed, timed := totalAllowance, false
	for _, c := range cases {
		allowed += time.Duration(max(c.Runs, 1)) * (Slowdown*c.CPU + inputAllowance)
		timed = timed || c.CPU > 0
	}
	return timed && cpu > allowed
}
