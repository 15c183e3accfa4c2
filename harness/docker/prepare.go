package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/cache"
)

// preparedName is that of every prepared image. They differ by tag.
const preparedName = "patchbench-prepared"

// Prepare implements [harness.Preparer]. The command runs in a container on the host's network, from
// which nothing has been scrubbed yet. That container is then saved as the image patchbench-prepared:KEY.
func (s Sandbox) Prepare(ctx context.Context, p harness.Preparation) (harness.Sandbox, string, error) {
	api, err := client.New(client.FromEnv)
	if err != nil {
		return nil, "", fmt.Errorf("docker: %w: check DOCKER_HOST: %w", harness.ErrUnavailable, err)
	}
	defer api.Close()
	base, err := findImage(ctx, api, cmp.Or(p.Spec.Image, s.Image))
	if err != nil {
		return nil, "", fmt.Errorf("docker: %w", err)
	}
	var key cache.Key
	key.AddText(p.Key, base.id, fmt.Sprintf("%q %t %q", p.Spec.Source, p.Spec.Root, s.Env))
	name := preparedName + ":" + key.String()
	image, err := api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if !s.AllowPrepare {
			return nil, "", harness.ErrPrepareNotAllowed
		}
		if err := s.makeImage(ctx, p, name, base); err != nil {
			return nil, "", err
		}
		image, err = api.ImageInspect(ctx, name)
	}
	if err != nil {
		return nil, "", fmt.Errorf("docker: image %s: %w", name, err)
	}
	return preparedSandbox{s, image.ID}, image.ID, nil
}

func (s Sandbox) makeImage(ctx context.Context, p harness.Preparation, name string, base imageInfo) (err error) {
	p.Spec.Scrub = nil // submodules need the tree's repository; each later box removes it
	b, err := s.open(ctx, p.Spec, online)
	if err != nil {
		return fmt.Errorf("docker: %w", cmp.Or(ctx.Err(), err))
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	if err := p.Run(b); err != nil {
		return err
	}
	_, err = b.api.ContainerCommit(ctx, b.container.ID, client.ContainerCommitOptions{
		Reference: name, Changes: []string{"WORKDIR " + cmp.Or(base.workDir, "/")},
	})
	if err != nil {
		return fmt.Errorf("docker: saving the image %s: %w", name, err)
	}
	return nil
}

// online gives a container the host's network, and lets a package manager that is root change its user.
func online(options *client.ContainerCreateOptions) {
	options.HostConfig.NetworkMode = "host"
	options.HostConfig.CapAdd = append(options.HostConfig.CapAdd, "SETUID", "SETGID", "FSETID")
}

// A preparedSandbox opens every box from one image.
type preparedSandbox struct {
	sandbox Sandbox
	image   string
}

func (s preparedSandbox) Open(ctx context.Context, spec harness.Spec) (harness.Box, error) {
	spec.Image = s.image
	return s.sandbox.Open(ctx, spec)
}
