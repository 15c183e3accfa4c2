package validate

import (
	"cmp"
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

// Built says which way a patch was built. That depends on the cache, and has no bearing on the rest of a verdict.
type Built struct {
	// Incremental says that the build took over work from that of the unpatched tree.
	Incremental bool `json:"incremental"`
	// Detail says what it took over, or why nothing.
	Detail string `json:"detail"`
}

func (g *grading) howBuilt(target *harness.Target) *Built {
	share, whyNone := target.Skipped()
	switch {
	case g.opts.Clean:
		return &Built{false, "a clean build was asked for"}
	case g.task.Incremental:
		return &Built{true, "from the built tree, as the task allows"}
	case g.task.Recipe.Language == "go":
		return &Built{true, "with Go's build cache of the unpatched tree"}
	case g.oracle.NoSkipping:
		return &Built{false, "the reference does worse when commands are skipped"}
	case share > 0:
		return &Built{true, "the commands that the patch does not reach were skipped"}
	}
	return &Built{false, cmp.Or(whyNone, "the patch reaches every command")}
}

// buildHint points to dropped edits that could explain a failure to build.
func (e Edit) buildHint() string {
	dropped := e.kept.DroppedBuildFiles()
	if len(dropped) == 0 {
		return ""
	}
	return "; this may be why: edits to build files were dropped (" + strings.Join(dropped, ", ") + ")"
}
