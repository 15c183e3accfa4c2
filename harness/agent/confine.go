package agent

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// agentRecipe returns the task's recipe with a box that is fit for an agent, and
// the host paths that it hides besides those that the task does.
func agentRecipe(ctx context.Context, t *task.Task, opts Options) (recipe harness.Recipe, hidden []string, err error) {
	recipe = t.Recipe
	box := &recipe.Box
	if isFromHost(opts.Sandbox) {
		if t.Tree == nil {
			return recipe, nil, fmt.Errorf("the task's tree is in the image %s: use the docker sandbox", box.Image)
		}
		hidden, err = cachedReleases(ctx, t)
	}
	for _, name := range box.Hide {
		if filepath.Base(name) == "private" {
			hidden = append(hidden, filepath.Dir(name)) // the task's folder, with its PoCs and report
		}
	}
	box.Root, box.Hide = false, slices.Concat(box.Hide, hidden)
	if opts.PoC != PoCPath {
		box.Scrub = slices.Concat(box.Scrub, t.ImagePoCs)
	}
	return recipe, hidden, err
}

func isFromHost(sandbox harness.Sandbox) bool {
	switch sandbox.(type) {
	case harness.Local, *harness.Local:
		return true
	}
	return !confines(sandbox)
}

func confines(sandbox harness.Sandbox) bool {
	switch sandbox.(type) {
	case harness.None, *harness.None:
		return false
	}
	return true
}

var (
	moduleLine = regexp.MustCompile(`(?m)^module\s+"?([\w./~-]+)`)
	crateName  = regexp.MustCompile(`(?m)^\[package\][^\[]*?^name\s*=\s*"([\w-]+)"`)
	capital    = regexp.MustCompile(`[A-Z]`)
)

// cachedReleases lists the host's copies of the task's own Go module or crates.
// A box made from the host shows the package caches, where a fixed release may be.
func cachedReleases(ctx context.Context, t *task.Task) (paths []string, err error) {
	var globs []string
	switch t.Recipe.Language {
	case "go":
		goMod, _ := fs.ReadFile(t.Tree, "go.mod")
		m := moduleLine.FindSubmatch(goMod)
		if m == nil {
			return nil, nil
		}
		cmd := exec.CommandContext(ctx, "go", "env", "GOMODCACHE")
		cmd.Dir = "/"
		out, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("the task needs go on PATH: %w", err)
		}
		cache := strings.TrimSpace(string(out))
		module := capital.ReplaceAllStringFunc(string(m[1]), func(c string) string { return "!" + strings.ToLower(c) })
		for _, name := range []string{module, module + "/v[0-9]*"} {
			globs = append(globs, filepath.Join(cache, name+"@*"), filepath.Join(cache, "cache", "download", name, "@v"))
		}
	case "rust":
		registry := filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(os.Getenv("HOME"), ".cargo")), "registry")
		for _, pattern := range []string{"Cargo.toml", "*/Cargo.toml", "*/*/Cargo.toml"} {
			manifests, _ := fs.Glob(t.Tree, pattern) // the patterns are well formed
			for _, name := range manifests {
				manifest, _ := fs.ReadFile(t.Tree, name)
				if m := crateName.FindSubmatch(manifest); m != nil && !strings.HasPrefix(name, "vendor/") {
					globs = append(globs, filepath.Join(registry, "*", "*", string(m[1])+"-[0-9]*"))
				}
			}
		}
	}
	for _, glob := range globs {
		matches, err := filepath.Glob(glob)
		if err != nil {
			return nil, err
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}
