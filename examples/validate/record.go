package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/prove"
)

func showRecord(ctx context.Context, t *task.Task, opts validate.Options, input, patch string) (int, error) {
	in := task.Input{Name: filepath.Base(input), FS: os.DirFS(filepath.Dir(input))}
	var diff []byte
	if patch != "" {
		var err error
		if diff, err = cli.ReadFile(patch, validate.MaxPatchSize); err != nil {
			return cli.Trouble, err
		}
	}
	observation, err := prove.Observe(ctx, t, opts, in, diff)
	if err != nil {
		return cli.Trouble, err
	}
	show(observation)
	if observation.Unobserved != "" {
		return cli.Trouble, nil
	}
	return cli.Success, nil
}
