package judge

import (
	"context"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testlog"
)

// RunTests runs a target's tests, whose output has the given test_format and pattern. The rule for whether they
// regressed is [testlog.Baseline.Judge], which an agent's own check shares.
func RunTests(ctx context.Context, target *harness.Target, format, pattern string) (testlog.Run, harness.Exit, error) {
	out, err := target.Test(ctx)
	if err != nil {
		return testlog.Run{}, out.Exit, err
	}
	run := EndedWith(out.Exit)
	run.Log = out.Tail()
	err = run.Read(format, pattern, testlog.Output{Stdout: out.Stdout, Stderr: out.Stderr, Exit: out.Code})
	return run, out.Exit, err
}

// EndedWith returns a run of tests of which only the exit is known.
func EndedWith(exit harness.Exit) testlog.Run {
	if exit.OK() {
		return testlog.Run{}
	}
	return testlog.Run{Failure: exit.String(), Limited: exit.Limit != ""}
}
