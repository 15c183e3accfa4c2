package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
)

// networkFiles let a command look up names and check certificates.
var networkFiles = []string{
	"/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates",
	"/etc/pki/tls/certs", "/etc/pki/ca-trust",
}

// Prepare implements [Preparer]. The command is confined as any other, but shares the host's network.
// What it leaves in the tree, in $SRC and $WORK, and in its home folder is kept.
func (l Local) Prepare(ctx context.Context, p Preparation) (Sandbox, string, error) {
	online := l
	online.ReadOnly = slices.Concat(l.ReadOnly,
		slices.DeleteFunc(slices.Clone(networkFiles), func(name string) bool { return !exists(name) }))
	return prepareOnHost(ctx, p, l, online, l.AllowPrepare)
}

// Prepare implements [Preparer]. It keeps what [Local.Prepare] does.
func (n None) Prepare(ctx context.Context, p Preparation) (Sandbox, string, error) {
	return prepareOnHost(ctx, p, n, n, n.AllowPrepare)
}

// A preparedHost is [Local] or [None], with the cache entry that its boxes start from.
type preparedHost struct {
	sandbox Sandbox
	dir     string
}

func prepareOnHost(ctx context.Context, p Preparation, offline, online Sandbox, isAllowed bool) (Sandbox, string, error) {
	_, isConfined := offline.(Local)
	var key cache.Key
	key.AddText(p.Key, map[bool]string{true: "local", false: "none"}[isConfined])
	dir := filepath.Join(p.CacheDir, "prepared", key.String())
	err := cache.Fill(dir, func(partial string) error {
		if !isAllowed {
			return ErrPrepareNotAllowed
		}
		box, err := online.Open(ctx, p.Spec)
		if err != nil {
			return err
		}
		return errors.Join(box.(*hostBox).fetch(ctx, p, partial), box.Close())
	})
	if err != nil {
		return nil, "", err
	}
	id, err := os.ReadFile(filepath.Join(dir, "id"))
	return preparedHost{offline, dir}, string(id), err
}

// fetch runs a preparation with the network, and saves the result in the host folder dir.
func (b *hostBox) fetch(ctx context.Context, p Preparation, dir string) error {
	// The host's caches of modules and crates are not the command's to write to.
	b.template.Network = true
	b.useOwnModules()
	if err := mustRun(ctx, b, "unlinking the host's crates", Command{Script: `rm -f "$HOME/.cargo/registry"`}); err != nil {
		return err
	}
	if err := p.Run(b); err != nil {
		return err
	}
	for _, s := range b.preparedFolders(p.Spec) {
		if err := saveFolder(ctx, b, s.in(dir)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "id"), []byte(rand.Text()), 0o644)
}

func (s preparedHost) Open(ctx context.Context, spec Spec) (Box, error) {
	box, err := s.sandbox.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	b := box.(*hostBox)
	for _, folder := range b.preparedFolders(spec) {
		if err := restoreFolder(ctx, b, folder.in(s.dir)); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	if exists(b.folder("home" + ownModules)) {
		b.useOwnModules()
	}
	return b, nil
}

func (b *hostBox) preparedFolders(spec Spec) []savedFolder {
	source := b.info.Source
	if spec.OSSFuzz != "" {
		source = path.Dir(source)
	}
	return []savedFolder{
		{dir: source, file: "src.tar"}, {dir: b.info.workDir(), file: "work.tar"}, {dir: b.home(), file: "home.tar"},
	}
}

// ownModules is Go's module cache, below the home folder.
const ownModules = "/go/pkg/mod"

func (b *hostBox) useOwnModules() {
	b.template.Env = append(b.template.Env, "GOMODCACHE="+b.home()+ownModules)
}

// home returns the home folder, as commands see it.
func (b *hostBox) home() string {
	at := slices.IndexFunc(b.template.Env, func(pair string) bool { return strings.HasPrefix(pair, "HOME=") })
	return strings.TrimPrefix(b.template.Env[at], "HOME=")
}
