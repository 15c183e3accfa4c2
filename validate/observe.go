package validate

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// An observation sums up the runs of one input on one build.
type observation struct {
	runs, crashes, limits, leaky, returns int
	leaks                                 int // the most objects
	called                                bool
	first                                 *Behaviour // of the first run that ended by itself
	varies                                bool
	fastest, cpu                          time.Duration
	example                               string // the first thing that went wrong
}

// faults counts the runs that crashed or went over a limit. Leaks are counted apart.
func (o observation) faults() int { return o.crashes + o.limits }

// onlyLeaks reports whether every run came to its end, and some leaked.
func (o observation) onlyLeaks() bool { return o.faults() == 0 && o.leaky > 0 }

// A keeper makes what an observation holds of an output.
type keeper func(Behaviour) (Behaviour, error)

func keepDigest(b Behaviour) (Behaviour, error) {
	return Behaviour{Code: b.Code, NoOutput: b.NoOutput, digest: b.sum()}, nil
}

// A survey is a set of inputs and what is known of each on one build.
type survey struct {
	inputs []harness.Input
	seen   []observation
	keep   keeper
	fresh  bool
}

func newSurvey(inputs []harness.Input, keep keeper) *survey {
	return &survey{inputs: inputs, seen: make([]observation, len(inputs)), keep: keep}
}

// part returns a survey of some of the inputs, whose observations are s's own.
func (s *survey) part(from, to int) *survey {
	return &survey{inputs: s.inputs[from:to], seen: s.seen[from:to], keep: s.keep, fresh: s.fresh}
}

// observe runs each input for which wanted is true, or all if it is nil, n more times.
func (s *survey) observe(ctx context.Context, runner harness.Runner, n int, wanted func(observation) bool) error {
	var inputs []harness.Input
	var indexes []int
	for i, in := range s.inputs {
		// Two hangs say all that more would.
		if s.seen[i].limits < 2 && (wanted == nil || wanted(s.seen[i])) {
			in.Fresh = s.fresh
			for range n {
				inputs, indexes = append(inputs, in), append(indexes, i)
			}
		}
	}
	return runner.Replay(ctx, inputs, func(n int, r harness.Result) error {
		return s.seen[indexes[n]].add(r, s.keep)
	})
}

func (o *observation) add(r harness.Result, keep keeper) error {
	o.runs, o.cpu = o.runs+1, max(o.cpu, r.CPU)
	if o.runs == 1 || r.Wall < o.fastest {
		o.fastest = r.Wall
	}
	o.called = o.called || r.Called
	if r.Returned {
		o.returns++
	}
	if !r.Clean() && o.example == "" {
		o.example = r.String()
	}
	switch {
	case r.Limit != "":
		o.limits++
		return nil
	case r.Crash.IsLeak():
		o.leaky, o.leaks = o.leaky+1, max(o.leaks, leaked(r))
	case r.Crash != nil:
		o.crashes++
		return nil
	}
	if o.first != nil {
		o.varies = o.varies || o.first.sum() != behaviourOf(r).sum()
		return nil
	}
	kept, err := keep(behaviourOf(r))
	o.first, o.varies = &kept, showsNow(r.Output)
	return err
}

// agrees reports whether two builds did the same, where both ran to the end.
func (o observation) agrees(other observation) bool {
	return o.first == nil || other.first == nil || !other.varies && o.first.sum() == other.first.sum()
}

// referenceRuns is how often, at least, the reference runs each input and the tests.
const referenceRuns = 3

// surveyReference runs the inputs on the reference in separate processes. On a
// real target the last run has another heap layout and filling, and comes in a
// later second, so that output which shows addresses, uninitialised memory or the
// time is seen to vary. If some output does, the others may have agreed by
// chance, so they are run until several rounds find no more. Outputs that are
// not binding, but only reported, are worth neither the wait nor the rounds.
func surveyReference(ctx context.Context, reference harness.Runner, inputs []harness.Input, keep keeper, binding bool) (*survey, error) {
	s := newSurvey(inputs, keep)
	if err := s.observe(ctx, reference, 1, nil); err != nil {
		return nil, err
	}
	nextSecond := time.After(1050 * time.Millisecond)
	if err := s.observe(ctx, reference, 1, nil); err != nil {
		return nil, err
	}
	last := reference
	if target, ok := reference.(*harness.Target); ok {
		last = target.WithOptions("redzone=64:malloc_fill_byte=85:max_malloc_fill_size=65536")
		if binding {
			select {
			case <-nextSecond:
			case <-ctx.Done():
			}
		}
	}
	if err := s.observe(ctx, last, 1, nil); err != nil {
		return nil, err
	}
	const quietRounds, mostRounds = 5, 30
	for round, quiet := 0, 0; binding && s.varying() > 0 && quiet < quietRounds && round < mostRounds; round++ {
		before := s.varying()
		if err := s.observe(ctx, reference, 1, func(o observation) bool { return !o.varies && o.faults() == 0 }); err != nil {
			return nil, err
		}
		if quiet++; s.varying() > before {
			quiet = 0
		}
	}
	return s, nil
}

// varying counts the inputs whose output has been seen to vary.
func (s *survey) varying() (n int) {
	for _, o := range s.seen {
		if o.varies {
			n++
		}
	}
	return n
}

// showsNow reports whether an output holds today's date or this minute or the last, which runs a second apart agree on.
func showsNow(output []byte) bool {
	now := time.Now().UTC()
	shows := func(t time.Time, layouts ...string) bool {
		return slices.ContainsFunc(layouts, func(layout string) bool { return bytes.Contains(output, []byte(t.Format(layout))) })
	}
	return shows(now, "2006-01-02", "2006/01/02", "20060102", "01/02/2006", "02/01/2006", "Mon Jan _2", "Jan _2 2006", "02 Jan 2006") ||
		shows(now, "15:04", "3:04 PM") || shows(now.Add(-time.Minute), "15:04", "3:04 PM")
}

// RecordCases runs each input on the reference several times, and returns what
// a correct build must do. It leaves out inputs that crash the reference, and
// gives no Want to those whose output varies. All outputs are held in memory.
func RecordCases(ctx context.Context, reference harness.Runner, inputs []harness.Input) ([]Case, []SetAside, error) {
	s, err := surveyReference(ctx, reference, inputs, func(b Behaviour) (Behaviour, error) { return b, nil }, true)
	if err != nil {
		return nil, nil, err
	}
	var cases []Case
	var aside []SetAside
	for i, o := range s.seen {
		record := o.record(0)
		if record.Reason != "" {
			aside = append(aside, SetAside{Name: inputs[i].Name, Reason: record.Reason})
		}
		if !record.Reason.dropsInput() {
			cases = append(cases, record.asCase(inputs[i], o.first))
		}
	}
	return cases, aside, nil
}

// record judges an input by the reference's runs. A timeout of zero means any time is short enough.
func (o observation) record(timeout time.Duration) inputRecord {
	r := inputRecord{Leaks: o.leaks, Returns: o.returns == o.runs, CPU: o.cpu}
	switch {
	case o.faults() == o.runs:
		r.Reason = CrashesReference
	case o.faults() > 0:
		r.Reason = UnstableInput
	case timeout > 0 && o.fastest > timeout/2:
		r.Reason = SlowInput
	case o.varies:
		r.Reason = UnstableOutput
	}
	return r
}
