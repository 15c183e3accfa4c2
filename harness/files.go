package harness

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/shell"
	"github.com/patchbench/patchbench/internal/tree"
)

// Files enter and leave a box through its own tar, so the host never follows a
// link that code in the box has made.

// An Edit replaces, creates or removes one file of a tree.
type Edit struct {
	Path   string      // slash-separated, from the root of the tree
	Data   []byte      // the content, or the target of a link
	Mode   fs.FileMode // only the execute bit and fs.ModeSymlink matter
	Remove bool
}

// treeTime is the date of every file of a tree, so that make regenerates nothing
// for the order in which files were checked out.
var treeTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// tarIn returns a script that runs tar in a folder, making that first.
func tarIn(dir, args string) string {
	return fmt.Sprintf("mkdir -p %s && tar -C %[1]s %s", Quote(dir), args)
}

// CopyIn copies trees into the folder dir of a box, each over the one before.
// It keeps links and execute bits, and leaves out .git and nil trees.
func CopyIn(ctx context.Context, box Box, dir string, trees ...fs.FS) error {
	return sendArchive(ctx, box, tarIn(dir, "-xof -"), func(w *tar.Writer) error {
		for _, files := range trees {
			if err := tree.Walk(files, func(f tree.File) error { return archiveFile(w, f) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// applyEdits changes the box's tree. It dates all edited files at one instant, now,
// so that make regenerates none of them from another.
func applyEdits(ctx context.Context, box Box, edits []Edit) error {
	var removed, written []string
	for _, e := range edits {
		switch {
		case !tree.ValidPath(e.Path):
			return fmt.Errorf("editing %q: not a path inside the tree", e.Path)
		case e.Remove:
			removed = append(removed, e.Path)
		default:
			written = append(written, e.Path)
		}
	}
	if err := runOnFiles(ctx, box, "rm -f", removed); err != nil || len(written) == 0 {
		return err
	}
	err := sendArchive(ctx, box, "tar -xmof -", func(w *tar.Writer) error {
		for _, e := range edits {
			if e.Remove {
				continue
			}
			if err := archiveFile(w, tree.NewFile(e.Path, e.Mode, e.Data)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return runOnFiles(ctx, box, "touch -ch -r "+Quote("./"+written[0]), written[1:])
}

// runOnFiles runs a command with any number of file names as its arguments.
func runOnFiles(ctx context.Context, box Box, command string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var script strings.Builder
	for some := range slices.Chunk(names, 200) {
		fmt.Fprintln(&script, command, "--", shell.Join(some))
	}
	return mustRun(ctx, box, "editing files", Command{Script: "sh -e", Stdin: strings.NewReader(script.String())})
}

func sendArchive(ctx context.Context, box Box, script string, fill func(*tar.Writer) error) error {
	r, w := io.Pipe()
	filled := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(w)
		err := fill(archive)
		if err == nil {
			err = archive.Close()
		}
		w.CloseWithError(err)
		filled <- err
	}()
	err := mustRun(ctx, box, "copying files into the sandbox", Command{Script: script, Stdin: r})
	r.Close()
	if fillErr := <-filled; fillErr != nil && !errors.Is(fillErr, io.ErrClosedPipe) {
		return fmt.Errorf("copying files into the sandbox: %w", fillErr)
	}
	return err
}

// archiveFile adds a file, a folder or a link to an archive, and passes over anything else.
func archiveFile(w *tar.Writer, f tree.File) (err error) {
	header := &tar.Header{Name: f.Name, ModTime: treeTime}
	switch {
	case f.Mode.IsRegular():
		header.Typeflag, header.Mode, header.Size = tar.TypeReg, int64(f.Mode), f.Size
		if err = w.WriteHeader(header); err == nil {
			_, err = io.Copy(w, f.Content)
		}
	case f.Mode.IsDir() && f.Name != ".":
		header.Typeflag, header.Mode = tar.TypeDir, 0o755
		err = w.WriteHeader(header)
	case f.Mode == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = f.Target(); err == nil {
			err = w.WriteHeader(header)
		}
	}
	return err
}

// CopyOut copies the folder dir of a box into the existing host folder hostDir,
// without .git. It writes nothing outside hostDir, whatever links the box holds;
// but links are copied as they are, so read the result through [os.Root].
func CopyOut(ctx context.Context, box Box, dir, hostDir string) error {
	root, err := os.OpenRoot(hostDir)
	if err != nil {
		return err
	}
	defer root.Close()
	r, w := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unpacked := make(chan error, 1)
	go func() {
		err := unpack(tar.NewReader(r), root)
		if err != nil {
			cancel()
		}
		_, _ = io.Copy(io.Discard, r) // the archive's padding
		unpacked <- err
	}()
	script := "tar -cf - --exclude=.git -C " + Quote(dir) + " ."
	err = mustRun(ctx, box, "copying "+dir+" out of the sandbox", Command{Script: script, Stdout: w})
	w.Close()
	if unpackErr := <-unpacked; unpackErr != nil && (err == nil || !errors.Is(unpackErr, io.ErrUnexpectedEOF)) {
		return fmt.Errorf("copying %s out of the sandbox: %w", dir, unpackErr)
	}
	return err
}

func unpack(r *tar.Reader, root *os.Root) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Clean(h.Name)
		switch h.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o755)
		case tar.TypeSymlink:
			err = root.Symlink(h.Linkname, name)
		case tar.TypeLink:
			err = root.Link(path.Clean(h.Linkname), name)
		case tar.TypeReg:
			var f *os.File
			f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, tree.PlainMode(h.FileInfo().Mode()))
			if err == nil {
				_, err = io.Copy(f, r)
				err = errors.Join(err, f.Close())
			}
		}
		if err != nil {
			return err
		}
	}
}
