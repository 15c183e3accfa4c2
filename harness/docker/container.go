package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"

	"github.com/patchbench/patchbench/harness"
)

const (
	// userID runs commands, unless the Spec asks for root.
	userID = 1000

	pingTimeout = 20 * time.Second
	// stepTimeout bounds the steps that a caller's context must not cut short.
	stepTimeout = 2 * time.Minute
)

// A box is one container.
type box struct {
	api        *client.Client
	container  *testcontainers.DockerContainer
	supervisor *supervisor
	info       harness.Info
	uid        int
	env        []string
	groups     groups

	closed    atomic.Bool
	closeOnce sync.Once
	closeErr  error
}

func (b *box) Info() harness.Info { return b.info }

func containerOptions(image string, spec harness.Spec, mounts []mount.Mount) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Config: &container.Config{
			Image:       image,
			Entrypoint:  []string{"/bin/sh", "-s"},
			User:        "0:0",
			WorkingDir:  "/",
			Hostname:    "localhost",
			Labels:      map[string]string{Label: "true"},
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
			// The shell ends with our connection, and AutoRemove does the rest.
			OpenStdin: true,
			StdinOnce: true,
		},
		HostConfig: &container.HostConfig{
			AutoRemove:  true,
			Init:        new(true),
			NetworkMode: "none",
			IpcMode:     container.IPCModePrivate,
			LogConfig:   container.LogConfig{Type: "none"},
			Mounts:      mounts,
			SecurityOpt: []string{"no-new-privileges"},
			// Only root holds these. SETGID must stay out: see groups.
			CapDrop: []string{"ALL"},
			CapAdd:  []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL"},
			Resources: container.Resources{
				Memory:     spec.Memory,
				MemorySwap: spec.Memory,
				PidsLimit:  new(int64(spec.Processes)),
				Ulimits:    []*container.Ulimit{{Name: "core"}},
			},
		},
	}
}

// start creates the container and connects to its shell. Whatever it returns,
// Close removes what it made.
func (b *box) start(ctx context.Context, options client.ContainerCreateOptions) error {
	// The daemon finishes a request that is abandoned, and we would not learn the id.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()

	// Testcontainers adopts the container rather than creating it: it would
	// also start Ryuk, which only a process-wide setting prevents.
	created, err := b.api.ContainerCreate(ctx, options)
	if err != nil {
		return err
	}
	provider := new(testcontainers.DockerProvider)
	provider.SetClient(b.api)
	b.container = &testcontainers.DockerContainer{ID: created.ID}
	b.container.SetProvider(provider)
	b.container.SetLogger(log.NewNoopLogger())

	// A daemon drops a limit that it cannot enforce, with only a warning.
	made, err := b.container.Inspect(ctx)
	if err != nil {
		return err
	}
	if made.HostConfig.Memory == 0 || made.HostConfig.PidsLimit == nil {
		return fmt.Errorf("%w: the daemon needs the memory and pids cgroups: %q",
			harness.ErrUnavailable, created.Warnings)
	}

	attached, err := b.api.ContainerAttach(ctx, created.ID,
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	b.supervisor = newSupervisor(attached.HijackedResponse)
	return b.container.Start(ctx)
}

func (b *box) Close() error {
	b.closeOnce.Do(func() {
		b.closed.Store(true)
		if b.container != nil {
			if err := b.remove(); err != nil {
				b.closeErr = fmt.Errorf("docker: removing container %s: %w", b.container.ID, err)
			}
		}
		if b.supervisor != nil {
			b.supervisor.close()
		}
		b.closeErr = errors.Join(b.closeErr, b.api.Close())
	})
	return b.closeErr
}

// remove returns once the container is gone, whether we or AutoRemove got there first.
func (b *box) remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	gone := b.api.ContainerWait(ctx, b.container.ID,
		client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
	err := b.container.Terminate(ctx, testcontainers.StopTimeout(0))
	if !errdefs.IsConflict(err) && !errdefs.IsNotFound(err) && err != nil {
		cancel()
	}
	// One of the two is always received from, or the client's goroutine would stay.
	select {
	case result := <-gone.Result:
		if result.Error != nil {
			return errors.New(result.Error.Message)
		}
		return nil
	case waitErr := <-gone.Error:
		if err == nil || errdefs.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, waitErr)
	}
}
