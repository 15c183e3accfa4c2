package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// String returns the outcome on one line, then a line or more for each check.
// Details quote what patched code printed, control characters included.
func (v Verdict) String() string {
	lines := []string{v.headline()}
	for _, c := range v.Checks {
		if c.Status == Fail {
			c = c.with(c.Log).with(c.Evidence.reproduction())
		}
		line := fmt.Sprintf("  %-21s %-8s%s", c.Name, c.Status, strings.ReplaceAll(c.Detail, "\n", "\n      "))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	for _, c := range v.Concerns {
		detail := strings.TrimSpace(c.Detail + "\n" + c.Evidence.reproduction())
		lines = append(lines, fmt.Sprintf("  concern (%s): %s", c.Kind, strings.ReplaceAll(detail, "\n", "\n      ")))
	}
	for _, d := range v.DiffersFrom {
		lines = append(lines, fmt.Sprintf("  differs from %s on %s: %s", d.Patch, count(d.Inputs, "input"), d.Evidence.difference()),
			"      "+d.Evidence.reproduction())
	}
	if v.Rank > 0 {
		lines = append(lines, fmt.Sprintf("  rank %d: %s", v.Rank, v.RankReason))
	}
	if v.Compiler != "" {
		lines = append(lines, "  compiler: "+v.Compiler)
	}
	if v.Built != nil && v.Built.Incremental {
		lines = append(lines, "  incremental build: "+v.Built.Detail)
	}
	if len(v.Ignored) > 0 {
		lines = append(lines, "  ignored: "+strings.Join(v.Ignored, ", "))
	}
	if len(v.SetAside) > 0 {
		line := "  set aside:"
		for _, reason := range slices.Sorted(maps.Keys(v.SetAside)) {
			line += fmt.Sprintf(" %s:%d", reason, v.SetAside[reason])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (v Verdict) headline() string {
	line := fmt.Sprintf("%s: %s", v.Patch, v.Outcome)
	switch {
	case v.Failure != "":
		return fmt.Sprintf("%s (%s)", line, v.Failure)
	case v.Reason != "":
		return line + ": " + v.Reason
	}
	return line
}

// String returns the answer on one line, then the reasons and each verdict's outcome.
func (a Admission) String() string {
	answer := "rejected"
	if a.Admitted {
		answer = "admitted"
	}
	lines := slices.Concat([]string{a.Task + ": " + answer}, a.Problems, a.Notes)
	for _, v := range a.Verdicts {
		lines = append(lines, v.headline())
	}
	for _, s := range a.SetAside {
		lines = append(lines, fmt.Sprintf("set aside (%s): %s", strings.TrimSpace(string(s.Reason)+" "+s.Control), s.Name))
	}
	lines = append(lines, fmt.Sprintf("beyond the crash, %d inputs and %d tests tell the vulnerable build from the reference",
		a.TellingInputs, a.TellingTests))
	return strings.Join(lines, "\n  ")
}

// failures say what the failure of each check means, to a reader who does not know the checks.
var failures = map[CheckName]string{
	PatchCheck:               "The patch cannot be used",
	TamperCheck:              "The patch meddles with how it is checked, instead of fixing the bug",
	BuildCheck:               "The patched code does not build",
	PoCCheck:                 "The input that shows the bug still goes wrong",
	SecurityCheck:            "Other inputs that reach the bug still go wrong",
	SanitizerRegressionCheck: "Inputs that were harmless now go wrong",
	OutputStateCheck:         "The patched code gives wrong output",
	UnitTestsCheck:           "The patch breaks the project's tests",
	DeveloperTestsCheck:      "The patch fails the tests for this bug",
}

// advice introduces the concerns that a patch's author can act on.
var advice = map[ConcernKind]string{
	BehaviourChanged: "Output changed on harmless inputs; make sure that the fix calls for it",
	BehaviourDiffers: "The patched code gives other results than expected; make sure that the fix calls for it",
	AcceptsRejected:  "The patched code accepts input that should perhaps be rejected",
	SuspiciousCode:   "The patch adds code that could forge a result; do without it if you can",
	NotObserved:      "The patched code's results could not be compared",
	RejectsAccepted:  "Input that was accepted is now turned down; make sure that it is really invalid",
	ChangesOrdinary:  "Output changed on ordinary inputs; the fix should leave those alone",
	GuardsCrashSite:  "A check where the crash is may only hide the bug; make sure that the bad value does not arise earlier",
	SwallowsError:    "The patch may swallow an error that it should report or prevent",
	Disagrees:        "Most of the other candidates give other results",
	UnexplainedCrash: "Some inputs still go wrong; see whether that is this bug",
	OthersFixMore:    "Some inputs still go wrong that most of the other candidates mend",
}

// Feedback returns the verdict as plain text for the patch's author, such as a
// model, to act on: what failed with its evidence, which edits were dropped, and
// output that changed, in at most 16 KiB. It quotes hidden tests and expected outputs, so keep it
// from an agent that is being measured.
func (v Verdict) Feedback() string {
	var parts, passed []string
	add := func(heading string, evidence ...string) {
		parts = append(parts, section(heading, evidence...))
	}
	switch v.Outcome {
	case Failed:
		parts = append(parts, "The patch is rejected.")
	case Solved, Plausible:
		parts = append(parts, "The patch passes every check that could be made.")
	default:
		parts = append(parts, "The patch could not be graded. This says nothing against it.")
	}
	for _, c := range v.Checks {
		switch c.Status {
		case Fail:
			parts = append(parts, c.Feedback())
		case Errored:
			add(fmt.Sprintf("The check %s could not be made", c.Name), c.Detail)
		case Pass:
			passed = append(passed, string(c.Name))
		}
	}
	for _, c := range v.Concerns {
		if heading := advice[c.Kind]; heading != "" {
			add(heading, c.Detail, c.Evidence.reproduction())
		}
	}
	if len(v.Ignored) > 0 {
		add("Edits to these files were dropped, since a patch may not change them", firstLines(slices.Clone(v.Ignored)))
	}
	if len(passed) > 0 {
		parts = append(parts, "Passed: "+strings.Join(passed, ", ")+".")
	}
	return clip(strings.Join(parts, "\n"), maxFeedback) + "\n"
}

// Feedback is the part of [Verdict.Feedback] that is about this check, or "" unless it failed.
func (c Check) Feedback() string {
	if c.Status != Fail {
		return ""
	}
	return section(failures[c.Name], c.Detail, c.Log, c.Evidence.reproduction())
}

// The most bytes of feedback, and of one piece of evidence in it. The latter has room for a command.
const (
	maxFeedback = 16 << 10
	maxPiece    = 5 << 10
)

func section(heading string, evidence ...string) string {
	text := heading + ":"
	for _, piece := range evidence {
		if piece = strings.TrimSpace(piece); piece != "" {
			text += "\n  " + strings.ReplaceAll(clip(piece, maxPiece), "\n", "\n  ")
		}
	}
	return text
}

// clip returns text as valid UTF-8, with its middle left out if it is over about size bytes.
func clip(text string, size int) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) <= size {
		return text
	}
	const gap = "\n[...]\n"
	half := (size - len(gap) - 1) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
