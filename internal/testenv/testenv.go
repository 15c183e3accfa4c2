// Package testenv skips tests that need more than Go, gcc and git, by the name
// of what is missing. With PATCHBENCH_NO_SKIP set, those skips are failures.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips the test unless every program is on PATH.
func Need(tb testing.TB, programs ...string) {
	tb.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(tb, program)
		}
	}
}

// Missing skips the test for want of the thing described.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("PATCHBENCH_NO_SKIP") != "" {
		tb.Fatalf("needs %s, and PATCHBENCH_NO_SKIP is set", what)
	}
	tb.Skipf("needs %s", what)
}
