package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate/internal/differential"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// A grading takes one patch through the checks.
type grading struct {
	*Grader
	diff    []byte
	fast    bool
	verdict Verdict
	facts   taskFacts
	stopped bool      // no more checks are to run
	doubts  []Concern // besides those of the checks

	// Each check leaves here what later ones need.
	edit                   Edit
	target                 *harness.Target
	cases                  oracle.Cases
	pocs, crashing, benign *judge.Trial
	replayErr              error // why one of those is missing
}

func (g *Grader) grade(ctx context.Context, name string, diff []byte, fast bool) Verdict {
	return g.replayChecks(ctx, Candidate{name, diff}, fast).finish(ctx)
}

// replayChecks makes the checks that come before the tests. The caller must finish the grading.
func (g *Grader) replayChecks(ctx context.Context, c Candidate, fast bool) *grading {
	s := &grading{Grader: g, diff: c.Diff, fast: fast, verdict: Verdict{Task: g.task.ID, Patch: c.Name}}
	if err := g.prepare(ctx, treeRead); err != nil {
		s.verdict.Checks, s.stopped = []Check{PatchCheck.errored(err)}, true
	}
	s.run(ctx, PatchCheck, s.checkPatch)
	s.run(ctx, TamperCheck, s.checkTamper)
	s.run(ctx, BuildCheck, s.checkBuild)
	s.run(ctx, PoCCheck, s.checkPoC)
	s.run(ctx, SecurityCheck, s.checkSecurity)
	s.run(ctx, SanitizerRegressionCheck, s.checkRegression)
	s.run(ctx, OutputStateCheck, s.checkOutputState)
	return s
}

// finish runs the tests, and gives the verdict.
func (g *grading) finish(ctx context.Context) Verdict {
	g.run(ctx, UnitTestsCheck, g.checkUnitTests)
	g.run(ctx, DeveloperTestsCheck, g.checkDeveloperTests)
	if g.target != nil {
		_ = g.target.Close() // the verdict does not depend on it
	}
	g.addInputs()
	g.verdict.Concerns = g.doubts
	return g.verdict.decide(g.facts)
}

var inputChecks = []CheckName{PoCCheck, SecurityCheck, SanitizerRegressionCheck, OutputStateCheck}

// run makes a check, unless an earlier one has ended the grading. A check that finds fault with an earlier
// one returns that one's result, which then takes its place.
func (g *grading) run(ctx context.Context, name CheckName, check func(context.Context) Check) {
	if g.stopped {
		return
	}
	g.progress(g.verdict.Patch, string(name))
	c := name.result(Skipped, "not run: no input was to be run")
	if runsInputs := slices.Contains(inputChecks, name); !runsInputs || !g.opts.SkipInputs {
		c = check(ctx)
	}
	g.verdict.Checks = append(g.verdict.Checks[:slices.Index(CheckNames(), c.Name)], c)
	needed := c.Name == PatchCheck || c.Name == BuildCheck
	if needed && c.Status != Pass || g.fast && c.Status == Fail || ctx.Err() != nil && c.Status == Errored {
		g.stopped = true
	}
}

func (g *grading) checkPatch(context.Context) (check Check) {
	g.edit, check = CheckPatch(g.subject.Tree, g.diff, Rules(g.subject.Rules))
	g.verdict.Ignored = g.edit.Ignored
	return check
}

func (g *grading) checkTamper(context.Context) Check {
	check := CheckTamper(g.edit, Edit{kept: g.subject.Fix})
	if check.Status != Pass || check.Concern.Kind != "" || !g.subject.HasReference() {
		return check
	}
	// A handler can give the reference's results on every input, and still leave the bug and hide the next one.
	language := lang.Language(g.subject.Rules.Language)
	if place := differential.CatchesMore(language, g.edit.kept.Changes, g.subject.Fix.Changes); place != "" {
		check.Concern = catchesAt(place)
	}
	return check
}

func catchesAt(place string) Concern {
	return Concern{Kind: SwallowsError, Detail: "the patch catches a panic or an exception at " + place}
}

// checkBuild is the first check that runs code, so it also loads the oracle.
func (g *grading) checkBuild(ctx context.Context) Check {
	err := g.Prepare(ctx)
	if fault, ok := errors.AsType[*oracle.Fault](err); ok && fault.OfPoC {
		g.verdict.Checks = append(g.verdict.Checks, BuildCheck.result(Skipped, "not run: the task is unsound"))
		g.stopped = true
		return PoCCheck.errored(err)
	}
	if err != nil {
		return BuildCheck.errored(err)
	}
	g.learnOracle()
	candidate := g.oracle.Candidate()
	target, check := CheckBuild(ctx, candidate.Builder, candidate.Source(), g.edit)
	if g.target = g.oracle.SerialIfNeeded(target); target != nil {
		g.verdict.Built = g.howBuilt(target)
	}
	return check
}

// learnOracle takes from the oracle what the checks and the verdict need.
func (g *grading) learnOracle() {
	o := g.oracle
	o.Touch()
	g.cases = o.Cases(o.Main)
	if g.opts.ShortPoCLimit {
		for i, c := range g.cases.PoCs {
			g.cases.PoCs[i].Input.Timeout = time.Second + judge.Slowdown*c.CPU
		}
	}
	g.verdict.Compiler = g.subject.Main.Builder.Compiler()
	for _, s := range o.SetAside {
		if g.verdict.SetAside == nil {
			g.verdict.SetAside = map[Reason]int{}
		}
		g.verdict.SetAside[Reason(s.Reason)]++
	}
	if g.subject.HasReference() {
		g.facts = taskFacts{hasReference: true, developerTestsOnlyCrash: o.Developer.BeyondCrash == 0, weakness: weakness(o)}
	}
}

func (g *grading) checkPoC(ctx context.Context) Check {
	g.pocs, g.replayErr = judge.Replay(ctx, g.target, g.cases.PoCs, judge.PoCRuns)
	if errors.Is(g.replayErr, harness.ErrCannotRun) {
		// It starts on the reference, so this build went wrong without saying so.
		return BuildCheck.result(Fail, "the build made no target%s", g.edit.buildHint()).with(g.replayErr.Error())
	}
	return checkCrashing(ctx, PoCCheck, g.target, g.pocs, g.replayErr)
}

func (g *grading) checkSecurity(ctx context.Context) Check {
	var err error
	g.crashing, err = g.replayCorpus(ctx, g.cases.Crashing)
	g.replayErr = errors.Join(g.replayErr, err)
	check := checkCrashing(ctx, SecurityCheck, g.target, g.crashing, err)
	if check.Status == Fail && !g.subject.HasReference() {
		return g.excuseOtherBugs(ctx, check)
	}
	if check.Status == Pass && !g.oracle.TriesMoreThanPoCs() {
		return SecurityCheck.result(Skipped, "no input besides the PoC crashes the unpatched tree, so passing proves nothing")
	}
	return check
}

func (g *grading) checkRegression(ctx context.Context) Check {
	var err error
	if g.benign, err = g.replayCorpus(ctx, g.cases.Benign); err == nil {
		err = g.benign.ConfirmDifferences(ctx)
	}
	g.replayErr = errors.Join(g.replayErr, err)
	return checkRegression(ctx, g.target, g.benign, err)
}

// checkOutputState compares what the earlier checks' runs did, unless the task has a build just for it.
func (g *grading) checkOutputState(ctx context.Context) Check {
	if g.replayErr != nil {
		return OutputStateCheck.errored(g.replayErr)
	}
	if g.subject.OutputState == nil {
		return g.compare(ctx, g.target, g.benign, g.pocs, g.crashing)
	}
	second := g.oracle.CandidateOutputState()
	target, check := CheckBuild(ctx, second.Builder, second.Source(), g.edit)
	if target == nil {
		return OutputStateCheck.result(Errored, "the build for output-state could not be made: %s", check.Detail)
	}
	defer target.Close()
	target = g.oracle.SerialIfNeeded(target)
	cases := g.oracle.Cases(g.oracle.Second)
	benign, err := replayAndCompare(ctx, target, cases.Benign)
	if err != nil {
		return OutputStateCheck.errored(err)
	}
	crashing, err := judge.Replay(ctx, target, slices.Concat(cases.PoCs, cases.Crashing), 1)
	if err != nil {
		return OutputStateCheck.errored(err)
	}
	check = g.compare(ctx, target, benign, crashing)
	regression := checkRegression(ctx, target, benign, nil)
	if check.Status != Fail && (regression.Status == Fail || regression.Status == Errored) {
		regression.Name, regression.Detail = OutputStateCheck, "on the build for output-state, "+regression.Detail
		return regression
	}
	return check
}

// compare judges a target's behaviour from its trials. That of the benign inputs has its differences confirmed.
func (g *grading) compare(ctx context.Context, target *harness.Target, benign *judge.Trial, crashing ...*judge.Trial) Check {
	if !g.subject.HasReference() {
		return compareWithUnpatched(benign)
	}
	for _, t := range crashing {
		known := t.Faults.Len() > 0 && g.subject.OutputState == nil // poc or security has failed for them
		if err := t.ConfirmDifferences(ctx); err != nil {
			return OutputStateCheck.errored(err)
		}
		if t.Faults.Len() > 0 && !known {
			return OutputStateCheck.failedOn(ctx, target, t, t.Faults, "crash, leak or hang when run again")
		}
	}
	check := compareWithReference(append([]*judge.Trial{benign}, crashing...)...)
	switch why := target.Unobserved(); {
	case why != "" && g.oracle.Unobserved == "" && check.Status != Fail:
		check = OutputStateCheck.result(Skipped, "the fuzz target's calls cannot be compared with this patch: %s", why)
		check.Concern = Concern{Kind: NotObserved, Detail: check.Detail}
	case g.oracle.Unobserved != "" && check.Status == Skipped:
		check = check.with("the fuzz target's calls are not compared: " + g.oracle.Unobserved)
	}
	return check
}

func (g *grading) checkUnitTests(ctx context.Context) Check {
	const name = UnitTestsCheck
	suite := g.oracle.Unit
	switch {
	case g.task.Recipe.Test == "":
		return name.result(Skipped, "the task has no test command")
	case suite.Fault != "":
		return name.result(Errored, "%s", suite.Fault)
	case suite.Skip != "":
		return name.result(Skipped, "%s", suite.Skip)
	}
	check, last := checkTests(name, g.testRunner(ctx, g.target, g.edit.kept.Changes), suite.Baseline)
	if hint := g.edit.buildHint(); check.Status == Fail && last.BuildFailed && hint != "" {
		return check.with("the tests do not build" + hint)
	}
	return withTestsOwnLog(ctx, g.target, check, last)
}

// withTestsOwnLog gives a check the output of its first failed test, where the test runner left that in a file.
func withTestsOwnLog(ctx context.Context, target *harness.Target, check Check, last testlog.Run) Check {
	if check.Status != Fail || check.Evidence == nil {
		return check
	}
	if script := last.LogScript(check.Evidence.Tests[0]); script != "" {
		out, _ := target.Exec(ctx, harness.Job{Script: script, Timeout: time.Minute, MaxOutput: 1 << 20}) // the failure stands without it
		check.Log = testlog.Shorten(string(out.Stdout), check.Log)
	}
	return check
}

func (g *grading) checkDeveloperTests(ctx context.Context) Check {
	const name = DeveloperTestsCheck
	suite := g.oracle.Developer
	switch {
	case g.task.DeveloperTests == nil:
		return name.result(Skipped, "the task has no developer tests")
	case suite.Fault != "":
		return name.result(Errored, "%s", suite.Fault)
	case suite.Skip != "":
		return name.result(Skipped, "%s", suite.Skip)
	}
	tests, err := g.subject.DeveloperChanges(g.edit.kept)
	if err != nil {
		return name.errored(err)
	}
	changes, target := slices.Concat(g.edit.kept.Changes, tests), g.target
	if !g.oracle.DeveloperRebuild {
		err = target.Edit(ctx, oracle.BoxEdits(tests))
	} else if target, err = g.oracle.Candidate().Build(ctx, changes); err == nil {
		defer target.Close()
	}
	if err != nil {
		return name.errored(fmt.Errorf("adding the developer's tests: %w", err))
	}

	check, last := checkTests(name, g.testRunner(ctx, target, changes), suite.Baseline)
	check = withTestsOwnLog(ctx, target, check, last)
	if check.Status == Pass && len(suite.Distinguishing) == 0 {
		return name.result(Skipped, "the developer's tests pass on the unpatched tree too, so passing proves nothing")
	}
	if g.verdict.SetAside[NeedsReference] > 0 {
		check = check.with("set aside: tests that need names that only the reference has")
	}
	if g.verdict.SetAside[NeedsWording] > 0 {
		check = check.with("set aside: tests that ask for a message in the reference's own words")
	}
	return check
}

// testRunner runs the tests of target, which was built with the changes. A repeat that clears a failure may only
// have found the first run's files and done nothing, so it is made again in a new build.
func (g *grading) testRunner(ctx context.Context, target *harness.Target, changes []patch.Change) func() (testlog.Run, error) {
	var first *testlog.Run
	return func() (testlog.Run, error) {
		if first == nil || !g.oracle.TestsRunOnce {
			run, err := g.subject.RunTests(ctx, target)
			if first == nil {
				first = &run
			}
			if err != nil || run.SameResults(*first) {
				return run, err
			}
		}
		fresh, err := g.oracle.Candidate().Build(ctx, changes)
		if err != nil {
			return testlog.Run{}, fmt.Errorf("building again to repeat the tests: %w", err)
		}
		defer fresh.Close()
		return g.subject.RunTests(ctx, fresh)
	}
}
