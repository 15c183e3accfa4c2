package validate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
)

// A Reason is why the oracle does not use an input, an output or a test.
type Reason string

// The reasons. The first three leave an input out altogether.
const (
	CrashesReference Reason = "crashes-reference" // the input crashes or hangs the reference too
	UnstableInput    Reason = "unstable-input"    // it does so in some runs
	SlowInput        Reason = "slow-input"        // the reference takes over half the time limit
	UnstableOutput   Reason = "unstable-output"   // the reference's output varies
	LineNumbers      Reason = "line-numbers"      // the output changes when the reference's lines are shifted
	ControlDisagrees Reason = "control-disagrees" // a pass control prints something else
	NotAsRecorded    Reason = "not-as-recorded"   // the task records another output, or none
	UnstableTest     Reason = "unstable-test"     // the test passes on the reference in only some runs
	NeedsReference   Reason = "needs-reference"   // the developer's test builds only with the reference
)

func (r Reason) dropsInput() bool {
	return r == CrashesReference || r == UnstableInput || r == SlowInput
}

// A SetAside is an input, an output or a test that the oracle does not use.
type SetAside struct {
	Name    string `json:"name"`
	Reason  Reason `json:"reason"`
	Control string `json:"control,omitempty"` // the one that disagrees
}

// An oracle is what the reference does on this machine; or, for a task without one, the unpatched tree.
type oracle struct {
	// One record for each of the task's inputs, in order. Instrumented is for
	// the benign inputs on the task's second build, if it has one. Benign and
	// Instrumented go on with a record for each of OnlyLeak.
	PoCs, Crashing, Benign, Instrumented []inputRecord
	// OnlyLeak indexes the PoCs and crashing inputs, in one list, that the unpatched build
	// runs to the same end as the reference. That behaviour is no part of the bug.
	OnlyLeak []int

	// Serial says that inputs disturb one another unless they run one at a time.
	Serial bool

	Unit, Developer testRecord
	// TestsRunOnce says that the test command does not work a second time in one tree.
	TestsRunOnce bool
	// DeveloperRebuild says that the developer's tests need a build of their own.
	DeveloperRebuild bool
	SetAside         []SetAside
	Notes            []string

	dir     string
	outputs *os.File
}

type inputRecord struct {
	Reason  Reason        `json:",omitempty"`
	Runs    int           `json:",omitempty"`
	Leaks   int           `json:",omitempty"`
	Returns bool          `json:",omitempty"`
	CPU     time.Duration `json:",omitempty"`
	// Telling says that the input tells the unpatched build from the reference:
	// by crashing it, or for a benign input by its output.
	Telling bool `json:",omitempty"`
	// Guest says that a PoC or crashing input is among the benign ones, for its output.
	Guest  bool          `json:",omitempty"`
	Output *outputRecord `json:",omitempty"`
}

// An outputRecord points into the oracle's file of outputs.
type outputRecord struct {
	Digest       string
	Code         int  `json:",omitempty"`
	NoOutput     bool `json:",omitempty"`
	Offset, Size int64
}

type testRecord struct {
	Baseline TestBaseline
	Telling  []string // tests of the baseline that the unpatched tree does not pass
	Fault    string   // why the tests cannot be used, if that is an error
	Skip     string   // or if it is not
}

// The files of an oracle's folder.
const (
	oracleFile  = "oracle.json"
	outputsFile = "outputs"
	savedDir    = "saved" // what the unpatched build left for others to start from
)

// maxStoredOutput is how much of an output is kept to show a difference.
const maxStoredOutput = 64 << 10

func (r inputRecord) asCase(in harness.Input, want *Behaviour) Case {
	if r.Reason != "" {
		want = nil
	}
	return Case{Input: in, Runs: r.Runs, Leaks: r.Leaks, Returns: r.Returns, CPU: r.CPU, Want: want, guest: r.Guest}
}

// pace returns the target, which may be nil, set to replay as the task needs.
func (o *oracle) pace(target *harness.Target) *harness.Target {
	if o.Serial && target != nil {
		return target.OneAtATime()
	}
	return target
}

// cases pairs inputs with their records, leaving out those set aside.
func (o *oracle) cases(inputs []harness.Input, records []inputRecord) []Case {
	cases := make([]Case, 0, len(records))
	for i, r := range records {
		var want *Behaviour
		if out := r.Output; out != nil {
			want = &Behaviour{Code: out.Code, NoOutput: out.NoOutput, digest: out.Digest, stored: io.NewSectionReader(o.outputs, out.Offset, out.Size)}
		}
		if !r.Reason.dropsInput() {
			cases = append(cases, r.asCase(inputs[i], want))
		}
	}
	return cases
}

// compared returns the inputs whose output must be the reference's: the benign ones, then those of OnlyLeak.
func (b *basis) compared(o *oracle) []harness.Input {
	inputs, crashing := slices.Clone(b.task.Benign), slices.Concat(b.pocs, b.task.Crashing)
	for _, i := range o.OnlyLeak {
		inputs = append(inputs, crashing[i])
	}
	return inputs
}

// telling counts the inputs in use that tell the unpatched build from the reference.
func telling(records []inputRecord) (n int) {
	for _, r := range records {
		if r.Telling {
			n++
		}
	}
	return n
}

func (o *oracle) counts() map[Reason]int {
	if len(o.SetAside) == 0 {
		return nil
	}
	counts := map[Reason]int{}
	for _, s := range o.SetAside {
		counts[s.Reason]++
	}
	return counts
}

// loadOracle opens the basis's oracle, recording it first if the cache has none that can be read.
func (b *basis) loadOracle(ctx context.Context) (*oracle, error) {
	root, err := cache.Root(b.opts.CacheDir)
	if err != nil {
		return nil, err
	}
	key, err := b.oracleKey()
	if err != nil {
		return nil, fmt.Errorf("reading the task: %w", err)
	}
	if b.passing {
		key = ".passing-" + rand.Text()
	}
	dir := filepath.Join(root, "oracles", key)
	for retried := false; ; retried = true {
		if err := cache.Fill(dir, func(partial string) error { return b.recordOracle(ctx, partial) }); err != nil {
			return nil, err
		}
		o, err := openOracle(dir)
		if err == nil || retried {
			return o, err
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
}

func openOracle(dir string) (*oracle, error) {
	data, err := os.ReadFile(filepath.Join(dir, oracleFile))
	if err != nil {
		return nil, err
	}
	o := &oracle{dir: dir}
	if err := json.Unmarshal(data, o); err != nil {
		return nil, err
	}
	if len(o.PoCs) == 0 {
		return nil, errors.New("the cached oracle is incomplete")
	}
	if o.outputs, err = os.Open(filepath.Join(dir, outputsFile)); err != nil {
		return nil, err
	}
	return o, nil
}

// oracleVersion changes whenever a cached oracle would be read or judged differently.
const oracleVersion = "2"

// oracleKey digests everything that the oracle depends on.
func (b *basis) oracleKey() (string, error) {
	t := *b.task
	t.ID, t.Project, t.Report, t.PoCs = "", "", "", b.pocs
	t.Controls = slices.DeleteFunc(slices.Clone(t.Controls), func(c task.Control) bool { return !c.MustPass() })
	digest, err := t.Digest()
	if err != nil {
		return "", err
	}
	var key cache.Key
	key.AddText(oracleVersion, cache.LibraryVersion(), b.builder.Fingerprint(), digest)
	return key.String(), nil
}
