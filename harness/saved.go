package harness

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/patchbench/patchbench/internal/cache"
)

// A savedFolder is a folder of a box, and the host file that keeps it as an archive which only a box unpacks.
type savedFolder struct {
	dir, file string
	touch     bool // date the files when they are restored
}

// in returns s with its file in the host folder dir.
func (s savedFolder) in(dir string) savedFolder {
	s.file = filepath.Join(dir, s.file)
	return s
}

// goCache is Go's build cache, from which Go removes what it has not used for five days.
func goCache(box Info) savedFolder {
	return savedFolder{dir: box.cacheDir(), file: "cache.tar", touch: true}
}

// builtTree is the tree and $OUT. A built tree holds absolute paths, so its
// files are named for them and serve only a box that has the same.
func builtTree(box Info) (source, out savedFolder) {
	var key cache.Key
	key.AddText(box.Source, box.Out)
	source = savedFolder{dir: box.Source, file: key.String() + "-src.tar"}
	return source, savedFolder{dir: box.Out, file: key.String() + "-out.tar"}
}

// Save writes what later builds can start from into the host folder dir: Go's
// build cache, and with tree set the built tree, which is only sound for a build
// that tracks its dependencies. Whoever starts from it can read all of it.
func (t *Target) Save(ctx context.Context, dir string, tree bool) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var folders []savedFolder
	if t.recipe.Language == "go" {
		folders = append(folders, goCache(t.box.Info()))
	}
	if source, out := builtTree(t.box.Info()); tree {
		folders = append(folders, source, out)
	}
	for _, s := range folders {
		if err := saveFolder(ctx, t.box, s.in(dir)); err != nil {
			return err
		}
	}
	return nil
}

// restoreSaved restores the folders from the host folder dir, if [Target.Save] wrote them there.
func restoreSaved(ctx context.Context, box Box, dir string, folders ...savedFolder) (found bool, err error) {
	// After the clock was set back, make would take saved files for newer than the edits.
	info, err := os.Stat(folders[0].in(dir).file)
	if dir == "" || err != nil || info.ModTime().After(time.Now()) {
		return false, nil
	}
	for _, s := range folders {
		if err := restoreFolder(ctx, box, s.in(dir)); err != nil {
			return false, err
		}
	}
	return true, nil
}

func saveFolder(ctx context.Context, box Box, s savedFolder) error {
	f, err := os.Create(s.file)
	if err != nil {
		return err
	}
	out := &firstErrorWriter{w: f}
	err = mustRun(ctx, box, "saving "+s.dir, Command{Script: tarIn(s.dir, "-cf - ."), Stdout: out})
	return errors.Join(out.err, err, f.Close())
}

// A firstErrorWriter keeps a write error for later, so that the command is still drained.
type firstErrorWriter struct {
	w   io.Writer
	err error
}

func (f *firstErrorWriter) Write(p []byte) (int, error) {
	if f.err == nil {
		_, f.err = f.w.Write(p)
	}
	return len(p), nil
}

func restoreFolder(ctx context.Context, box Box, s savedFolder) error {
	f, err := os.Open(s.file)
	if err != nil {
		return err
	}
	defer f.Close()
	args := "-xof -"
	if s.touch {
		args = "-xmof -"
	}
	return mustRun(ctx, box, "restoring "+s.dir, Command{Script: tarIn(s.dir, args), Stdin: f})
}
