package validate

import (
	"context"
	"fmt"

	"github.com/patchbench/patchbench/harness"
)

// pocRuns is the fewest runs of a PoC, which may crash only sometimes.
const pocRuns = 10

// CheckPoC runs every PoC at least ten times. One crash, new leak or confirmed hang fails it.
func CheckPoC(ctx context.Context, runner harness.Runner, pocs []Case) Check {
	if len(pocs) == 0 {
		return PoCCheck.result(Errored, "there is no PoC")
	}
	check, _ := checkCrashing(ctx, PoCCheck, runner, pocs, pocRuns)
	return check
}

// CheckSecurity is [CheckPoC] for the crashing corpus, whose inputs run once
// unless they ask for more. Output that differs is reported, not failed: a
// correct fix may reject a malformed input in its own way.
func CheckSecurity(ctx context.Context, runner harness.Runner, crashing []Case) Check {
	if len(crashing) == 0 {
		return SecurityCheck.result(Skipped, "there is no crashing input besides the PoC")
	}
	check, _ := checkCrashing(ctx, SecurityCheck, runner, crashing, 1)
	return check
}

// checkCrashing also returns the cause of a check that is [Errored].
func checkCrashing(ctx context.Context, name CheckName, runner harness.Runner, cases []Case, runs int) (Check, error) {
	t, err := runTrial(ctx, runner, cases, runs)
	switch {
	case err != nil:
		return name.errored(err), err
	case len(t.faults.cases) > 0:
		return name.result(Fail, "%s", t.describe(ctx, t.faults, "crash, leak or hang")), nil
	case len(t.quits.cases) > 0:
		return name.result(Fail, "%s", t.describe(ctx, t.quits, "end the process, which a fuzzer counts as a crash")), nil
	}
	check := name.result(Pass, "%s clean", count(len(cases), "input"))
	if len(t.different.cases) > 0 {
		check = check.with("not a failure: " + t.describe(ctx, t.different, "differ from the reference"))
	}
	return check, nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
