package oracle

import (
	"bytes"
	"context"
	"math"
	"os"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A tally sums up the runs of one input on one build.
type tally struct {
	runs, crashes, limits, leaky, returns int
	leaks                                 int // the most objects
	called                                bool
	fastest, cpu                          time.Duration
	example                               string // the first thing that went wrong
	kind                                  string // of the first crash that a tool named

	// first is the behaviour of the first run that ended by itself, less the values that later runs changed.
	first *stored
	// outputVaries and recordVaries say what later runs changed.
	outputVaries, recordVaries bool
}

// faults counts the runs that crashed or went over a limit. Leaks are counted apart.
func (t tally) faults() int { return t.crashes + t.limits }

// A survey is a set of inputs and what is known of each on one build.
type survey struct {
	inputs []harness.Input
	seen   []tally
	store  *store // nil if behaviour is of no interest
	fresh  bool   // each run is a new process
	// entangled says that one erratic input had the others run more often.
	entangled bool
}

func newSurvey(inputs []harness.Input, store *store) *survey {
	return &survey{inputs: inputs, seen: make([]tally, len(inputs)), store: store}
}

// part returns a survey of some of the inputs, whose tallies are s's own.
func (s *survey) part(from, to int) *survey {
	return &survey{inputs: s.inputs[from:to], seen: s.seen[from:to], store: s.store, fresh: s.fresh}
}

// run runs each input for which wanted is true, or all if it is nil, n more times.
func (s *survey) run(ctx context.Context, runner harness.Runner, n int, wanted func(tally) bool) error {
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
		t := &s.seen[indexes[n]]
		t.count(r)
		if s.store == nil || judge.Fatal(r) {
			return nil
		}
		return t.keep(judge.BehaviourOf(r), s.store)
	})
}

func (t *tally) count(r harness.Result) {
	t.runs++
	t.cpu = max(t.cpu, r.CPU)
	if t.runs == 1 || r.Wall < t.fastest {
		t.fastest = r.Wall
	}
	t.called = t.called || r.Called
	if r.Returned {
		t.returns++
	}
	if !r.Clean() && t.example == "" {
		t.example = r.String()
	}
	if r.Crash != nil && r.Crash.Tool != crash.Signal && t.kind == "" {
		t.kind = r.Crash.Kind
	}
	switch {
	case r.Limit != "":
		t.limits++
	case r.Crash.IsLeak():
		t.leaky++
		t.leaks = max(t.leaks, judge.Leaked(r))
	case r.Crash != nil:
		t.crashes++
	}
}

func (t *tally) keep(b judge.Behaviour, s *store) (err error) {
	if t.first == nil {
		t.outputVaries = showsNow(b.Output)
		t.first, err = s.put(b)
		return err
	}
	t.outputVaries = t.outputVaries || t.first.Digest != b.Sum()
	masked, err := s.mask(t.first, b.Record)
	t.recordVaries = t.recordVaries || masked
	return err
}

// mask blanks out the values of a stored record that another run does not repeat, and reports whether it found any.
func (s *store) mask(at *stored, again harness.Record) (bool, error) {
	if at.RecordSize == 0 || again == nil {
		return false, nil
	}
	b, err := s.load(*at)
	if err != nil {
		return false, err
	}
	stable := b.Record.Stable(again)
	if bytes.Equal(stable, b.Record) {
		return false, nil
	}
	b.Record = stable
	moved, err := s.put(b)
	*at = *moved
	return true, err
}

// varying counts the inputs whose behaviour has been seen to vary.
func (s *survey) varying() (n int) {
	for _, t := range s.seen {
		if t.outputVaries || t.recordVaries {
			n++
		}
	}
	return n
}

// referenceRuns is how often, at least, the reference runs each input and the tests.
const referenceRuns = 3

// surveyReference runs the inputs on the reference in separate processes. On a real target the last run has another
// heap and comes in a later second, so that behaviour which shows addresses, uninitialised memory or the time is
// seen to vary. If some varies from run to run, the rest may have agreed by chance, so the inputs are run until
// several rounds find no more. Without a store none of that is looked for.
func surveyReference(ctx context.Context, build harness.Runner, inputs []harness.Input, store *store) (*survey, error) {
	s, reference := newSurvey(inputs, store), judge.Confirmed(build, "")
	if err := s.run(ctx, reference, 1, nil); err != nil {
		return nil, err
	}
	nextSecond := time.After(1050 * time.Millisecond)
	if err := s.run(ctx, reference, 1, nil); err != nil {
		return nil, err
	}
	random := s.varying() > 0
	if _, isTarget := build.(*harness.Target); isTarget && store != nil {
		select {
		case <-nextSecond:
		case <-ctx.Done():
		}
	}
	if err := s.run(ctx, judge.Confirmed(build, judge.OtherHeap), 1, nil); err != nil {
		return nil, err
	}
	random = random || slices.ContainsFunc(s.seen, func(t tally) bool { return t.outputVaries })

	s.entangled = random

	const quietRounds, mostRounds = 5, 30
	compared := func(t tally) bool { return t.faults() == 0 && (!t.outputVaries || t.first.RecordSize > 0) }
	for round, quiet := 0, 0; random && quiet < quietRounds && round < mostRounds; round++ {
		before := s.varying()
		if err := s.run(ctx, reference, 1, compared); err != nil {
			return nil, err
		}
		quiet++
		if s.varying() > before {
			quiet = 0
		}
	}
	return s, nil
}

// showsNow reports whether an output holds today's date, or this minute or the last. Runs a second apart agree on those.
func showsNow(output []byte) bool {
	now := time.Now().UTC()
	shows := func(t time.Time, layouts ...string) bool {
		return slices.ContainsFunc(layouts, func(layout string) bool {
			return bytes.Contains(output, []byte(t.Format(layout)))
		})
	}
	dates := []string{"2006-01-02", "2006/01/02", "20060102", "01/02/2006", "02/01/2006", "Mon Jan _2", "Jan _2 2006", "02 Jan 2006"}
	minutes := []string{"15:04", "3:04 PM"}
	return len(output) > 0 && (shows(now, dates...) || shows(now, minutes...) || shows(now.Add(-time.Minute), minutes...))
}

// entry judges an input by the reference's runs. A timeout of zero means that any time is short enough.
func (t tally) entry(timeout time.Duration) Entry {
	e := Entry{Expectation: judge.Expectation{Leaks: t.leaks, Returns: t.returns == t.runs, CPU: t.cpu}}
	switch {
	case t.faults() == t.runs:
		e.Reason = CrashesReference
	case t.faults() > 0:
		e.Reason = UnstableInput
	case timeout > 0 && t.fastest > timeout/2:
		e.Reason = SlowInput
	default:
		e.Want = t.first
	}
	if t.outputVaries && e.Want != nil {
		e.ignoreOutput(UnstableOutput)
	}
	return e
}

// ignoreOutput sets an input's output aside. Its record, if it has one, is still compared.
func (e *Entry) ignoreOutput(why Reason) {
	e.Reason, e.Want.AnyOutput = why, true
	if e.Want.RecordSize == 0 {
		e.Want = nil
	}
}

// RecordCases runs each input on the reference several times, and passes what a correct build must do to each.
// It leaves out inputs that crash the reference. A case's Want works only until each returns.
func RecordCases(ctx context.Context, reference harness.Runner, inputs []harness.Input,
	each func(judge.Case) error,
) (aside []SetAside, err error) {
	file, err := os.CreateTemp("", "patchbench-outputs-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	s, err := surveyReference(ctx, reference, inputs, &store{file: file, maxOutput: math.MaxInt})
	if err != nil {
		return nil, err
	}
	for i, t := range s.seen {
		e := t.entry(0)
		if e.Reason != "" {
			aside = append(aside, SetAside{Name: inputs[i].Name, Reason: e.Reason})
		}
		if e.Reason.dropsInput() {
			continue
		}
		if err := each(e.asCase(inputs[i], s.store)); err != nil {
			return nil, err
		}
	}
	return aside, nil
}

// disturbOneAnother reports whether some inputs crash or vary side by side but not one at a time, as when the
// target writes a file of a fixed name.
func disturbOneAnother(ctx context.Context, target *harness.Target, inputs []harness.Input, store *store) (bool, error) {
	const sample, rounds = 100, 2
	inputs = inputs[max(0, len(inputs)-sample):]
	erratic := func(runner harness.Runner) (n int, err error) {
		s := newSurvey(inputs, store)
		for range rounds {
			if err := s.run(ctx, runner, 1, nil); err != nil {
				return 0, err
			}
		}
		for _, t := range s.seen {
			if t.outputVaries || t.recordVaries || t.faults() > 0 || t.returns%t.runs != 0 {
				n++
			}
		}
		return n, nil
	}
	together, err := erratic(target)
	if err != nil || together == 0 {
		return false, err
	}
	alone, err := erratic(target.OneAtATime())
	return alone < (together+1)/2, err
}
