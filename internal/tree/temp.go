package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Temp is a temporary folder that does not outlive its process for long, even
// after kill -9: it holds a lock, which the kernel releases, and [Sweep] removes
// the folders whose lock is free.
type Temp struct {
	Dir  string
	lock *os.File
	gone bool
}

// lockName is this host's own, since a shared disk may not pass locks between hosts.
func lockName() string {
	hostname, _ := os.Hostname()
	return ".lock-" + hostname
}

// NewTemp makes a folder in parent whose name starts with prefix, after a [Sweep] of the same.
func NewTemp(parent, prefix string) (*Temp, error) {
	Sweep(parent, prefix)
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	return hold(dir)
}

// NewNumberedTemp is [NewTemp] with the lowest free number for a name, so that a folder has the path that its
// forerunner had.
func NewNumberedTemp(parent, prefix string) (*Temp, error) {
	Sweep(parent, prefix)
	for n := 0; ; n++ {
		dir := filepath.Join(parent, fmt.Sprintf("%s%d-%d", prefix, os.Getuid(), n))
		if err := os.Mkdir(dir, 0o700); err == nil {
			return hold(dir)
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}

func hold(dir string) (*Temp, error) {
	lock, err := os.Create(filepath.Join(dir, ".lock"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	// The lock gets its name only once it is held. Without one, the folder is swept by its age.
	if tryLock(lock) {
		_ = os.Rename(lock.Name(), filepath.Join(dir, lockName()))
	}
	return &Temp{Dir: dir, lock: lock}, nil
}

// Close removes the folder. It may be called again.
func (t *Temp) Close() error {
	if t.gone {
		return nil // the path may be another's by now
	}
	err := removeAll(t.Dir)
	if t.lock.Close(); err != nil {
		err = removeAll(t.Dir) // NFS keeps a folder while a file in it is open
	}
	t.gone = err == nil
	return err
}

// abandonedAfter is the age at which a temporary folder is removed if no lock tells whether it is in use.
const abandonedAfter = 24 * time.Hour

// Sweep removes the temporary folders of parent, named with prefix, whose process is gone.
// What it cannot remove, such as another user's, it leaves.
func Sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		dir := filepath.Join(parent, e.Name())
		if e.IsDir() && strings.HasPrefix(e.Name(), prefix) {
			removeIfAbandoned(dir)
		}
	}
}

func removeIfAbandoned(dir string) {
	info, err := os.Lstat(dir)
	if err != nil || !isOwn(info) {
		return
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName()), os.O_RDWR, 0)
	if err != nil {
		if time.Since(info.ModTime()) > abandonedAfter {
			_ = removeAll(dir)
		}
		return
	}
	if !tryLock(lock) {
		lock.Close()
		return
	}
	// The lock may have come free because its folder went, and a new one may have the name already.
	held, _ := lock.Stat()
	if there, err := os.Lstat(lock.Name()); err != nil || !os.SameFile(held, there) {
		lock.Close()
		return
	}
	_ = (&Temp{Dir: dir, lock: lock}).Close()
}

// removeAll is [os.RemoveAll] that also removes folders which their owner cannot enter or change.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what matters
		}
		return nil
	})
	return os.RemoveAll(dir)
}
