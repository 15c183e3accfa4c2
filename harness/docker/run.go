package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
)

// wrapper runs the script in $1. It prints its pid, and goes on only when sent
// a secret line. After the script it renames itself, ends both streams with
// that secret and the status, and waits to be killed. The end of an exec would
// not do: the daemon waits two seconds for the streams, both when a child
// holds them open and when our reader is slow, and then drops what is unread.
// The umask and limits are those of the other sandboxes, in place of the daemon's.
const wrapper = `echo $$
read -r patchbench_secret || exit
exec 3>&2 2>/dev/null
umask 022; ulimit -S -s 8192; ulimit -S -n 1024
(exec /bin/sh -c "$1" sh 2>&3 3>&-)
set -- $?
printf ended >/proc/$$/comm &&
	printf '\377%s%03d' "$patchbench_secret" "$1" &&
	printf '\377%s%03d' "$patchbench_secret" "$1" >&3 &&
	kill -STOP $$
exit "$1"`

var errClosed = errors.New("the box is closed")

// groups gives each running command a group id of its own. No process in the
// container can change its group id, so that finds all a command has started.
type groups struct {
	mu   sync.Mutex
	made int
	free []int
}

func (g *groups) take() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.free) == 0 {
		g.made++
		return userID + g.made - 1
	}
	gid := g.free[0]
	g.free = g.free[1:]
	return gid
}

func (g *groups) release(gid int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free = append(g.free, gid)
	slices.Sort(g.free)
}

func (b *box) Run(ctx context.Context, cmd harness.Command) (harness.Exit, error) {
	exit, err := b.run(ctx, cmd)
	switch {
	case err != nil && ctx.Err() != nil:
		return harness.Exit{}, ctx.Err()
	case b.closed.Load():
		return harness.Exit{}, fmt.Errorf("docker: %w", errClosed)
	case err != nil:
		return harness.Exit{}, fmt.Errorf("docker: %w", err)
	}
	return exit, nil
}

func (b *box) run(ctx context.Context, cmd harness.Command) (harness.Exit, error) {
	if err := checkEnv(cmd.Env); err != nil {
		return harness.Exit{}, err
	}
	killsBefore, err := b.supervisor.call("oom_kills")
	if err != nil {
		return harness.Exit{}, err
	}
	code, err := b.exec(ctx, cmd)
	if err != nil || code == 0 {
		return harness.Exit{}, err
	}
	exit := harness.Exit{Code: code}
	kills, err := b.supervisor.call("oom_kills")
	if kills != killsBefore {
		exit.Limit = harness.MemoryLimit
	}
	return exit, err
}

// exec runs a command and returns its status once all its processes are gone.
func (b *box) exec(ctx context.Context, cmd harness.Command) (code int, err error) {
	gid := b.groups.take()
	defer b.groups.release(gid)
	created, err := b.api.ExecCreate(ctx, b.container.ID, client.ExecCreateOptions{
		User:        fmt.Sprintf("%d:%d", b.uid, gid),
		Cmd:         []string{"/bin/sh", "-c", wrapper, "sh", cmd.Script},
		Env:         lastOfEach(slices.Concat(b.env, cmd.Env)),
		WorkingDir:  b.info.Source,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return 0, err
	}
	conn, err := b.api.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return 0, err
	}

	secret := rand.Text()
	out := newOutput(secret, cmd.Stdout, cmd.Stderr, func(pid string) (bool, error) {
		answer, err := b.supervisor.call("ending", pid)
		return answer != "", err
	})
	go out.read(conn.Reader)
	defer func() {
		_, endErr := b.supervisor.call("end", strconv.Itoa(gid))
		conn.Close()
		<-out.done
		err = cmp.Or(err, endErr)
	}()

	// Without the secret a wrapper that starts late runs nothing.
	select {
	case <-out.started:
	case <-out.done:
		return 0, fmt.Errorf("the command did not start: %w", cmp.Or(out.err, io.ErrUnexpectedEOF))
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	stdinErr := make(chan error, 1)
	go feed(conn.HijackedResponse, secret, cmd.Stdin, stdinErr)
	select {
	case <-out.done:
	case err := <-stdinErr:
		return 0, fmt.Errorf("reading stdin: %w", err)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if out.complete() {
		return strconv.Atoi(out.stdout.status)
	}
	if out.err != nil {
		return 0, out.err
	}

	// The wrapper died too, as it does when a script signals its process group.
	state, err := b.api.ExecInspect(ctx, created.ID, client.ExecInspectOptions{})
	if err == nil && state.Running {
		err = errors.New("lost the connection to a running command")
	}
	return state.ExitCode, err
}

// feed sends the secret and then stdin. It reports only a failure to read,
// since a command need not take all its input.
func feed(conn client.HijackedResponse, secret string, stdin io.Reader, failed chan<- error) {
	if _, err := io.WriteString(conn.Conn, secret+"\n"); err != nil {
		return
	}
	buf := make([]byte, 32<<10)
	for stdin != nil {
		n, readErr := stdin.Read(buf)
		if _, err := conn.Conn.Write(buf[:n]); err != nil {
			return
		}
		if errors.Is(readErr, io.EOF) {
			break
		}
		if readErr != nil {
			failed <- readErr
			return
		}
	}
	_ = conn.CloseWrite() // fails only on a connection whose reader fails too
}

// lastOfEach keeps the last pair for each name. Which of two wins otherwise
// depends on the daemon's version.
func lastOfEach(env []string) []string {
	var kept []string
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		kept = slices.DeleteFunc(kept, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		kept = append(kept, pair)
	}
	return kept
}
