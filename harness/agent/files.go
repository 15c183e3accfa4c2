package agent

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/tree"
)

// A fileSource visits every regular file and symbolic link of a tree but those of git, and stops
// at the first error. A hard link to a file that was visited earlier may come without content.
type fileSource func(ctx context.Context, visit func(tree.File) error) error

func filesOfTree(fsys fs.FS) fileSource {
	return func(ctx context.Context, visit func(tree.File) error) error {
		return tree.Walk(fsys, func(f tree.File) error {
			if f.Content == nil || ctx.Err() != nil {
				return ctx.Err()
			}
			return visit(f)
		})
	}
}

// archiveTimeout bounds the reading of a tree that an agent may have made vast.
const archiveTimeout = 15 * time.Minute

// filesOfBox reads the tree of a box. Nothing is written on the host.
func filesOfBox(box harness.Box) fileSource {
	// Status 1 says that a file changed meanwhile, as it may while the agent works.
	return filesOfArchive(box, `find . ! -type l \( -type d ! -perm -500 -o ! -perm -400 \) -exec chmod u+rX {} \;
TAR_OPTIONS=--hard-dereference tar -cf - --exclude=.git .; [ $? -le 1 ]`)
}

// filesOfArchive reads the tar archive that a script prints.
func filesOfArchive(box harness.Box, script string) fileSource {
	return func(ctx context.Context, visit func(tree.File) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		r, w := io.Pipe()
		visited := make(chan error, 1)
		go func() {
			err := visitArchive(tar.NewReader(r), visit)
			if err != nil {
				cancel()
			}
			_, _ = io.Copy(io.Discard, r) // the archive's padding
			visited <- err
		}()
		out, err := harness.Exec(ctx, box, harness.Job{Script: script, Stdout: w, Timeout: archiveTimeout})
		w.Close()
		if err == nil && !out.OK() {
			err = fmt.Errorf("reading files in the sandbox (%v): %s", out.Exit, out.Tail())
		}
		if visitErr := <-visited; visitErr != nil && (err == nil || !errors.Is(visitErr, io.ErrUnexpectedEOF)) {
			return visitErr
		}
		return err
	}
}

func visitArchive(r *tar.Reader, visit func(tree.File) error) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Clean(h.Name)
		switch h.Typeflag {
		case tar.TypeReg:
			err = visit(tree.File{Name: name, Mode: tree.PlainMode(h.FileInfo().Mode()), Size: h.Size, Content: r})
		case tar.TypeSymlink:
			err = visit(tree.NewFile(name, fs.ModeSymlink, []byte(h.Linkname)))
		case tar.TypeLink:
			err = visit(tree.File{Name: name})
		}
		if err != nil {
			return err
		}
	}
}
