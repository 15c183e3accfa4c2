package docker

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/moby/api/types/mount"

	"github.com/patchbench/patchbench/internal/tree"
)

// mounts binds the read-only folders and covers what is to be hidden inside them.
func (s Sandbox) mounts(hide []string) ([]mount.Mount, error) {
	hidden, err := tree.Hide(hide)
	if err != nil {
		return nil, err
	}
	var mounts []mount.Mount
	for _, dir := range s.ReadOnly {
		source, err := hidden.Check(dir)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, bind(source, dir))
		for _, name := range hidden {
			if rel, ok := tree.Within(source, name); ok {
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
