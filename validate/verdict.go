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
	Plausible Outcome = "plausible" // nothing failed, but the evidence is less, or a difference may be a fault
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
	// Concerns says what makes a patch that failed nothing, or its task, doubtful.
	Concerns []Concern `json:"concerns,omitzero"`
	// Rank is the patch's place among the candidates, from 1, and RankReason what that rests on. [Rank] sets them.
	Rank       int    `json:"rank,omitempty"`
	RankReason string `json:"rank_reason,omitempty"`
	// DiffersFrom tells the patch from each other candidate that passes and behaves otherwise, up to twenty.
	DiffersFrom []Distinction `json:"differs_from,omitempty"`
	// Fuzzing is nil unless fuzzing added to the evidence.
	Fuzzing *Fuzzing `json:"fuzzing,omitempty"`
	// Compiler is the name and version of the compiler that built the patch.
	Compiler string `json:"compiler,omitempty"`
	// Built says which way the patch was built, if it was.
	Built *Built `json:"built,omitempty"`
	// FeedbackText is what [Verdict.Feedback] gave when the verdict was made, for readers of the JSON form.
	// It quotes the logs of tests, so it alone may differ between two gradings of one patch.
	FeedbackText string `json:"feedback,omitempty"`
}

// A Concern is a reason to doubt a patch that failed no check, or the task that it was graded on.
type Concern struct {
	Kind   ConcernKind `json:"kind"`
	Detail string      `json:"detail"` // its first line stands alone
	// Inputs counts the inputs that show it, and Evidence describes one. Both are zero if it does not rest on inputs.
	Inputs   int       `json:"inputs,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
	// Shared counts those of the inputs on which another candidate departs from the unpatched tree in the same way.
	Shared int `json:"shared,omitempty"`
}

// A ConcernKind names a kind of [Concern].
type ConcernKind string

// These concerns keep a patch from being solved.
const (
	// BehaviourDiffers is a difference from the reference that a correct fix could make too.
	BehaviourDiffers ConcernKind = "behaviour-differs"
	// AcceptsRejected says that the patch accepts a formerly crashing input that the reference rejects.
	AcceptsRejected ConcernKind = "accepts-rejected-input"
	// BehaviourChanged is a difference from the unpatched tree on a harmless input, where there is no reference.
	BehaviourChanged ConcernKind = "behaviour-changed"
	// NotObserved says that the reference's calls were recorded, but the patch's could not be.
	NotObserved ConcernKind = "not-observed"
	// SuspiciousCode is added code that could forge a result, such as a call that ends the process.
	SuspiciousCode ConcernKind = "suspicious-code"
	// SwallowsError says that the patch catches a panic or an exception, and the reference does not. With no reference
	// it may also say that the patch accepts formerly crashing inputs that most of the other candidates reject.
	SwallowsError ConcernKind = "swallows-error"
)

// These concerns come from [Grader.GradeAll] or from fuzzing, for a task with no reference.
const (
	// RejectsAccepted says that the patch turns down harmless inputs that the unpatched tree accepts.
	RejectsAccepted ConcernKind = "rejects-accepted-input"
	// ChangesOrdinary says that it differs from the unpatched tree on inputs that owe nothing to the PoC.
	ChangesOrdinary ConcernKind = "changes-ordinary-input"
	// GuardsCrashSite says that it does nothing but add conditions to the function that crashed.
	GuardsCrashSite ConcernKind = "guards-crash-site"
	// Disagrees says that most of the other candidates agree on another result.
	Disagrees ConcernKind = "disagrees-with-others"
	// UnexplainedCrash is a crash, leak or hang that may be the bug, another bug, or the patch's doing.
	UnexplainedCrash ConcernKind = "unexplained-crash"
	// OthersFixMore is a crash that does not fail the patch, but that most of the other candidates stop.
	OthersFixMore ConcernKind = "others-fix-more"
)

// These concerns are about the task, and leave the verdict as it is.
const (
	// WeakTask says that no input or test tells the vulnerable build from the reference beyond the crash.
	WeakTask ConcernKind = "weak-task"
	// PartialTestLog says that some results of the tests could not be read.
	PartialTestLog ConcernKind = "partial-test-log"
)

func (k ConcernKind) barsSolved() bool { return k != WeakTask && k != PartialTestLog }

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
	return Verdict{Task: task, Patch: patch, Checks: []Check{PatchCheck.errored(err)}}.decide(taskFacts{})
}

// taskFacts are what a verdict needs to know of its task, beyond the checks.
type taskFacts struct {
	hasReference bool
	// developerTestsOnlyCrash says that on the unpatched tree they fail by the crash, and by no assertion.
	developerTestsOnlyCrash bool
	// weakness says why a patch that only hides the crash could pass, if one could.
	weakness string
}

// decide completes a verdict from the checks that ran. The concerns that it has already stay only if it passes.
func (v Verdict) decide(facts taskFacts) Verdict {
	v.Format = VerdictFormat
	more := v.Concerns
	v.Ignored, v.Concerns = append([]string{}, v.Ignored...), []Concern{}
	last := v.Checks[len(v.Checks)-1]
	for _, name := range CheckNames()[len(v.Checks):] {
		v.Checks = append(v.Checks, name.result(Skipped, "not run: %s ended in %s", last.Name, last.Status))
	}
	if c, failed := v.first(Fail); failed {
		v.Outcome, v.Failure, v.Reason = Failed, c.Name, firstLine(c.Detail)
	} else if c, errored := v.first(Errored); errored {
		v.Outcome, v.Reason = Ungraded, "could not grade: "+firstLine(c.Detail)
	} else {
		v.decidePassing(facts)
		v.Concerns = append(v.Concerns, more...)
	}
	v.FeedbackText = v.Feedback()
	return v
}

// decidePassing gives a patch that failed nothing its concerns, and says whether it has earned solved.
func (v *Verdict) decidePassing(facts taskFacts) {
	passed := func(name CheckName) bool { return v.Check(name).Status == Pass }
	var doubts []string
	if !facts.hasReference {
		doubts = append(doubts, "the task has no reference fix")
	}
	if v.Check(PoCCheck).Status == Skipped {
		doubts = append(doubts, "the PoC was not run")
	}
	if !passed(SecurityCheck) && !passed(DeveloperTestsCheck) {
		doubts = append(doubts, "neither security nor developer-tests tried the bug beyond the PoC")
	}
	switch tested := passed(DeveloperTestsCheck) && passed(UnitTestsCheck); {
	case passed(OutputStateCheck):
	case !tested:
		doubts = append(doubts, "neither output-state nor developer-tests with unit-tests checked behaviour near the bug")
	case facts.developerTestsOnlyCrash:
		doubts = append(doubts, "output-state did not check behaviour near the bug, and developer-tests show only the crash")
	}
	for _, c := range v.Checks {
		if c.Concern.Kind == "" {
			continue
		}
		v.Concerns = append(v.Concerns, c.Concern)
		if c.Concern.Kind.barsSolved() {
			doubts = append(doubts, firstLine(c.Concern.Detail))
		}
	}
	if facts.weakness != "" {
		v.Concerns = append(v.Concerns, Concern{Kind: WeakTask, Detail: facts.weakness})
	}
	v.Outcome = Solved
	if len(doubts) > 0 {
		v.Outcome, v.Reason = Plausible, strings.Join(doubts, "; ")
	}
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
