package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A trial is one replay of a set of cases on a candidate.
type trial struct {
	runner harness.Runner
	cases  []Case

	faults    findings // crashes, new leaks and confirmed hangs
	quits     findings // the process ended inside the fuzz target
	different findings // not yet confirmed
	stopped   bool     // at a hang: the others could take the whole time limit each
	cpu       time.Duration
}

// findings is a set of cases, with the result of the first.
type findings struct {
	cases  map[int]bool
	first  int
	result harness.Result
}

func (f *findings) add(i int, r harness.Result) {
	if len(f.cases) == 0 {
		f.cases = map[int]bool{}
		f.first, f.result = i, r
	} else if i < f.first {
		f.first, f.result = i, r
	}
	f.cases[i] = true
}

func (f *findings) indexes() []int { return slices.Sorted(maps.Keys(f.cases)) }

// runTrial runs each case its number of times, and at least leastRuns.
func runTrial(ctx context.Context, runner harness.Runner, cases []Case, leastRuns int) (*trial, error) {
	t := &trial{runner: runner, cases: cases}
	var pending []int
	for i, c := range cases {
		for range max(c.Runs, leastRuns) {
			pending = append(pending, i)
		}
	}
	for len(pending) > 0 && !t.stopped {
		var err error
		if pending, err = t.replay(ctx, pending, leastRuns); err != nil {
			return nil, err
		}
	}
	return t, nil
}

var errPause = errors.New("an input went over a limit")

// replay runs the pending cases until one passes a limit. That one is run
// again, alone, and those not yet run are returned.
func (t *trial) replay(ctx context.Context, pending []int, leastRuns int) ([]int, error) {
	inputs := make([]harness.Input, len(pending))
	for n, i := range pending {
		inputs[n] = t.cases[i].Input
		inputs[n].Fresh = max(t.cases[i].Runs, leastRuns) > 1
	}
	done, suspect := make([]bool, len(pending)), -1
	err := t.runner.Replay(ctx, inputs, func(n int, r harness.Result) error {
		done[n] = true
		if r.Limit != "" {
			suspect = pending[n]
			return errPause
		}
		t.judge(pending[n], r)
		return nil
	})
	var rest []int
	for n, i := range pending {
		if !done[n] {
			rest = append(rest, i)
		}
	}
	switch {
	case err != nil && !errors.Is(err, errPause):
		return nil, err
	case suspect < 0 && len(rest) > 0:
		return nil, fmt.Errorf("the runner gave no result for %s", t.cases[rest[0]].Input.Name)
	case suspect < 0:
		return nil, nil
	}
	r, err := t.runAlone(ctx, suspect)
	if err != nil {
		return nil, err
	}
	t.judge(suspect, r)
	t.stopped = r.Limit != ""
	return rest, nil
}

func (t *trial) runAlone(ctx context.Context, i int) (harness.Result, error) {
	in := t.cases[i].Input
	in.Fresh = true
	return harness.RunOne(ctx, t.runner, in)
}

func (t *trial) judge(i int, r harness.Result) {
	c := t.cases[i]
	t.cpu += r.CPU
	if c.faulty(r) {
		t.faults.add(i, r)
	} else if c.quits(r) {
		t.quits.add(i, r)
	}
	if c.differs(r) {
		t.different.add(i, r)
	}
}

// confirmDifferences keeps the differences that a second run shows too. The
// first must also last: see differsForGood.
func (t *trial) confirmDifferences(ctx context.Context) error {
	suspects := t.different.indexes()
	inputs := make([]harness.Input, len(suspects))
	for n, i := range suspects {
		inputs[n] = t.cases[i].Input
	}
	var again findings
	err := t.runner.Replay(ctx, inputs, func(n int, r harness.Result) error {
		t.noteCrash(suspects[n], r)
		if t.cases[suspects[n]].differs(r) {
			again.add(suspects[n], r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, i := range again.indexes() {
		r, lasting, err := t.differsForGood(ctx, i)
		if err != nil {
			return err
		}
		if lasting {
			again.first, again.result = i, r
			break
		}
		delete(again.cases, i)
	}
	t.different = again
	return nil
}

// differsForGood runs a case alone, in case inputs that run side by side disturb
// one another, and then many times, in case its output has a few forms (the order
// of a hash table) of which the reference happened to show only one.
func (t *trial) differsForGood(ctx context.Context, i int) (first harness.Result, lasting bool, err error) {
	const repeats = 20
	c := t.cases[i]
	if first, err = t.runAlone(ctx, i); err != nil {
		return first, false, err
	}
	t.noteCrash(i, first)
	if lasting = c.differs(first); !lasting || first.Limit != "" {
		return first, lasting, nil
	}
	c.Input.Fresh = true
	err = t.runner.Replay(ctx, slices.Repeat([]harness.Input{c.Input}, repeats), func(_ int, r harness.Result) error {
		t.noteCrash(i, r)
		lasting = lasting && c.differs(r)
		return nil
	})
	return first, lasting, err
}

// noteCrash counts a report from any run, since one is enough.
func (t *trial) noteCrash(i int, r harness.Result) {
	if r.Limit == "" && t.cases[i].faulty(r) {
		t.faults.add(i, r)
	}
}

// A symbolizer is a runner that can name the frames of its reports, as [harness.Target] can.
type symbolizer interface {
	Symbolize(ctx context.Context, reports ...*crash.Report) error
}

// describe says how many of the cases are among the findings, and what the first did.
func (t *trial) describe(ctx context.Context, f findings, what string) string {
	r := f.result
	if s, ok := t.runner.(symbolizer); ok && r.Crash != nil {
		_ = s.Symbolize(ctx, r.Crash) // the crash stands without names
	}
	var did string
	switch c := t.cases[f.first]; {
	case c.faulty(r):
		did = r.String() + callers(r.Crash)
	case c.quits(r) && !r.Called:
		did = "the fuzz target was never called"
	case c.quits(r) && !c.differs(r):
		did = fmt.Sprintf("the process ended inside the fuzz target (%v)", r.Exit)
	default:
		did = explain(*c.Want, behaviourOf(r))
	}
	count := fmt.Sprint(len(f.cases))
	if t.stopped {
		count = "at least " + count
	}
	return fmt.Sprintf("%s of %d inputs %s; first: %s: %s", count, len(t.cases), what, t.cases[f.first].Input.Name, did)
}

// callers returns a line for each of the innermost callers of the function that crashed.
func callers(report *crash.Report) string {
	if report == nil {
		return ""
	}
	const shown = 8
	var text strings.Builder
	for i, f := range crash.ProjectFrames(report.Frames) {
		if i > 0 && i <= shown && f.File != "" {
			fmt.Fprintf(&text, "\ncalled from %s (%s:%d)", f.Function, path.Base(f.File), f.Line)
		}
	}
	return text.String()
}
