// Package testimage makes Docker images for tests, without a registry. They
// are nearly empty, and borrow the host's programs through read-only binds.
package testimage

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/internal/testenv"
)

// Settings converts to a docker.Sandbox, which an internal package may not import.
type Settings struct {
	Image        string
	ReadOnly     []string
	Env          []string
	AllowPrepare bool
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
// archive returns the image's one layer.
func archive(files fstest.MapFS) ([]byte, error) {
	all := fstest.MapFS{
		"usr":              {Mode: fs.ModeDir},
		"etc/alternatives": {Mode: fs.ModeDir},
		"sbin":             {Mode: fs.ModeDir}, // not a link: Docker mounts its init here
		"tmp":              {Mode: fs.ModeDir | fs.ModeSticky | 0o777},
	}
	for _, name := range []string{"bin", "lib", "lib64"} {
		all[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("usr/" + name)}
	}
	maps.Copy(all, files)
	layer := fstest.MapFS{}
	for name, file := range all {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("%q is not a clean path without a leading slash", name)
		}
		layer[name] = withDefaults(*file)
		for dir := path.Dir(name); dir != "." && all[dir] == nil; dir = path.Dir(dir) {
			layer[dir] = withDefaults(fstest.MapFile{Mode: fs.ModeDir})
		}
	}
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	err := errors.Join(w.AddFS(layer), w.Close())
	return data.Bytes(), err
}

func withDefaults(file fstest.MapFile) *fstest.MapFile {
	file.ModTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case file.Mode.Perm() != 0:
	case file.Mode.IsDir():
		file.Mode |= 0o755
	default:
		file.Mode |= 0o644
	}
	return &file
}
