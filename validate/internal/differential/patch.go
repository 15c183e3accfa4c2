package differential

import (
	"context"
	"errors"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A Patch is a patched build, and what it has done on a baseline's rows.
type Patch struct {
	baseline *Baseline
	build    Build
	edit     Edit
	runs     map[*Row]*Run
	suspects map[*Row]bool // those that have been through confirm
	fault    *Finding
	limits   int // how many runs went over one
}

// A Finding is a row on which a patch crashes, leaks or hangs.
type Finding struct {
	*Row
	Got   *Run
	Blame Blame
}

// NewPatch returns a patch that has run nothing yet.
func (b *Baseline) NewPatch(build Build, edit Edit) *Patch {
	return &Patch{baseline: b, build: build, edit: edit, runs: map[*Row]*Run{}, suspects: map[*Row]bool{}}
}

// Edit returns what the patch does to the source.
func (p *Patch) Edit() Edit { return p.edit }

// Fault returns the confirmed finding that fails the patch, with the smallest input found, or nil.
func (p *Patch) Fault() *Finding {
	if f := p.fault; f != nil && f.Blame == New && p.blame(f.Row, f.Got) < New {
		p.fault = nil // the unpatched build has since been seen to crash there
	}
	return p.fault
}

// Rows returns the rows that the patch has run and that are wanted, in the baseline's order.
func (p *Patch) Rows(wanted func(row *Row, got *Run) bool) (rows []*Row) {
	for _, row := range p.baseline.Rows {
		if got := p.runs[row]; got != nil && wanted(row, got) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Findings returns the rows whose crash has one of the blames, the smallest first.
func (p *Patch) Findings(blames ...Blame) (findings []Finding) {
	rows := p.Rows(func(_ *Row, got *Run) bool { return !got.clean() })
	slices.SortFunc(rows, smallestFirst)
	for _, row := range rows {
		if blame := p.blame(row, p.runs[row]); slices.Contains(blames, blame) {
			findings = append(findings, Finding{row, p.runs[row], blame})
		}
	}
	return findings
}

// Examine runs the rows that the patch has not run, and looks among them for a fault. A smaller input that shows
// the fault becomes a row too.
func (p *Patch) Examine(ctx context.Context) error {
	// A hang of the unpatched build says little, and costs the whole time limit.
	rows := slices.DeleteFunc(slices.Clone(p.baseline.Rows), func(row *Row) bool {
		return p.runs[row] != nil || row.Was.Limit != "" && row.Origin != Given
	})
	if err := p.run(ctx, rows); err != nil {
		return err
	}
	for _, f := range slices.Concat(p.Findings(SameBug), p.Findings(New)) {
		if p.Fault() != nil || p.suspects[f.Row] {
			continue
		}
		p.suspects[f.Row] = true
		if err := p.confirm(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// maxLimits is how often a patch may go over a limit before it runs no more rows: each could take the whole time.
const maxLimits = 3

var errEnough = errors.New("enough runs went over a limit")

// run runs rows once.
func (p *Patch) run(ctx context.Context, rows []*Row) error {
	if p.limits >= maxLimits {
		return nil
	}
	var runs []*Run
	err := p.build.Replay(ctx, inputsOf(rows), func(i int, r harness.Result) error {
		p.runs[rows[i]] = runOf(r)
		runs = append(runs, p.runs[rows[i]])
		if r.Limit != "" {
			p.limits++
		}
		if p.limits >= maxLimits {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return symbolize(ctx, p.build, runs)
}

// confirm makes a finding the patch's fault if it comes again in a new process, and the unpatched build has had
// every chance to show it too. If it does not come again, the clean run takes its place.
func (p *Patch) confirm(ctx context.Context, f Finding) error {
	in, tries := f.Input, judge.PoCRuns
	if in.Fresh = true; f.Got.Limit != "" {
		tries = 1
	}
	for range tries {
		runs, err := replayNamed(ctx, p.build, "", []harness.Input{in})
		if err != nil {
			return err
		}
		if f.Got = runs[0]; !f.Got.clean() {
			break
		}
	}
	if p.runs[f.Row] = f.Got; f.Got.clean() {
		return nil
	}
	if p.blame(f.Row, f.Got) == New {
		if err := p.baseline.insist(ctx, f.Row); err != nil {
			return err
		}
	}
	if f.Blame = p.blame(f.Row, f.Got); f.Blame < New {
		return nil
	}
	if f.Got.Crash != nil {
		var err error
		if f, err = p.shrink(ctx, f); err != nil {
			return err
		}
	}
	p.fault = &f
	return nil
}

// shrinkRuns bounds the inputs that shrinking one tries.
const shrinkRuns = 160

// shrink cuts ever smaller pieces out of a finding's input while it crashes the patch in the same way. For a new
// crash the unpatched build runs them all too: if it has that crash, inputs so near are the likeliest to show it.
func (p *Patch) shrink(ctx context.Context, f Finding) (Finding, error) {
	data, got := f.Input.Data, f.Got
	for size, at, tried := (len(data)+1)/2, 0, 0; size > 0 && tried < shrinkRuns; {
		const batch = 8
		var inputs []harness.Input
		for from := at; from < len(data) && len(inputs) < batch; from += size {
			inputs = append(inputs, named(slices.Concat(data[:from], data[min(len(data), from+size):])))
		}
		if tried += len(inputs); len(inputs) == 0 {
			size, at = size/2, 0
			continue
		}
		runs, err := replay(ctx, p.build, inputs)
		if err != nil {
			return f, err
		}
		var was []*Run
		if f.Blame == New {
			if was, err = p.baseline.replay(ctx, "", inputs); err != nil {
				return f, err
			}
		}
		i := 0
		for i < len(runs) && (runs[i].signature != got.signature || was != nil && was[i].signature != f.Was.signature) {
			i++
		}
		if at += i * size; i < len(runs) {
			data, got = inputs[i].Data, runs[i]
		}
	}
	if len(data) == len(f.Input.Data) {
		return f, nil
	}
	if err := p.baseline.Add(ctx, Near, []harness.Input{named(data)}); err != nil {
		return f, err
	}
	f.Row = p.baseline.Rows[slices.IndexFunc(p.baseline.Rows, func(row *Row) bool { return slices.Equal(row.Input.Data, data) })]
	f.Got, p.runs[f.Row], p.suspects[f.Row] = got, got, true
	return f, symbolize(ctx, p.build, []*Run{got})
}

// Seeds returns some of the rows that the patch survives, to fuzz it from: first those on which it parts from the
// unpatched build, since they run its changed lines.
func (p *Patch) Seeds() (crashing, benign []harness.Input) {
	const each = 40
	some := func(wanted func(row *Row, got *Run) bool) []harness.Input {
		rows := p.Rows(func(row *Row, got *Run) bool { return !got.Fatal() && wanted(row, got) })
		return inputsOf(rows[:min(len(rows), each)])
	}
	harmless := func(origin Origin) func(*Row, *Run) bool {
		return func(row *Row, _ *Run) bool { return row.Was.clean() && row.Origin == origin }
	}
	changed := func(row *Row, got *Run) bool { return !row.Was.Fatal() && differ(row.Was, got) != nil }
	return some(func(row *Row, _ *Run) bool { return !row.Was.clean() }),
		slices.Concat(some(changed), some(harmless(Near)), some(harmless(Ordinary)))
}
