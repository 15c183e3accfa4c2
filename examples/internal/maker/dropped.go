package maker

import (
	"context"
	"errors"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/validate"
)

// dropTestsThatNeedFix leaves out the fix's tests if the recipe's build compiles them, and cannot without the fix.
// They ask for the reference's own names, so no patch could be held to them.
func (j *job) dropTestsThatNeedFix(ctx context.Context, t task.Task) error {
	tests, err := j.parts.Diff(curate.Test)
	if err != nil || len(tests) == 0 || !j.hasPoC || t.Recipe.Language == "go" { // its build never compiles tests
		return err
	}
	t.Tree = j.parts.Without(curate.Source)
	grader := validate.NewGrader(&t, j.grading())
	defer grader.Close()
	target, err := grader.Build(ctx, nil, harness.ForReplay)
	if err == nil {
		return target.Close()
	} else if errors.As(err, new(*harness.BuildError)) {
		j.droppedTests = tests
		j.parts, err = j.parts.WithoutTests()
	}
	return err
}

// withoutDroppedTests takes them out of the diff that the search for a newer tree has carried them in.
func (j *job) withoutDroppedTests(r *transplant.Result) ([]byte, error) {
	if j.droppedTests == nil {
		return r.Diff, nil
	}
	j.Note("the fix's tests do not build without it, and are in neither the tree nor the developer's tests")
	carried, err := curate.Split(r.Vulnerable, r.Diff, j.Recipe.Language)
	if err != nil {
		return nil, err
	}
	return carried.Diff(curate.Source)
}
