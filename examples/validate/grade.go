package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/validate"
)

// gradePatches prints a verdict for each patch, in order: as they come, unless one may bear on another.
func gradePatches(ctx context.Context, grader *validate.Grader, taskID string, names []string, uncommitted []byte) (code int) {
	verdicts := make([]validate.Verdict, len(names))
	var together []validate.Candidate
	for i, name := range names {
		diff, err := uncommitted, error(nil)
		if flag.NArg() > 1 {
			diff, err = cli.ReadFile(name, validate.MaxPatchSize)
		}
		switch {
		case err != nil:
			verdicts[i] = validate.ErrorVerdict(taskID, name, err)
		case *rank || fuzzing.Wanted():
			together = append(together, validate.Candidate{Name: name, Diff: diff})
		default:
			verdicts[i] = grader.Grade(ctx, name, diff)
		}
		if !*rank && !fuzzing.Wanted() {
			code = max(code, report(verdicts[i]))
		}
	}
	if !*rank && !fuzzing.Wanted() {
		return code
	}
	graded := grader.GradeAll(ctx, together)
	for i, v := range verdicts {
		if v.Outcome == "" {
			verdicts[i], graded = graded[0], graded[1:]
		}
	}
	if *rank {
		validate.Rank(verdicts)
	}
	for _, v := range verdicts {
		code = max(code, report(v))
	}
	return code
}

// report prints a verdict, and returns the exit status that it calls for.
func report(v validate.Verdict) int {
	show(v)
	warn := func(text string) { fmt.Fprintln(os.Stderr, cli.Text("validate: "+v.Patch+": "+text)) }
	if f := v.Fuzzing; f != nil {
		for _, note := range f.Notes {
			warn(note)
		}
		warn(fmt.Sprintf("fuzzing with seed %d added %d crashing and %d benign inputs", fuzzing.Seed, f.Crashing, f.Benign))
	}
	if v.Outcome == validate.Ungraded {
		warn(v.Reason)
	}
	return map[validate.Outcome]int{validate.Failed: cli.Negative, validate.Ungraded: cli.Trouble}[v.Outcome]
}
