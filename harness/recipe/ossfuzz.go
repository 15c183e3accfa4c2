package recipe

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe/internal/dockerfile"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/shell"
)

const stepsHeading = "# What the project's Dockerfile does, less COPY, apt and the network.\n"

var wantsSubmodules = regexp.MustCompile(`--recurs|submodule`)

// planOSSFuzz returns the plan that runs the scripts of the project's OSS-Fuzz folder.
func (x *index) planOSSFuzz(overlay fstest.MapFS) (plan, error) {
	p := plan{how: "OSS-Fuzz's build.sh"}
	var settings struct {
		Language string
		MainRepo string `yaml:"main_repo"`
	}
	if err := yaml.Unmarshal([]byte(readText(x.OSSFuzz, "project.yaml")), &settings); err != nil {
		return p, fmt.Errorf("project.yaml: %w", err)
	}
	switch settings.Language {
	case "c", "c++": // OSS-Fuzz says c++ of many a project in C
		p.language = x.language(lang.CPP, lang.C)
	case "go", "rust":
		p.language = lang.Language(settings.Language)
	case "":
		p.language = x.language(lang.CPP, lang.C, lang.Go, lang.Rust)
	default:
		return p, fmt.Errorf("project.yaml: the language is %s; only C, C++, Go and Rust can be built", settings.Language)
	}

	text := readText(x.OSSFuzz, "Dockerfile")
	if text == "" && !exists(x.OSSFuzz, "build.sh") {
		return p, errors.New("the OSS-Fuzz folder has no Dockerfile and no build.sh; name oss-fuzz/projects/NAME")
	} else if text == "" {
		text = "COPY . $SRC/\nWORKDIR " + plainName(x.Name)
	}
	image, err := dockerfile.Read(text, dockerfile.Project{
		Folder: x.OSSFuzz, Tree: x.Tree, Beside: slices.Collect(maps.Keys(x.Beside)),
		Names: append(strings.Fields(settings.MainRepo), plainName(x.Name)),
	})
	if err != nil {
		return p, err
	}
	p.folder, p.packages, p.missing = image.Tree, image.Packages, image.Missing
	for at, name := range image.Copies {
		if err := addFile(overlay, at, x.OSSFuzz, name); err != nil {
			return p, fmt.Errorf("reading the OSS-Fuzz folder: %w", err)
		}
	}
	steps := stepsHeading + strings.Join(image.Steps, "\n") + "\n"
	overlay[path.Join(ossfuzz.Beside, ossfuzz.Steps)] = &fstest.MapFile{Data: []byte(steps), Mode: 0o644}
	scripts := steps + readText(overlay, path.Join(ossfuzz.Beside, "build.sh"))
	if wantsSubmodules.MatchString(text + scripts) {
		p.fetches = x.submoduleFetches()
	}
	for _, f := range image.Fetches {
		p.fetches = append(p.fetches, fetch{f.Command, f.Missing})
	}
	p.fetches = append(p.fetches, x.packageFetches(p.language)...)

	p.build = func(name string) (string, fstest.MapFS) {
		found := x.named(name)
		switch {
		case name == "":
			return "compile", x.carry(overlay, x.candidates(), scripts)
		case len(found) == 0 && len(x.targets) <= maxCarried && p.language.IsC():
			found = x.targets // its source may be any of them
		case len(found) == 1 && found[0].language().IsC():
			return shell.Join([]string{"compile", name, found[0].source}), x.carry(overlay, found, scripts)
		}
		return "compile " + shell.Quote(name), x.carry(overlay, found, scripts)
	}
	if exists(overlay, path.Join(ossfuzz.Beside, "run_tests.sh")) || strings.Contains(steps, "run_tests.sh") {
		p.tests = []string{"run_tests"}
	}
	if systems := x.systems(p.language, "$WORK/tests"); len(systems) > 0 {
		p.tests = append(p.tests, systems[0].tests...)
	}
	return p, nil
}

// maxCarried is the most fuzz targets that are carried in the hope that one is the source of a program.
const maxCarried = 20

var (
	optionLine = regexp.MustCompile(`^\s*(?:\[(\w+)\]|(\w+)\s*=\s*(\S.*?))\s*$`)
	sections   = map[harness.Sanitizer]string{
		"": "asan", harness.Address: "asan", harness.Memory: "msan", harness.Undefined: "ubsan",
	}
	// The harness must see every fault, and reads the reports itself.
	ownOption = regexp.MustCompile(`^(handle_|symbolize|log_path|exitcode|abort_on_error|halt_on_error)`)
)

// applyOptions changes a recipe as a target's .options file says. It returns the options of the recipe's sanitizer.
func applyOptions(r *harness.Recipe, text string) string {
	section, options := "", []string{}
	sanitizer := sections[r.Sanitizer]
	for line := range strings.Lines(text) {
		m := optionLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		key, value := m[2], m[3]
		number, _ := strconv.Atoi(value)
		switch {
		case m[1] != "":
			section = m[1]
		case section == "env":
			r.Env = append(r.Env, key+"="+value)
		case section == sanitizer && sanitizer != "" && !ownOption.MatchString(key), key == "detect_leaks" && sanitizer == "asan":
			options = append(options, key+"="+value)
		case section == "libfuzzer" && key == "timeout" && number > 0:
			r.Timeouts.Input = time.Duration(number) * time.Second
		case section == "libfuzzer" && key == "rss_limit_mb" && number > 0:
			r.InputMemory = int64(number) << 20
		}
	}
	if len(options) > 0 {
		r.Env = append(r.Env, strings.ToUpper(sanitizer)+"_OPTIONS="+strings.Join(options, ":"))
	}
	return strings.Join(options, ":")
}
