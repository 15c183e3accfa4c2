package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
)

// Resolve returns the absolute path of a host file, with no link in it.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Within returns path relative to dir, if it is dir or lies inside it.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Hidden is a set of resolved host paths that a sandbox must not show. None lies inside another.
type Hidden []string

// Hide resolves paths, leaving out those that do not exist.
func Hide(paths []string) (Hidden, error) {
	var resolved, hidden Hidden
	for _, path := range paths {
		path, err := Resolve(path)
		if err == nil {
			resolved = append(resolved, path)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fmt.Errorf("hidden path: %w", err)
		}
	}
	slices.Sort(resolved)
	for _, path := range resolved {
		if hidden.holder(path) == "" {
			hidden = append(hidden, path)
		}
	}
	return hidden, nil
}

// holder returns the hidden path that is, or holds, a resolved path.
func (h Hidden) holder(path string) string {
	for _, dir := range h {
		if _, ok := Within(dir, path); ok {
			return dir
		}
	}
	return ""
}

// Check resolves a path that is to be shown, and refuses one that is hidden or lies inside one.
func (h Hidden) Check(path string) (resolved string, err error) {
	if resolved, err = Resolve(path); err != nil {
		return "", fmt.Errorf("read-only folder: %w", err)
	}
	if dir := h.holder(resolved); dir != "" {
		return "", fmt.Errorf("read-only folder %s would show %s, which must stay hidden", path, dir)
	}
	return resolved, nil
}
