package prove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// testTimeout is the time limit of a test that is a PoC, where the recipe sets none. The test may have to be compiled.
const testTimeout = 10 * time.Minute

// testPoC stands in poc/ for a test, since a task needs a PoC. No command reads it.
var testPoC = harness.Input{Name: "test", Data: []byte("The run command of task.yaml is the PoC, and takes no input.\n")}

// ChoosePoC gives a task that has no PoC one from its fix's tests, which its tree must hold, and says which in a line.
//
// The first choice is one of inputs, such as the literals of those tests, that crashes the
// fuzz target without the fix and not with it. The others that do join the crashing corpus.
//
// Else the test itself is the PoC, and the task is labelled [task.TestAsPoC] and loses its corpora. A run command
// that takes no input is kept, unless it is just the test command. Any other becomes the first
// test that fails without the fix, where the format has a way to run it alone, or else all the tests.
// If none fails, the error wraps [ErrUnsound].
func ChoosePoC(ctx context.Context, t *task.Task, inputs []harness.Input, opts harness.Options) (summary string, err error) {
	draft := *t
	draft.PoCs = []harness.Input{testPoC}
	s, err := NewStandard(ctx, &draft, opts)
	if err != nil {
		return "", err
	}
	takesInput := strings.Contains(t.Recipe.Run, "{input}")
	if takesInput {
		crashing, err := s.Crashing(ctx, inputs)
		if err != nil {
			return "", err
		} else if len(crashing) > 0 {
			t.PoCs, t.Crashing = crashing[:1], slices.Concat(t.Crashing, crashing[1:])
			return "an input from the fix's tests crashes the fuzz target", nil
		}
	}
	runs := []testRun{{"the run command", t.Recipe}}
	if takesInput || strings.TrimSpace(t.Recipe.Run) == strings.TrimSpace(t.Recipe.Test) {
		if runs, err = s.testRuns(ctx); err != nil {
			return "", err
		}
	}
	draft.Crashing, draft.Benign, draft.OutputState = nil, nil, nil
	draft.Labels = append(slices.Clone(t.Labels), task.TestAsPoC)
	for _, run := range runs {
		draft.Recipe = run.recipe
		if err = checkPoC(ctx, &draft, opts); err == nil {
			*t = draft
			return run.name + " is the PoC, so the best verdict is plausible", nil
		} else if !errors.Is(err, ErrUnsound) {
			break
		}
	}
	return "", err
}

// checkPoC returns an error unless the task's PoCs crash its tree and not its reference.
func checkPoC(ctx context.Context, t *task.Task, opts harness.Options) error {
	s, err := NewStandard(ctx, t, opts)
	if err != nil {
		return err
	}
	if _, err := s.Crash(ctx); err != nil {
		return err
	}
	return s.record(ctx, false)
}

// Crashing returns, in order, the inputs that crash the task's tree and run cleanly with its reference.
func (s *Standard) Crashing(ctx context.Context, inputs []harness.Input) (_ []harness.Input, err error) {
	keep := func(wanted func(harness.Result) bool) func(*harness.Target) error {
		return func(target *harness.Target) error {
			kept := map[string]bool{}
			err := target.Replay(ctx, inputs, func(i int, r harness.Result) error {
				kept[inputs[i].Name] = wanted(r)
				return nil
			})
			inputs = slices.DeleteFunc(slices.Clone(inputs), func(in harness.Input) bool { return !kept[in.Name] })
			return err
		}
	}
	if len(inputs) > 0 {
		err = s.with(ctx, "the vulnerable tree", s.task.Tree, keep(func(r harness.Result) bool { return !r.Clean() }))
	}
	if len(inputs) > 0 && err == nil {
		err = s.with(ctx, "the fixed tree", s.fixed, keep(harness.Result.Clean))
	}
	if err != nil {
		return nil, blameTask(err)
	}
	return inputs, nil
}

// A testRun is a recipe whose run command is a test.
type testRun struct {
	name   string
	recipe harness.Recipe
}

// testRuns returns the ways to run a test that shows the bug, narrowest first.
func (s *Standard) testRuns(ctx context.Context) (runs []testRun, err error) {
	tests, err := s.Tests(ctx, nil)
	switch {
	case err != nil:
		return nil, err
	case s.shown.vulnerable.BuildFailed:
		return nil, fmt.Errorf("%w: %s; put an input in poc/\n%s", ErrUnsound, needsFix, s.shown.vulnerable.Log)
	case s.shown.vulnerable.OK():
		return nil, fmt.Errorf("%w: there is no PoC, and without the fix the test command still succeeds: "+
			"put an input in poc/, or build the tests with $CFLAGS", ErrUnsound)
	}
	all := s.task.Recipe
	all.Run, all.CrashOnExitCode, all.Observe, all.LibFuzzer, all.Output = all.Test, true, harness.ObserveOff, false, ""
	all.Timeouts.Input = cmp.Or(all.Timeouts.Test, testTimeout)
	if len(tests.Visible) > 0 {
		if build, run := alone(s.task.TestFormat, strings.TrimSpace(all.Test), tests.Visible[0]); run != "" {
			one := all
			one.Build, one.Run = build+all.Build, run
			runs = append(runs, testRun{"the test " + tests.Visible[0], one})
		}
	}
	return append(runs, testRun{"the test command", all}), nil
}

var goTest = regexp.MustCompile(`^(.+?)\.((?:Test|Fuzz|Example)[^./]*)(/|$)`)

// alone returns a command that runs one test, and lines to put before the build; or nothing if it knows no way.
// It may be wrong about a test command that does more than start the runner, so the caller must try it.
func alone(format, command, test string) (build, run string) {
	switch m := goTest.FindStringSubmatch(test); {
	case format == "go" && m != nil:
		const compile = "go test -vet=off -c -o $OUT/poc.test %s && go list -f '{{.Dir}}' %[1]s > $OUT/poc.dir || exit\n"
		return fmt.Sprintf(compile, harness.Quote(m[1])),
			`cd "$(cat $OUT/poc.dir)" && $OUT/poc.test -test.run ` + harness.Quote("^"+m[2]+"$")
	case format == "cargo":
		name := test[strings.LastIndex(test, " ")+1:]
		return "(" + command + " --no-run) || exit\n", command + " -- --exact " + harness.Quote(name)
	case format == "ctest":
		return "", command + " --output-on-failure -R " + harness.Quote("^"+regexp.QuoteMeta(test)+"$")
	}
	return "", ""
}
