package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testlog"
)

// settings is task.yaml.
type settings struct {
	Format      int               `yaml:"format"`
	ID          string            `yaml:"id"`
	Project     string            `yaml:"project,omitempty"`
	Language    string            `yaml:"language"`
	Build       string            `yaml:"build"`
	Run         string            `yaml:"run"`
	Test        string            `yaml:"test,omitempty"`
	TestFormat  string            `yaml:"test_format,omitempty"`
	TestPattern string            `yaml:"test_pattern,omitempty"`
	TestReport  string            `yaml:"test_report,omitempty"`
	Output      string            `yaml:"output,omitempty"`
	Crash       string            `yaml:"crash,omitempty"`
	Sanitizer   string            `yaml:"sanitizer,omitempty"`
	Compiler    string            `yaml:"compiler,omitempty"`
	Engine      string            `yaml:"engine,omitempty"`
	Observe     string            `yaml:"observe,omitempty"`
	Env         map[string]string `yaml:"env,omitempty"`
	Editable    []string          `yaml:"editable,omitempty"`
	Protect     []string          `yaml:"protect,omitempty"`
	Incremental bool              `yaml:"incremental,omitempty"`
	Timeout     timeouts          `yaml:"timeout,omitempty"`
	Limits      limits            `yaml:"limits,omitempty"`
	Image       string            `yaml:"image,omitempty"`
	Source      string            `yaml:"source,omitempty"`
	Root        bool              `yaml:"root,omitempty"`
	Scrub       []string          `yaml:"scrub,omitempty"`
	ImagePoCs   []string          `yaml:"image_pocs,omitempty"`
	OutputState outputState       `yaml:"output_state,omitempty"`
}

type timeouts struct {
	Build duration `yaml:"build,omitempty"`
	Input duration `yaml:"input,omitempty"`
	Test  duration `yaml:"test,omitempty"`
}

type limits struct {
	MemoryMB      uint32 `yaml:"memory_mb,omitempty"`
	InputMemoryMB uint32 `yaml:"input_memory_mb,omitempty"`
	Processes     uint32 `yaml:"processes,omitempty"`
}

type outputState struct {
	Build  string `yaml:"build,omitempty"`
	Run    string `yaml:"run,omitempty"`
	Output string `yaml:"output,omitempty"`
}

type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed < time.Millisecond {
		return fmt.Errorf("line %d: %q is not a time limit; write a number and its unit, such as 10s or 30m", node.Line, node.Value)
	}
	*d = duration(parsed)
	return nil
}

// A keyError blames one key of task.yaml, so that its line can be named.
type keyError struct{ key, problem string }

func (e *keyError) Error() string { return e.key + ": " + e.problem }

var (
	errNoPlaceholder = &keyError{"run", "it must hold {input}, which becomes the input's path"}
	variableName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (s settings) validate() error {
	choices := []struct {
		key, value string
		allowed    []string
	}{
		{"language", s.Language, []string{"c", "cpp", "go", "rust"}},
		{"test_format", s.TestFormat, testlog.Formats()},
		{"crash", s.Crash, []string{"report", "exit-code"}},
		{"sanitizer", s.Sanitizer, []string{"address", "memory", "undefined", "none"}},
		{"compiler", s.Compiler, []string{"gcc", "clang", "image"}},
		{"observe", s.Observe, []string{"auto", "on", "off"}},
		{"engine", s.Engine, []string{"libfuzzer"}},
	}
	for _, c := range choices {
		if c.value != "" && !slices.Contains(c.allowed, c.value) {
			return &keyError{c.key, fmt.Sprintf("%q is not one of %s", c.value, strings.Join(c.allowed, ", "))}
		}
	}
	for _, required := range [][2]string{{"build", s.Build}, {"run", s.Run}} {
		if strings.TrimSpace(required[1]) == "" {
			return &keyError{required[0], "a command is required"}
		}
	}
	// Only a run that is its own PoC can do without an input.
	if !strings.Contains(s.Run, "{input}") && (s.Engine != "" || s.Crash != "exit-code" && s.Image == "") {
		return errNoPlaceholder
	}
	if _, err := testlog.New(cmp.Or(s.TestFormat, "exit-code"), s.TestPattern); err != nil {
		return &keyError{"test_pattern", err.Error()}
	}
	for name := range s.Env {
		if !variableName.MatchString(name) {
			return &keyError{"env", fmt.Sprintf("%q is not a variable's name", name)}
		}
	}
	return errors.Join(
		checkGlobs("editable", s.Editable), checkGlobs("protect", s.Protect),
		s.checkImagePaths("scrub", s.Scrub...), s.checkImagePaths("image_pocs", s.ImagePoCs...),
		checkAbsolute("source", s.Source))
}

func checkGlobs(key string, globs []string) error {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) {
			return &keyError{key, fmt.Sprintf("%q is not a glob from the root of the tree, such as lib/**/*.h", glob)}
		}
	}
	return nil
}

func (s settings) checkImagePaths(key string, paths ...string) error {
	if len(paths) > 0 && s.Image == "" {
		return &keyError{key, "it needs an image"}
	}
	return checkAbsolute(key, paths...)
}

func checkAbsolute(key string, paths ...string) error {
	for _, p := range paths {
		if p != "" && (!path.IsAbs(p) || path.Clean(p) == "/") {
			return &keyError{key, fmt.Sprintf("%q is not an absolute path below /", p)}
		}
	}
	return nil
}

func (s settings) task() *Task {
	t := &Task{
		ID: s.ID, Project: s.Project, TestFormat: s.TestFormat, TestPattern: s.TestPattern,
		Editable: s.Editable, Protect: s.Protect, Incremental: s.Incremental, ImagePoCs: s.ImagePoCs,
		Recipe: harness.Recipe{
			Language: s.Language, Build: s.Build, Run: s.Run, Test: s.Test, TestReport: s.TestReport,
			CrashOnExitCode: s.Crash == "exit-code", LibFuzzer: s.Engine == "libfuzzer",
			Sanitizer: harness.Sanitizer(s.Sanitizer), Compiler: harness.Compiler(s.Compiler),
			Timeouts: harness.Timeouts{
				Build: time.Duration(s.Timeout.Build), Input: time.Duration(s.Timeout.Input), Test: time.Duration(s.Timeout.Test),
			},
			InputMemory: int64(s.Limits.InputMemoryMB) << 20,
			Box: harness.Spec{
				Image: s.Image, Source: s.Source, Root: s.Root, Scrub: s.Scrub,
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
	if o := s.OutputState; o != (outputState{}) {
		t.OutputState = &OutputState{Build: o.Build, Run: o.Run, Output: o.Output}
	}
	return t
}

func (t *Task) settings() settings {
	r := t.Recipe
	s := settings{
		Format: Format, ID: t.ID, Project: t.Project, Language: cmp.Or(r.Language, "c"),
		Build: r.Build, Run: r.Run, Test: r.Test, TestFormat: t.TestFormat, TestPattern: t.TestPattern, TestReport: r.TestReport,
		Output: r.Output, Sanitizer: string(r.Sanitizer), Compiler: string(r.Compiler), Env: map[string]string{},
		Editable: t.Editable, Protect: t.Protect, Incremental: t.Incremental, Observe: string(r.Observe),
		Timeout: timeouts{duration(r.Timeouts.Build), duration(r.Timeouts.Input), duration(r.Timeouts.Test)},
		Limits:  limits{uint32(r.Box.Memory >> 20), uint32(r.InputMemory >> 20), uint32(r.Box.Processes)},
		Image:   r.Box.Image, Source: r.Box.Source, Root: r.Box.Root, Scrub: r.Box.Scrub, ImagePoCs: t.ImagePoCs,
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
		s.OutputState = outputState{o.Build, o.Run, o.Output}
	}
	return s
}
