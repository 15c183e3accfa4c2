package validate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// AdmitStrictly is [Grader.Admit] with what more is asked of a newly made task.
//
// Its unit tests must pass on the reference, but for one in eleven. The developer's versions count,
// since a fix may change what an older test expects.
//
// Its fuzz target must work: the reference runs some benign input cleanly and,
// if it links $LIB_FUZZING_ENGINE, builds and starts under libFuzzer. Where
// libFuzzer is missing, that is a note.
func (g *Grader) AdmitStrictly(ctx context.Context) (Admission, error) {
	a, err := g.Admit(ctx)
	if err != nil || len(a.Verdicts) == 0 {
		return a, err
	}
	t, o := g.task, g.oracle
	a.Admitted = false
	switch unit, developer := o.Unit.Baseline, o.Developer.Baseline; {
	case t.Recipe.Test == "":
		a.Problems = append(a.Problems, "the task has no unit tests: give it a test command")
	case o.Unit.Fault != "", unit.Succeeds, developer.Succeeds && len(developer.Passed) > 0:
	case testlog.FewFail(unit.Passed, unit.Failing, o.Unit.BuildFailed):
		if len(unit.Failing) > 0 {
			a.Notes = append(a.Notes, fmt.Sprintf("no patch need pass the %s that the reference fails, such as %q",
				count(len(unit.Failing), "test"), unit.Failing[0]))
		}
		if o.Unit.BuildFailed {
			a.Notes = append(a.Notes, "some tests do not build on the reference, and no patch need pass those")
		}
	default:
		a.Problems = append(a.Problems, "the test command fails on the reference: mend it, or leave out the tests that fail")
	}
	switch benign := o.Cases(o.Main).Benign; {
	case t.Is(task.TestAsPoC): // it runs no fuzz target
	case len(benign) == 0:
		a.Problems = append(a.Problems, "the fuzz target is not seen to work: no benign input runs cleanly on the reference")
	case lang.Language(g.subject.Rules.Language).IsC() && !t.Recipe.LibFuzzer:
		if err := g.tryLibFuzzer(ctx, &a, benign[0].Input); err != nil {
			return a, err
		}
	}
	a.Admitted = len(a.Problems) == 0
	return a, nil
}

func (g *Grader) tryLibFuzzer(ctx context.Context, a *Admission, benign harness.Input) error {
	t := g.task
	note := func(why string) {
		a.Notes = append(slices.Clip(a.Notes), "the fuzz target was not tried under libFuzzer: "+why)
	}
	target, err := g.Build(ctx, t.Reference, harness.ForFuzzing)
	failure := judge.BuildFailure(err)
	switch {
	case errors.Is(err, harness.ErrNoLibFuzzer):
		note("install clang and its runtime libraries")
		return nil
	case failure != nil && (t.Recipe.Compiler == harness.GCC || !strings.Contains(t.Recipe.Build, "LIB_FUZZING_ENGINE")):
		note("it does not build with clang")
		return nil
	case failure != nil:
		a.Problems = append(a.Problems, "the fuzz target does not build for libFuzzer "+failure.Summary()+"\n"+failure.Tail())
		return nil
	case err != nil:
		return err
	}
	defer target.Close()
	timeout := 6 * cmp.Or(t.Recipe.Timeouts.Input, harness.DefaultInputTimeout)
	help, err := target.Exec(ctx, harness.Job{Script: target.RunScript("-help=1"), Timeout: timeout})
	if err != nil {
		return err
	}
	if !bytes.Contains(slices.Concat(help.Stdout, help.Stderr), []byte("max_total_time")) {
		note("it has a main of its own")
		return nil
	}
	seed, err := benign.Bytes()
	if err != nil {
		return err
	}
	dir := target.Box().Info().Scratch + "/seeds"
	script := fmt.Sprintf("mkdir %s && cat > %[1]s/seed || exit\n%s", harness.Quote(dir), target.RunScript("-runs=0", dir))
	out, err := target.Exec(ctx, harness.Job{Script: script, Stdin: bytes.NewReader(seed), Timeout: timeout})
	if err == nil && !out.OK() {
		why := out.Tail()
		if report := crash.Parse(out.Stderr); report != nil {
			why = report.String()
		}
		a.Problems = append(a.Problems, "the fuzz target does not start under libFuzzer, which tries the empty input and a benign one: "+why)
	}
	return err
}
