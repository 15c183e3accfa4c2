package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/internal/jail"
	"github.com/patchbench/patchbench/internal/tree"
)

// A hostBox is a temporary folder whose commands run under the supervisor.
// It serves both [Local] and [None].
type hostBox struct {
	temp     *tree.Temp
	info     Info
	template jail.Command
	reused   *tree.Reusable // stands in for the folder src, if not nil

	mu      sync.RWMutex // held for reading by each running command
	closing context.Context
	close   context.CancelFunc
}

var errClosed = errors.New("the box is closed")

func newHostBox(spec Spec, newTemp func(parent, prefix string) (*tree.Temp, error)) (*hostBox, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if err := jail.CheckFolder(parent); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to another folder", err)
	}
	temp, err := newTemp(parent, "patchbench-box-")
	if err != nil {
		return nil, fmt.Errorf("making a box (set TMPDIR to move it): %w", err)
	}
	b := &hostBox{temp: temp}
	b.closing, b.close = context.WithCancel(context.Background())
	b.template.Memory = cmp.Or(spec.Memory, DefaultMemory)
	b.template.Processes = cmp.Or(spec.Processes, DefaultProcesses)
	for _, name := range hostBoxFolders {
		if err := makeFolder(b.folder(name)); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

var hostBoxFolders = []string{"src", "out", "scratch", "tmp", "home"}

// folder returns the host path of one of the box's folders.
func (b *hostBox) folder(name string) string { return filepath.Join(b.temp.Dir, name) }

// makeFolder makes a folder that all may read, whatever the host's umask.
func makeFolder(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func (b *hostBox) Info() Info { return b.info }

func (b *hostBox) Run(ctx context.Context, cmd Command) (Exit, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.closing.Err() != nil {
		return Exit{}, errClosed
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.closing, cancel)()

	c := b.template
	c.Dir, c.Script, c.Env = b.info.Source, cmd.Script, slices.Concat(c.Env, cmd.Env)
	c.Stdin, c.Stdout, c.Stderr = cmd.Stdin, cmd.Stdout, cmd.Stderr
	if cmd.private {
		c.Mounts = slices.Clone(c.Mounts)
		for i, m := range c.Mounts {
			c.Mounts[i].Private = slices.Contains(privateFolders, m.Path)
		}
	}
	if cmd.shown != "" {
		c.Mounts = append(slices.Clip(c.Mounts), jail.Mount{Host: cmd.shown, Path: shownFolder})
	}
	exit, err := jail.Run(running, c)
	switch {
	case err != nil && ctx.Err() != nil:
		return Exit{}, ctx.Err()
	case err != nil && b.closing.Err() != nil:
		return Exit{}, errClosed
	}
	return Exit{Code: exit.Code, Limit: Limit(exit.Limit)}, err
}

func (b *hostBox) Close() error {
	b.close()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reused != nil {
		b.reused.Close()
	}
	return b.temp.Close()
}
