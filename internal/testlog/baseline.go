package testlog

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A Run is the result of one run of a project's tests.
type Run struct {
	// Failure says how the command ended, such as "exit status 1". It is empty if the command succeeded.
	Failure string
	// Limited says that the command was killed at a limit.
	Limited bool

	Passed, Failed []string // sorted; skipped tests are in neither
	// Inconsistency says how the log contradicts itself, and Unread why part of it could not be read.
	Inconsistency, Unread string
	// BuildFailed says that some tests did not compile or link.
	BuildFailed bool
	// Crashes counts the crashes that the log shows, as opposed to failed assertions. It errs on the high side.
	Crashes int
	// Log is the end of the output, as evidence.
	Log string

	format string
	output Output
}

// Read fills in what a test command's output says of a run. An empty format means exit-code.
func (run *Run) Read(format, pattern string, out Output) error {
	format = cmp.Or(format, "exit-code")
	parser, err := New(format, pattern)
	if err != nil {
		return err
	}
	run.format, run.output = format, out
	run.BuildFailed, run.Crashes = BuildFailed(out), countCrashes(out)
	statuses, err := parser.Parse(out)
	if errors.Is(err, ErrPartial) {
		run.Unread = err.Error()
	} else if err != nil {
		run.Inconsistency = err.Error()
	}
	if run.BuildFailed && format == "exit-code" {
		return nil // its one test did not fail: it never ran
	}
	for name, status := range statuses {
		name = strings.ToValidUTF8(name, "\uFFFD") // as a cache will hold it
		switch status {
		case Passed:
			run.Passed = append(run.Passed, name)
		case Failed:
			run.Failed = append(run.Failed, name)
		}
	}
	slices.Sort(run.Passed)
	slices.Sort(run.Failed)
	return nil
}

// SameResults reports whether two runs ended alike and passed the same tests.
func (run Run) SameResults(other Run) bool {
	return run.Failure == other.Failure && slices.Equal(run.Passed, other.Passed)
}

var (
	crashSign = regexp.MustCompile(`(?:ERROR|WARNING): \w+Sanitizer|: runtime error: |\bpanic: |\bfatal error: |panicked at |` +
		`Segmentation fault|\*\*\*Exception|terminate called|has overflowed its stack|\(signal: \d+`)
	// In Rust a failed assertion is a panic too.
	assertionPanic = regexp.MustCompile(`panicked at [^\n]*\n?[^\n]*\bassertion\b`)
)

func countCrashes(out Output) int {
	log := clean(out.Stdout) + "\n" + clean(out.Stderr)
	n := len(crashSign.FindAllStringIndex(log, -1)) - len(assertionPanic.FindAllStringIndex(log, -1))
	if killed := out.Exit > 128; killed {
		return max(n, 1)
	}
	return n
}

// A Baseline is what the tests do on a tree that others are held to.
type Baseline struct {
	// Passed holds the tests that passed in every run, and Unstable those that passed in only some.
	Passed, Unstable []string
	// Succeeds says that the command exits with 0 unless an unstable test fails.
	Succeeds bool
	// Inconsistent says that even this tree's log contradicts itself, so that another's may.
	Inconsistent bool
	// Failing holds the tests that failed in some run and passed in none.
	Failing []string
	// Unread says why part of the log could not be read, if so.
	Unread string
	// Repeats is how many runs must show a regression. Zero means two.
	Repeats int
}

// NewBaseline sums up several runs on one tree.
func NewBaseline(runs ...Run) Baseline {
	var b Baseline
	for i, run := range runs {
		if i == 0 {
			b.Passed = run.Passed
		}
		b.Passed = Intersect(b.Passed, run.Passed)
		b.Unstable = append(b.Unstable, run.Passed...)
		b.Failing = append(b.Failing, run.Failed...)
		b.Inconsistent = b.Inconsistent || run.Inconsistency != ""
		b.Unread = cmp.Or(b.Unread, run.Unread)
	}
	b.Passed = sortedSet(b.Passed)
	b.Failing = sortedSet(Without(b.Failing, b.Unstable))
	b.Unstable = sortedSet(Without(b.Unstable, b.Passed))

	succeeded := func(run Run) bool { return run.Failure == "" }
	unexcused := func(run Run) bool { return !b.excusesExit(run) }
	b.Succeeds = len(runs) == 0 || slices.ContainsFunc(runs, succeeded) && !slices.ContainsFunc(runs, unexcused)
	return b
}

// FewFail reports whether tests that fail on a fixed tree are few enough to set aside, as those that need the network are.
// Tests that do not build, such as a package that needs a module, count as one.
func FewFail(passed, failed []string, someUnbuilt bool) bool {
	n := len(failed)
	if someUnbuilt {
		n++
	}
	return n > 0 && 10*n <= len(passed)
}

// excusesExit reports whether the command succeeded, or failed only for tests that are known to be unstable.
func (b Baseline) excusesExit(run Run) bool {
	return run.Failure == "" || len(run.Failed) > 0 && len(Without(run.Failed, b.Unstable)) == 0
}

// A Regression is what every run on a changed tree did worse than the baseline.
type Regression struct {
	// Lost holds the tests of the baseline that failed, were skipped or did not run.
	Lost []string
	// NewFailures holds the failed tests that the baseline does not know.
	NewFailures []string
	// Contradiction says why the passes cannot be believed, if they cannot.
	Contradiction string
	// Last is the latest run.
	Last Run
}

// Found reports whether anything regressed.
func (r Regression) Found() bool { return len(r.Lost)+len(r.NewFailures) > 0 || r.Contradiction != "" }

// Judge runs the tests of a changed tree, and repeats them for as long as they seem to have regressed.
func (b Baseline) Judge(run func() (Run, error)) (Regression, error) {
	var r Regression
	for i := 0; i < max(b.Repeats, 2) && (i == 0 || r.Found()); i++ {
		last, err := run()
		if err != nil {
			return r, err
		}
		now := Regression{Without(b.Passed, last.Passed), b.newFailures(last), b.contradiction(last), last}
		if i > 0 {
			now.Lost, now.NewFailures = Intersect(now.Lost, r.Lost), Intersect(now.NewFailures, r.NewFailures)
			if r.Contradiction == "" {
				now.Contradiction = ""
			}
		}
		r = now
	}
	return r, nil
}

func (b Baseline) newFailures(run Run) []string {
	// A run that no longer stops where the baseline did may reach tests that never passed anywhere.
	stopsAlike := len(b.Failing) > 0 && len(Without(b.Failing, run.Failed)) == 0
	if !b.Succeeds && !stopsAlike {
		return nil
	}
	return Without(run.Failed, slices.Concat(b.Passed, b.Unstable, b.Failing))
}

func (b Baseline) contradiction(run Run) string {
	switch {
	case run.Limited:
		return "the tests went " + run.Failure
	case run.Inconsistency != "" && !b.Inconsistent:
		return run.Inconsistency
	case !b.Succeeds || b.excusesExit(run):
		return ""
	case len(run.Failed) == 0:
		return "no test failed, yet the test command ended with " + run.Failure
	}
	return "the test command ended with " + run.Failure
}

// Without returns the names that are not among unwanted, in order.
func Without(names, unwanted []string) []string {
	set := make(map[string]bool, len(unwanted))
	for _, name := range unwanted {
		set[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return set[name] })
}

// Intersect returns the names of a that b has too, in order.
func Intersect(a, b []string) []string { return Without(a, Without(a, b)) }

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
