//go:build cgo

package jail

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// softLimits replace the caller's, which would decide whether a deep recursion
// or a large allocation is a crash. They are Linux's usual ones.
var softLimits = map[int]uint64{
	unix.RLIMIT_STACK:  8 << 20,
	unix.RLIMIT_NOFILE: 1024,
	unix.RLIMIT_AS:     unix.RLIM_INFINITY,
	unix.RLIMIT_DATA:   unix.RLIM_INFINITY,
	unix.RLIMIT_FSIZE:  unix.RLIM_INFINITY,
	unix.RLIMIT_CPU:    unix.RLIM_INFINITY,
	unix.RLIMIT_NPROC:  unix.RLIM_INFINITY, // the supervisor applies the command's own
}

// setLimits gives a process the softLimits, or the nearest that the hard limits
// allow. The harness reads what came of it from inside the box.
func setLimits(pid int) {
	for resource, soft := range softLimits {
		var old unix.Rlimit
		if unix.Prlimit(pid, resource, nil, &old) != nil {
			continue
		}
		// Only root may raise a hard limit.
		if unix.Prlimit(pid, resource, &unix.Rlimit{Cur: soft, Max: max(soft, old.Max)}, nil) != nil {
			_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: old.Max, Max: old.Max}, nil)
		}
	}
}

// CheckFolder refuses a host folder in which a command could not run what it builds.
func CheckFolder(dir string) error {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%s is mounted noexec, so no program can run from it", dir)
	}
	return nil
}

// startError tells a refusal to make namespaces from a lack of memory or processes.
func (c Command) startError(err error) error {
	errno, _ := errors.AsType[unix.Errno](err)
	switch {
	case c.Root == "":
	case errno == unix.ENOSPC: // which does not mean a disk here
		return noNamespaces("the limit on their number is reached")
	case errno == unix.EPERM, errno == unix.EACCES, errno == unix.EINVAL, errno == unix.EUSERS, errno == unix.ENOSYS:
		return noNamespaces(errno.Error())
	}
	return fmt.Errorf("starting the supervisor: %w", err)
}

// noNamespaces names the setting that switches namespaces off, or else gives the symptom.
func noNamespaces(symptom string) error {
	for _, off := range []struct{ setting, value string }{
		{"user.max_user_namespaces", "0"},
		{"kernel.unprivileged_userns_clone", "0"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(off.setting, ".", "/"))
		if strings.TrimSpace(string(value)) == off.value {
			return fmt.Errorf("%w: the setting %s is %s", ErrNoNamespaces, off.setting, off.value)
		}
	}
	return fmt.Errorf("%w: %s", ErrNoNamespaces, symptom)
}
