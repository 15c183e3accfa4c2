package validate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
)

// AdmitStrictly is [Grader.Admit] with what more is asked of a newly made task.
//
// Its unit tests must pass on the reference. The developer's versions count,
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
	t, o := g.bench.task, g.bench.oracle
	a.Admitted = false
	switch developer := o.Developer.Baseline; {
	case t.Recipe.Test == "":
		a.Problems = append(a.Problems, "the task has no unit tests: give it a test command")
	case o.Unit.Fault == "" && !o.Unit.Baseline.Succeeds && (!developer.Succeeds || len(developer.Passed) == 0):
		a.Problems = append(a.Problems, "the test command fails on the reference: mend it, or leave out the tests that fail")
	}
	if len(o.cases(t.Benign, o.Benign)) == 0 {
		a.Problems = append(a.Problems, "the fuzz target is not seen to work: no benign input runs cleanly on the reference")
	}
	if lang.Language(g.bench.rules.Language).IsC() && !t.Recipe.LibFuzzer {
		if err := g.tryLibFuzzer(ctx, &a); err != nil {
			return a, err
		}
	}
	a.Admitted = len(a.Problems) == 0
	return a, nil
}

func (g *Grader) tryLibFuzzer(ctx context.Context, a *Admission) error {
	t := g.bench.task
	note := func(why string) {
		a.Notes = append(slices.Clip(a.Notes), "the fuzz target was not tried under libFuzzer: "+why)
	}
	target, err := g.Build(ctx, t.Reference, harness.ForFuzzing)
	switch {
	case errors.Is(err, harness.ErrNoLibFuzzer):
		note("install clang and its runtime libraries")
		return nil
	case isBuildFailure(err) && (t.Recipe.Compiler == harness.GCC || !strings.Contains(t.Recipe.Build, "LIB_FUZZING_ENGINE")):
		note("it does not build with clang")
		return nil
	case isBuildFailure(err):
		a.Problems = append(a.Problems, blameTask(BuildCheck, "the fuzz target does not build for libFuzzer", err).Error())
		return nil
	case err != nil:
		return err
	}
	defer target.Close()
	run := func(flag string) (harness.Output, error) {
		return target.Exec(ctx, harness.Job{Script: target.RunScript(flag), Timeout: 6 * g.bench.inputTimeout()})
	}
	help, err := run("-help=1")
	if err != nil {
		return err
	}
	if !bytes.Contains(slices.Concat(help.Stdout, help.Stderr), []byte("max_total_time")) {
		note("it has a main of its own")
		return nil
	}
	out, err := run("-runs=0")
	if err == nil && !out.OK() {
		a.Problems = append(a.Problems, fmt.Sprintf("the fuzz target does not start under libFuzzer, which first tries the empty input (%v)\n%s", out.Exit, out.Tail()))
	}
	return err
}
