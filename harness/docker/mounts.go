package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/moby/api/types/mount"
)

// mounts binds the read-only folders and covers what is to be hidden inside them.
func (s Sandbox) mounts(hide []string) ([]mount.Mount, error) {
	hidden, err := outermost(hide)
	if err != nil {
		return nil, err
	}
	var mounts []mount.Mount
	for _, dir := range s.ReadOnly {
		source, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return nil, fmt.Errorf("read-only folder: %w", err)
		}
		mounts = append(mounts, bind(source, dir))
		for _, name := range hidden {
			if _, ok := within(name, source); ok {
				return nil, fmt.Errorf("read-only folder %s would show %s, which must stay hidden", dir, name)
			}
			if rel, ok := within(source, name); ok {
				mounts = append(mounts, cover(name, filepath.Join(dir, rel)))
			}
		}
	}
	// Nested folders ask for the same cover twice, which Docker refuses.
	seen := map[string]bool{}
	return slices.DeleteFunc(mounts, func(m mount.Mount) bool {
		repeated := seen[m.Target]
		seen[m.Target] = true
		return repeated
	}), nil
}

// outermost resolves paths, leaving out those that are missing or inside another.
func outermost(names []string) ([]string, error) {
	var resolved, kept []string
	for _, name := range names {
		name, err := filepath.Abs(name)
		if err == nil {
			name, err = filepath.EvalSymlinks(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("hidden path: %w", err)
		}
		resolved = append(resolved, name)
	}
	slices.Sort(resolved)
	for _, name := range resolved {
		if !slices.ContainsFunc(kept, func(dir string) bool { _, ok := within(dir, name); return ok }) {
			kept = append(kept, name)
		}
	}
	return kept, nil
}

// within returns name relative to dir, if it is dir or lies inside it.
func within(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return rel, err == nil && filepath.IsLocal(rel)
}

// bind leaves out what is mounted below source, which would stay writable.
func bind(source, target string) mount.Mount {
	return mount.Mount{
		Type: mount.TypeBind, Source: source, Target: filepath.Clean(target), ReadOnly: true,
		BindOptions: &mount.BindOptions{NonRecursive: true},
	}
}

// cover mounts something empty at target, where the host's name would show.
func cover(name, target string) mount.Mount {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return mount.Mount{Type: mount.TypeTmpfs, Target: target, ReadOnly: true}
	}
	return bind("/dev/null", target)
}
