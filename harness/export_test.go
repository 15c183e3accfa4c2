package harness

import "github.com/patchbench/patchbench/harness/internal/steps"

// The tests' projects build too quickly to be worth it.
func init() { worthRecording = func(*steps.Trace) bool { return true } }
