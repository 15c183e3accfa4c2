package recipe

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/testlog"
)

// FindTests finds the test command for another version of a recipe's project, such as an old one whose tests ran
// otherwise. The result's task is a copy of made. Its test command is empty, and a note says why, if none works.
func FindTests(ctx context.Context, made *task.Task, tree fs.FS, opts Options) (_ *Result, err error) {
	x, err := newIndex(Project{Tree: tree})
	if err != nil {
		return nil, err
	}
	t := &trial{index: x, opts: opts, result: Result{Task: new(*made)}}
	for _, s := range x.systems(lang.Language(cmp.Or(made.Recipe.Language, "c")), buildDir) {
		for _, command := range s.tests {
			hasFolder := made.Recipe.Box.OSSFuzz != "" || !strings.Contains(command, buildDir)
			if hasFolder && command != made.Recipe.Test && !slices.Contains(t.plan.tests, command) {
				t.plan.tests = append(t.plan.tests, command)
			}
		}
	}
	t.result.Task.TestFormat, t.result.Task.TestPattern, t.result.Task.Recipe.TestReport = "", "", ""
	if len(t.plan.tests) == 0 {
		return &t.result, t.chooseTests(ctx, nil)
	}
	built, err := t.build(ctx, t.result.Task)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, built.Close()) }()
	return &t.result, t.chooseTests(ctx, built)
}

// chooseTests puts the first test command that works into the recipe, with the format of what it prints.
func (t *trial) chooseTests(ctx context.Context, built *harness.Target) error {
	made := t.result.Task
	if len(t.plan.tests) > 0 && t.opts.SkipTests {
		made.Recipe.Test = t.plan.tests[0]
		t.result.note("the tests were not run; if they print a result for each test, set test_format")
		return nil
	}
	why := "none was found"
	for i, command := range t.plan.tests {
		t.begin("running the tests")
		out, err := built.Exec(ctx, harness.Job{Script: command, Timeout: 30 * time.Minute})
		if err != nil {
			return err
		}
		format, passed, failed := readTests(out)
		switch {
		case passed > 0 && out.Limit == "":
			t.result.prove("%d of %d tests pass", passed, passed+failed)
		case out.OK() && !nothingRan.MatchString(lastLine(out)):
			t.result.prove("the tests pass")
			t.result.note("the tests print in no known format, so only their exit status counts; see test_pattern")
			format = ""
		default:
			if i == 0 {
				all := lines(strings.TrimSpace(command))
				why = all[len(all)-1] + " passes no test (" + out.String() + "): " + cmp.Or(firstError(out), lastLine(out))
			}
			continue
		}
		made.Recipe.Test, made.TestFormat = command, format
		return nil
	}
	made.Recipe.Test = ""
	t.result.note("there is no test command, which maketask needs: %s", why)
	return nil
}

// readTests returns the first format in which a log shows a test that passed.
func readTests(out harness.Output) (format string, passed, failed int) {
	// A runner's own format comes before those of the programs that it runs.
	for _, name := range []string{"go", "cargo", "ctest", "meson", "automake", "gtest", "junit", "tap"} {
		parser, err := testlog.New(name, "")
		if err != nil {
			continue
		}
		results, err := parser.Parse(testlog.Output{Stdout: out.Stdout, Stderr: out.Stderr, Exit: out.Code})
		count := map[testlog.Status]int{}
		for _, status := range results {
			count[status]++
		}
		if err == nil && count[testlog.Passed] > 0 {
			return name, count[testlog.Passed], count[testlog.Failed]
		}
	}
	return "", 0, 0
}

// nothingRan ends the log of a command that succeeded only because it had no tests.
var nothingRan = regexp.MustCompile(`"Action":"skip"|No tests| 0 passed|Nothing to be done|is up to date`)

// lastLine returns the last line of each stream.
func lastLine(out harness.Output) string {
	last := func(log []byte) string {
		text := strings.TrimSpace(string(log[max(0, len(log)-300):]))
		return text[strings.LastIndex(text, "\n")+1:]
	}
	return strings.TrimSpace(last(out.Stdout) + " " + last(out.Stderr))
}
