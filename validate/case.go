package validate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/patchbench/patchbench/harness"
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

	guest bool // see inputRecord.Guest; its leaks are another check's to judge
}

// Behaviour is what can be seen of a run from outside.
type Behaviour struct {
	Code     int
	Output   []byte
	NoOutput bool // the output file was not written

	// An oracle keeps a digest in place of Output, and the beginning of it on disk.
	digest string
	stored *io.SectionReader
}

func behaviourOf(r harness.Result) Behaviour {
	return Behaviour{Code: r.Code, Output: r.Output, NoOutput: r.NoOutput}
}

// sum is equal for equal behaviours.
func (b Behaviour) sum() string {
	if b.digest != "" {
		return b.digest
	}
	h := sha256.New()
	fmt.Fprintln(h, b.Code, b.NoOutput)
	h.Write(b.Output)
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// faulty reports whether r is an error that the reference does not make.
func (c Case) faulty(r harness.Result) bool {
	return r.Limit != "" || r.Crash != nil && (!r.Crash.IsLeak() || !c.guest && leaked(r) > c.Leaks)
}

func (c Case) quits(r harness.Result) bool { return c.Returns && !r.Returned }

func (c Case) differs(r harness.Result) bool {
	return c.Want != nil && c.Want.sum() != behaviourOf(r).sum()
}

// leaked counts a result's leaked objects. A leaked cycle has no direct leak, and counts as one.
func leaked(r harness.Result) int {
	if !r.Crash.IsLeak() {
		return 0
	}
	return max(1, r.Crash.Leaked)
}
