// Package docker is a [harness.Sandbox] whose boxes are containers.
//
// It uses the daemon that DOCKER_HOST names, or Docker's default socket. It
// never pulls an image and needs no reaper: a container removes itself when
// the process that opened it ends, however that happens. An image must hold
// /bin/sh, mkdir, rm, chown and chmod.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/cache"
)

// Label marks every container that this package makes.
const Label = "patchbench.box"

// A Sandbox opens each box as a container with no network. The image's ENV is
// kept; its ENTRYPOINT, CMD, USER and HEALTHCHECK are ignored. Commands start in
// the tree, and find the image's WORKDIR in $IMAGE_WORKDIR.
type Sandbox struct {
	// Image is used when [harness.Spec.Image] is empty.
	Image string
	// ReadOnly lists host folders that commands see at the same path.
	// The bin folder of each is put on PATH, after the image's own.
	ReadOnly []string
	// Env holds NAME=value pairs, which override the image's.
	Env []string
	// AllowPrepare lets a recipe's Prepare command run, with the network.
	AllowPrepare bool
}

// Open starts a container. Its error wraps [harness.ErrUnavailable] if no
// daemon answers or the daemon cannot enforce limits.
func (s Sandbox) Open(ctx context.Context, spec harness.Spec) (harness.Box, error) {
	b, err := s.open(ctx, spec, func(*client.ContainerCreateOptions) {})
	if err != nil {
		return nil, fmt.Errorf("docker: %w", cmp.Or(ctx.Err(), err))
	}
	return b, nil
}

func (s Sandbox) open(
	ctx context.Context, spec harness.Spec, adjust func(*client.ContainerCreateOptions),
) (_ *box, err error) {
	spec.Image = cmp.Or(spec.Image, s.Image)
	spec.Source = path.Clean(cmp.Or(spec.Source, "/src"))
	writable := spec.Source
	if spec.OSSFuzz != "" {
		spec.Source, writable = path.Join("/src", spec.OSSFuzz), "/src"
	}
	spec.Memory = cmp.Or(spec.Memory, harness.DefaultMemory)
	spec.Processes = cmp.Or(spec.Processes, harness.DefaultProcesses)
	s.ReadOnly = slices.Clone(s.ReadOnly)
	for i, dir := range s.ReadOnly {
		if dir == "" {
			return nil, errors.New("a read-only folder has no name")
		}
		if s.ReadOnly[i], err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	if err := s.check(spec); err != nil {
		return nil, err
	}
	mounts, err := s.mounts(spec.Hide)
	if err != nil {
		return nil, err
	}

	api, err := client.New(client.FromEnv)
	if err != nil {
		return nil, fmt.Errorf("%w: check DOCKER_HOST: %w", harness.ErrUnavailable, err)
	}
	b := &box{api: api, uid: userID}
	defer func() {
		if err != nil {
			err = errors.Join(err, b.Close())
		}
	}()
	image, err := findImage(ctx, api, spec.Image)
	if err != nil {
		return nil, err
	}

	var identity cache.Key
	identity.AddText(image.id, fmt.Sprintf("%q %t %q %d %d %q %q",
		spec.Source, spec.Root, spec.Scrub, spec.Memory, spec.Processes, s.ReadOnly, s.Env))
	for _, dir := range s.ReadOnly {
		identity.AddStamps(dir, spec.Hide)
	}
	b.info = harness.Info{
		Identity: "docker:" + identity.String(),
		Source:   spec.Source,
		Out:      "/out",
		Scratch:  "/scratch",
	}
	home := "/home/patchbench"
	if spec.Root {
		b.uid, home = 0, "/root"
	}
	b.env = append([]string{"HOME=" + home, "IMAGE_WORKDIR=" + image.workDir, s.path(image.env)}, s.Env...)

	options := containerOptions(image.id, spec, mounts)
	adjust(&options)
	if err := b.start(ctx, options); err != nil {
		return nil, fmt.Errorf("starting image %s: %w", spec.Image, err)
	}
	err = b.supervisor.prepare(ctx, spec.Scrub, b.uid, writable, b.info.Source, b.info.Out, b.info.Scratch, home)
	if err != nil {
		return nil, fmt.Errorf("preparing image %s, which must hold /bin/sh, mkdir, rm, chown and chmod: %w",
			spec.Image, err)
	}
	return b, nil
}

// path returns the variable PATH for an image that has the given environment.
func (s Sandbox) path(imageEnv []string) string {
	dirs := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" // Docker's default
	for _, pair := range imageEnv {
		if own, ok := strings.CutPrefix(pair, "PATH="); ok {
			dirs = own
		}
	}
	for _, dir := range s.ReadOnly {
		bin := path.Join(dir, "bin")
		if _, err := os.Stat(bin); err == nil && !slices.Contains(strings.Split(dirs, ":"), bin) {
			dirs += ":" + bin
		}
	}
	return "PATH=" + dirs
}

// check refuses what Docker would misread, such as a negative limit for none.
func (s Sandbox) check(spec harness.Spec) error {
	if spec.Image == "" {
		return errors.New("no image: name one in the task or in Sandbox.Image, or choose the local sandbox")
	}
	if spec.Memory < 0 || spec.Processes < 0 {
		return fmt.Errorf("negative limit: %d bytes of memory, %d processes", spec.Memory, spec.Processes)
	}
	for _, name := range slices.Concat([]string{spec.Source}, spec.Scrub, s.ReadOnly) {
		if !path.IsAbs(name) || path.Clean(name) == "/" || strings.ContainsRune(name, 0) {
			return fmt.Errorf("%q must be an absolute path below /", name)
		}
	}
	return checkEnv(s.Env)
}

func checkEnv(env []string) error {
	for _, pair := range env {
		if strings.Index(pair, "=") < 1 {
			return fmt.Errorf("environment entry %q is not NAME=value", pair)
		}
	}
	return nil
}

type imageInfo struct {
	id, workDir string
	env         []string
}

// findImage describes an image that the daemon already holds.
func findImage(ctx context.Context, api *client.Client, name string) (imageInfo, error) {
	pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := api.Ping(pingCtx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		return imageInfo{}, fmt.Errorf("%w: no daemon answers at %s; start Docker or set DOCKER_HOST: %w",
			harness.ErrUnavailable, api.DaemonHost(), err)
	}
	image, err := api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return imageInfo{}, fmt.Errorf("image %s is missing and is never pulled for you; "+
			"build it or run: docker pull %[1]s", name)
	}
	if err != nil {
		return imageInfo{}, fmt.Errorf("image %s: %w", name, err)
	}
	info := imageInfo{id: image.ID}
	if image.Config != nil {
		info.workDir, info.env = image.Config.WorkingDir, image.Config.Env
	}
	return info, nil
}
