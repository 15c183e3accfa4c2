package git

import (
	"context"
	"strings"
)

// Tracked lists the files that git tracks in and below dir, submodules' included, by their paths from dir.
func Tracked(ctx context.Context, dir string) ([]string, error) {
	return (&Repo{dir: dir}).paths(ctx, "ls-files", "-z", "--recurse-submodules")
}

// Status is how the work tree in and below a repository's folder differs from HEAD. Paths are from that folder.
type Status struct {
	// Prefix is the folder's own path in a commit's tree: empty, or ending in a slash.
	Prefix string
	// Changed lists the tracked files that differ, and the submodules in which something does.
	Changed []string
	// Untracked leaves out what git ignores.
	Untracked []string
}

// Status looks at the work tree.
func (r *Repo) Status(ctx context.Context) (s Status, err error) {
	if s.Prefix, err = r.output(ctx, "rev-parse", "--show-prefix"); err != nil {
		return s, err
	}
	s.Prefix = strings.TrimSuffix(s.Prefix, "\n")
	if s.Changed, err = r.changedFromHead(ctx); err != nil {
		return s, err
	}
	s.Untracked, err = r.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return s, err
}

// changedFromHead may list a file whose date alone has changed: unlike git diff, it does not write the index.
func (r *Repo) changedFromHead(ctx context.Context) ([]string, error) {
	return r.paths(ctx, "diff-index", "-z", "--name-only", "--relative", "--ignore-submodules=none", "HEAD", "--")
}

func (r *Repo) paths(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}
