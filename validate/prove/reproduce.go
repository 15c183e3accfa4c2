package prove

import (
	"context"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// tries allows for a crash that depends on the address layout.
const tries = 20

// reproduce runs a PoC until it crashes, leaks or passes a limit, and returns a
// report with names in its frames and its text.
func reproduce(ctx context.Context, target *harness.Target, poc harness.Input) (*crash.Report, error) {
	poc.Fresh = true
	for range tries {
		r, err := harness.RunOne(ctx, target.WithOptions("symbolize=1:allow_addr2line=1"), poc)
		switch {
		case err != nil:
			return nil, err
		case r.Crash != nil:
			if r.Crash.Text == "" {
				r.Crash.Text = string(r.Stderr) + r.Crash.String() + "\n"
			}
			return r.Crash, target.Symbolize(ctx, r.Crash)
		case !r.Clean():
			return &crash.Report{Kind: r.String(), Text: string(r.Stderr) + r.String() + "\n"}, nil
		}
	}
	return nil, object("the PoC %s does not crash the tree without the fix", poc.Name)
}
