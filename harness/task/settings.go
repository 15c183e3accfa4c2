package task

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task/internal/format"
)

// fromSettings returns a task that has no files yet.
func fromSettings(s format.Settings) *Task {
	t := &Task{
		ID: s.ID, Project: s.Project, TestFormat: s.TestFormat, TestPattern: s.TestPattern,
		Editable: s.Editable, Protect: s.Protect, Incremental: s.Incremental, ImagePoCs: s.ImagePoCs,
		Recipe: harness.Recipe{
			Language: s.Language, Prepare: s.Prepare, Submodules: s.Submodules,
			Build: s.Build, Run: s.Run, Test: s.Test, TestReport: s.TestReport,
			CrashOnExitCode: s.Crash == "exit-code", LibFuzzer: s.Engine == "libfuzzer",
			Sanitizer: harness.Sanitizer(s.Sanitizer), Compiler: harness.Compiler(s.Compiler),
			Timeouts: harness.Timeouts{
				Build: time.Duration(s.Timeout.Build),
				Input: time.Duration(s.Timeout.Input),
				Test:  time.Duration(s.Timeout.Test),
			},
			InputMemory: int64(s.Limits.InputMemoryMB) << 20,
			Box: harness.Spec{
				Image: s.Image, Source: s.Source, Root: s.Root, Scrub: s.Scrub, OSSFuzz: s.OSSFuzz,
				Memory: int64(s.Limits.MemoryMB) << 20, Processes: int(s.Limits.Processes),
			},
		},
	}
	if s.Observe != "auto" {
		t.Recipe.Observe = harness.Observe(s.Observe)
	}
	if s.Output != "stdout" {
		t.Recipe.Output = s.Output
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		t.Recipe.Env = append(t.Recipe.Env, name+"="+s.Env[name])
	}
	if o := s.OutputState; o != (format.OutputState{}) {
		t.OutputState = &OutputState{Build: o.Build, Run: o.Run, Output: o.Output}
	}
	return t
}

func (t *Task) settings() format.Settings {
	r := t.Recipe
	s := format.Settings{
		Format: Format, ID: t.ID, Project: t.Project, Language: cmp.Or(r.Language, "c"),
		OSSFuzz: r.Box.OSSFuzz, Prepare: r.Prepare, Submodules: r.Submodules, Build: r.Build, Run: r.Run, Test: r.Test,
		TestFormat: t.TestFormat, TestPattern: t.TestPattern, TestReport: r.TestReport,
		Output: r.Output, Sanitizer: string(r.Sanitizer), Compiler: string(r.Compiler), Env: map[string]string{},
		Editable: t.Editable, Protect: t.Protect, Incremental: t.Incremental, Observe: string(r.Observe),
		Timeout: format.Timeouts{
			Build: format.Duration(r.Timeouts.Build),
			Input: format.Duration(r.Timeouts.Input),
			Test:  format.Duration(r.Timeouts.Test),
		},
		Limits: format.Limits{
			MemoryMB:      uint32(r.Box.Memory >> 20),
			InputMemoryMB: uint32(r.InputMemory >> 20),
			Processes:     uint32(r.Box.Processes),
		},
		Image: r.Box.Image, Source: r.Box.Source, Root: r.Box.Root, Scrub: r.Box.Scrub, ImagePoCs: t.ImagePoCs,
	}
	if r.CrashOnExitCode {
		s.Crash = "exit-code"
	}
	if r.LibFuzzer {
		s.Engine = "libfuzzer"
	}
	for _, pair := range r.Env {
		name, value, _ := strings.Cut(pair, "=")
		s.Env[name] = value
	}
	if o := t.OutputState; o != nil {
		s.OutputState = format.OutputState{Build: o.Build, Run: o.Run, Output: o.Output}
	}
	return s
}
