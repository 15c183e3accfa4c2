package validate

import (
	"context"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// A Case is an input and what a correct build does on it. With only Input
// set, it asks for one run with no crash, leak or hang.
type Case struct {
	Input harness.Input
	// Runs is how many times to run it, for a crash that comes only sometimes.
	Runs int
	// Leaks is how many objects the reference leaks on it. More is a new leak.
	Leaks int
	// Returns says that the fuzz target must be called and return, not end the process.
	Returns bool
	// CPU is the processor time that the reference takes. Zero allows any.
	CPU time.Duration
	// Want is the reference's behaviour. Nil means that it is not compared.
	Want *Behaviour
	// Crashed says that the input crashes the unpatched tree. A fix may then reject it in its own way,
	// unless the reference accepts it.
	Crashed bool
}

// Behaviour is what can be seen of a run from outside.
type Behaviour struct {
	Code     int
	Output   []byte
	NoOutput bool // the output file was not written
	// Record is what crossed between the fuzz target and the library. Nil means that it is not compared.
	Record harness.Record

	anyOutput bool // the output varies, so only Record is compared
}

// A Reason is why the oracle does not use an input, an output or a test.
type Reason string

// The reasons. The first three leave an input out altogether.
const (
	CrashesReference Reason = oracle.CrashesReference // the input crashes or hangs the reference too
	UnstableInput    Reason = oracle.UnstableInput    // it does so in some runs
	SlowInput        Reason = oracle.SlowInput        // the reference takes over half the time limit
	UnstableOutput   Reason = oracle.UnstableOutput   // the reference's output varies
	LineNumbers      Reason = oracle.LineNumbers      // the output changes when the reference's lines are shifted
	ControlDisagrees Reason = oracle.ControlDisagrees // a pass control does something else
	NotAsRecorded    Reason = oracle.NotAsRecorded    // the task records another output, or none
	UnstableTest     Reason = oracle.UnstableTest     // the test passes on the reference in only some runs
	NeedsReference   Reason = oracle.NeedsReference   // the developer's test builds only with the reference
	NeedsWording     Reason = oracle.NeedsWording     // it asks for a message in the reference's own words
	// ChangedByReference is for a test that the reference adds to a source file, or removes from one.
	ChangedByReference Reason = oracle.ChangedByReference
)

// A SetAside is an input, an output or a test that the oracle does not use.
type SetAside struct {
	Name    string `json:"name"`
	Reason  Reason `json:"reason"`
	Control string `json:"control,omitempty"` // the one that disagrees
}

func setAsideOf(list []oracle.SetAside) (aside []SetAside) {
	for _, s := range list {
		aside = append(aside, SetAside{s.Name, Reason(s.Reason), s.Control})
	}
	return aside
}

// RecordCases runs each input on the reference several times, and returns what a correct build must do. It leaves
// out inputs that crash the reference, and does not compare what varies. All outputs are held in memory.
func RecordCases(ctx context.Context, reference harness.Runner, inputs []harness.Input) ([]Case, []SetAside, error) {
	var cases []Case
	aside, err := oracle.RecordCases(ctx, reference, inputs, func(c judge.Case) error {
		recorded := Case{Input: c.Input, Leaks: c.Leaks, Returns: c.Returns, CPU: c.CPU}
		if c.Want != nil {
			b, err := c.Want()
			if err != nil {
				return err
			}
			recorded.Want = &Behaviour{b.Code, b.Output, b.NoOutput, b.Record, b.AnyOutput}
		}
		cases = append(cases, recorded)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return cases, setAsideOf(aside), nil
}

func judgeCases(cases []Case) []judge.Case {
	converted := make([]judge.Case, len(cases))
	for i, c := range cases {
		converted[i].Input = c.Input
		converted[i].Expectation = judge.Expectation{Runs: c.Runs, Leaks: c.Leaks, Returns: c.Returns, CPU: c.CPU, Crashed: c.Crashed}
		if b := c.Want; b != nil {
			want := judge.Behaviour{Code: b.Code, Output: b.Output, NoOutput: b.NoOutput, Record: b.Record, AnyOutput: b.anyOutput}
			converted[i].Want = func() (judge.Behaviour, error) { return want, nil }
		}
	}
	return converted
}
