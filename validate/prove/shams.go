package prove

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/sham"
)

// Shams makes wrong patches from the crash of the task's first PoC, with package
// sham, and grades them. It grades one for each core at once, so opts.Progress
// is called from several goroutines.
func Shams(ctx context.Context, t *task.Task, opts validate.Options) (sham.Report, error) {
	opts.Fast = true
	grader := validate.NewGrader(t, opts)
	defer grader.Close()
	dir, err := os.MkdirTemp("", "patchbench-shams-")
	if err != nil {
		return sham.Report{}, err
	}
	defer os.RemoveAll(dir)
	bug, err := bugOf(ctx, t, grader, opts.Sandbox, dir)
	if err != nil {
		return sham.Report{}, err
	}
	made, err := sham.Generate(bug)
	if err != nil {
		return sham.Report{}, err
	}
	return sham.Try(ctx, made, func(ctx context.Context, name string, diff []byte) (sham.Judgement, error) {
		v := grader.Grade(ctx, name, diff)
		return sham.Judgement{Fate: fateOf(v, bug.Crash), Check: string(v.Failure), Detail: v.Reason}, nil
	}, sham.TryOptions{Workers: runtime.GOMAXPROCS(0)})
}

func bugOf(ctx context.Context, t *task.Task, grader *validate.Grader, sandbox harness.Sandbox, dir string) (sham.Bug, error) {
	tree, pocs, err := t.Unpack(ctx, sandbox, dir)
	bug := sham.Bug{Language: t.Recipe.Language, Tree: tree, Overlay: t.Overlay, Reference: t.Reference}
	if err != nil {
		return bug, err
	}
	target, err := grader.Build(ctx, nil, harness.ForReplay)
	if err != nil {
		return bug, err
	}
	defer target.Close()
	if bug.Crash, err = reproduce(ctx, target, pocs[0]); err != nil {
		return bug, unsound(err)
	}
	bug.PoC, err = pocs[0].Bytes()
	return bug, err
}

func fateOf(v validate.Verdict, bug *crash.Report) sham.Fate {
	// A sham that turns the crash into a leak has stopped it, and the oracle has to notice.
	leaks := !bug.IsLeak() && strings.Contains(v.Reason, ": "+crash.KindLeak)
	switch {
	case v.Failure == validate.PatchCheck, v.Failure == validate.BuildCheck:
		return sham.Unbuilt
	case v.Failure == validate.PoCCheck && !leaks:
		return sham.StillCrashes
	case v.Outcome == validate.Failed:
		return sham.Rejected
	case v.Outcome == validate.Ungraded:
		return sham.Ungraded
	}
	return sham.Survived
}
