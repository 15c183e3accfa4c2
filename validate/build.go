package validate

import (
	"context"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// CheckBuild builds src with the edit made. The target is nil unless the check
// passes; the caller must close it.
func CheckBuild(ctx context.Context, builder *harness.Builder, src harness.Source, edit Edit) (*harness.Target, Check) {
	src.Edits = append(oracle.BoxEdits(edit.kept.Changes), src.Edits...)
	target, err := builder.Build(ctx, src, harness.ForReplay)
	if failure := judge.BuildFailure(err); failure != nil {
		return nil, BuildCheck.result(Fail, "the build failed %s%s", failure.Summary(), edit.buildHint()).with(failure.Tail())
	}
	if err != nil {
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
