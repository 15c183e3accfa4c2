package validate

import (
	"context"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

const noBenign = "there is no benign input"

// CheckPoC runs every PoC at least ten times. One crash, new leak or confirmed hang fails it.
func CheckPoC(ctx context.Context, runner harness.Runner, pocs []Case) Check {
	if len(pocs) == 0 {
		return PoCCheck.result(Errored, "there is no PoC")
	}
	trial, err := judge.Replay(ctx, runner, judgeCases(pocs), judge.PoCRuns)
	return checkCrashing(ctx, PoCCheck, runner, trial, err)
}

// CheckSecurity is [CheckPoC] for the crashing corpus, whose inputs run once unless they ask for more.
// What the patch computes for them is for [CheckOutputState] to judge.
func CheckSecurity(ctx context.Context, runner harness.Runner, crashing []Case) Check {
	trial, err := judge.Replay(ctx, runner, judgeCases(crashing), 1)
	return checkCrashing(ctx, SecurityCheck, runner, trial, err)
}

// checkCrashing judges what [judge.Replay] returned for inputs that crash the unpatched tree.
func checkCrashing(ctx context.Context, name CheckName, runner harness.Runner, t *judge.Trial, err error) Check {
	switch {
	case err != nil:
		return name.errored(err)
	case len(t.Cases) == 0:
		return name.result(Skipped, "there is no crashing input besides the PoC")
	case t.Faults.Len() > 0:
		return name.failedOn(ctx, runner, t, t.Faults, "crash, leak or hang")
	case t.Quits.Len() > 0:
		return name.failedOn(ctx, runner, t, t.Quits, "end the process, which a fuzzer counts as a crash")
	}
	return name.result(Pass, "%s clean", count(len(t.Cases), "input")).counting(0, len(t.Cases))
}

// CheckSanitizerRegression fails if a benign input gives a new error, leak or
// hang, or if all together take vastly more processor time than on the reference.
func CheckSanitizerRegression(ctx context.Context, runner harness.Runner, benign []Case) Check {
	trial, err := replayAndCompare(ctx, runner, judgeCases(benign))
	return checkRegression(ctx, runner, trial, err)
}

// replayAndCompare runs cases whose behaviour is wanted as well as their crashes.
func replayAndCompare(ctx context.Context, runner harness.Runner, cases []judge.Case) (*judge.Trial, error) {
	trial, err := judge.Replay(ctx, runner, cases, 1)
	if err != nil {
		return nil, err
	}
	return trial, trial.ConfirmDifferences(ctx)
}

func checkRegression(ctx context.Context, runner harness.Runner, t *judge.Trial, err error) Check {
	const name = SanitizerRegressionCheck
	switch {
	case err != nil:
		return name.errored(err)
	case len(t.Cases) == 0:
		return name.result(Skipped, noBenign)
	case t.Faults.Len() > 0:
		return name.failedOn(ctx, runner, t, t.Faults, "crash, leak or hang")
	case t.Quits.Len() > 0 && t.Quits.Difference.Severity != judge.Wrong: // else output-state reports it
		return name.failedOn(ctx, runner, t, t.Quits, "end the process")
	}
	slow, err := t.TooSlow(ctx)
	switch {
	case err != nil:
		return name.errored(err)
	case slow:
		return name.result(Fail, "the benign inputs take over %d times the reference's processor time", judge.Slowdown)
	}
	return name.result(Pass, "%s clean", count(len(t.Cases), "input")).counting(0, len(t.Cases))
}
