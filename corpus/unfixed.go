package corpus

import (
	"context"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// maxForeign is how many ways to crash the reference are compared with the bug.
const maxForeign = 256

// noteForeign remembers an input that crashes the reference in a new way.
func (c *campaign) noteForeign(e Entry) {
	if e.onReference == nil || len(c.foreign) >= maxForeign {
		return
	}
	signature := e.onReference.Signature()
	if !c.foreignSites[signature] {
		c.foreign, c.foreignSites[signature] = append(c.foreign, e), true
	}
}

// findUnfixed gives grown those of them that crash it as a PoC crashes the vulnerable build.
func (c *campaign) findUnfixed(grown *Corpus) error {
	if len(c.foreign) == 0 {
		return nil
	}
	var reports []*crash.Report
	for _, e := range c.foreign {
		reports = append(reports, e.onReference)
	}
	if err := symbolize(c.graceCtx, c.reference.main, reports...); err != nil {
		return err
	}
	if err := symbolize(c.graceCtx, c.vulnerable.main, c.bugs...); err != nil {
		return err
	}
	for _, e := range c.foreign {
		like := func(bug *crash.Report) bool {
			return bug != nil && len(bug.Stack()) > 0 && crash.SameBug(bug, e.onReference)
		}
		bug := slices.IndexFunc(c.bugs, like)
		if bug < 0 {
			continue
		}
		grown.Unfixed = append(grown.Unfixed, e.Input)
		if len(grown.Unfixed) == 1 {
			const note = "the fix may be incomplete: variants of the PoC crash it at the same site, in "
			grown.Notes = append(grown.Notes, note+c.bugs[bug].Stack()[0])
		}
	}
	return nil
}

// symbolize names the frames of reports, if they come from a real build.
func symbolize(ctx context.Context, runner harness.Runner, reports ...*crash.Report) error {
	if target, ok := runner.(*harness.Target); ok {
		return target.Symbolize(ctx, reports...)
	}
	return nil
}
