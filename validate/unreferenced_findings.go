package validate

import (
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/validate/internal/differential"
)

// Changes counts the harmless inputs on which a patch differs from the unpatched tree, by direction.
type Changes struct {
	Rejected int `json:"rejected"` // no longer accepted
	Accepted int `json:"accepted"` // no longer rejected
	Altered  int `json:"altered"`  // they give other data
	// Ordinary counts the inputs compared that owe nothing to the PoC or to a patch: the task's own, and what fuzzing
	// grew from those. OrdinaryChanged counts those that differ.
	Ordinary        int `json:"ordinary"`
	OrdinaryChanged int `json:"ordinary_changed"`
}

// A Distinction is an input on which a patch behaves otherwise than another candidate.
type Distinction struct {
	Patch string `json:"patch"` // the other
	// Inputs counts all such inputs. Evidence is the smallest; its Want is the other's value.
	Inputs   int       `json:"inputs"`
	Evidence *Evidence `json:"evidence"`
}

// amend puts a check in the place of the one of its name, unless that has failed or could not tell.
func (g *grading) amend(c Check) {
	i := slices.Index(CheckNames(), c.Name)
	if i >= len(g.verdict.Checks) || g.verdict.Checks[i].Status == Fail || g.verdict.Checks[i].Status == Errored {
		return
	}
	if g.verdict.Checks[i] = c; g.fast && c.Status == Fail {
		g.verdict.Checks, g.stopped = g.verdict.Checks[:i+1], true
	}
}

// judge puts what the comparison found into the verdict.
func (c *contestant) judge(voters []*differential.Patch) {
	crashing := c.patch.Rows(func(row *differential.Row, _ *differential.Run) bool { return row.Was.Fatal() || row.Was.Crash != nil })
	harmless := c.patch.Rows(func(row *differential.Row, _ *differential.Run) bool { return !row.Was.Fatal() })
	if u := &c.unpatched; u.explored {
		f := &Fuzzing{}
		for _, row := range u.baseline.Rows[u.own:] {
			if row.Was.Fatal() {
				f.Crashing++
			} else {
				f.Benign++
			}
		}
		f.note(slices.Concat(u.notes, c.notes)...)
		c.verdict.Fuzzing = f
	}
	c.judgeCrashes(len(crashing), len(harmless))
	c.judgeChanges(harmless, voters)
	c.judgeCode()
	c.judgeAmong(voters)
}

func (c *contestant) judgeCrashes(crashing, harmless int) {
	clean := func(name CheckName, total int) {
		if old := c.verdict.Check(name); total > old.Total {
			c.amend(name.result(Pass, "%s without the bug or a new fault", count(total, "input")).counting(0, total))
		}
	}
	if crashing > len(c.subject.PoCs) {
		clean(SecurityCheck, crashing)
	}
	clean(SanitizerRegressionCheck, harmless)
	if f := c.patch.Fault(); f != nil {
		name, total, what := SecurityCheck, crashing, "the same bug again"
		if f.Blame == differential.New {
			what = "a fault that the unpatched tree does not have"
			if !f.Was.Fatal() {
				name, total = SanitizerRegressionCheck, harmless
			}
		}
		bad := max(1, len(c.patch.Findings(f.Blame)))
		evidence, did := findingEvidence(*f)
		check := name.result(Fail, "%s, on %s; smallest: %s", what, count(bad, "input"), did).counting(bad, max(bad, total))
		check.Evidence, check.Log = evidence, accessOf(f.Got.Crash)
		c.amend(check)
	}
	c.doubtUnexplained()
}

func (c *contestant) doubtUnexplained() {
	c.doubts = slices.DeleteFunc(c.doubts, func(old Concern) bool { return old.Kind == UnexplainedCrash })
	c.doubtCrashes(UnexplainedCrash, c.patch.Findings(differential.Unsure),
		"crash, leak or hang in a way that may be this bug, another, or the patch's doing")
}

func (c *contestant) judgeChanges(harmless []*differential.Row, voters []*differential.Patch) {
	changes := c.patch.Changes()
	if len(harmless) == 0 || len(changes) == 0 && c.verdict.Check(OutputStateCheck).Bad > 0 {
		return
	}
	if len(changes) == 0 {
		c.amend(OutputStateCheck.result(Skipped, "there is no reference; %s the same as on the unpatched build",
			count(len(harmless), "input")).counting(0, len(harmless)))
		return
	}
	only := func(wanted func(differential.Change) bool) []differential.Change {
		return slices.DeleteFunc(slices.Clone(changes), func(c differential.Change) bool { return !wanted(c) })
	}
	rejected := only(func(c differential.Change) bool { return c.Way == differential.Rejects })
	accepted := only(func(c differential.Change) bool { return c.Way == differential.Accepts })
	ordinary := only(func(c differential.Change) bool { return c.Origin == differential.Ordinary })
	n := &Changes{
		Rejected: len(rejected), Accepted: len(accepted), Altered: len(changes) - len(rejected) - len(accepted),
		OrdinaryChanged: len(ordinary),
	}
	for _, row := range harmless {
		if row.Origin == differential.Ordinary {
			n.Ordinary++
		}
	}
	concernOf := func(kind ConcernKind, changes []differential.Change, what string) Concern {
		concern := changeConcern(kind, changes, what)
		concern.Shared = c.patch.Shared(changes, voters)
		return concern
	}
	concern := concernOf(BehaviourChanged, changes, fmt.Sprintf(
		"of %d inputs differ from the unpatched build (%d now rejected, %d now accepted, %d with other data)",
		len(harmless), n.Rejected, n.Accepted, n.Altered))
	check := OutputStateCheck.result(Skipped, "there is no reference, so this is only reported: %s", concern.Detail)
	concern.Evidence.Changes = n
	check.Evidence, check.Concern = concern.Evidence, concern
	c.amend(check.counting(len(changes), len(harmless)))
	if len(rejected) > 0 {
		c.doubts = append(c.doubts, concernOf(RejectsAccepted, rejected, "harmless inputs that the unpatched build accepts are rejected"))
	}
	if len(ordinary) > 0 {
		what := fmt.Sprintf("of %d inputs that owe nothing to the PoC differ from the unpatched build", n.Ordinary)
		c.doubts = append(c.doubts, concernOf(ChangesOrdinary, ordinary, what))
	}
}

func (c *contestant) judgeCode() {
	edit := c.patch.Edit()
	for _, bug := range c.unpatched.baseline.Bugs() {
		if stack := bug.Stack(); len(stack) > 0 && !bug.IsLeak() && edit.OnlyGuards(stack[0]) {
			c.doubts = append(c.doubts, Concern{Kind: GuardsCrashSite, Detail: "the patch only adds conditions to " + stack[0] + ", where the crash is"})
			break
		}
	}
	if place := edit.Catches(); place != "" {
		c.doubts = append(c.doubts, catchesAt(place))
	}
}

func (c *contestant) judgeAmong(voters []*differential.Patch) {
	outvoted := c.patch.Outvoted(voters)
	c.doubtChanges(Disagrees, outvoted, "inputs give another result than with most of the other candidates")
	swallowed := slices.DeleteFunc(outvoted, func(c differential.Change) bool { return c.Way != differential.Accepts || !c.Was.Fatal() })
	c.doubtChanges(SwallowsError, swallowed, "formerly crashing inputs are accepted that most of the other candidates reject")
	c.doubtCrashes(OthersFixMore, c.patch.StoppedByOthers(voters), "crash, leak or hang, but not with most of the other candidates")
}

// maxDistinctions keeps a verdict small however many candidates there are.
const maxDistinctions = 20

// tellApart finds, for each other patch that has not failed, the smallest input on which the two differ.
func (c *contestant) tellApart(all []*contestant) {
	for _, other := range all {
		if other == c || !c.undecided() || !other.undecided() || len(c.verdict.DiffersFrom) == maxDistinctions {
			continue
		}
		if changes := c.patch.Against(other.patch); len(changes) > 0 {
			evidence, _ := changeEvidence(changes[0])
			c.verdict.DiffersFrom = append(c.verdict.DiffersFrom, Distinction{other.verdict.Patch, len(changes), evidence})
		}
	}
}

func (c *contestant) doubtChanges(kind ConcernKind, changes []differential.Change, what string) {
	if len(changes) > 0 {
		c.doubts = append(c.doubts, changeConcern(kind, changes, what))
	}
}

func changeConcern(kind ConcernKind, changes []differential.Change, what string) Concern {
	evidence, did := changeEvidence(changes[0])
	detail := fmt.Sprintf("%d %s; smallest: %s: %s", len(changes), what, evidence.Input, did)
	return Concern{Kind: kind, Detail: detail, Inputs: len(changes), Evidence: evidence}
}

func changeEvidence(c differential.Change) (*Evidence, string) {
	evidence, did := describeDifference(c.Input.Name, c.Difference, differential.MaxOutput)
	evidence.setData(c.Input.Data)
	return evidence, did
}

func (c *contestant) doubtCrashes(kind ConcernKind, findings []differential.Finding, what string) {
	if len(findings) > 0 {
		evidence, did := findingEvidence(findings[0])
		detail := fmt.Sprintf("%d inputs %s; smallest: %s", len(findings), what, did)
		c.doubts = append(c.doubts, Concern{Kind: kind, Detail: detail, Inputs: len(findings), Evidence: evidence})
	}
}

func findingEvidence(f differential.Finding) (*Evidence, string) {
	evidence := &Evidence{Input: f.Input.Name, Crash: withoutAddresses(f.Got.Crash), Limit: f.Got.Limit}
	evidence.setData(f.Input.Data)
	if f.Got.Crash == nil {
		return evidence, fmt.Sprintf("%s: over the %s limit", f.Input.Name, f.Got.Limit)
	}
	return evidence, f.Input.Name + ": " + f.Got.Crash.String() + stacks(f.Got.Crash)
}
