package transplant

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Commit is an entry of [Repo.History].
type Commit struct {
	ID, Message string
	Parents     []string
	Time        time.Time // when it was committed
	// Source lists the non-test source files that differ from the first parent's. Tests lists those
	// that may hold tests: test files, data files, and Rust's source. A root commit has neither.
	Source, Tests []string
}

// History lists head and its ancestors, parents first. Unless since is empty, it leaves out since and its ancestors.
func (r *Repo) History(ctx context.Context, since, head string) (_ []Commit, err error) {
	if err := r.checkWhole(ctx); err != nil {
		return nil, err
	}
	if since != "" {
		if since, err = r.git.Resolve(ctx, since); err != nil {
			return nil, err
		}
	}
	if head, err = r.git.Resolve(ctx, head); err != nil {
		return nil, err
	}
	log, err := r.git.Log(ctx, strings.TrimPrefix(since+".."+head, ".."))
	if err != nil {
		return nil, err
	}
	history := make([]Commit, len(log))
	for i, c := range log {
		history[i] = Commit{ID: c.ID, Message: c.Message, Parents: c.Parents, Time: c.Time}
		if err := cmp.Or(ctx.Err(), r.listChanges(&history[i])); err != nil {
			return nil, err
		}
	}
	return history, nil
}

// Time returns when a commit was committed.
func (r *Repo) Time(ctx context.Context, commit string) (time.Time, error) {
	commit, err := r.git.Resolve(ctx, commit)
	if err != nil {
		return time.Time{}, err
	}
	log, err := r.git.Log(ctx, commit+"^!")
	if err != nil || len(log) == 0 {
		return time.Time{}, err
	}
	return log[0].Time, nil
}

func (r *Repo) listChanges(c *Commit) error {
	if len(c.Parents) == 0 {
		return nil
	}
	before, beforeErr := r.git.Tree(c.Parents[0])
	after, afterErr := r.git.Tree(c.ID)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	paths, err := before.ChangedPaths(after)
	for _, path := range paths {
		role := roleOf(path)
		if role == lang.Source {
			c.Source = append(c.Source, path)
		}
		if role == lang.Test || role == lang.Other || role == lang.Source && lang.Of(path) == lang.Rust {
			c.Tests = append(c.Tests, path)
		}
	}
	return err
}

func (r *Repo) checkWhole(ctx context.Context) error {
	shallow, err := r.git.IsShallow(ctx)
	if shallow {
		return errors.New("the repository is a shallow clone: get its history with git fetch --unshallow")
	}
	return err
}
