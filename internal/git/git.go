// Package git reads a repository through the git program. It never writes to
// one and never fetches. Only [Tracked] and [Repo.Status] look at a work tree.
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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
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
	if _, err := r.words(ctx, "rev-parse", "--git-dir"); err != nil {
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

var keptVariable = regexp.MustCompile(`^GIT_(CONFIG_|EXEC_PATH=|CEILING_DIRECTORIES=|DISCOVERY_ACROSS_FILESYSTEM=)`)

func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.dir}, args...)...)
	// Git's variables may name another repository, as under a hook, or another
	// history. Its configuration stays, since safe.directory is there.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !keptVariable.MatchString(pair)
	})
	cmd.Env = append(cmd.Env,
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=", // a commit's name must mean the same in every clone
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=") // the second stops a git that does not know the first
	return cmd
}

func (r *Repo) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.String()))
	}
	return string(out), cmp.Or(ctx.Err(), err)
}

// words runs a git command and splits its output at white space.
func (r *Repo) words(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, args...)
	return strings.Fields(out), err
}

// Resolve returns the full name of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	unknown := fmt.Errorf("%q does not name one commit of %s", rev, r.dir)
	if strings.HasPrefix(rev, "-") || strings.HasPrefix(rev, "^") { // an option, or an exclusion
		return "", unknown
	}
	out, err := r.output(ctx, "rev-parse", "--verify", rev+"^{commit}")
	if err != nil {
		return "", cmp.Or(ctx.Err(), unknown)
	}
	return strings.TrimSpace(out), nil
}

// IsShallow reports whether the repository lacks the start of its history.
func (r *Repo) IsShallow(ctx context.Context) (bool, error) {
	answer, err := r.words(ctx, "rev-parse", "--is-shallow-repository")
	return slices.Contains(answer, "true"), err
}

// IsAncestor reports whether a is b or one of its ancestors. Both are full names.
func (r *Repo) IsAncestor(ctx context.Context, a, b string) (bool, error) {
	beyond, err := r.words(ctx, "rev-list", "-1", a, "^"+b, "--")
	return len(beyond) == 0, err
}

// Between lists, oldest first, the descendants of a that are b or its ancestors. Both are full names.
func (r *Repo) Between(ctx context.Context, a, b string) ([]string, error) {
	return r.words(ctx, "rev-list", "--ancestry-path", "--date-order", "--reverse", a+".."+b, "--")
}

// A Commit is an entry of [Repo.Log].
type Commit struct {
	ID, Message string
	Parents     []string
	Time        time.Time // when it was committed
}

// Log lists the commits of a range such as A..B, parents first. Its ends are full names.
func (r *Repo) Log(ctx context.Context, commits string) ([]Commit, error) {
	const format = "--format=%ct %P%n%B%x00"
	out, err := r.output(ctx, "rev-list", "--date-order", "--reverse", "--encoding=UTF-8", format, commits, "--")
	if err != nil {
		return nil, err
	}
	var log []Commit
	for entry := range strings.SplitSeq(out, "\x00\n") {
		if lines := strings.SplitN(entry, "\n", 3); len(lines) == 3 {
			stamp, parents, _ := strings.Cut(lines[1], " ")
			seconds, _ := strconv.ParseInt(stamp, 10, 64) // a damaged date is 1970
			log = append(log, Commit{
				ID: strings.TrimPrefix(lines[0], "commit "), Message: strings.TrimSpace(lines[2]),
				Parents: strings.Fields(parents), Time: time.Unix(seconds, 0).UTC(),
			})
		}
	}
	return log, nil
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
		return "", nil, fmt.Errorf("git cannot read the object %s: %s is damaged, or a partial clone; "+
			"clone it again, without --filter", name, r.dir)
	}
	data = make([]byte, size+1)
	_, err = io.ReadFull(r.answers, data)
	return id, data[:size], err
}
