package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/validate/internal/differential"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// unpatched is what a grader learns from the unpatched tree once, for all the patches of a task with no reference.
type unpatched struct {
	lock     chan struct{} // one comparison at a time
	builds   builds
	baseline *differential.Baseline
	own      int // how many of its rows are the task's own inputs
	explored bool
	notes    []string
}

// A contestant is a patch that stops the PoC, and so can be compared with the unpatched tree and with its rivals.
type contestant struct {
	*grading
	patch *differential.Patch
	notes []string // of its fuzzing
}

// compareAll fuzzes the patches that have passed so far, tries every input on all of them, and amends their checks.
func (g *Grader) compareAll(ctx context.Context, all []*grading) {
	var contestants []*contestant
	for _, s := range all {
		if s.verdict.Check(TamperCheck).Status == Pass && s.verdict.Check(PoCCheck).Status == Pass {
			contestants = append(contestants, &contestant{grading: s})
		}
	}
	if len(contestants) == 0 {
		return
	}
	if err := g.compareContestants(ctx, contestants); err != nil {
		for _, c := range contestants {
			c.amend(SecurityCheck.errored(err))
		}
	}
}

func (g *Grader) compareContestants(ctx context.Context, contestants []*contestant) error {
	u := &g.unpatched
	unlock, err := g.lockBaseline(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if g.opts.Fuzzer != nil && !u.explored && slices.ContainsFunc(contestants, (*contestant).undecided) {
		if err := g.explore(ctx); err != nil {
			return fmt.Errorf("fuzzing the unpatched tree: %w", err)
		}
	}
	kept := len(u.baseline.Rows)
	var patches []*differential.Patch
	// Trouble with one patch's box says nothing of the others.
	try := func(step func(*contestant, context.Context) error) {
		patches, contestants = nil, slices.DeleteFunc(slices.Clone(contestants), func(c *contestant) bool {
			err := step(c, ctx)
			if err != nil {
				c.amend(SecurityCheck.errored(err))
			}
			return err != nil
		})
		for _, c := range contestants {
			patches = append(patches, c.patch)
		}
	}
	try((*contestant).fuzz)
	try((*contestant).examine)
	try((*contestant).examine) // on the inputs that the last round made by shrinking
	defer func() { u.forget(kept, patches) }()
	if err := u.baseline.MaskNoise(ctx, patches); err != nil {
		return err
	}
	voters := differential.Voters(patches)
	for _, c := range contestants {
		c.judge(voters)
	}
	for _, c := range contestants {
		c.tellApart(contestants)
	}
	return nil
}

// forget drops the rows of one comparison, but for those that beat a patch: the next may make the same mistake.
func (u *unpatched) forget(kept int, patches []*differential.Patch) {
	rows := u.baseline.Rows[:kept:kept]
	for _, p := range patches {
		if f := p.Fault(); f != nil && f.Got.Limit == "" && !slices.Contains(rows, f.Row) {
			rows = append(rows, f.Row)
		}
	}
	u.baseline.Rows = rows
}

// excuseOtherBugs looks again at a failed security check. Past the bug, a crashing input may meet another that no fix
// of this one would stop.
func (g *grading) excuseOtherBugs(ctx context.Context, failed Check) Check {
	if failed.Evidence.Crash == nil || failed.Evidence.Crash.IsLeak() || g.crashing.Stopped || g.crashing.Quits.Len() > 0 {
		return failed
	}
	unlock, err := g.lockBaseline(ctx)
	if err != nil {
		return SecurityCheck.errored(err)
	}
	defer unlock()
	c, kept := &contestant{grading: g}, len(g.unpatched.baseline.Rows)
	defer g.unpatched.forget(kept, nil)
	if err := c.begin(ctx); err != nil {
		return SecurityCheck.errored(err)
	}
	excused := slices.DeleteFunc(c.patch.Findings(differential.Old, differential.Unsure), func(f differential.Finding) bool {
		return f.Origin != differential.Given || !f.Got.Fatal()
	})
	if c.patch.Fault() != nil || len(excused) < failed.Bad {
		return failed
	}
	c.doubtUnexplained()
	return SecurityCheck.result(Pass, "%s without the bug; %d of them crash in another place",
		count(failed.Total, "input"), failed.Bad).counting(0, failed.Total)
}

// lockBaseline waits for the baseline, and prepares it if need be.
func (g *Grader) lockBaseline(ctx context.Context) (unlock func(), err error) {
	select {
	case g.unpatched.lock <- struct{}{}:
		unlock = func() { <-g.unpatched.lock }
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := g.prepareBaseline(ctx); err != nil {
		unlock()
		return nil, fmt.Errorf("running the unpatched tree: %w", err)
	}
	return unlock, nil
}

// maxOrdinary is how many of a task's harmless inputs are compared between patches. The checks run them all.
const maxOrdinary = 500

func (g *Grader) prepareBaseline(ctx context.Context) error {
	u := &g.unpatched
	if u.baseline != nil {
		return nil
	}
	g.progress("", "running the unpatched tree")
	target, err := u.builds.get(ctx, nil, harness.ForReplay, false)
	if err != nil {
		return err
	}
	b, err := differential.NewBaseline(ctx, target, g.subject.PoCs)
	if err != nil {
		return err
	}
	b.AnyOutput = slices.ContainsFunc(g.oracle.SetAside, func(s oracle.SetAside) bool { return s.Reason == oracle.LineNumbers })
	var ordinary []harness.Input
	for some := range slices.Chunk(g.task.Benign, 1+len(g.task.Benign)/(maxOrdinary+1)) {
		ordinary = append(ordinary, some[0])
	}
	if err := errors.Join(b.Add(ctx, differential.Given, g.task.Crashing), b.Add(ctx, differential.Ordinary, ordinary)); err != nil {
		return err
	}
	u.baseline, u.own = b, len(b.Rows)
	return nil
}

// explore grows the inputs that every patch is tried on.
func (g *Grader) explore(ctx context.Context) error {
	u := &g.unpatched
	g.progress("", "fuzzing the unpatched tree")
	job := fuzzJob(&u.builds, nil, nil)
	job.Crashing, job.Benign = g.task.Crashing, g.task.Benign
	finds, err := g.opts.Fuzzer.Fuzz(ctx, job)
	if err != nil {
		return err
	}
	err = errors.Join(u.baseline.Add(ctx, differential.Near, slices.Concat(finds.Crashing, finds.Other, finds.Neighbours)),
		u.baseline.Add(ctx, differential.Ordinary, finds.Benign))
	u.explored, u.notes = err == nil, finds.Notes
	return err
}

// undecided reports whether more evidence is worth seeking: the patch has not failed, and the task's tests can judge it.
func (c *contestant) undecided() bool {
	_, failed := c.verdict.first(Fail)
	return !failed && c.oracle.Unit.Fault == "" && (c.patch == nil || c.patch.Fault() == nil)
}

func (c *contestant) examine(ctx context.Context) error { return c.patch.Examine(ctx) }

// begin tries the patch on the inputs so far.
func (c *contestant) begin(ctx context.Context) error {
	edit, err := differential.ReadEdit(lang.Language(c.subject.Rules.Language), c.edit.kept.Changes)
	if err != nil {
		return err
	}
	c.progress(c.verdict.Patch, "comparing with the unpatched tree")
	c.patch = c.unpatched.baseline.NewPatch(c.target, edit)
	return c.examine(ctx)
}

// fuzz begins, and then, unless an input so far beats the patch, tries it on those of its own fuzzing.
func (c *contestant) fuzz(ctx context.Context) error {
	u := &c.unpatched
	if err := c.begin(ctx); err != nil || c.opts.Fuzzer == nil || !c.undecided() {
		return err
	}
	c.progress(c.verdict.Patch, "fuzzing")
	own := &builds{Grader: c.Grader}
	own.put(buildKey{diff: string(c.diff)}, builtTarget{target: c.target, lent: true})
	job := fuzzJob(&u.builds, own, c.diff)
	job.Crashing, job.Benign = c.patch.Seeds()
	job.Words = c.patch.Edit().Words()
	job.Crashed = func(ctx context.Context, inputs []harness.Input) (bool, error) {
		if err := u.baseline.Add(ctx, differential.Near, inputs); err != nil {
			return false, err
		}
		err := c.examine(ctx)
		return !c.undecided(), err
	}
	finds, err := c.opts.Fuzzer.Fuzz(ctx, job)
	if err := errors.Join(err, own.close()); err != nil {
		return fmt.Errorf("fuzzing the patch: %w", err)
	}
	c.notes = finds.Notes
	return u.baseline.Add(ctx, differential.Near, slices.Concat(finds.Other, finds.Crashing, finds.Neighbours, finds.Benign))
}
