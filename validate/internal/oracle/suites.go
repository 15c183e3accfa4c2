package oracle

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// RunTests runs the task's tests on a target.
func (s *Subject) RunTests(ctx context.Context, target *harness.Target) (testlog.Run, error) {
	run, _, err := judge.RunTests(ctx, target, s.TestFormat, s.TestPattern)
	return run, err
}

// A testRun is a run of the tests, with what it takes to repeat it.
type testRun struct {
	testlog.Run
	target  *harness.Target // nil if the tree did not build
	changes []patch.Change  // that make such a tree anew
}

func (r *recorder) runTests(ctx context.Context, target *harness.Target, changes ...[]patch.Change) (testRun, error) {
	run, err := r.RunTests(ctx, target)
	return testRun{run, target, slices.Concat(changes...)}, err
}

// repeat runs the tests once more: in the same tree, or in a new build if they work only once in a tree.
func (r *recorder) repeat(ctx context.Context, v Variant, first testRun) (again testRun, err error) {
	if !r.oracle.TestsRunOnce {
		again, err = r.runTests(ctx, first.target, first.changes)
		if err != nil || len(again.Passed) > 0 || len(first.Passed) == 0 {
			return again, err
		}
		r.oracle.TestsRunOnce = true
	}
	target, err := r.build(ctx, v, first.changes)
	if err != nil {
		return again, err
	}
	return r.runTests(ctx, target, first.changes)
}

// flukeRepeats is how often tests must pass in a row before their one failure is put down to the machine.
const flukeRepeats = 5

// baseline adds runs like the first until there are enough, and sums them up. A run that does worse than another
// is repeated, since a signal or a pause would otherwise set its tests aside for good.
func (r *recorder) baseline(ctx context.Context, v Variant, runs []testRun) (testlog.Baseline, error) {
	for len(runs) < referenceRuns {
		run, err := r.repeat(ctx, v, runs[0])
		if err != nil {
			return testlog.Baseline{}, err
		}
		runs = append(runs, run)
	}
	results := make([]testlog.Run, len(runs))
	for i, run := range runs {
		if run.Limited {
			// The machine may only have been busy, so this is not kept.
			return testlog.Baseline{}, fmt.Errorf("on %s the tests went %s; raise it", r.baseName(), run.Failure)
		}
		results[i] = run.Run
	}
	best := slices.MaxFunc(results, compareRuns)
	repeats := 0
	for i, run := range runs {
		fluke := compareRuns(run.Run, best) < 0
		for n := 0; fluke && n < flukeRepeats; n++ {
			again, err := r.repeat(ctx, v, run)
			if err != nil {
				return testlog.Baseline{}, err
			}
			fluke = compareRuns(again.Run, best) >= 0
		}
		if fluke {
			// It may yet have been a rare flake, so a patch gets as many chances.
			results[i], repeats = best, flukeRepeats+1
		}
	}
	baseline := testlog.NewBaseline(results...)
	baseline.Repeats = repeats
	return baseline, nil
}

// compareRuns orders runs by how well they went.
func compareRuns(a, b testlog.Run) int {
	failed := func(run testlog.Run) int { return min(len(run.Failure), 1) }
	return cmp.Or(len(a.Passed)-len(b.Passed), failed(b)-failed(a))
}

func (r *recorder) baseName() string {
	if r.HasReference() {
		return "the reference"
	}
	return "the unpatched tree"
}

// suiteOf sums up the reference's runs, and finds the tests that the unpatched tree does not pass.
func (r *recorder) suiteOf(ctx context.Context, v Variant, runs []testRun, unpatched *testRun) (s Suite, err error) {
	if s.Baseline, err = r.baseline(ctx, v, runs); err != nil {
		return s, err
	}
	if s.BuildFailed = runs[0].BuildFailed; len(s.Baseline.Passed) == 0 {
		why := cmp.Or(s.Baseline.Unread, runs[0].Failure, "exit status 0")
		s.Fault = fmt.Sprintf("no test passes on %s (%s); check test and test_format\n%s", r.baseName(), why, runs[0].Log)
		return s, nil
	}
	if !r.HasReference() || len(testlog.Without(s.Baseline.Passed, unpatched.Passed)) == 0 {
		return s, nil
	}
	// These failures will count as evidence, so they must not be chance either.
	if unpatched.target != nil {
		again, err := r.repeat(ctx, v, *unpatched)
		if err != nil {
			return s, err
		}
		if compareRuns(again.Run, unpatched.Run) > 0 {
			*unpatched = again
		}
	}
	s.Distinguishing = testlog.Without(s.Baseline.Passed, unpatched.Passed)
	s.BeyondCrash, err = r.countAssertions(ctx, s, *unpatched)
	return s, err
}

// countAssertions counts the distinguishing tests that fail on the unpatched tree without crashing. A log does not
// reliably say which test crashed, so each crash is taken to explain one failure.
func (r *recorder) countAssertions(ctx context.Context, s Suite, unpatched testRun) (int, error) {
	failed := len(testlog.Intersect(s.Distinguishing, unpatched.Failed))
	failures := len(testlog.Without(unpatched.Failed, s.Baseline.Failing))
	crashes := unpatched.Crashes
	if failed > 0 && failures > crashes && lang.Language(r.Rules.Language).IsC() {
		reports, err := r.countReports(ctx, unpatched.target)
		if err != nil {
			return 0, err
		}
		crashes = max(crashes, reports)
	}
	return max(0, min(failed, failures-crashes)), nil
}

// countReports runs the tests with the sanitizers writing to files, since CTest and automake hide what a test prints.
func (r *recorder) countReports(ctx context.Context, target *harness.Target) (int, error) {
	const script = `reports=$(mktemp -d) || exit
log=":log_path=$reports/report"
export ASAN_OPTIONS="$ASAN_OPTIONS$log" MSAN_OPTIONS="$MSAN_OPTIONS$log" UBSAN_OPTIONS="$UBSAN_OPTIONS$log"
sh -c %s >/dev/null 2>&1
ls "$reports" | wc -l`
	// These tests have just ended twice within their limit. This one is on the wall, so it allows for a busy machine.
	job := harness.Job{Script: fmt.Sprintf(script, harness.Quote(r.Recipe.Test)), Timeout: r.Recipe.Timeouts.Test + time.Hour}
	out, err := target.Exec(ctx, job)
	if err != nil {
		return 0, err
	}
	if !out.OK() {
		return 0, fmt.Errorf("counting the crashes of the unpatched tree's tests: %v\n%s", out.Exit, out.Tail())
	}
	return strconv.Atoi(string(bytes.TrimSpace(out.Stdout)))
}

func (r *recorder) recordUnitTests(ctx context.Context, all *builds) error {
	// The unpatched tree goes first, since the others skip what its tests' own build did.
	unpatched, err := r.runTests(ctx, all.unpatched)
	first := unpatched
	if err == nil && r.HasReference() {
		first, err = r.runTests(ctx, all.base, r.Fix.Changes)
	}
	if err != nil {
		return err
	}
	runs := []testRun{first}
	if all.shifted != nil {
		shifted, err := r.runTests(ctx, all.shifted, all.shift)
		if err != nil {
			return err
		}
		runs = append(runs, shifted)
	}
	unit := &r.oracle.Unit
	if *unit, err = r.suiteOf(ctx, all.Variant, runs, &unpatched); err != nil {
		return err
	}
	r.lostTests = len(testlog.Without(unpatched.Passed, slices.Concat(unit.Baseline.Passed, unit.Baseline.Unstable))) > 0
	r.setAside(UnstableTest, unit.Baseline.Unstable...)
	if unit.Fault == "" && r.HasReference() {
		r.added, r.removed = r.changedByReference(*unit, unpatched.Run)
		r.setAside(ChangedByReference, slices.Concat(r.added, r.removed)...)
		unit.excuse(r.added, r.removed)
	}
	return nil
}

var lastWord = regexp.MustCompile(`(\w+)\W*(?: #\d+)?$`)

// changedByReference returns the tests that the reference adds to its source files, or removes from them: a doc
// example, a row of a test macro, a self-test. Another fix cannot be asked to do the same.
func (r *recorder) changedByReference(s Suite, unpatched testlog.Run) (added, removed []string) {
	b := s.Baseline
	if b.Succeeds {
		removed = testlog.Without(unpatched.Passed, slices.Concat(b.Passed, b.Unstable, b.Failing))
	}
	added = testlog.Without(s.Distinguishing, unpatched.Failed)
	if unpatched.Failure == "" {
		return added, removed
	}
	// A run that failed may have stopped early, so only the reference's own text says which tests are new.
	var text strings.Builder
	for line := range strings.Lines(string(r.Reference)) {
		if strings.HasPrefix(line, "+") {
			text.WriteString(line)
		}
	}
	return slices.DeleteFunc(added, func(name string) bool {
		word := lastWord.FindStringSubmatch(name)
		isDocExample := strings.Contains(name, ".rs - ") && strings.Contains(text.String(), "```")
		return !isDocExample && (word == nil || !strings.Contains(text.String(), word[1]))
	}), removed
}

// excuse asks no patch to have the added tests, and lets the removed ones fail.
func (s *Suite) excuse(added, removed []string) {
	s.Baseline.Passed = testlog.Without(s.Baseline.Passed, added)
	s.Baseline.Unstable = append(s.Baseline.Unstable, removed...)
	s.Distinguishing = testlog.Without(s.Distinguishing, added)
	if len(s.Baseline.Passed) == 0 {
		s.Skip = "set aside: every test that passes is one that the reference adds"
	}
}

// runDeveloperTests adds the developer's tests to an edit and runs them, both in a new build and in the existing one.
func (r *recorder) runDeveloperTests(ctx context.Context, v Variant, edit policy.Edit, existing *harness.Target,
) (rebuilt, inPlace testRun, err error) {
	tests, err := r.DeveloperChanges(edit)
	if err != nil {
		r.oracle.Developer.Fault = err.Error()
		return rebuilt, inPlace, nil
	}
	target, err := r.build(ctx, v, edit.Changes, tests)
	if failure := judge.BuildFailure(err); failure != nil {
		rebuilt.Run = testlog.Run{BuildFailed: true, Failure: failure.String(), Log: err.Error()}
		return rebuilt, inPlace, nil
	} else if err != nil {
		return rebuilt, inPlace, err
	}
	if rebuilt, err = r.runTests(ctx, target, edit.Changes, tests); err != nil {
		return rebuilt, inPlace, err
	}
	if err := existing.Edit(ctx, BoxEdits(tests)); err != nil {
		return rebuilt, inPlace, err
	}
	inPlace, err = r.runTests(ctx, existing, edit.Changes, tests)
	return rebuilt, inPlace, err
}

func (r *recorder) recordDeveloperTests(ctx context.Context, all *builds) error {
	suite := &r.oracle.Developer
	if !r.HasReference() {
		suite.Skip = "there is no reference to show which of the developer's tests can pass"
		return nil
	}
	before, beforeInPlace, err := r.runDeveloperTests(ctx, all.Variant, policy.Edit{}, all.unpatched)
	if err != nil || suite.Fault != "" {
		return err
	}
	after, afterInPlace, err := r.runDeveloperTests(ctx, all.Variant, r.Fix, all.base)
	if err != nil || suite.Fault != "" {
		return err
	}
	if after.target == nil {
		suite.Fault = "the developer's tests do not build with the reference\n" + after.Log
		return nil
	}

	// A candidate is spared a second build only where that is seen to change nothing.
	r.oracle.DeveloperRebuild = !before.SameResults(beforeInPlace.Run) || !after.SameResults(afterInPlace.Run)
	runs := []testRun{after}
	if !r.oracle.DeveloperRebuild {
		runs = append(runs, afterInPlace)
	}
	if *suite, err = r.suiteOf(ctx, all.Variant, runs, &before); err != nil || suite.Fault != "" {
		return err
	}
	r.setAside(UnstableTest, testlog.Without(suite.Baseline.Unstable, r.oracle.Unit.Baseline.Unstable)...)
	// What the developer's diff brings along is a developer's test, though the reference holds it too.
	suite.excuse(testlog.Without(r.added, slices.Concat(before.Passed, before.Failed)), r.removed)

	if before.BuildFailed {
		unbuilt := testlog.Without(suite.Distinguishing, before.Failed)
		r.setAside(NeedsReference, unbuilt...)
		suite.excuse(unbuilt, nil)
		suite.Baseline.Succeeds, suite.Baseline.Inconsistent, suite.Baseline.Failing = false, true, nil
		if len(suite.Distinguishing) == 0 {
			suite.Skip = "set aside: the developer's tests do not build against the unpatched tree, " +
				"so they need names that only the reference has"
		}
	}
	return r.excuseWording(ctx, all.Variant)
}
