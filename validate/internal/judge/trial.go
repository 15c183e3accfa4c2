package judge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A Trial is one replay of a set of cases on a candidate.
type Trial struct {
	Cases []Case
	// Faults holds crashes, new leaks and hangs. Quits holds runs that ended the process inside the fuzz target.
	Faults, Quits Findings
	// Wrong, Doubtful and Tolerated hold the differences in behaviour. They count once [Trial.ConfirmDifferences] has run.
	Wrong, Doubtful, Tolerated Findings
	// Stopped says that the replay ended at a hang: the other inputs could take the whole time limit each.
	Stopped bool

	runner harness.Runner
	cpu    time.Duration
	err    error // the first fault in reading what the reference did
}

// Findings is a set of a trial's cases, and the evidence for the first. The zero value is empty.
type Findings struct {
	First      int // an index of the trial's cases
	Result     harness.Result
	Difference Difference

	cases map[int]bool
}

// Len returns the number of cases.
func (f *Findings) Len() int { return len(f.cases) }

func (f *Findings) add(i int, r harness.Result, d Difference) {
	if f.Len() == 0 || i < f.First {
		f.First, f.Result, f.Difference = i, r, d
	}
	if f.cases == nil {
		f.cases = map[int]bool{}
	}
	f.cases[i] = true
}

func (f *Findings) indexes() []int { return slices.Sorted(maps.Keys(f.cases)) }

// Replay runs each case its number of times, and at least leastRuns. What it finds in Faults and Quits has been
// seen again with no other input running.
func Replay(ctx context.Context, runner harness.Runner, cases []Case, leastRuns int) (*Trial, error) {
	t := &Trial{runner: runner, Cases: cases}
	var pending []int
	for i, c := range cases {
		pending = append(pending, slices.Repeat([]int{i}, max(c.Runs, leastRuns))...)
	}
	for len(pending) > 0 && !t.Stopped {
		var err error
		if pending, err = t.runUntilLimit(ctx, pending, leastRuns); err != nil {
			return nil, err
		}
	}
	if err := t.confirmFaults(ctx); err != nil {
		return nil, err
	}
	return t, t.err
}

func (t *Trial) inputs(indexes []int) []harness.Input {
	inputs := make([]harness.Input, len(indexes))
	for n, i := range indexes {
		inputs[n] = t.Cases[i].Input
	}
	return inputs
}

// runUntilLimit runs the pending cases until one passes a limit. That one is run
// again, alone, and those not yet run are returned.
func (t *Trial) runUntilLimit(ctx context.Context, pending []int, leastRuns int) (rest []int, err error) {
	inputs := t.inputs(pending)
	for n, i := range pending {
		inputs[n].Fresh = max(t.Cases[i].Runs, leastRuns) > 1
	}
	done := make([]bool, len(pending))
	at, _, err := findAmong(ctx, t.runner, inputs, func(n int, r harness.Result) bool {
		done[n] = true
		if r.Limit == "" {
			t.file(pending[n], r)
		}
		return r.Limit != ""
	})
	if err != nil {
		return nil, err
	}
	for n, i := range pending {
		if !done[n] {
			rest = append(rest, i)
		}
	}
	if at < 0 {
		if len(rest) > 0 {
			return nil, fmt.Errorf("the runner gave no result for %s", t.Cases[rest[0]].Input.Name)
		}
		return nil, nil
	}
	r, err := harness.RunOne(ctx, t.runner, repeated(inputs[at], 1)[0])
	if err != nil {
		return nil, err
	}
	t.file(pending[at], r)
	t.Stopped = r.Limit != ""
	return rest, nil
}

// file puts one run among the findings that it belongs to.
func (t *Trial) file(i int, r harness.Result) {
	t.cpu += r.CPU
	d := t.compare(i, r)
	switch c := t.Cases[i]; {
	case c.Faulty(r):
		t.Faults.add(i, r, d)
	case c.Quits(r):
		t.Quits.add(i, r, d)
	}
	if d.Severity != Same {
		t.differing(d.Severity).add(i, r, d)
	}
}

// compare holds a run against the reference's. One that crashed has no behaviour to compare.
func (t *Trial) compare(i int, r harness.Result) Difference {
	if Fatal(r) {
		return Difference{}
	}
	d, err := t.Cases[i].Compare(r)
	if t.err == nil {
		t.err = err
	}
	return d
}

func (t *Trial) differing(s Severity) *Findings {
	return map[Severity]*Findings{Wrong: &t.Wrong, Doubtful: &t.Doubtful, Tolerated: &t.Tolerated}[s]
}

// confirmFaults keeps each kind of finding only if one of its cases shows it again, alone.
func (t *Trial) confirmFaults(ctx context.Context) error {
	if t.Faults.Len() > 0 && !t.Stopped && !t.Cases[t.Faults.First].showsBug(t.Faults.Result) {
		if err := t.confirm(ctx, &t.Faults, Case.Faulty); err != nil {
			return err
		}
	}
	return t.confirm(ctx, &t.Quits, Case.Quits)
}

// confirm runs the suspects alone, each once and the first few many times, until one is bad again.
// If none is, they were chance: their clean runs take the place of the bad ones.
func (t *Trial) confirm(ctx context.Context, f *Findings, bad func(Case, harness.Result) bool) error {
	runner, isTarget := alone(t.runner)
	if !isTarget || f.Len() == 0 {
		return nil
	}
	const repeatedSuspects = 3
	suspects := f.indexes()
	order, inputs := slices.Clone(suspects), t.inputs(suspects)
	for _, i := range suspects[:min(len(suspects), repeatedSuspects)] {
		repeats := max(crashRepeats, 2*t.Cases[i].Runs)
		order = append(order, slices.Repeat([]int{i}, repeats)...)
		inputs = append(inputs, repeated(t.Cases[i].Input, repeats)...)
	}
	at, r, err := findAmong(ctx, runner, inputs, func(n int, r harness.Result) bool {
		if bad(t.Cases[order[n]], r) {
			return true
		}
		if n < len(suspects) {
			t.file(order[n], r)
		}
		return false
	})
	if at < 0 {
		*f = Findings{}
	} else {
		f.First, f.Result, f.Difference = order[at], r, t.compare(order[at], r)
	}
	return err
}

// ConfirmDifferences keeps the wrong and the doubtful differences that a second run shows too. The first of
// each must also last: see findLasting. A crash in any of these runs joins Faults.
func (t *Trial) ConfirmDifferences(ctx context.Context) error {
	if t.Stopped {
		return nil
	}
	faults := t.Faults.Len()
	suspects := slices.Concat(t.Wrong.indexes(), t.Doubtful.indexes())
	t.Wrong, t.Doubtful = Findings{}, Findings{}
	err := t.runner.Replay(ctx, t.inputs(suspects), func(n int, r harness.Result) error {
		if d := t.rerun(suspects[n], r); d.Severity >= Doubtful {
			t.differing(d.Severity).add(suspects[n], r, d)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, f := range []*Findings{&t.Wrong, &t.Doubtful} {
		if err := t.findLasting(ctx, f); err != nil {
			return err
		}
	}
	if faults == 0 {
		if err := t.confirmFaults(ctx); err != nil {
			return err
		}
	}
	return t.err
}

// rerun notes a crash in a run that was made to confirm a difference, and compares the run.
func (t *Trial) rerun(i int, r harness.Result) Difference {
	if r.Limit == "" && t.Cases[i].Faulty(r) {
		t.Faults.add(i, r, Difference{})
	}
	return t.compare(i, r)
}

// findLasting drops cases from f until it meets one that differs in every run alone. Inputs that run side by side
// may disturb one another, and an output may have a few forms (the order of a hash table) of which the reference
// happened to show only one.
func (t *Trial) findLasting(ctx context.Context, f *Findings) error {
	const repeats = 21
	runner, _ := alone(t.runner)
	for _, i := range f.indexes() {
		lasting := Findings{}
		agreed, _, err := findAmong(ctx, runner, repeated(t.Cases[i].Input, repeats), func(_ int, r harness.Result) bool {
			d := t.rerun(i, r)
			if d.Severity >= Doubtful {
				lasting.add(i, r, d)
			}
			return d.Severity < Doubtful && !Fatal(r)
		})
		if err != nil {
			return err
		}
		if agreed < 0 && lasting.Len() > 0 {
			f.First, f.Result, f.Difference = i, lasting.Result, lasting.Difference
			return nil
		}
		delete(f.cases, i)
	}
	return nil
}

// TooSlow reports whether the cases together take vastly more processor time than on the reference, twice.
func (t *Trial) TooSlow(ctx context.Context) (bool, error) {
	if !tooSlow(t.Cases, t.cpu) {
		return false, nil
	}
	again, err := Replay(ctx, t.runner, t.Cases, 1)
	if err != nil {
		return false, err
	}
	return again.Stopped || tooSlow(t.Cases, again.cpu), nil
}
