// Package testenv skips tests that need more than Go, gcc and git, by the name
// of what is missing. With PATCHBENCH_NO_SKIP set, those skips are failures.
package testenv

import (
	"log"
	"os"
	"os/exec"
	"strings"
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

// Main runs a package's tests with a library cache of their own, so that they
// neither read nor fill the user's. Call it from TestMain.
func Main(m *testing.M) {
	// Go's build cache would move too.
	if dir, err := exec.Command("go", "env", "GOCACHE").Output(); err == nil {
		os.Setenv("GOCACHE", strings.TrimSpace(string(dir)))
	}
	dir, err := os.MkdirTemp("", "patchbench-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("XDG_CACHE_HOME", dir)
	m.Run()
}
