package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/jail"
	"github.com/patchbench/patchbench/internal/tree"
)

// Local is the default sandbox. It uses Linux namespaces, and needs neither
// root nor anything installed. Commands see the host's /usr and the task's
// toolchain, read-only, and nothing else of the host.
type Local struct {
	// ReadOnly lists more host files and folders to show, at the same paths.
	// The bin folder of each is put on PATH.
	ReadOnly []string
	// AllowPrepare lets a recipe's Prepare command run, with the network.
	AllowPrepare bool
}

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// privateFolders are where a program may keep a temporary file of a fixed name.
var privateFolders = []string{"/src", "/out", "/tmp", "/home/sandbox"}

const shownFolder = "/steps"

// Open implements [Sandbox]. Where namespaces cannot be made, its error wraps [ErrUnavailable].
func (l Local) Open(ctx context.Context, spec Spec) (Box, error) {
	tools, err := findHostTools(ctx, spec.Language)
	if err != nil {
		return nil, err
	}
	hidden, err := tree.Hide(spec.Hide)
	if err != nil {
		return nil, err
	}
	var content cache.Key
	for _, path := range l.ReadOnly {
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		if _, err := hidden.Check(path); err != nil {
			return nil, err
		}
		tools.folders = append(tools.folders, path)
		content.AddStamps(path, spec.Hide)
		if bin := filepath.Join(path, "bin"); exists(bin) {
			tools.bins = append(tools.bins, bin)
		}
	}
	b, err := newHostBox(spec, tree.NewTemp)
	if err != nil {
		return nil, err
	}
	b.info = Info{
		Identity: fmt.Sprint("local ", content.String(), tools.folders, b.template.Memory, b.template.Processes),
		Source:   "/src", Out: "/out", Scratch: "/scratch",
	}
	err = b.placeTree(spec)
	if err == nil && spec.OSSFuzz != "" {
		err = jail.Grant(b.folder("src/" + spec.OSSFuzz))
	}
	if err := errors.Join(err, mountFolders(b, tools, hidden)); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the local sandbox: %w", err), b.Close())
	}
	if _, err := b.Run(ctx, Command{Script: ":"}); err != nil {
		if errors.Is(err, jail.ErrNoNamespaces) {
			err = fmt.Errorf("%w: the local sandbox needs unprivileged Linux user namespaces (%w); "+
				"enable them, or choose the sandbox docker, or none for code you trust", ErrUnavailable, err)
		}
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// mountFolders makes the box's root folder and lists what is mounted on it.
func mountFolders(b *hostBox, tools hostTools, hidden tree.Hidden) (err error) {
	home := b.folder("home")
	if b.template.Env, err = tools.environment(systemPath, home, "/home/sandbox"); err != nil {
		return err
	}
	r := &rootFS{dir: b.folder("root"), tmp: b.folder("tmp")}
	for _, name := range hostBoxFolders {
		path := "/" + name
		if name == "home" {
			path = "/home/sandbox"
		}
		r.mount(b.folder(name), path, true)
		r.check(jail.Grant(b.folder(name)))
	}
	if cargo := filepath.Join(home, ".cargo"); exists(cargo) {
		r.check(jail.Grant(cargo))
	}
	r.addSystem()
	for _, path := range tools.folders {
		r.mount(path, path, false)
	}
	for _, path := range hidden {
		r.hide(path)
	}
	r.allowReading()
	b.template.Root, b.template.Mounts = r.dir, r.mounts
	return r.err
}

// A rootFS is the skeleton of a box's root folder. It keeps the first error.
type rootFS struct {
	dir    string
	tmp    string // the host folder behind /tmp
	mounts []jail.Mount
	err    error
}

func (r *rootFS) check(err error) {
	if r.err == nil {
		r.err = err
	}
}

// onHost returns where path lies on the host, making its parent.
func (r *rootFS) onHost(path string) string {
	host := filepath.Join(r.dir, path)
	if rest, ok := strings.CutPrefix(path, "/tmp/"); ok {
		host = filepath.Join(r.tmp, rest)
	}
	r.check(os.MkdirAll(filepath.Dir(host), 0o755))
	return host
}

func (r *rootFS) folder(path string)     { r.check(os.MkdirAll(r.onHost(path), 0o755)) }
func (r *rootFS) file(path, text string) { r.check(os.WriteFile(r.onHost(path), []byte(text), 0o644)) }
func (r *rootFS) link(path, to string)   { r.check(os.Symlink(to, r.onHost(path))) }

func (r *rootFS) mount(host, path string, writable bool) {
	for _, m := range r.mounts {
		if _, isShown := tree.Within(m.Path, path); isShown && m.Host == m.Path {
			return
		}
	}
	info, err := os.Stat(host)
	if r.check(err); err != nil {
		return
	}
	if info.IsDir() {
		r.folder(path)
	} else {
		r.file(path, "")
	}
	r.mounts = append(r.mounts, jail.Mount{Host: host, Path: path, Writable: writable})
}

func (r *rootFS) addSystem() {
	for _, path := range []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d",
		"/etc/os-release", "/etc/debian_version", "/etc/arch-release", "/etc/alpine-release", // CMake chooses lib or lib64 by these
	} {
		if target, err := os.Readlink(path); err == nil {
			r.link(path, target)
		} else if exists(path) {
			r.mount(path, path, false)
		}
	}
	r.file("/etc/passwd", fmt.Sprintf("sandbox:x:%d:%[1]d::/home/sandbox:/bin/sh\n", jail.UID))
	r.file("/etc/group", fmt.Sprintf("sandbox:x:%d:\n", jail.UID))
	r.file("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n")
	for _, path := range []string{"/proc", "/dev/shm", "/dev/pts", "/var", shownFolder} {
		r.folder(path)
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		r.mount("/dev/"+name, "/dev/"+name, true)
	}
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		r.link("/dev/"+name, fmt.Sprint("/proc/self/fd/", fd))
	}
	r.link("/dev/fd", "/proc/self/fd")
	r.link("/dev/ptmx", "pts/ptmx")
	r.link("/var/tmp", "/tmp")
}

// hide covers a resolved host path wherever a read-only mount would show it.
func (r *rootFS) hide(path string) {
	cover := "/dev/null"
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		r.folder("/var/empty")
		cover = r.onHost("/var/empty")
	}
	for _, m := range r.mounts {
		shown, err := tree.Resolve(m.Host)
		if rel, ok := tree.Within(shown, path); ok && err == nil && !m.Writable {
			r.mounts = append(r.mounts, jail.Mount{Host: cover, Path: filepath.Join(m.Path, rel)})
		}
	}
}

// allowReading undoes the host's umask, since commands may run as another user.
func (r *rootFS) allowReading() {
	for _, dir := range []string{r.dir, r.tmp} {
		r.check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.Type() == fs.ModeSymlink {
				return err
			}
			return os.Chmod(path, 0o755)
		}))
	}
}
