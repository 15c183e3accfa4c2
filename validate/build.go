package validate

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
)

// CheckBuild builds src with the edit made. The target is nil unless the check
// passes; the caller must close it. A build that runs out of time is tried once more.
func CheckBuild(ctx context.Context, builder *harness.Builder, src harness.Source, edit Edit) (*harness.Target, Check) {
	src.Edits = append(boxEdits(edit.kept.Changes), src.Edits...)
	target, err := builder.Build(ctx, src, harness.ForReplay)
	if failure, ok := errors.AsType[*harness.BuildError](err); ok && failure.Limit == harness.TimeLimit {
		target, err = builder.Build(ctx, src, harness.ForReplay)
	}
	failure, failed := errors.AsType[*harness.BuildError](err)
	switch {
	case failed:
		return nil, BuildCheck.result(Fail, "the build failed (%v)%s%s", failure.Exit, firstError(failure.Output), edit.buildHint()).with(failure.Tail())
	case err != nil:
		return nil, BuildCheck.errored(err)
	}
	return target, Check{Name: BuildCheck, Status: Pass}
}

// buildHint points to dropped edits that could explain a failure to build.
func (e Edit) buildHint() string {
	dropped := e.kept.DroppedBuildFiles()
	if len(dropped) == 0 {
		return ""
	}
	return "; this may be why: edits to build files were dropped (" + strings.Join(dropped, ", ") + ")"
}

var errorLine = regexp.MustCompile(`(?m)^.*(\berror(\[\w+\])?: |undefined reference|\.go:\d+:\d+: ).*$`)

// firstError returns a colon and the compiler's first complaint, if there is one.
func firstError(out harness.Output) string {
	for _, log := range [][]byte{out.Stderr, out.Stdout} {
		if line := errorLine.Find(log); line != nil {
			return ": " + strings.ToValidUTF8(strings.TrimSpace(string(line[:min(len(line), 200)])), "\uFFFD")
		}
	}
	return ""
}

func boxEdits(changes []patch.Change) []harness.Edit {
	edits := make([]harness.Edit, len(changes))
	for i, c := range changes {
		edits[i] = harness.Edit{Path: c.Path, Remove: c.New == nil}
		if c.New != nil {
			edits[i].Data, edits[i].Mode = c.New.Data, c.New.Mode
		}
	}
	return edits
}
