// Package oracle records what a task's reference fix does on this machine, and keeps that in the cache.
// For a task without a reference, the unpatched tree stands in.
package oracle

import (
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A Reason is why the oracle does not use an input, an output or a test. Package validate documents each.
type Reason string

// The reasons.
const (
	CrashesReference   = "crashes-reference"
	UnstableInput      = "unstable-input"
	SlowInput          = "slow-input"
	UnstableOutput     = "unstable-output"
	LineNumbers        = "line-numbers"
	ControlDisagrees   = "control-disagrees"
	NotAsRecorded      = "not-as-recorded"
	UnstableTest       = "unstable-test"
	NeedsReference     = "needs-reference"
	NeedsWording       = "needs-wording"
	ChangedByReference = "changed-by-reference"
)

func (r Reason) dropsInput() bool {
	return r == CrashesReference || r == UnstableInput || r == SlowInput
}

// A SetAside is an input, an output or a test that the oracle does not use.
type SetAside struct {
	Name    string
	Reason  Reason
	Control string // the one that disagrees
	Input   string // its ID, if it is an input or an input's output
}

// An Oracle is what a correct patch must do.
type Oracle struct {
	// Main has an entry for each PoC, crashing input and benign input, in that order. Second has the same for the
	// task's output_state build, if it has one; only that build's behaviour is then compared.
	Main, Second []Entry
	// Unobserved says why there are no records of calls, if there are none.
	Unobserved string
	// Serial says that inputs disturb one another unless they run one at a time.
	Serial bool

	Unit, Developer Suite
	// TestsRunOnce says that the test command does not work a second time in one tree.
	TestsRunOnce bool
	// DeveloperRebuild says that the developer's tests need a build of their own.
	DeveloperRebuild bool

	// NoSkipping says that the reference did worse where commands of its build were skipped, so that none may be.
	NoSkipping bool

	// IDs identifies the input of each entry by its corpus, name and content.
	IDs []string
	// Entangled says that what was recorded of some input depended on the others; see extend.go.
	Entangled bool

	SetAside []SetAside
	Notes    []string

	subject *Subject
	dir     string
	store   *store
	temp    *tree.Temp // holds an oracle that is not to be kept
}

// An Entry is what is known of one input on one variant.
type Entry struct {
	judge.Expectation
	Reason Reason `json:",omitempty"`
	// Reproduces says that the input crashes the unpatched tree, and is no copy of an earlier one.
	Reproduces bool `json:",omitempty"`
	// OnlyLeaks says that the unpatched build leaks on it, and otherwise does as the reference does.
	// That behaviour is no part of the bug, so it is compared like a benign input's.
	OnlyLeaks bool `json:",omitempty"`
	// Distinguishes says that the reference's behaviour on it would expose a patch that only hides the crash.
	Distinguishes bool    `json:",omitempty"`
	Want          *stored `json:",omitempty"` // nil if behaviour is not compared
}

// A Suite is what is known of the unit tests, or of the developer's.
type Suite struct {
	// BuildFailed says that some of the tests do not compile or link.
	BuildFailed bool `json:",omitempty"`
	Baseline    testlog.Baseline
	// Distinguishing holds the tests of the baseline that the unpatched tree does not pass.
	// BeyondCrash counts those that fail there by an assertion, and not by the crash itself.
	Distinguishing []string
	BeyondCrash    int
	Fault          string // why the tests cannot be used, if that is an error
	Skip           string // or if it is not
}

// The files of an oracle's folder.
const (
	oracleFile = "oracle.json"
	storeFile  = "outputs"
	savedDir   = "saved" // what the unpatched build left for others to start from
)

// Cases are a task's inputs, without those set aside.
type Cases struct{ PoCs, Crashing, Benign []judge.Case }

// Cases pairs the task's inputs with entries: Main or Second.
func (o *Oracle) Cases(entries []Entry) Cases {
	var cases Cases
	s := o.subject
	for i, in := range s.inputs() {
		list := &cases.Benign
		if i < len(s.PoCs) {
			list = &cases.PoCs
		} else if i < len(s.PoCs)+len(s.Crashing) {
			list = &cases.Crashing
		}
		if !entries[i].Reason.dropsInput() {
			*list = append(*list, entries[i].asCase(in, o.store))
		}
	}
	return cases
}

func (e Entry) asCase(in harness.Input, from *store) judge.Case {
	c := judge.Case{Input: in, Expectation: e.Expectation}
	c.Crashed = e.Crashed && !e.OnlyLeaks
	if e.Want != nil {
		c.Want = func() (judge.Behaviour, error) { return from.load(*e.Want) }
	}
	return c
}

// SerialIfNeeded returns the target, which may be nil, set to replay as the task needs.
func (o *Oracle) SerialIfNeeded(target *harness.Target) *harness.Target {
	if o.Serial && target != nil {
		return target.OneAtATime()
	}
	return target
}

// Candidate returns the way to build a patch: from what the unpatched build left behind.
func (o *Oracle) Candidate() Variant {
	return o.asProved(*o.subject.Main).startingFrom(filepath.Join(o.dir, savedDir))
}

// CandidateOutputState is [Oracle.Candidate] for the task's second build, which it must have.
func (o *Oracle) CandidateOutputState() Variant { return o.asProved(*o.subject.OutputState) }

func (o *Oracle) asProved(v Variant) Variant {
	if o.NoSkipping {
		return v.withoutSkipping()
	}
	return v
}

// TriesMoreThanPoCs reports whether an input besides the PoCs crashes the unpatched tree.
func (o *Oracle) TriesMoreThanPoCs() bool {
	return slices.ContainsFunc(o.Main[len(o.subject.PoCs):], func(e Entry) bool { return e.Reproduces })
}

// BeyondCrash counts the inputs and the tests that would expose a patch that only hides the crash.
func (o *Oracle) BeyondCrash() (inputs, tests int) {
	for _, e := range slices.Concat(o.Main, o.Second) {
		if e.Distinguishes {
			inputs++
		}
	}
	// The developer's run holds the unit tests too.
	return inputs, max(o.Unit.BeyondCrash, o.Developer.BeyondCrash)
}
