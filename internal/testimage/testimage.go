// Package testimage makes Docker images for tests, without a registry. They
// are nearly empty, and borrow the host's programs through read-only binds.
package testimage

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/internal/testenv"
)

// Settings converts to a docker.Sandbox, which an internal package may not import.
type Settings struct {
	Image    string
	ReadOnly []string
	Env      []string
}

// Sandbox describes a sandbox that offers the programs in the host's /usr. It
// skips the test unless DOCKER_HOST names a daemon that answers: tests leave
// images behind, so they use no daemon that they were not given.
func Sandbox(tb testing.TB) Settings {
	tb.Helper()
	return With(tb, nil)
}

// With is like [Sandbox], but the image also holds files, owned by root and
// named from / without the slash. A file's mode defaults to 0644 and a
// folder's to 0755. Each change is a Dockerfile line, such as "ENV A=b".
func With(tb testing.TB, files fstest.MapFS, changes ...string) Settings {
	tb.Helper()
	api := Client(tb)
	layer, err := archive(files)
	if err != nil {
		tb.Fatal(err)
	}
	name := fmt.Sprintf("patchbench-test:%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %s", changes, layer)))
	id, err := ensure(tb.Context(), api, name, layer, changes)
	if err != nil {
		tb.Fatalf("making image %s: %v", name, err)
	}
	s := Settings{Image: id}
	for _, dir := range []string{"/usr", "/etc/alternatives"} {
		if _, err := os.Stat(dir); err == nil {
			s.ReadOnly = append(s.ReadOnly, dir)
		}
	}
	return s
}

// Client returns a client of the daemon, or skips the test as [Sandbox] does.
func Client(tb testing.TB) *client.Client {
	tb.Helper()
	if runtime.GOOS != "linux" || os.Getenv(client.EnvOverrideHost) == "" {
		testenv.Missing(tb, "Linux and a Docker daemon named by DOCKER_HOST (see .ci/dockerd)")
	}
	api, err := client.New(client.FromEnv)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { api.Close() })
	ctx, cancel := context.WithTimeout(tb.Context(), 30*time.Second)
	defer cancel()
	if _, err := api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		testenv.Missing(tb, fmt.Sprintf("a Docker daemon (%v)", err))
	}
	return api
}

// ensure imports an image unless it is there, and returns its id. Processes
// that race here move the name, but every id they return stays valid.
func ensure(ctx context.Context, api *client.Client, name string, layer []byte, changes []string) (string, error) {
	if image, err := api.ImageInspect(ctx, name); err == nil {
		return image.ID, nil
	}
	source := client.ImageImportSource{Source: bytes.NewReader(layer), SourceName: "-"}
	progress, err := api.ImageImport(ctx, source, name, client.ImageImportOptions{Changes: changes})
	if err != nil {
		return "", err
	}
	defer progress.Close()
	messages, err := io.ReadAll(progress)
	if err != nil {
		return "", err
	}
	image, err := api.ImageInspect(ctx, name)
	if err != nil {
		return "", fmt.Errorf("%w; the import said: %s", err, messages)
	}
	return image.ID, nil
}

// archive returns the image's one layer.
func archive(files fstest.MapFS) ([]byte, error) {
	tree := fstest.MapFS{
		"usr":              {Mode: fs.ModeDir},
		"etc/alternatives": {Mode: fs.ModeDir},
		"sbin":             {Mode: fs.ModeDir}, // not a link: Docker mounts its init here
		"tmp":              {Mode: fs.ModeDir | fs.ModeSticky | 0o777},
	}
	for _, name := range []string{"bin", "lib", "lib64"} {
		tree[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("usr/" + name)}
	}
	for name, file := range files {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("%q is not a clean path without a leading slash", name)
		}
		tree[name] = file
	}

	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return add(w, name, entry, tree[name])
	})
	if err == nil {
		err = w.Close()
	}
	return layer.Bytes(), err
}

// add writes one entry. The file is nil for a folder that is only implied.
func add(w *tar.Writer, name string, entry fs.DirEntry, file *fstest.MapFile) error {
	if file == nil {
		file = new(fstest.MapFile)
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header, err := tar.FileInfoHeader(info, string(file.Data))
	if err != nil {
		return err
	}
	header.Name, header.ModTime = name, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	if file.Mode.Perm() == 0 {
		header.Mode = 0o644
		if entry.IsDir() {
			header.Mode = 0o755
		}
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(file.Data[:header.Size])
	return err
}
