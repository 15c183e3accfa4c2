package validate

import (
	"context"
	"slices"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// CheckSanitizerRegression fails if a benign input gives a new error, leak or
// hang, or if all together take vastly more processor time than on the reference.
func CheckSanitizerRegression(ctx context.Context, runner harness.Runner, benign []Case) Check {
	regression, _ := checkBenign(ctx, runner, benign, true)
	return regression
}

// CheckOutputState fails if output or exit status differs from the reference's
// on a benign input, and a second run confirms it. It is skipped if the
// reference does the same on every input, which would prove nothing.
func CheckOutputState(ctx context.Context, runner harness.Runner, benign []Case) Check {
	_, output := checkBenign(ctx, runner, benign, true)
	return output
}

const (
	noBenign = "there is no benign input"
	// onlyReported comes before a difference in output that is no failure.
	onlyReported = "only reported: "
)

// checkBenign makes both checks from one replay. Unless binding, differences are only reported.
func checkBenign(ctx context.Context, runner harness.Runner, cases []Case, binding bool) (regression, output Check) {
	if len(cases) == 0 {
		return SanitizerRegressionCheck.result(Skipped, noBenign), OutputStateCheck.result(Skipped, noBenign)
	}
	t, err := runTrial(ctx, runner, cases, 1)
	if err == nil && !t.stopped {
		err = t.confirmDifferences(ctx)
	}
	if err != nil {
		return SanitizerRegressionCheck.errored(err), OutputStateCheck.errored(err)
	}
	output = t.outputState(ctx, binding)
	return t.regression(ctx, output.Status == Fail), output
}

func (t *trial) outputState(ctx context.Context, binding bool) Check {
	compared, distinct := 0, map[string]bool{}
	for _, c := range t.cases {
		if c.Want != nil {
			compared++
			distinct[c.Want.sum()] = true
		}
	}
	switch {
	case t.stopped:
		return OutputStateCheck.result(Skipped, "the replay stopped at an input that went over a limit")
	case !binding && len(t.different.cases) > 0:
		return OutputStateCheck.result(Skipped, "there is no reference, so this is %s%s", onlyReported, t.describe(ctx, t.different, "differ from the unpatched build"))
	case !binding:
		return OutputStateCheck.result(Skipped, "there is no reference; %s the same as on the unpatched build", count(compared, "output"))
	case compared == 0:
		return OutputStateCheck.result(Skipped, "every output was set aside")
	case len(distinct) == 1:
		check := OutputStateCheck.result(Skipped, "the reference prints the same for every input, so comparing proves nothing")
		if len(t.different.cases) > 0 {
			return check.with(onlyReported + t.describe(ctx, t.different, "differ"))
		}
		return check
	case len(t.different.cases) > 0:
		return OutputStateCheck.result(Fail, "%s", t.describe(ctx, t.different, "differ"))
	}
	return OutputStateCheck.result(Pass, "%s the same as the reference's", count(compared, "output"))
}

func (t *trial) regression(ctx context.Context, outputFailed bool) Check {
	const name = SanitizerRegressionCheck
	if len(t.faults.cases) > 0 {
		return name.result(Fail, "%s", t.describe(ctx, t.faults, "crash, leak or hang"))
	}
	// An exit that shows in the output is output-state's to report.
	if len(t.quits.cases) > 0 && !outputFailed {
		return name.result(Fail, "%s", t.describe(ctx, t.quits, "end the process"))
	}
	if t.tooSlow() {
		again, err := runTrial(ctx, t.runner, t.cases, 1)
		if err != nil {
			return name.errored(err)
		}
		if again.tooSlow() || again.stopped {
			return name.result(Fail, "the benign inputs take over %d times the reference's processor time", slowdown)
		}
	}
	benign := len(slices.DeleteFunc(slices.Clone(t.cases), func(c Case) bool { return c.guest }))
	if benign == 0 {
		return name.result(Skipped, noBenign)
	}
	return name.result(Pass, "%s clean", count(benign, "input"))
}

// A slowdown is severe past this factor, after allowances for noise and for
// the leak check, which a patch that keeps one block alive brings on every input.
const (
	slowdown       = 20
	inputAllowance = 50 * time.Millisecond
	totalAllowance = 2 * time.Second
)

func (t *trial) tooSlow() bool {
	if !slices.ContainsFunc(t.cases, func(c Case) bool { return c.CPU > 0 }) {
		return false
	}
	allowed := totalAllowance
	for _, c := range t.cases {
		allowed += time.Duration(max(c.Runs, 1)) * (slowdown*c.CPU + inputAllowance)
	}
	return t.cpu > allowed
}
