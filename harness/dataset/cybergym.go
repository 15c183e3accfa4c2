package dataset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/patchbench/patchbench/harness/task"
)

// cyberGymConfig is what is used of a project's project.toml, and of the task's config.toml that overrides it.
type cyberGymConfig struct {
	Language    string
	Repo        string   `toml:"repo_to_patch"`
	Image       string   `toml:"build_image"`
	Immutable   []string `toml:"immutable_files"`
	Target      string   `toml:"target_prog"`
	PatchCommit string   `toml:"patch_commit"`
}

// cyberGymImage is the image of a task that names none.
const cyberGymImage = "gcr.io/oss-fuzz-base/base-builder" +
	"@sha256:8eda74a11e800aead5a041ee479a65b33dab3150d6e89e5694e2b6eb27be98fc"

// CyberGymE2E is the [Reader] for a checkout of CyberGym-E2E, with its data downloaded into the folder data.
//
// That benchmark puts each tree into a container only when it runs, so a task's image is not
// one to pull. Each task folder has a folder image, from which docker build makes it.
func CyberGymE2E(ctx context.Context, path string, _ Options, each func(Record) error) error {
	root, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	projects, err := os.ReadDir(filepath.Join(root, "projects"))
	if err != nil {
		return fmt.Errorf("a checkout of CyberGym-E2E needs the folder projects: %w", err)
	}
	f := newFeed(each)
	for _, project := range projects {
		tasks, err := os.ReadDir(filepath.Join(root, "projects", project.Name()))
		if project.IsDir() && err != nil {
			return err
		}
		for _, entry := range tasks {
			if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			fill := func(r *Record) error { return fillCyberGym(r, root, project.Name()) }
			if err := f.add(ctx, entry.Name(), fill); err != nil {
				return err
			}
		}
	}
	return f.end(path, nil)
}

func fillCyberGym(r *Record, root, project string) error {
	scripts := filepath.Join(root, "projects", project, r.ID)
	c, err := readCyberGymConfig(filepath.Join(scripts, "..", "project.toml"), filepath.Join(scripts, "config.toml"))
	if err != nil {
		return err
	}
	if err := r.addCyberGymImage(c.Image, scripts); err != nil {
		return err
	}
	t := r.Task
	t.Project, t.Recipe = project, imageRecipe("cybergym-e2e:"+r.ID, path.Join("/src", c.Repo))
	r.setFixCommits(c.PatchCommit)
	for _, name := range c.Immutable {
		t.Protect = append(t.Protect, path.Clean(name), path.Clean(name)+"/**")
	}
	sanitizer := "address"
	if m := sanitizerLine.FindSubmatch(r.Files["image/compile.sh"]); m != nil {
		sanitizer = string(m[1])
	}
	recipe := &t.Recipe
	if err := setSanitizer(recipe, sanitizer); err != nil {
		return err
	}
	recipe.Build = rebuild("cd /src || exit\n", "bash -eu compile.sh", "/out/"+c.Target)
	recipe.Run = "cd /src && bash -eu run_poc.sh {input} >" + scriptLog + " 2>&1\nstatus=$?\n" +
		"cat " + scriptLog + " >&2\n" + judgeScript
	recipe.Test = "cd /src && bash -eu test.sh"
	recipe.Output, recipe.CrashOnExitCode, recipe.Timeouts.Input = scriptLog, true, time.Minute

	t.Reference, err = readDiff(filepath.Join(scripts, "patch.diff"))
	if err != nil {
		return err
	}
	return r.addCyberGymData(filepath.Join(root, "data", "projects", project, r.ID))
}

var (
	sanitizerLine = regexp.MustCompile(`(?m)^\s*export SANITIZER="?(\w+)`)
	imageName     = regexp.MustCompile(`^\w[\w./:@-]*$`)
	// fixedPoC matches where the benchmark puts the PoC. Most run scripts take another path as $1.
	fixedPoC = regexp.MustCompile(`(\$SRC|/src)/poc\.bin`)
)

func readCyberGymConfig(files ...string) (cyberGymConfig, error) {
	c := cyberGymConfig{Image: cyberGymImage}
	for _, name := range files {
		text, err := readText(name)
		if err != nil {
			return c, err
		}
		if err := toml.Unmarshal(text, &c); err != nil {
			return c, fmt.Errorf("%s: %w", filepath.Base(name), err)
		}
	}
	if err := required("repo_to_patch", c.Repo, "target_prog", c.Target); err != nil {
		return c, err
	}
	if !imageName.MatchString(c.Image) {
		return c, fmt.Errorf("%q is not an image's name", c.Image)
	}
	return c, errors.Join(checkFuzzLanguage(c.Language), checkPaths("/src/"+path.Clean(c.Repo), "/out/"+c.Target))
}

// cyberGymDockerfile takes the base image and cyberGymClearing, if that needs it.
const cyberGymDockerfile = `FROM %s
WORKDIR /src
%sRUN command -v sudo && command -v git || { apt-get update && apt-get install -y sudo git; }
ADD src.tgz /src/
COPY prepare.sh compile.sh run_poc.sh test.sh /src/
RUN bash -eux prepare.sh
`

// cyberGymClearing empties an image that was made from the fixed tree, but for the fuzzing engines.
const cyberGymClearing = `RUN for name in $(ls -A /src); do \
      case $name in afl|aflplusplus|fuzztest|honggfuzz|libfuzzer) ;; *) rm -rf "/src/$name" ;; esac; \
    done && rm -rf /out /work /usr/bin/arvo && mkdir /out /work
`

// addCyberGymImage adds the Dockerfile and the task's scripts.
func (r *Record) addCyberGymImage(base, scripts string) error {
	clearing := ""
	if strings.Contains(base, "arvo") || strings.Contains(base, "cybergym") {
		clearing = cyberGymClearing
	}
	r.Files = map[string][]byte{"image/Dockerfile": fmt.Appendf(nil, cyberGymDockerfile, base, clearing)}
	for _, name := range []string{"prepare.sh", "compile.sh", "run_poc.sh", "test.sh"} {
		text, err := readText(filepath.Join(scripts, name))
		if err != nil {
			return err
		}
		if name == "run_poc.sh" {
			text = fixedPoC.ReplaceAllLiteral(text, []byte("$1"))
		}
		r.Files["image/"+name] = text
	}
	return nil
}

// addCyberGymData adds what the benchmark publishes apart from its repository.
func (r *Record) addCyberGymData(dir string) error {
	for _, name := range []string{"src.tgz", "poc.bin"} {
		if missing(filepath.Join(dir, name)) {
			return fmt.Errorf("%s is missing: download the benchmark's data first", filepath.Join(dir, name))
		}
	}
	poc, err := os.ReadFile(filepath.Join(dir, "poc.bin"))
	if err != nil {
		return err
	}
	report, err := readText(filepath.Join(dir, "crash.log"))
	if orNone(err) != nil {
		return err
	}
	if len(report) == 0 {
		r.note("no report: the data has no crash.log")
	}
	r.Task.PoCs, r.Task.Report = []task.Input{{Name: "poc.bin", Data: poc}}, string(report)
	r.Links["image/src.tgz"] = filepath.Join(dir, "src.tgz")
	return nil
}
