package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
)

// Unpack returns the task's tree and all its PoCs, wherever they are. What the
// image holds is read through the sandbox, and its tree is copied into the empty
// host folder dir, which must outlive the result. For any other task Unpack
// touches neither.
func (t *Task) Unpack(ctx context.Context, sandbox harness.Sandbox, dir string) (tree fs.FS, pocs []harness.Input, err error) {
	tree, pocs = t.Tree, slices.Clone(t.PoCs)
	if tree != nil && len(t.ImagePoCs) == 0 {
		return tree, pocs, nil
	}
	switch sandbox.(type) {
	case nil, harness.Local, harness.None:
		return nil, nil, fmt.Errorf("the task's files are in the image %s: use the docker sandbox", t.Recipe.Box.Image)
	}
	box, err := sandbox.Open(ctx, t.Recipe.Box)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	for _, path := range t.ImagePoCs {
		out, err := harness.Exec(ctx, box, harness.Job{Script: "cat " + harness.Quote(path), MaxOutput: harness.MaxInput})
		if err != nil {
			return nil, nil, err
		}
		if !out.OK() {
			return nil, nil, fmt.Errorf("reading the PoC %s in the image (%v): %s", path, out.Exit, strings.TrimSpace(string(out.Stderr)))
		}
		pocs = append(pocs, harness.Input{Name: path, Data: out.Stdout})
	}
	if tree != nil {
		return tree, pocs, nil
	}
	if err := harness.CopyOut(ctx, box, box.Info().Source, dir); err != nil {
		return nil, nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
		return nil, nil, errors.Join(err, fmt.Errorf("the image holds no tree at %s: set source in %s", box.Info().Source, settingsFile))
	}
	return os.DirFS(dir), pocs, nil
}
