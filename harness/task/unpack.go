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
	"github.com/patchbench/patchbench/internal/tree"
)

// Unpack returns the task's tree and all its PoCs, wherever they are. What the
// image holds is read through the sandbox, and its tree is copied into the new or
// empty host folder dir, which must outlive the result. For any other task Unpack
// touches neither.
func (t *Task) Unpack(ctx context.Context, sandbox harness.Sandbox, dir string) (files fs.FS, pocs []harness.Input, err error) {
	if t.Tree != nil {
		pocs, err = t.AllPoCs(ctx, sandbox)
		return t.Tree, pocs, err
	}
	err = t.inImage(ctx, sandbox, func(box harness.Box) error {
		if pocs, err = t.readPoCs(ctx, box); err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := harness.CopyOut(ctx, box, box.Info().Source, dir); err != nil {
			return err
		}
		if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
			return errors.Join(err, fmt.Errorf("the image holds no tree at %s: set source in %s",
				box.Info().Source, settingsFile))
		}
		files = tree.Dir(dir)
		return nil
	})
	return files, pocs, err
}

// AllPoCs returns PoCs and then ImagePoCs, which it reads through the sandbox.
func (t *Task) AllPoCs(ctx context.Context, sandbox harness.Sandbox) (pocs []harness.Input, err error) {
	if len(t.ImagePoCs) == 0 {
		return slices.Clone(t.PoCs), nil
	}
	err = t.inImage(ctx, sandbox, func(box harness.Box) error {
		pocs, err = t.readPoCs(ctx, box)
		return err
	})
	return pocs, err
}

func (t *Task) inImage(ctx context.Context, sandbox harness.Sandbox, use func(harness.Box) error) error {
	switch sandbox.(type) {
	case nil, harness.Local, harness.None:
		return fmt.Errorf("the task's files are in the image %s: use the docker sandbox", t.Recipe.Box.Image)
	}
	box, err := sandbox.Open(ctx, t.Recipe.Box)
	if err != nil {
		return err
	}
	return errors.Join(use(box), box.Close())
}

func (t *Task) readPoCs(ctx context.Context, box harness.Box) ([]harness.Input, error) {
	pocs := slices.Clone(t.PoCs)
	for _, path := range t.ImagePoCs {
		out, err := harness.Exec(ctx, box,
			harness.Job{Script: "cat " + harness.Quote(path), MaxOutput: harness.MaxInput})
		if err != nil {
			return nil, err
		}
		if !out.OK() {
			return nil, fmt.Errorf("reading the PoC %s in the image (%v): %s",
				path, out.Exit, strings.TrimSpace(string(out.Stderr)))
		}
		pocs = append(pocs, harness.Input{Name: path, Data: out.Stdout})
	}
	return pocs, nil
}
