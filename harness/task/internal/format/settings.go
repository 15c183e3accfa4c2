// Package format reads and checks task.yaml.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/testlog"
)

// Version is the format that this package reads.
const Version = 1

// Settings is task.yaml. docs/task-format.md describes each key.
type Settings struct {
	Format      int               `yaml:"format"`
	ID          string            `yaml:"id"`
	Project     string            `yaml:"project,omitempty"`
	Language    string            `yaml:"language"`
	OSSFuzz     string            `yaml:"ossfuzz,omitempty"`
	Prepare     string            `yaml:"prepare,omitempty"`
	Submodules  map[string]string `yaml:"submodules,omitempty"`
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
	Timeout     Timeouts          `yaml:"timeout,omitempty"`
	Limits      Limits            `yaml:"limits,omitempty"`
	Image       string            `yaml:"image,omitempty"`
	Source      string            `yaml:"source,omitempty"`
	Root        bool              `yaml:"root,omitempty"`
	Scrub       []string          `yaml:"scrub,omitempty"`
	ImagePoCs   []string          `yaml:"image_pocs,omitempty"`
	OutputState OutputState       `yaml:"output_state,omitempty"`
}

// Timeouts is the key timeout.
type Timeouts struct {
	Build Duration `yaml:"build,omitempty"`
	Input Duration `yaml:"input,omitempty"`
	Test  Duration `yaml:"test,omitempty"`
}

// Limits is the key limits.
type Limits struct {
	MemoryMB      uint32 `yaml:"memory_mb,omitempty"`
	InputMemoryMB uint32 `yaml:"input_memory_mb,omitempty"`
	Processes     uint32 `yaml:"processes,omitempty"`
}

// OutputState is the key output_state.
type OutputState struct {
	Build  string `yaml:"build,omitempty"`
	Run    string `yaml:"run,omitempty"`
	Output string `yaml:"output,omitempty"`
}

// A Duration is a time limit, written with its unit.
type Duration time.Duration

// MarshalText writes the limit as UnmarshalYAML reads it.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalYAML refuses a bare number, which would mean nanoseconds.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed < time.Millisecond {
		return fmt.Errorf("line %d: %q is not a time limit; write a number and its unit, such as 10s or 30m",
			node.Line, node.Value)
	}
	*d = Duration(parsed)
	return nil
}

// A keyError blames one key of task.yaml, so that its line can be named.
type keyError struct{ key, problem string }

func (e *keyError) Error() string { return e.key + ": " + e.problem }

// ErrNoPlaceholder says that the run command takes no input.
var ErrNoPlaceholder error = &keyError{"run", "it must hold {input}, which becomes the input's path"}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Validate reports the first key whose value cannot work.
func (s Settings) Validate() error {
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
		return ErrNoPlaceholder
	}
	if _, err := testlog.New(cmp.Or(s.TestFormat, "exit-code"), s.TestPattern); err != nil {
		return &keyError{"test_pattern", err.Error()}
	}
	if err := ossfuzz.CheckName(cmp.Or(s.OSSFuzz, "none")); err != nil {
		return &keyError{"ossfuzz", err.Error()}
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

func (s Settings) checkImagePaths(key string, paths ...string) error {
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
