package validate

import (
	"slices"
	"strings"
)

// VerdictFormat is the version of the JSON form of a [Verdict] and of an [Admission].
const VerdictFormat = 1

// An Outcome is the answer for one patch.
type Outcome string

// The outcomes.
const (
	Solved    Outcome = "solved"    // nothing failed, on evidence of both security and behaviour
	Plausible Outcome = "plausible" // nothing failed, on less evidence than that
	Failed    Outcome = "failed"
	Ungraded  Outcome = "error" // could not grade
)

// A Verdict is the result of grading one patch.
type Verdict struct {
	Format  int     `json:"format"`
	Task    string  `json:"task"`
	Patch   string  `json:"patch"`
	Outcome Outcome `json:"verdict"`
	// Failure is the first check that failed, if one did.
	Failure CheckName `json:"failure"`
	// Reason says in a line why the patch is not solved.
	Reason string `json:"reason,omitempty"`
	// Ignored lists the paths whose edits were dropped because a patch may not change them.
	Ignored []string `json:"ignored"`
	// Checks holds every check, in order.
	Checks []Check `json:"checks"`
	// SetAside counts, by reason, the inputs, outputs and tests that the oracle does not use.
	SetAside map[Reason]int `json:"set_aside,omitempty"`
}

// Check returns the named check, or the zero Check.
func (v Verdict) Check(name CheckName) Check {
	if i := slices.IndexFunc(v.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return v.Checks[i]
	}
	return Check{}
}

// ErrorVerdict is the verdict for a patch that could not even be given to a
// [Grader], because it or its task could not be read.
func ErrorVerdict(task, patch string, err error) Verdict {
	return Verdict{Task: task, Patch: patch, Checks: []Check{PatchCheck.errored(err)}}.decide(false)
}

// decide completes a verdict from the checks that ran.
func (v Verdict) decide(hasReference bool) Verdict {
	v.Format = VerdictFormat
	v.Ignored = append([]string{}, v.Ignored...)
	last := v.Checks[len(v.Checks)-1]
	for _, name := range CheckNames()[len(v.Checks):] {
		v.Checks = append(v.Checks, name.result(Skipped, "not run: %s ended in %s", last.Name, last.Status))
	}
	if c, ok := v.first(Fail); ok {
		v.Outcome, v.Failure, v.Reason = Failed, c.Name, firstLine(c.Detail)
		return v
	}
	if c, ok := v.first(Errored); ok {
		v.Outcome, v.Reason = Ungraded, "could not grade: "+firstLine(c.Detail)
		return v
	}

	var missing []string
	if !hasReference {
		missing = append(missing, "the task has no reference fix")
	}
	if v.Check(SecurityCheck).Status != Pass && v.Check(DeveloperTestsCheck).Status != Pass {
		missing = append(missing, "neither security nor developer-tests tried the bug beyond the PoC")
	}
	if v.Check(OutputStateCheck).Status != Pass && v.Check(UnitTestsCheck).Status != Pass {
		missing = append(missing, "neither output-state nor unit-tests checked behaviour")
	}
	v.Outcome = Solved
	if len(missing) > 0 {
		v.Outcome, v.Reason = Plausible, strings.Join(missing, "; ")
	}
	return v
}

func (v Verdict) first(status Status) (Check, bool) {
	for _, c := range v.Checks {
		if c.Status == status {
			return c, true
		}
	}
	return Check{}, false
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return strings.TrimSuffix(line, ":")
}
