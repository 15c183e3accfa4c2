package transplant

import (
	"context"
	"io/fs"

	"github.com/patchbench/patchbench/internal/git"
)

// A Repo is a git repository, bare or not. Only its commits are read: its work
// tree, index and references are never changed. It never fetches, and ignores
// replace refs and grafts. It needs the git program.
type Repo struct{ git *git.Repo }

// OpenRepo opens the repository at or above dir. The caller must close it.
func OpenRepo(ctx context.Context, dir string) (*Repo, error) {
	g, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Repo{g}, nil
}

// Close releases the repository. Trees that came from it can no longer be read.
func (r *Repo) Close() error { return r.git.Close() }

// Resolve returns the full name of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	return r.git.Resolve(ctx, rev)
}

// Tree returns the files of a commit, which are read on demand; [os.CopyFS]
// exports them. A submodule is an empty folder.
func (r *Repo) Tree(ctx context.Context, commit string) (fs.FS, error) {
	commit, err := r.git.Resolve(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree, err := r.git.Tree(commit)
	if err != nil {
		return nil, err
	}
	return tree, nil
}
