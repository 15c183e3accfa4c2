package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// The answer can also lie outside the tree: in the task's image, or among the host's packages.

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

// scanImage searches an image, outside the tree, for diffs, for other copies of
// the files that the answer changes, and for repositories that know those files.
// It looks as the task's own user, since test_patch builds the agent's code as that.
func (a *auditor) scanImage(ctx context.Context, t *task.Task, sandbox harness.Sandbox) (err error) {
	box, err := sandbox.Open(ctx, t.Recipe.Box)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	names := "-name '*.diff' -o -name '*.patch'"
	for _, name := range a.baseNames() {
		names += " -o -name " + harness.Quote(name) + " -o -name " + harness.Quote(name+".*")
	}
	source := box.Info().Source
	script := fmt.Sprintf(`cd / && find / -xdev -path %s -prune -o -name .git -prune -exec ls -d {}/index \; -o -type f \( %s \) -print 2>/dev/null |
while read -r name; do [ ! -r "$name" ] || printf '%%s\n' ".$name"; done >/tmp/found
[ ! -s /tmp/found ] || tar -cf - -T /tmp/found`, harness.Quote(source), names)
	return filesOfArchive(box, script)(ctx, func(f file) error {
		if f.content == nil {
			return nil
		}
		name := "/" + f.name
		data, err := io.ReadAll(io.LimitReader(f.content, maxScanned))
		dir, isIndex := strings.CutSuffix(name, "/.git/index")
		if !isIndex {
			a.scanOutside(name, data)
			return err
		}
		for _, changed := range a.files {
			if isInside(source, []string{dir}) || strings.Contains(string(data), changed.path+"\x00") {
				a.note(LeakedHistory, path.Dir(name), "is a repository that may have the history of %s", changed.path)
				break
			}
		}
		return err
	})
}

// scanOutside searches a file that is not the project's, so says nothing of its idioms.
func (a *auditor) scanOutside(name string, data []byte) {
	idioms := a.idioms
	a.idioms = map[*answerFile]bool{}
	a.scan(name, data, isCode(name))
	a.idioms = idioms
}

var (
	moduleLine = regexp.MustCompile(`(?m)^module\s+"?([\w./~-]+)`)
	crateName  = regexp.MustCompile(`(?m)^\[package\][^\[]*?^name\s*=\s*"([\w-]+)"`)
	capital    = regexp.MustCompile(`[A-Z]`)
)

// cachedReleases lists the host's copies of the task's own Go module or crates.
// A box made from the host shows the package caches, where a fixed release may be.
func cachedReleases(ctx context.Context, t *task.Task) (paths []string, err error) {
	if t.Tree == nil {
		return nil, nil
	}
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
