// Package taskpocs gets a task's PoCs for the example programs that fuzz from them.
package taskpocs

import (
	"context"
	"embed"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// Of returns all the PoCs of t, those inside its image too.
func Of(ctx context.Context, t *task.Task, sandbox harness.Sandbox) ([]harness.Input, error) {
	stub := *t
	stub.Tree = embed.FS{} // so that the image's tree is not copied out
	_, pocs, err := stub.Unpack(ctx, sandbox, "")
	return pocs, err
}
