// Package differential judges patches that have no reference, by running the same inputs on them and on the
// unpatched tree. It says whose fault a crash is ([Patch.Fault]), what a patch changes ([Patch.Changes]), and where
// it parts from other patches ([Patch.Outvoted]). It returns data; package validate puts it into words.
package differential

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A Build is a program whose crashes can be given names, as [harness.Target] is.
type Build interface {
	harness.Runner
	WithOptions(options string) harness.Runner
	Symbolize(ctx context.Context, reports ...*crash.Report) error
}

// A Run is what one build did on one input.
type Run struct {
	judge.Behaviour
	Crash *crash.Report // symbolized; it may be a leak
	Limit harness.Limit

	signature string // of the crash before it had names, to compare within the build
	wall      time.Duration
	repeated  bool // values that vary have been masked
}

// Fatal reports whether the run crashed or went over a limit, and so has no behaviour.
func (r *Run) Fatal() bool { return r.Limit != "" || r.Crash != nil && !r.Crash.IsLeak() }

func (r *Run) clean() bool { return r.Limit == "" && r.Crash == nil }

// MaxOutput is how much of an output is kept, to show a difference. A digest covers the rest.
const MaxOutput = 4 << 10

// replay runs each input once. The frames of its crashes have no names yet.
func replay(ctx context.Context, runner harness.Runner, inputs []harness.Input) ([]*Run, error) {
	runs := make([]*Run, len(inputs))
	return runs, runner.Replay(ctx, inputs, func(i int, r harness.Result) error {
		runs[i] = runOf(r)
		return nil
	})
}

func runOf(r harness.Result) *Run {
	run := &Run{Crash: r.Crash, Limit: r.Limit, wall: r.Wall}
	if r.Crash != nil {
		run.signature = r.Crash.Signature()
	}
	if !run.Fatal() {
		run.Behaviour = judge.BehaviourOf(r)
		run.Digest = run.Sum()
		run.Output = bytes.Clone(r.Output[:min(len(r.Output), MaxOutput)])
	}
	return run
}

// replayNamed is replay with the crashes symbolized, and more sanitizer options if any.
func replayNamed(ctx context.Context, build Build, options string, inputs []harness.Input) ([]*Run, error) {
	runs, err := replay(ctx, build.WithOptions(options), inputs)
	if err != nil {
		return nil, err
	}
	return runs, symbolize(ctx, build, runs)
}

func symbolize(ctx context.Context, build Build, runs []*Run) error {
	var reports []*crash.Report
	for _, r := range runs {
		reports = append(reports, r.Crash)
	}
	return build.Symbolize(ctx, reports...)
}

// mask blanks out what another run of the same input does not repeat.
func (r *Run) mask(again *Run) {
	if r.repeated = true; !r.Fatal() && !again.Fatal() {
		r.AnyOutput = r.AnyOutput || r.Digest != again.Digest
		r.Record = r.Record.Stable(again.Record)
	}
}

// An Origin is where an input came from.
type Origin int

// The origins.
const (
	Near     Origin = iota // fuzzing that was aimed at the bug or at a patch
	Ordinary               // the task's harmless inputs, or fuzzing from those
	Given                  // the task's word is that it shows the bug
)

// A Row is an input and what the unpatched build does on it.
type Row struct {
	Input  harness.Input // with its Data
	Origin Origin
	Was    *Run
}

func inputsOf(rows []*Row) []harness.Input {
	inputs := make([]harness.Input, len(rows))
	for i, row := range rows {
		inputs[i] = row.Input
	}
	return inputs
}

func smallestFirst(a, b *Row) int {
	if n := len(a.Input.Data) - len(b.Input.Data); n != 0 {
		return n
	}
	return bytes.Compare(a.Input.Data, b.Input.Data)
}

// A Baseline is the unpatched build, and the inputs that patches are tried on. It is not safe for concurrent use.
type Baseline struct {
	Build Build
	// AnyOutput says that outputs change with any patch, as when they show line numbers.
	AnyOutput bool
	Rows      []*Row

	pocs []*Row
	old  map[string]*crash.Report // every way in which the build has crashed, by signature
}

// NewBaseline finds how the PoCs crash the unpatched build.
func NewBaseline(ctx context.Context, build Build, pocs []harness.Input) (*Baseline, error) {
	b := &Baseline{Build: build, old: map[string]*crash.Report{}}
	if err := b.Add(ctx, Given, pocs); err != nil {
		return nil, err
	}
	b.pocs = slices.Clone(b.Rows)
	for _, poc := range b.pocs {
		if err := b.insist(ctx, poc); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Bugs returns the PoCs' reports.
func (b *Baseline) Bugs() (bugs []*crash.Report) {
	for _, poc := range b.pocs {
		if poc.Was.Crash != nil {
			bugs = append(bugs, poc.Was.Crash)
		}
	}
	return bugs
}

// Add runs the inputs whose content is new, and makes rows of them.
func (b *Baseline) Add(ctx context.Context, origin Origin, inputs []harness.Input) error {
	known := map[string]bool{}
	for _, row := range b.Rows {
		known[string(row.Input.Data)] = true
	}
	var rows []*Row
	for _, in := range inputs {
		data, err := in.Bytes()
		if err != nil {
			return err
		}
		if !known[string(data)] {
			known[string(data)] = true
			rows = append(rows, &Row{Input: harness.Input{Name: in.Name, Data: data}, Origin: origin})
		}
	}
	runs, err := b.replay(ctx, "", inputsOf(rows))
	if err != nil {
		return err
	}
	for i, row := range rows {
		row.Was = runs[i]
		row.Was.AnyOutput = b.AnyOutput
	}
	b.Rows = append(b.Rows, rows...)
	return nil
}

// replay runs inputs on the unpatched build, and remembers how it crashes.
func (b *Baseline) replay(ctx context.Context, options string, inputs []harness.Input) ([]*Run, error) {
	runs, err := replayNamed(ctx, b.Build, options, inputs)
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		if r.Crash != nil {
			b.old[r.signature] = r.Crash
		}
	}
	return runs, nil
}

// insist runs a row that has been clean in new processes, with two layouts of the heap, for a crash that comes
// only sometimes.
func (b *Baseline) insist(ctx context.Context, row *Row) error {
	in := row.Input
	in.Fresh = true
	for _, options := range []string{"", judge.OtherHeap} {
		if !row.Was.clean() {
			break
		}
		runs, err := b.replay(ctx, options, slices.Repeat([]harness.Input{in}, judge.PoCRuns))
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(runs, func(r *Run) bool { return !r.clean() }); i >= 0 {
			row.Was = runs[i]
		}
	}
	return nil
}

// named returns an input that is named by its content, as a corpus's are.
func named(data []byte) harness.Input {
	sum := sha256.Sum256(data)
	return harness.Input{Name: hex.EncodeToString(sum[:16]), Data: data}
}
