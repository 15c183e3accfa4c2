package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/shell"
)

// sseConfig is what is used of sse/config.yaml.
type sseConfig struct {
	ID, Project, Language, Source, Sanitizer string
	PatchCommit                              string `yaml:"patch_commit"`

	Description struct {
		Issue          string
		BugDescription string   `yaml:"bug_description"`
		CrashReport    []string `yaml:"crash_report"`
	} `yaml:"task_description"`
	Scripts struct{ Build, Run, Test string }
	Files   struct {
		Patch        string
		PoC          []string
		FutureTest   string `yaml:"future_test"`
		SecurityTest string `yaml:"security_test"`
		IntentTest   string `yaml:"intent_test"`
	}
}

// sseRoot is where an image holds the folder sse.
const sseRoot = "/ssebench"

// SSEBench is the [Reader] for one of SSEBench's datasets, such as
// datasets/pilot; for a checkout, meaning that one; or for one task in a dataset.
func SSEBench(ctx context.Context, path string, _ Options, each func(Record) error) error {
	dir, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	only := ""
	if pilot := filepath.Join(dir, "datasets", "pilot"); !missing(pilot) {
		dir = pilot
	} else if !missing(filepath.Join(dir, "sse")) {
		dir, only = filepath.Dir(dir), filepath.Base(dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var set struct{ Version string }
	text, err := readText(filepath.Join(dir, "dataset.yaml"))
	if err == nil {
		err = yaml.Unmarshal(text, &set)
	}
	if err == nil && !plainName.MatchString(set.Version) {
		err = errors.New("it has no version")
	}
	if err != nil {
		return fmt.Errorf("a dataset of SSEBench needs dataset.yaml, whose version is the tag of its images: %w", err)
	}
	// A copy of the folder may have another name than the images.
	manifest := struct{ Dataset string }{filepath.Base(dir)}
	if err := orNone(readJSON(filepath.Join(dir, "manifest.json"), &manifest)); err != nil {
		return err
	}

	f := newFeed(each)
	for _, entry := range entries {
		id := entry.Name()
		folder := filepath.Join(dir, id)
		isTask := !missing(filepath.Join(folder, "sse")) || !missing(filepath.Join(folder, "Dockerfile"))
		if entry.Type().IsRegular() || !isTask || only != "" && id != only {
			continue
		}
		image := "ghcr.io/42-b3yond-6ug/ssebench/case/" + strings.ToLower(manifest.Dataset+"/"+id) + ":" + set.Version
		if err := f.add(ctx, id, func(r *Record) error { return fillSSEBench(r, folder, image) }); err != nil {
			return err
		}
	}
	return f.end(path, nil)
}

func fillSSEBench(r *Record, folder, image string) error {
	sse := filepath.Join(folder, "sse")
	c, err := readSSEConfig(filepath.Join(sse, "config.yaml"))
	if err != nil {
		return err
	}
	if c.ID != r.ID {
		return fmt.Errorf("config.yaml has the id %q, not its folder's name", c.ID)
	}
	t := r.Task
	t.Project, t.Recipe = c.Project, c.recipe(image)
	r.setFixCommits(c.PatchCommit)
	for _, poc := range c.Files.PoC {
		t.ImagePoCs = append(t.ImagePoCs, path.Join(sseRoot, poc))
	}
	if t.Report, err = c.report(sse); err != nil {
		return err
	}
	if c.Language == "go" {
		dockerfile, err := readText(filepath.Join(folder, "Dockerfile"))
		if orNone(err) != nil {
			return err
		}
		t.Recipe.Env = goEnv(dockerfile)
	}

	if c.Files.Patch == "" {
		r.note("no reference: the task names no patch")
	} else if t.Reference, err = readDiff(filepath.Join(sse, c.Files.Patch)); err != nil {
		return err
	}
	switch {
	case c.Scripts.Test == "":
		r.note("no tests: the task has no test script")
	case c.Files.FutureTest == "":
		r.note("no developer tests: the task names no future_test")
	default:
		t.DeveloperTests, err = readDiff(filepath.Join(sse, c.Files.FutureTest))
	}
	return err
}

// goEnv gives back the settings of Go that the harness's own would take from an image.
func goEnv(dockerfile []byte) []string {
	setting := func(name string) string {
		line := regexp.MustCompile(`(?m)^ENV +` + name + `[= ]"?([-+\w=,. ]+)"?\s*$`)
		if all := line.FindAllSubmatch(dockerfile, -1); all != nil {
			return strings.TrimSpace(string(all[len(all)-1][1]))
		}
		return ""
	}
	return []string{
		// Older Go does not know all of the harness's flags.
		strings.TrimSpace("GOFLAGS=-count=1 " + setting("GOFLAGS")),
		// A go.mod may need a newer Go than the image's own, which the image's build downloaded.
		"GOTOOLCHAIN=" + cmp.Or(setting("GOTOOLCHAIN"), "auto"),
	}
}

func readSSEConfig(name string) (c sseConfig, err error) {
	text, err := readText(name)
	if err != nil {
		return c, err
	}
	if err := yaml.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("config.yaml: %w", err)
	}
	err = required("language", c.Language, "source", c.Source, "scripts.run", c.Scripts.Run,
		"files.poc", strings.Join(c.Files.PoC, ""))
	if err != nil {
		return c, err
	}
	for _, name := range slices.Concat(c.secrets(), c.Files.PoC, []string{c.Scripts.Build, c.Scripts.Run, c.Scripts.Test}) {
		if name != "" && (!fs.ValidPath(path.Clean(name)) || strings.Contains(name, "{input}")) {
			return c, fmt.Errorf("%q is not a path inside sse", name)
		}
	}
	c.Source = path.Clean(c.Source)
	return c, checkPaths(c.Source)
}

// secrets lists the files that give the fix away, the reports, which a run may withhold, and perhaps empty names.
func (c sseConfig) secrets() []string {
	answers := []string{"config.yaml", "diffs", "reports"}
	files := []string{c.Files.Patch, c.Files.FutureTest, c.Files.SecurityTest, c.Files.IntentTest}
	return slices.Concat(answers, files, c.Description.CrashReport)
}

func (c sseConfig) report(sse string) (string, error) {
	parts := []string{c.Description.Issue, c.Description.BugDescription}
	for _, name := range c.Description.CrashReport {
		text, err := readText(filepath.Join(sse, name))
		if err != nil {
			return "", err
		}
		parts = append(parts, string(text))
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n"), nil
}

// sseRun takes the PoCs' paths and the run script. A PoC may need the files
// beside it, so it is run where it lies.
const sseRun = `cd "$OUT/built" || exit 127
set --
for poc in %s; do
  if cmp -s {input} "$poc"; then set -- "$@" "$poc"; fi
done
[ $# != 0 ] || set -- {input}
status=0
for poc; do
  %s "$poc" || status=$?
done >` + scriptLog + ` 2>&1
`

func (c sseConfig) recipe(image string) task.Recipe {
	inImage := func(name string) string { return shell.Quote(path.Join(sseRoot, name)) }
	// As in SSEBench, the build and the tests each start in a fresh copy of the tree.
	inCopy := func(dir, command string) string {
		return fmt.Sprintf("%srm -rf \"$OUT/%s\" && cp -a . \"$OUT/%[2]s\" && cd \"$OUT/%[2]s\" && %s\n", freshHistory, dir, command)
	}
	r := imageRecipe(image, c.Source)
	r.Language, r.Output, r.CrashOnExitCode = c.Language, scriptLog, true
	if setSanitizer(&r, c.Sanitizer) != nil {
		r.Sanitizer = "none" // the key only describes the task
	}
	r.Timeouts.Input, r.InputMemory = 10*time.Minute, 8<<30 // a PoC may be a program to compile

	r.Build = inCopy("built", "true")
	if c.Scripts.Build != "" {
		r.Build = inCopy("built", inImage(c.Scripts.Build))
	}
	if c.Scripts.Test != "" {
		r.Test = inCopy("tested", inImage(c.Scripts.Test))
	}
	var pocs []string
	for _, poc := range c.Files.PoC {
		pocs = append(pocs, inImage(poc))
	}
	r.Run = fmt.Sprintf(sseRun, strings.Join(pocs, " "), inImage(c.Scripts.Run))
	// In C a report is a crash whatever the script says. Elsewhere a fixed PoC may catch a panic.
	if c.Language == "c" {
		r.Run += "cat " + scriptLog + " >&2\n"
	}
	r.Run += judgeScript

	r.Box.Scrub = append(r.Box.Scrub, sseRoot+"-repo")
	for _, name := range c.secrets() {
		if name = path.Join(sseRoot, name); name != sseRoot && !slices.Contains(r.Box.Scrub, path.Dir(name)) {
			r.Box.Scrub = append(r.Box.Scrub, name)
		}
	}
	return r
}
