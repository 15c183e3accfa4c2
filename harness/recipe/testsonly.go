package recipe

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
)

// testsTarget, as [Project.Target], asks for a recipe with no fuzz target, whose run command is its test command.
const testsTarget = "tests"

// makeForTests writes such a recipe with the first build system whose tests work.
func (x *index) makeForTests(ctx context.Context, opts Options) (*Result, error) {
	language := x.language(lang.C, lang.CPP, lang.Go, lang.Rust)
	var errs []error
	for _, s := range x.systems(language, buildDir) {
		if len(s.tests) == 0 {
			continue
		}
		build := map[lang.Language][]string{lang.Go: {"go build ./..."}, lang.Rust: {"cargo build"}}[language]
		script := strings.Join(slices.Concat([]string{"set -e"}, x.versionStep(language), s.build, build), "\n") + "\n"
		t := &trial{index: x, opts: opts, plan: plan{
			how: s.name, language: language, folder: plainName(x.Name), tests: s.tests,
			build: func(string) (string, fstest.MapFS) { return script, nil },
		}}
		err := t.runForTests(ctx)
		if err == nil {
			return &t.result, nil
		}
		errs = append(errs, err)
	}
	if len(errs) == 0 {
		return nil, fmt.Errorf("%w, and no test command was found\nnext: write task.yaml by hand", ErrNoTarget)
	}
	return nil, errs[0]
}

func (t *trial) runForTests(ctx context.Context) (err error) {
	made := t.draft(testsTarget)
	made.Recipe.CrashOnExitCode, made.Recipe.Observe = true, harness.ObserveOff
	t.result.Task, t.result.Target = made, testsTarget
	t.begin("building with %s", t.plan.how)
	built, err := t.build(ctx, made)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, built.Close()) }()
	t.result.prove("it builds with %s", t.plan.how)
	if err := t.chooseTests(ctx, built); err != nil {
		return err
	}
	if made.Recipe.Run = made.Recipe.Test; made.Recipe.Run == "" {
		return fmt.Errorf("%w, and %s", ErrNoTarget, strings.Join(t.result.Notes, "; "))
	}
	t.result.note("there is no fuzz target, so maketask will take a fix's failing test as its PoC")
	return nil
}

var testScript = regexp.MustCompile(`(?i)^((scripts?|tests?|tools)/)?run[-_]?(all[-_]?)?tests?\.(sh|py)$`)

// testScripts returns commands that start the project's own test scripts in the folder of the build.
func (x *index) testScripts(dir string) (commands []string) {
	for _, name := range x.names {
		if testScript.MatchString(name) {
			program := map[string]string{".sh": "bash", ".py": "python3"}[strings.ToLower(path.Ext(name))]
			commands = append(commands, fmt.Sprintf(`tree=$PWD && cd %s && %s "$tree"/%s`, dir, program, shell.Quote(name)))
		}
	}
	return commands
}
