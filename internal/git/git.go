// Package git reads a repository through the git program. It never writes to
// one, and never looks at a work tree or an index.
package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// A Repo is an open repository, bare or not. It is safe for concurrent use.
type Repo struct {
	dir string

	mu      sync.Mutex
	batch   *exec.Cmd // git cat-file; nil once closed
	ask     io.WriteCloser
	answers *bufio.Reader
	folders map[string][]entry // by object name
}

// Open opens the repository at dir. The context covers only the opening.
func Open(ctx context.Context, dir string) (*Repo, error) {
	r := &Repo{dir: dir, folders: map[string][]entry{}}
	if _, err := r.Words(ctx, "rev-parse", "--git-dir"); err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	r.batch = r.command(context.WithoutCancel(ctx), "cat-file", "--batch")
	var err error
	if r.ask, err = r.batch.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := r.batch.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.answers = bufio.NewReader(out)
	return r, r.batch.Start()
}

// Close ends the reader of objects. It may be called again.
func (r *Repo) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch := r.batch
	if batch == nil {
		return nil
	}
	r.batch = nil
	return errors.Join(r.ask.Close(), batch.Wait())
}

func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.dir}, args...)...)
	// Under a git hook, these name another repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0")
	return cmd
}

func (r *Repo) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.String()))
	}
	return string(out), cmp.Or(ctx.Err(), err)
}

// Words runs a git command that only reads, and splits its output at white space.
func (r *Repo) Words(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, args...)
	return strings.Fields(out), err
}

// Resolve returns the full name of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	out, err := r.output(ctx, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("%q does not name one commit of %s", rev, r.dir))
	}
	return strings.TrimSpace(out), nil
}

// IsAncestor reports whether a is b or one of its ancestors. Both are full names.
func (r *Repo) IsAncestor(ctx context.Context, a, b string) (bool, error) {
	beyond, err := r.Words(ctx, "rev-list", "-1", a, "^"+b, "--")
	return len(beyond) == 0, err
}

// ChangedPaths lists the paths that differ between two commits, given by their full names.
func (r *Repo) ChangedPaths(ctx context.Context, a, b string) ([]string, error) {
	out, err := r.output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", a, b, "--", ":/")
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// object returns an object's full name and content.
func (r *Repo) object(name string) (id string, data []byte, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.batch == nil {
		return "", nil, errors.New("the repository is closed")
	}
	if _, err := fmt.Fprintln(r.ask, name); err != nil {
		return "", nil, fmt.Errorf("git cat-file: %w", err)
	}
	header, _ := r.answers.ReadString('\n')
	var kind string
	var size int
	if _, err := fmt.Sscan(header, &id, &kind, &size); err != nil {
		return "", nil, fmt.Errorf("git cannot read the object %s: is %s a partial or damaged clone?", name, r.dir)
	}
	data = make([]byte, size+1)
	_, err = io.ReadFull(r.answers, data)
	return id, data[:size], err
}
