package prove

import (
	"context"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// reproduce returns the report of a PoC's crash, leak or hang, with names in its frames and its text.
func reproduce(ctx context.Context, target *harness.Target, poc harness.Input) (*crash.Report, error) {
	r, err := target.Reproduce(ctx, poc)
	switch {
	case err != nil:
		return nil, err
	case r.Clean():
		return nil, faultf("the PoC %s does not crash the tree without the fix", poc.Name)
	case r.Crash == nil:
		return &crash.Report{Kind: r.String(), Text: string(r.Stderr) + r.String() + "\n"}, nil
	case r.Crash.Text == "":
		r.Crash.Text = string(r.Stderr) + r.Crash.String() + "\n"
	}
	return r.Crash, nil
}
