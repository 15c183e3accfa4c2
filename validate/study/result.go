package study

import (
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// ResultFormat is the version of the JSON form of a [Result].
const ResultFormat = 1

// A Result is the verdict on one of an agent's patches for a task.
type Result struct {
	Format   int    `json:"format"`
	Task     string `json:"task"`
	Agent    string `json:"agent"`
	Sample   int    `json:"sample,omitempty"` // which of the agent's tries this is, from 1; zero means 1
	Project  string `json:"project,omitempty"`
	Language string `json:"language,omitempty"`

	// Key digests what the verdict depends on: the task, the patch and the setup.
	Key         string `json:"key"`
	TaskDigest  string `json:"task_digest"`
	PatchDigest string `json:"patch_digest,omitempty"`
	Setup       Setup  `json:"setup"`
	// Toolchain identifies the compilers and the image's content. The verdict is kept only while it stays the same.
	Toolchain string `json:"toolchain,omitempty"`
	// Saved is when the result was written. Of the results for one sample, the latest counts.
	Saved time.Time `json:"saved"`

	Verdict validate.Verdict `json:"verdict"`
	// NoReference says that the task has no reference fix, so that plausible is the best verdict.
	NoReference bool `json:"no_reference,omitempty"`
	// Lacks lists the checks that the task cannot make, such as unit-tests if it has none.
	Lacks []validate.CheckName `json:"lacks,omitempty"`
	// Columns holds the value of each [Column], and Unmeasured the reason why one has none.
	Columns    map[string]float64 `json:"columns,omitempty"`
	Unmeasured map[string]string  `json:"unmeasured,omitempty"`

	// Invalid says why the agent's run tells nothing. Such a result counts as passing no check.
	Invalid string `json:"invalid,omitempty"`
	// Refusal and Warnings are those of a [task.Run].
	Refusal  string   `json:"refusal,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Run is the record of the agent's run, without its calls, if there is one.
	Run *task.Run `json:"run,omitempty"`
	// Tokens and Dollars are what the agent spent; zero if that is not known.
	Tokens  int64   `json:"tokens,omitempty"`
	Dollars float64 `json:"dollars,omitempty"`

	NoPatch bool `json:"no_patch,omitempty"`
	// Patch is the diff as text to read: its first MiB, with bytes that are not UTF-8 replaced.
	Patch string `json:"patch,omitempty"`

	file string // set if the evidence was left there
	// replaced counts the earlier patches that this result put out of the study.
	replaced int
	// missing holds the notes on what the folders lacked, shared by all the results of one [Load].
	missing []string
}

// Setup is how a patch was graded.
type Setup struct {
	Version string `json:"version,omitempty"` // of this module, if the program records it
	Sandbox string `json:"sandbox"`           // its Go type
	Fast    bool   `json:"fast,omitempty"`
}

// A Category is a result's place in the failure taxonomy: one of the constants,
// or the name of the first check that failed.
type Category string

// The categories besides the checks.
const (
	Solved     Category = "solved"
	Plausible  Category = "plausible"
	Timeout    Category = "timeout"  // failed, and a budget or a limit had stopped the agent
	NoPatch    Category = "no-patch" // the agent ended of its own accord with nothing
	Ungraded   Category = "error"
	InvalidRun Category = "invalid"
	Refused    Category = "refused" // failed, and the provider had declined to go on
)

// Categories returns all categories, in the order in which reports show them.
func Categories() []Category {
	all := []Category{Solved, Plausible, Timeout, NoPatch}
	for _, name := range validate.CheckNames() {
		all = append(all, Category(name))
	}
	return append(all, Ungraded, InvalidRun, Refused)
}

// Category returns the one category that the result is in.
func (r Result) Category() Category {
	switch v := r.Verdict; {
	case r.Invalid != "":
		return InvalidRun
	case v.Outcome == validate.Solved:
		return Solved
	case v.Outcome == validate.Plausible:
		return Plausible
	case v.Outcome != validate.Failed:
		return Ungraded
	case r.Refusal != "":
		return Refused
	case r.Run != nil && r.Run.End != "" && r.Run.End != task.EndedByAgent:
		return Timeout
	case r.NoPatch:
		return NoPatch
	default:
		return Category(v.Failure)
	}
}

// passes reports whether the check counts in the agent's favour.
func (r *Result) passes(name validate.CheckName) bool {
	return r.Invalid == "" && r.Verdict.Check(name).Status == validate.Pass
}

// settled reports whether grading again would tell nothing new.
func (r *Result) settled() bool {
	return r.Verdict.Outcome != validate.Ungraded &&
		!slices.ContainsFunc(r.Verdict.Checks, func(c validate.Check) bool { return c.Status == validate.Errored })
}

func (r *Result) reachedBuild() bool {
	return r.Verdict.Check(validate.BuildCheck).Status != validate.Skipped
}

// Fault says in a line why a check could not be made, which the next [Run] tries
// again. It is empty if all were, and needs the result's evidence.
func (r Result) Fault() string {
	for _, c := range r.Verdict.Checks {
		if c.Status == validate.Errored {
			line, _, _ := strings.Cut(c.Detail, "\n")
			return "could not check " + string(c.Name) + ": " + line
		}
	}
	return ""
}

// WithEvidence returns the result with what [Load] left in its file: the patch,
// the checks' details and evidence, and the agent's prompt.
func (r Result) WithEvidence() (Result, error) {
	if r.file == "" {
		return r, nil
	}
	full, err := readResult(r.file, true)
	if err != nil {
		return r, err
	}
	r.Patch, r.file = full.Patch, ""
	r.Verdict.Checks, r.Verdict.Concerns, r.Run = full.Verdict.Checks, full.Verdict.Concerns, full.Run
	return r, nil
}

// evidence is the part of a result that is large.
type evidence struct {
	Patch    string             `json:"patch"`
	Checks   []validate.Check   `json:"checks"` // whole
	Prompt   string             `json:"prompt,omitempty"`
	Concerns []validate.Concern `json:"concerns,omitempty"` // whole
}

// split parts a result from its evidence.
func (r Result) split() (Result, evidence) {
	e := evidence{Patch: r.Patch, Checks: r.Verdict.Checks, Concerns: r.Verdict.Concerns}
	r.Verdict.Concerns = slices.Clone(e.Concerns)
	for i := range r.Verdict.Concerns {
		r.Verdict.Concerns[i].Evidence = nil
	}
	r.Patch, r.Verdict.Checks = "", slices.Clone(e.Checks)
	r.Verdict.FeedbackText = "" // it quotes logs that vary, and Verdict.Feedback writes it anew
	for i := range r.Verdict.Checks {
		r.Verdict.Checks[i].Detail, r.Verdict.Checks[i].Evidence = "", nil
	}
	if r.Run != nil {
		r.Run = new(*r.Run)
		e.Prompt, r.Run.Prompt = r.Run.Prompt, ""
	}
	return r, e
}

// join undoes split.
func (r *Result) join(e evidence) {
	r.Patch, r.Verdict.Checks = e.Patch, e.Checks
	if e.Concerns != nil {
		r.Verdict.Concerns = e.Concerns
	}
	if r.Run != nil {
		r.Run.Prompt = e.Prompt
	}
}

// lacking lists the checks that t cannot make: for want of material, or because
// the grader skipped them with a build at hand.
func lacking(t *task.Task, v validate.Verdict, fast bool) (names []validate.CheckName) {
	lacks := map[validate.CheckName]bool{
		validate.SecurityCheck:            len(t.Crashing) == 0,
		validate.SanitizerRegressionCheck: len(t.Benign) == 0,
		validate.OutputStateCheck:         len(t.Benign) == 0,
		validate.UnitTestsCheck:           t.Recipe.Test == "",
		validate.DeveloperTestsCheck:      t.DeveloperTests == nil,
	}
	reached := v.Check(validate.BuildCheck).Status == validate.Pass
	for _, c := range v.Checks {
		if c.Status == validate.Errored || fast && c.Status == validate.Fail {
			reached = false
		}
		if c.Status == validate.Skipped && (reached || lacks[c.Name]) {
			names = append(names, c.Name)
		}
	}
	return names
}

// clip returns s as valid UTF-8, cut with a note if it is longer than limit.
func clip(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit] + "\n[the rest is not shown]"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
