package prove

import (
	"context"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testlog"
)

const needsFix = "the fix's test does not build without the fix, so it asks for the reference's own names"

// reproduce returns the report of a PoC's crash, leak or hang, with names in its frames and its text.
func reproduce(ctx context.Context, t *task.Task, target *harness.Target, poc harness.Input) (*crash.Report, error) {
	r, err := target.Reproduce(ctx, poc)
	log := harness.Output{Stdout: r.Output, Stderr: r.Stderr}
	switch {
	case err != nil:
		return nil, err
	case r.Clean():
		return nil, faultf("the PoC %s does not crash the tree without the fix", poc.Name)
	case r.Crash == nil:
		return &crash.Report{Kind: r.String(), Text: string(r.Stderr) + r.String() + "\n"}, nil
	case t.Is(task.TestAsPoC) && testlog.BuildFailed(testlog.Output{Stdout: r.Output, Stderr: r.Stderr, Exit: r.Code}):
		return nil, faultf("%s:\n%s", needsFix, log.Tail())
	case t.Is(task.TestAsPoC) && r.Crash.Tool == "": // a failed assertion, which may be on either stream
		r.Crash.Text = log.Tail() + "\n" + r.Crash.String() + "\n"
	case r.Crash.Text == "":
		r.Crash.Text = string(r.Stderr) + r.Crash.String() + "\n"
	}
	return r.Crash, nil
}
