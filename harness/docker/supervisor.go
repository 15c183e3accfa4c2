package docker

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/internal/shell"
)

//go:embed supervisor.sh
var supervisorScript string

// A supervisor is the container's main process: a root shell that reads our
// requests from its stdin. A request costs a small fraction of an exec.
type supervisor struct {
	conn client.HijackedResponse
	pipe *io.PipeReader

	mu      sync.Mutex
	replies *bufio.Reader
}

func newSupervisor(conn client.HijackedResponse) *supervisor {
	r, w := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(w, w, conn.Reader)
		w.CloseWithError(err)
	}()
	return &supervisor{conn: conn, pipe: r, replies: bufio.NewReader(r)}
}

// close hangs up, which ends the container.
func (s *supervisor) close() {
	s.conn.Close()
	s.pipe.Close()
}

// prepare removes the paths in scrub and gives the folders to a user.
func (s *supervisor) prepare(ctx context.Context, scrub []string, uid int, folders ...string) error {
	defer context.AfterFunc(ctx, s.close)()
	_, err := s.eval(supervisorScript + fmt.Sprintf("rm -rf -- %s && own %d %s",
		shell.Join(scrub), uid, shell.Join(folders)))
	return cmp.Or(err, ctx.Err())
}

// call runs a function of supervisor.sh. If no answer comes the box is given
// up, since nothing can be promised about its processes.
func (s *supervisor) call(words ...string) (string, error) {
	defer time.AfterFunc(stepTimeout, s.close).Stop()
	return s.eval(shell.Join(words))
}

// eval runs a script that must succeed, and returns what it printed.
func (s *supervisor) eval(script string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, sendErr := fmt.Fprintf(s.conn.Conn, "{ %s\n} </dev/null 2>&1; printf '\\0%%s\\n' $?\n", script)
	output, outputErr := s.replies.ReadString(0)
	status, statusErr := s.replies.ReadString('\n')
	output = strings.TrimSpace(strings.TrimSuffix(output, "\x00"))
	if err := cmp.Or(sendErr, outputErr, statusErr); err != nil {
		return "", fmt.Errorf("the container has stopped (%w) %.1000s", err, output)
	}
	if status != "0\n" {
		return "", fmt.Errorf("status %s: %.1000s", strings.TrimSpace(status), output)
	}
	return output, nil
}
