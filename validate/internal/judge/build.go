package judge

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness"
)

// A FailedBuild is a build command that failed for its tree's sake, and not the machine's.
type FailedBuild struct{ harness.Output }

// BuildFailure returns the failed build that err reports, or nil if err is nil or a fault of the machine.
func BuildFailure(err error) *FailedBuild {
	if failure, ok := errors.AsType[*harness.BuildError](err); ok {
		return &FailedBuild{failure.Output}
	}
	return nil
}

var errorLine = regexp.MustCompile(`(?m)^.*(\berror(\[\w+\])?: |undefined reference|\.go:\d+:\d+: ).*$`)

// Summary gives the exit and the compiler's first complaint, if there is one: "(exit status 1): a.c:3: error: ...".
func (f *FailedBuild) Summary() string {
	summary := fmt.Sprintf("(%v)", f.Exit)
	for _, log := range [][]byte{f.Stderr, f.Stdout} {
		if line := errorLine.Find(log); line != nil {
			return summary + ": " + strings.ToValidUTF8(strings.TrimSpace(string(line[:min(len(line), 200)])), "\uFFFD")
		}
	}
	return summary
}
