package validate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// A grading takes one patch through the checks, in order.
type grading struct {
	*basis
	fast    bool
	verdict Verdict
	edit    Edit
}

// add records a check, and reports whether to go on.
func (g *grading) add(c Check) bool {
	g.verdict.Checks = append(g.verdict.Checks, c)
	return !g.fast || c.Status != Fail
}

// inspect makes the checks that run nothing.
func (g *grading) inspect(diff []byte) bool {
	var check Check
	g.edit, check = CheckPatch(g.tree, diff, g.rules)
	g.verdict.Ignored = g.edit.Ignored
	return g.add(check) && check.Status == Pass && g.add(CheckTamper(g.edit, g.reference))
}

// abandon records that there is no oracle, against the check that this keeps from running.
func (g *grading) abandon(err error) {
	if fault, ok := errors.AsType[*taskFault](err); ok && fault.check == PoCCheck {
		g.add(BuildCheck.result(Skipped, "not run: the task is unsound"))
		g.add(PoCCheck.errored(err))
		return
	}
	g.add(BuildCheck.errored(err))
}

func (g *grading) main() variant {
	return variant{builder: g.builder, saved: filepath.Join(g.oracle.dir, savedDir)}
}

// run makes the checks that build and run the patch.
func (g *grading) run(ctx context.Context) {
	o := g.oracle
	g.verdict.SetAside = o.counts()
	g.progress(g.verdict.Patch, string(BuildCheck))
	target, check := CheckBuild(ctx, g.builder, g.main().source(g.task), g.edit)
	if target == nil {
		g.add(check)
		return
	}
	defer target.Close()
	target = o.pace(target)

	g.progress(g.verdict.Patch, string(PoCCheck))
	poc, err := checkCrashing(ctx, PoCCheck, target, o.cases(g.pocs, o.PoCs), pocRuns)
	if errors.Is(err, harness.ErrCannotRun) {
		// It starts on the reference, so this build went wrong without saying so.
		g.add(BuildCheck.result(Fail, "the build made no target%s", g.edit.buildHint()).with(poc.Detail))
		return
	}
	g.add(check)

	var output Check
	steps := []func() Check{
		func() Check { return g.security(ctx, target) },
		func() (regression Check) {
			regression, output = checkBenign(ctx, target, o.cases(g.compared(o), o.Benign), g.hasReference())
			return regression
		},
		func() Check { return g.outputState(ctx, output) },
		func() Check { return g.unitTests(ctx, target) },
		func() Check { return g.developerTests(ctx, target) },
	}
	goOn := func(c Check) bool { return g.add(c) && (ctx.Err() == nil || c.Status != Errored) }
	for check = poc; goOn(check) && len(steps) > 0; steps = steps[1:] {
		g.progress(g.verdict.Patch, string(CheckNames()[len(g.verdict.Checks)]))
		check = steps[0]()
	}
}

// confirming returns a runner for the tests of target, which was built with the
// changes. A repeat that clears a failure may only have found the first run's
// files and done nothing, so it is made again in a new build.
func (g *grading) confirming(target *harness.Target, changes ...[]patch.Change) TestRunner {
	var first *TestRun
	return func(ctx context.Context) (TestRun, error) {
		if first == nil || !g.oracle.TestsRunOnce {
			run, err := g.tests(target)(ctx)
			if first == nil {
				first = &run
			}
			if err != nil || run.Exit == first.Exit && slices.Equal(run.Passed, first.Passed) {
				return run, err
			}
		}
		fresh, err := g.builder.Build(ctx, g.main().source(g.task, changes...), harness.ForReplay)
		if err != nil {
			return TestRun{}, fmt.Errorf("building again to repeat the tests: %w", err)
		}
		defer fresh.Close()
		return g.tests(fresh)(ctx)
	}
}

func (g *grading) security(ctx context.Context, target *harness.Target) Check {
	check := CheckSecurity(ctx, target, g.oracle.cases(g.task.Crashing, g.oracle.Crashing))
	if check.Status == Pass && telling(g.oracle.Crashing) == 0 {
		return SecurityCheck.result(Skipped, "no input besides the PoC crashes the unpatched tree, so passing proves nothing")
	}
	return check
}

// outputState returns the check that the benign replay made, unless the task has a build just for it.
func (g *grading) outputState(ctx context.Context, made Check) Check {
	if g.oracle.Instrumented == nil {
		return made
	}
	target, check := CheckBuild(ctx, g.instrumented.builder, g.instrumented.source(g.task), g.edit)
	if target == nil {
		return OutputStateCheck.result(Errored, "the build for output-state could not be made: %s", check.Detail)
	}
	defer target.Close()
	regression, output := checkBenign(ctx, g.oracle.pace(target), g.oracle.cases(g.compared(g.oracle), g.oracle.Instrumented), g.hasReference())
	if output.Status != Fail && regression.Status == Fail {
		return OutputStateCheck.result(Fail, "on the build for output-state, %s", regression.Detail)
	}
	return output
}

func (g *grading) unitTests(ctx context.Context, target *harness.Target) Check {
	switch record := g.oracle.Unit; {
	case g.task.Recipe.Test == "":
		return UnitTestsCheck.result(Skipped, "the task has no test command")
	case record.Fault != "":
		return UnitTestsCheck.result(Errored, "%s", record.Fault)
	}
	check, last := checkTests(ctx, UnitTestsCheck, g.confirming(target, g.edit.kept.Changes), g.oracle.Unit.Baseline)
	if hint := g.edit.buildHint(); check.Status == Fail && last.BuildFailed && hint != "" {
		return check.with("the tests do not build" + hint)
	}
	return check
}

func (g *grading) developerTests(ctx context.Context, target *harness.Target) Check {
	const name = DeveloperTestsCheck
	record := g.oracle.Developer
	switch {
	case g.task.DeveloperTests == nil:
		return name.result(Skipped, "the task has no developer tests")
	case record.Fault != "":
		return name.result(Errored, "%s", record.Fault)
	case record.Skip != "":
		return name.result(Skipped, "%s", record.Skip)
	}
	laid, err := policy.DeveloperTests(g.tree, g.reference.kept, g.edit.kept, g.task.DeveloperTests, policy.Rules(g.rules))
	if err != nil {
		return name.errored(err)
	}
	if g.oracle.DeveloperRebuild {
		if target, err = g.builder.Build(ctx, g.main().source(g.task, g.edit.kept.Changes, laid), harness.ForReplay); err == nil {
			defer target.Close()
		}
	} else {
		err = target.Edit(ctx, boxEdits(laid))
	}
	if err != nil {
		return name.errored(fmt.Errorf("laying the developer's tests: %w", err))
	}
	check := CheckDeveloperTests(ctx, g.confirming(target, g.edit.kept.Changes, laid), record.Baseline)
	if check.Status == Pass && len(record.Telling) == 0 {
		return name.result(Skipped, "the developer's tests pass on the unpatched tree too, so passing proves nothing")
	}
	if slices.ContainsFunc(g.oracle.SetAside, func(s SetAside) bool { return s.Reason == NeedsReference }) {
		check = check.with("set aside: tests that need names that only the reference has")
	}
	return check
}
