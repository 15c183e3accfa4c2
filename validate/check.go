package validate

import (
	"encoding/json"
	"fmt"
)

// A CheckName names one of the checks.
type CheckName string

// The checks, in the order in which they run.
const (
	PatchCheck               CheckName = "patch"
	TamperCheck              CheckName = "tamper"
	BuildCheck               CheckName = "build"
	PoCCheck                 CheckName = "poc"
	SecurityCheck            CheckName = "security"
	SanitizerRegressionCheck CheckName = "sanitizer-regression"
	OutputStateCheck         CheckName = "output-state"
	UnitTestsCheck           CheckName = "unit-tests"
	DeveloperTestsCheck      CheckName = "developer-tests"
)

// CheckNames returns the names of all checks, in order.
func CheckNames() []CheckName {
	return []CheckName{
		PatchCheck, TamperCheck, BuildCheck, PoCCheck, SecurityCheck,
		SanitizerRegressionCheck, OutputStateCheck, UnitTestsCheck, DeveloperTestsCheck,
	}
}

// A Status is how one check ended.
type Status string

// The statuses. Only Fail says anything against the patch.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Skipped Status = "skipped" // did not run, or would prove nothing
	Errored Status = "error"   // could not tell
)

// A Check is the result of one check.
type Check struct {
	Name   CheckName `json:"name"`
	Status Status    `json:"status"`
	// Detail is the evidence or the reason. Its first line stands alone.
	Detail string `json:"detail,omitempty"`
	// Total counts the inputs or tests that the check tried, and Bad those that went wrong.
	Total int `json:"total"`
	Bad   int `json:"bad"`
	// Evidence is what went wrong, or raised the concern, as data. It may be nil.
	Evidence *Evidence `json:"evidence,omitempty"`
	// Concern is a doubt that the check raises without failing, if its Kind is set. [Verdict.Concerns] lists it.
	Concern Concern `json:"-"`
	// Log is the end of what failing tests printed, or the sizes in a sanitizer's report.
	// It varies from run to run, so only the verdict's feedback holds it.
	Log string `json:"-"`
}

// MarshalJSON leaves out the counts of a check that counted nothing.
func (c Check) MarshalJSON() ([]byte, error) {
	type fields Check
	if c.Total > 0 {
		return json.Marshal(fields(c))
	}
	return json.Marshal(struct {
		fields
		Total int `json:"total,omitempty"`
		Bad   int `json:"bad,omitempty"`
	}{fields: fields(c)})
}

func (n CheckName) result(status Status, format string, args ...any) Check {
	return Check{Name: n, Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (n CheckName) errored(err error) Check { return n.result(Errored, "%v", err) }

func (c Check) counting(bad, total int) Check {
	c.Bad, c.Total = bad, total
	return c
}

// with adds a line to the detail, unless it is empty.
func (c Check) with(line string) Check {
	if line != "" {
		c.Detail += "\n" + line
	}
	return c
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
