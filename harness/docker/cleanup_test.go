package docker_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/internal/testimage"
)

// ownImage returns a sandbox whose image only this test uses, and a list of its containers.
func ownImage(t testing.TB) (docker.Sandbox, func() []container.Summary) {
	s := docker.Sandbox(testimage.With(t, fstest.MapFS{rand.Text(): {}}, "VOLUME /data"))
	api := testimage.Client(t)
	t.Cleanup(func() {
		if _, err := api.ImageRemove(context.Background(), s.Image, client.ImageRemoveOptions{}); err != nil {
			t.Error(err)
		}
	})
	return s, func() []container.Summary {
		filters := client.Filters{}.Add("label", docker.Label).Add("ancestor", s.Image)
		list, err := api.ContainerList(t.Context(), client.ContainerListOptions{All: true, Filters: filters})
		if err != nil {
			t.Fatal(err)
		}
		return list.Items
	}
}

func TestNothingLeft(t *testing.T) {
	t.Parallel()
	s, containers := ownImage(t)
	b := open(t, s, harness.Spec{})
	all := containers()
	if len(all) != 1 {
		t.Fatalf("an open box has %d containers", len(all))
	}
	volume := all[0].Mounts[slices.IndexFunc(all[0].Mounts, func(m container.MountPoint) bool { return m.Destination == "/data" })].Name
	if err := b.Close(); err != nil || len(containers()) != 0 {
		t.Errorf("Close: %v, leaving %d containers", err, len(containers()))
	}
	if _, err := testimage.Client(t).VolumeInspect(t.Context(), volume, client.VolumeInspectOptions{}); !errdefs.IsNotFound(err) {
		t.Errorf("the image's volume is left (%v)", err)
	}

	for _, tc := range []struct {
		sandbox docker.Sandbox
		spec    harness.Spec
		want    string
	}{
		{s, harness.Spec{Image: "patchbench-absent"}, "docker pull patchbench-absent"},
		{s, harness.Spec{Source: "/usr/absent"}, "Read-only file system"},
		{docker.Sandbox{Image: s.Image}, harness.Spec{}, "must hold /bin/sh"},
	} {
		_, err := tc.sandbox.Open(t.Context(), tc.spec)
		if err == nil || !strings.Contains(err.Error(), tc.want) || len(containers()) != 0 {
			t.Errorf("Open(%+v): %v, leaving %d containers; want %q", tc.spec, err, len(containers()), tc.want)
		}
	}

	for _, delay := range []time.Duration{time.Millisecond, 100 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		b, err := s.Open(ctx, harness.Spec{})
		cancel()
		if err == nil {
			err = b.Close()
		}
		if err != nil && !errors.Is(err, context.DeadlineExceeded) || len(containers()) != 0 {
			t.Errorf("Open cancelled after %v: %v, leaving %d containers", delay, err, len(containers()))
		}
	}
}

func TestKilledOwner(t *testing.T) {
	const variable = "PATCHBENCH_OWNER_IMAGE"
	if image := os.Getenv(variable); image != "" {
		b := open(t, docker.Sandbox(testimage.Sandbox(t)), harness.Spec{Image: image})
		exit, err := b.Run(t.Context(), harness.Command{Script: "echo running; sleep 300", Stdout: os.Stdout})
		t.Fatalf("not killed: %+v, %v", exit, err)
	}

	t.Parallel()
	s, containers := ownImage(t)
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledOwner$")
	owner.Env = append(os.Environ(), variable+"="+s.Image)
	stdout, err := owner.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	before := len(containers())
	if err := owner.Process.Kill(); err != nil || owner.Wait() == nil || line != "running\n" || before != 1 {
		t.Fatalf("the owner printed %q and had %d containers; killing it: %v", line, before, err)
	}
	for deadline := time.Now().Add(time.Minute); len(containers()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the container outlived its owner")
		}
	}
}
