package observe

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/rewrite"
	"github.com/patchbench/patchbench/harness/observe/internal/rusttarget"
	"github.com/patchbench/patchbench/internal/lang"
)

// A Go or Rust target is rewritten in place for the build. Its recorder goes at
// the end of its own file, so that the build command needs no flag and no other file.

func (w Workspace) planGo(ctx context.Context) (*plan, error) {
	tree, err := w.readSources(ctx, lang.Go, `-name '*.go' -o -name go.mod`)
	if err != nil {
		return nil, err
	}
	standard, err := w.Shell(ctx, `ls "$(go env GOROOT)/src"`, nil)
	if err != nil {
		return nil, err
	}
	edits, err := rewriteGo(tree, strings.Fields(string(standard)))
	if err != nil {
		return nil, refuse("%v", err)
	}
	return w.planEdits(edits)
}

func (w Workspace) planRust(ctx context.Context) (*plan, error) {
	tree, err := w.readSources(ctx, lang.Rust, `-name '*.rs' -o -name Cargo.toml`)
	if err != nil {
		return nil, err
	}
	edits, err := rusttarget.Rewrite(tree)
	if err != nil {
		return nil, refuse("%v", err)
	}
	return w.planEdits(edits)
}

// readSources reads the project's own files that pass find's tests.
func (w Workspace) readSources(ctx context.Context, l lang.Language, tests string) (rewrite.Tree, error) {
	tree := rewrite.Tree{Files: map[string][]byte{}, Build: w.Build}
	tree.Trusted = func(name string) bool {
		if w.Overlay != nil {
			if _, err := fs.Stat(w.Overlay, name); err == nil {
				return true
			}
		}
		role := lang.Classify(l, name)
		return role == lang.FuzzTarget || role == lang.Test
	}
	// Cargo marks its target folder as a cache. tar wants at least one name.
	const foreign = `-name '.?*' -o -name vendor -o -name testdata -o -name target -exec test -e {}/CACHEDIR.TAG ';'`
	find := fmt.Sprintf(`find . -type d \( %s \) -prune -o -type f \( %s \) -print`, foreign, tests)
	archive, err := w.Shell(ctx, "{ echo /dev/null; "+find+"; } | tar -cf - -T -", nil)
	if err != nil {
		return tree, err
	}
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return tree, nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			var data []byte
			data, err = io.ReadAll(files)
			tree.Files[path.Clean(header.Name)] = bytes.TrimPrefix(data, []byte("\uFEFF"))
		}
		if err != nil {
			return tree, fmt.Errorf("reading the tree's sources: %w", err)
		}
	}
}

func (w Workspace) planEdits(edits map[string][]byte) (*plan, error) {
	names := slices.Sorted(maps.Keys(edits))
	p := &plan{edits: edits, signs: []string{"patchbench_"}}
	for _, name := range names {
		if slices.Contains(w.Edited, name) {
			return nil, refuse("the patch edits the fuzz target, %s", name)
		}
		p.signs = append(p.signs, path.Base(name))
	}
	p.finish = func(ctx context.Context) error {
		found, err := w.Shell(ctx, `if grep -rqs `+RecordEnv+` "$OUT" .; then echo found; fi`, nil)
		if err == nil && len(found) == 0 {
			return refuse("the build makes no program of %s", strings.Join(names, " or "))
		}
		return err
	}
	return p, nil
}
