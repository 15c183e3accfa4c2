package observe

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/rusttarget"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rewrite"
)

// A Go or Rust target is rewritten in place for the build. Its recorder goes at
// the end of its own file, so that the build command needs no flag and no other file.

func (w Workspace) planGo(ctx context.Context) (*plan, error) {
	tree, err := w.readSources(ctx, lang.Go)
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
	tree, err := w.readSources(ctx, lang.Rust)
	if err != nil {
		return nil, err
	}
	edits, err := rusttarget.Rewrite(tree)
	if err != nil {
		return nil, refuse("%v", err)
	}
	return w.planEdits(edits)
}

func (w Workspace) readSources(ctx context.Context, l lang.Language) (rewrite.Tree, error) {
	tree, err := rewrite.Read(ctx, w.Shell, l, w.Overlay)
	tree.Build = w.Build
	return tree, err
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
