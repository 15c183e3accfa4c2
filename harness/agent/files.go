package agent

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// A file is a regular file or a symbolic link, while it is being visited.
type file struct {
	name    string
	mode    fs.FileMode // as in patch.Blob
	size    int64
	content io.Reader // of a symbolic link, its target; nil for a hard link to a file visited earlier
}

// A fileSource visits every file of a tree but those of git, and stops at the first error.
type fileSource func(ctx context.Context, visit func(file) error) error

func linkFile(name, target string) file {
	return file{name: name, mode: fs.ModeSymlink, size: int64(len(target)), content: strings.NewReader(target)}
}

func blobMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

func filesOfTree(tree fs.FS) fileSource {
	return func(ctx context.Context, visit func(file) error) error {
		return fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
			skipped := !fs.ValidPath(name) || path.Base(name) == ".git"
			switch {
			case err != nil || ctx.Err() != nil:
				return cmp.Or(err, ctx.Err())
			case skipped && d.IsDir():
				return fs.SkipDir
			case skipped:
				return nil
			}
			return visitEntry(tree, name, d, visit)
		})
	}
}

func visitEntry(tree fs.FS, name string, d fs.DirEntry, visit func(file) error) error {
	if d.Type() == fs.ModeSymlink {
		target, err := fs.ReadLink(tree, name)
		if err != nil {
			return err
		}
		return visit(linkFile(name, target))
	}
	if !d.Type().IsRegular() {
		return nil
	}
	f, err := tree.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return visit(file{name: name, mode: blobMode(info.Mode()), size: info.Size(), content: f})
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
	return func(ctx context.Context, visit func(file) error) error {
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

func visitArchive(r *tar.Reader, visit func(file) error) error {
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
			err = visit(file{name: name, mode: blobMode(h.FileInfo().Mode()), size: h.Size, content: r})
		case tar.TypeSymlink:
			err = visit(linkFile(name, h.Linkname))
		case tar.TypeLink:
			err = visit(file{name: name})
		}
		if err != nil {
			return err
		}
	}
}
