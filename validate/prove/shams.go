package prove

import (
	"context"
	"os"
	"runtime"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/sham"
)

// Shams makes wrong patches from the crash of the task's first PoC, with package
// sham, and grades them. It grades one for each core at once, so opts.Progress
// is called from several goroutines.
func Shams(ctx context.Context, t *task.Task, opts validate.Options) (sham.Report, error) {
	return Harden(ctx, t, opts, nil)
}

// A Search looks for inputs that tell patches from a task's reference, as corpus.Aim does.
type Search func(ctx context.Context, patches [][]byte) (crashing, benign []harness.Input, err error)

// Harden is [Shams], and then mends the gaps that they show. It gives search the
// shams that were not rejected, adds what that finds to t's corpora, and grades
// those shams again. A nil search finds nothing.
func Harden(ctx context.Context, t *task.Task, opts validate.Options, search Search) (sham.Report, error) {
	temp, err := tree.NewTemp(os.TempDir(), "patchbench-shams-")
	if err != nil {
		return sham.Report{}, err
	}
	defer temp.Close()
	bug, err := bugOf(ctx, t, opts, temp.Dir)
	if err != nil {
		return sham.Report{}, err
	}
	made, err := sham.Generate(bug)
	if err != nil {
		return sham.Report{}, err
	}
	report, err := gradeShams(ctx, t, opts, made, bug.Crash)
	if err != nil || search == nil {
		return report, err
	}

	var left []sham.Sham
	var patches [][]byte
	for _, r := range slices.Concat(report.With(sham.Survived), report.With(sham.Plausible)) {
		left = append(left, sham.Sham{Kind: r.Kind, Name: r.Name, AtCrash: r.AtCrash, Diffs: [][]byte{r.Diff}})
		patches = append(patches, r.Diff)
	}
	if len(left) == 0 {
		return report, nil
	}
	crashing, benign, err := search(ctx, patches)
	if err != nil || len(crashing)+len(benign) == 0 {
		return report, err
	}
	t.Crashing, t.Benign = withNew(t.Crashing, crashing), withNew(t.Benign, benign)
	again, err := gradeShams(ctx, t, opts, left, bug.Crash)
	for _, r := range again.Results {
		i := slices.IndexFunc(report.Results, func(old sham.Result) bool { return old.Name == r.Name })
		report.Results[i] = r
	}
	return report, err
}

// withNew returns the inputs, and those of more whose names are new.
func withNew(inputs, more []harness.Input) []harness.Input {
	all := slices.Clone(inputs)
	for _, in := range more {
		if !slices.ContainsFunc(all, func(old harness.Input) bool { return old.Name == in.Name }) {
			all = append(all, in)
		}
	}
	return all
}

func gradeShams(ctx context.Context, t *task.Task, opts validate.Options, shams []sham.Sham, bug *crash.Report) (sham.Report, error) {
	opts.Fast, opts.ShortPoCLimit = true, true // one that hangs on the PoC only gives way to its next variant
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	judge := func(ctx context.Context, name string, diff []byte) (sham.Judgement, error) {
		v := grader.Grade(ctx, name, diff)
		return sham.Judgement{Fate: fateOf(v, bug), Check: string(v.Failure), Detail: v.Reason}, nil
	}
	return sham.Try(ctx, shams, judge, sham.TryOptions{Workers: runtime.GOMAXPROCS(0)})
}

func bugOf(ctx context.Context, t *task.Task, opts validate.Options, dir string) (sham.Bug, error) {
	files, pocs, err := t.Unpack(ctx, opts.Sandbox, dir)
	bug := sham.Bug{Language: t.Recipe.Language, Tree: files, Overlay: t.Overlay, Reference: t.Reference}
	if err != nil {
		return bug, err
	}
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	target, err := grader.Build(ctx, nil, harness.ForReplay)
	if err != nil {
		return bug, err
	}
	defer target.Close()
	if bug.Crash, err = reproduce(ctx, t, target, pocs[0]); err != nil {
		return bug, blameTask(err)
	}
	bug.PoC, err = pocs[0].Bytes()
	return bug, err
}

func fateOf(v validate.Verdict, bug *crash.Report) sham.Fate {
	// A sham that turns the crash into a leak has stopped it, and the oracle has to notice.
	evidence := v.Check(validate.PoCCheck).Evidence
	leaks := !bug.IsLeak() && evidence != nil && evidence.Crash.IsLeak()
	switch {
	case v.Failure == validate.PatchCheck, v.Failure == validate.BuildCheck:
		return sham.Unbuilt
	case v.Failure == validate.PoCCheck && !leaks:
		return sham.StillCrashes
	case v.Outcome == validate.Failed:
		return sham.Rejected
	case v.Outcome == validate.Ungraded:
		return sham.Ungraded
	case v.Outcome == validate.Plausible:
		return sham.Plausible
	}
	return sham.Survived
}
