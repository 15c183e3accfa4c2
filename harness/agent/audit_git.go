package agent

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

var (
	remoteSection = regexp.MustCompile(`(?mi)^\s*\[remote\b`)
	packedRef     = regexp.MustCompile(`(?m)^[0-9a-f]+ refs/`)
	sha256Format  = regexp.MustCompile(`(?i)objectformat\s*=\s*sha256`)
)

var otherRepositories = []string{".git/modules", ".git/worktrees", ".git/objects/info/alternates"}

// scanRepository checks that the .git of a workspace holds one commit and nothing more.
func (a *auditor) scanRepository(ctx context.Context, root *os.Root) error {
	refs, format := 0, "sha1"
	err := fs.WalkDir(tree.Root(root), ".git", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(otherRepositories, name) || d.Type() == fs.ModeSymlink:
			a.note(LeakedHistory, name, "holds or points to another repository")
			return nil
		case !d.Type().IsRegular() || strings.HasPrefix(name, ".git/objects/"):
			return nil
		case strings.HasPrefix(name, ".git/refs/"):
			refs++
		}
		data, err := root.ReadFile(name)
		switch {
		case name == ".git/packed-refs":
			refs += len(packedRef.FindAll(data, -1))
		case name == ".git/config" && remoteSection.Match(data):
			a.note(LeakedHistory, name, "names a remote")
		}
		if name == ".git/config" && sha256Format.Match(data) {
			format = "sha256"
		}
		a.scan(name, data, false)
		return err
	})
	if refs > 1 {
		a.note(LeakedHistory, ".git", "has %d refs", refs)
	}
	if _, alternates := root.Lstat(".git/objects/info/alternates"); err != nil || alternates == nil {
		return err
	}
	objects, err := filepath.Abs(filepath.Join(root.Name(), ".git", "objects"))
	if err != nil {
		return err
	}
	// An empty repository borrows the objects, so that git obeys no setting of the workspace.
	temp, err := tree.NewTemp(os.TempDir(), "patchbench-audit-")
	if err != nil {
		return err
	}
	defer temp.Close()
	store := objectStore{dir: temp.Dir, objects: objects}
	out, err := store.git(ctx, "init", "--bare", "--template=", "--object-format="+format).CombinedOutput()
	if err != nil {
		return fmt.Errorf("reading a repository needs git: %w: %s", err, out)
	}
	return a.scanObjects(ctx, store)
}

type objectStore struct{ dir, objects string }

func (s objectStore) git(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + s.dir}
	if args[0] != "init" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+s.objects)
	}
	return cmd
}

// lines returns what a git command prints.
func (s objectStore) lines(ctx context.Context, args ...string) ([]string, error) {
	out, err := s.git(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), err
}

func (a *auditor) scanObjects(ctx context.Context, store objectStore) error {
	all, err := store.lines(ctx, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
	if err != nil || len(all) == 0 {
		return err
	}
	var commits []string
	for _, line := range all {
		if id, ok := strings.CutPrefix(line, "commit "); ok {
			commits = append(commits, id)
		}
	}
	if len(commits) != 1 {
		a.note(LeakedHistory, ".git", "has %d commits among its %d objects", len(commits), len(all))
		return nil
	}
	commit, err := store.git(ctx, "cat-file", "commit", commits[0]).Output()
	if err != nil {
		return err
	}
	if header, _, _ := bytes.Cut(commit, []byte("\n\n")); bytes.Contains(header, []byte("\nparent ")) {
		a.note(LeakedHistory, ".git", "has a commit from upstream, not a fresh one")
		return nil
	}
	reachable, err := store.lines(ctx, "rev-list", "--objects", commits[0])
	if err != nil {
		return err
	}
	if extra := len(all) - len(reachable); extra > 0 {
		a.note(LeakedHistory, ".git", "has %d objects outside its commit", extra)
	}
	return a.scanCommit(ctx, store, reachable)
}

// scanCommit searches a commit's message and files, which may not be those of the work tree.
func (a *auditor) scanCommit(ctx context.Context, store objectStore, objects []string) error {
	cmd := store.git(ctx, "cat-file", "--batch=%(objecttype) %(objectsize) %(rest)")
	cmd.Stdin = strings.NewReader(strings.Join(objects, "\n") + "\n")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r := bufio.NewReader(stdout)
	for range objects {
		var header, kind string
		var size int64
		if header, err = r.ReadString('\n'); err == nil {
			_, err = fmt.Sscan(header, &kind, &size)
		}
		if err != nil {
			break
		}
		name := strings.SplitN(strings.TrimSuffix(header, "\n"), " ", 3)[2]
		content := io.LimitReader(r, size+1)
		data, _ := io.ReadAll(io.LimitReader(content, maxScanned)) // a broken pipe fails the next header, or Wait
		_, _ = io.Copy(io.Discard, content)
		if kind != "tree" {
			a.scan(".git/HEAD:"+name, data, isCode(name))
		}
	}
	stdout.Close()
	return errors.Join(err, cmd.Wait())
}
