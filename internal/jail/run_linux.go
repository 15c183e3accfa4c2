//go:build cgo

package jail

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Run runs c to its end. When it returns, none of the command's processes is left.
func Run(ctx context.Context, c Command) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	orders, err := c.orders()
	if err != nil {
		return Exit{}, err
	}
	// The supervisor kills everything when its end of this socket reads
	// end-of-file: on cancellation, or because this process died.
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Exit{}, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "supervisor"), os.NewFile(uintptr(fds[1]), "supervisor")
	defer ours.Close()
	defer theirs.Close()

	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args = []string{"patchbench-supervisor"}
	cmd.Env = []string{"PATCHBENCH_SUPERVISOR=1"}
	cmd.Stdout, cmd.Stderr = piped(c.Stdout), piped(c.Stderr)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = attributes(c.Root != "")
	if c.Network {
		cmd.SysProcAttr.Cloneflags &^= unix.CLONE_NEWNET
	}
	cmd.Cancel = func() error { return unix.Shutdown(fds[0], unix.SHUT_WR) }
	// Unlike cmd.Stdin, a pipe lets Wait return while c.Stdin is still open.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return Exit{}, err
	}
	if c.Root == "" {
		// Without namespaces a command can kill its supervisor and hold the pipes open.
		cmd.WaitDelay = time.Minute
	}
	if err := cmd.Start(); err != nil {
		return Exit{}, c.startError(err)
	}
	theirs.Close()
	setLimits(cmd.Process.Pid) // the supervisor starts nothing before it has its orders
	go func() {
		if c.Stdin != nil {
			_, _ = io.Copy(stdin, c.Stdin) // a command may stop reading
		}
		stdin.Close()
	}()
	_, writeErr := io.WriteString(ours, orders)
	waitErr := cmd.Wait()
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	reply, readErr := io.ReadAll(ours)
	switch word, rest, _ := strings.Cut(string(reply), " "); word {
	case "exit":
		code, err := strconv.Atoi(rest)
		return Exit{Code: code}, errors.Join(err, waitErr)
	case "limit":
		return Exit{Code: 128 + int(unix.SIGKILL), Limit: rest}, nil
	case "error":
		return Exit{}, errors.New(rest)
	case "refused":
		return Exit{}, noNamespaces(rest)
	}
	return Exit{}, fmt.Errorf("the supervisor ended without a result: %w", cmp.Or(waitErr, writeErr, readErr, io.EOF))
}

// piped hides that w may be a file, so that a command never holds the host's terminal.
func piped(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return struct{ io.Writer }{w}
}

// orders encodes c for the supervisor: a byte count, then NUL-ended fields.
func (c Command) orders() (string, error) {
	fields := []string{c.Root, c.Dir, c.Script, strconv.FormatInt(c.Memory, 10), strconv.Itoa(c.Processes),
		strconv.Itoa(UID)}
	for _, m := range c.Mounts {
		kind := "ro"
		switch {
		case m.Private:
			kind = "private"
		case m.Writable:
			kind = "rw"
		}
		fields = append(fields, kind, m.Host, "."+m.Path)
	}
	for _, pair := range c.Env {
		fields = append(fields, "env", pair)
	}
	body := strings.Join(fields, "\x00") + "\x00"
	if strings.Count(body, "\x00") != len(fields) {
		return "", errors.New("a command or its environment holds a NUL byte")
	}
	return fmt.Sprintf("%010d%s", len(body), body), nil
}

func attributes(confined bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if !confined {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID |
		unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if canChangeUser() {
		// The supervisor stays root to reach the toolchains; the command becomes nobody.
		ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 1}, {ContainerID: UID, HostID: nobody, Size: 1}}
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = ids, ids, true
		attr.Credential = &syscall.Credential{}
		return attr
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: UID, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: UID, HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE}
	return attr
}

// canChangeUser reports whether this process is a root that has the id nobody
// to give away, which the root of a one-user namespace has not.
func canChangeUser() bool {
	if os.Geteuid() != 0 {
		return false
	}
	table, _ := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(table)) {
		var first, host, count int64
		if n, _ := fmt.Sscan(line, &first, &host, &count); n == 3 && first <= nobody && nobody < first+count {
			return true
		}
	}
	return false
}
