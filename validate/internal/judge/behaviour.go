package judge

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/patchbench/patchbench/harness"
)

// Behaviour is what can be seen of a run that came to its end.
type Behaviour struct {
	Code     int
	Output   []byte
	NoOutput bool           // the output file was not written
	Record   harness.Record // nil if the build is not observed

	// Digest, if set, is the [Behaviour.Sum] of a behaviour whose Output has been cut short.
	Digest string
	// AnyOutput says that output and exit status vary, so that only the record is compared.
	AnyOutput bool
}

// BehaviourOf returns what a run did.
func BehaviourOf(r harness.Result) Behaviour {
	return Behaviour{Code: r.Code, Output: r.Output, NoOutput: r.NoOutput, Record: r.Record}
}

// Sum is equal for equal outputs and exit statuses. It leaves out the record.
func (b Behaviour) Sum() string {
	if b.Digest != "" {
		return b.Digest
	}
	h := sha256.New()
	fmt.Fprintln(h, b.Code, b.NoOutput)
	h.Write(b.Output)
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Rejects reports whether the program is known to have turned its input down.
func (b Behaviour) Rejects() bool { return b.Code != 0 || b.Record.Rejected() }

// A Severity is what a difference in behaviour says against a patch.
type Severity int

// The severities, the mildest first.
const (
	Same      Severity = iota
	Tolerated          // both builds reject an input that the bug affects, each in its own way
	Doubtful           // a correct fix could make it, and so could a wrong one
	Wrong
)

// A Difference is the gravest way in which a run differs from the reference's.
type Difference struct {
	Severity Severity
	// Accepts says that the reference rejects the input, and the patch is not seen to.
	Accepts   bool
	Want, Got Behaviour
	// Value is the observed value that differs, or nil if it is the output or the exit status.
	Value *harness.Difference
}

// Compare holds a run against the reference's behaviour.
//
// On a harmless input, output must be equal, and so must acceptance and the data produced. On an input that
// crashed, the patch is wrong only where the reference is known to accept it: a correct fix may reject a
// malformed input in its own way, and a bare number does not say whether it is a result or an error code.
func (c Case) Compare(r harness.Result) (Difference, error) {
	if c.Want == nil {
		return Difference{}, nil
	}
	want, err := c.Want()
	if err != nil {
		return Difference{}, err
	}
	return c.Weigh(want, BehaviourOf(r)), nil
}

// Weigh is [Case.Compare] for two behaviours that are at hand.
func (c Case) Weigh(want, got Behaviour) Difference {
	worst := Difference{Want: want, Got: got}
	if !want.AnyOutput && !got.AnyOutput && want.Sum() != got.Sum() {
		worst.Severity, worst.Accepts = c.weighOutput(want, got), want.Rejects() && !got.Rejects()
	}
	for _, d := range want.Record.Diff(got.Record) {
		if severity := c.weighValue(d); severity > worst.Severity {
			worst.Severity, worst.Accepts, worst.Value = severity, d.Want.Rejected && !d.Got.Rejected, &d
		}
	}
	return worst
}

func (c Case) weighOutput(want, got Behaviour) Severity {
	switch {
	case !c.Crashed:
		return Wrong
	case want.Rejects() && got.Rejects():
		return Tolerated
	case !want.Rejects() && (got.Code != 0 || want.Record.Accepted()):
		return Wrong
	}
	return Doubtful
}

func (c Case) weighValue(d harness.Difference) Severity {
	switch {
	case d.Want.Rejected && d.Got.Rejected && (c.Crashed || c.Affected):
		return Tolerated
	case d.Decisive() && (!c.Crashed || d.Want.Accepted):
		return Wrong
	}
	return Doubtful
}

// Varied reports whether the reference does more than one thing on the cases. If it does not, a patch that does
// nothing at all may match it.
func Varied(cases []Case) (bool, error) {
	var firstOutput, firstRecord *string
	differs := func(first **string, value string) bool {
		if *first == nil {
			*first = &value
		}
		return **first != value
	}
	for _, c := range cases {
		if c.Want == nil {
			continue
		}
		want, err := c.Want()
		if err != nil {
			return false, err
		}
		if !want.AnyOutput && differs(&firstOutput, want.Sum()) || differs(&firstRecord, string(want.Record)) {
			return true, nil
		}
	}
	return false, nil
}
