package recipe

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
)

// A fetch is a line of the prepare command, and what to say if the recipe goes without it.
type fetch struct{ command, missing string }

var goRequirement = regexp.MustCompile(`(?m)^require\b`)

// packageFetches returns what gets the modules or crates of the tree and of its fuzz targets.
func (x *index) packageFetches(language lang.Language) (fetches []fetch) {
	manifest := map[lang.Language]string{lang.Go: "go.mod", lang.Rust: "Cargo.toml"}[language]
	if manifest == "" {
		return nil
	}
	folders := []string{"."}
	for _, t := range x.targets {
		folders = append(folders, x.nearest(manifest, t.source))
	}
	slices.Sort(folders)
	for _, dir := range slices.Compact(folders) {
		text := readText(x.Tree, path.Join(dir, manifest))
		switch {
		case text == "" || exists(x.Tree, path.Join(dir, "vendor")):
		case language == lang.Rust:
			fetches = append(fetches, fetch{command: "cargo fetch --manifest-path " + shell.Quote(path.Join(dir, manifest))})
		case goRequirement.MatchString(text):
			fetches = append(fetches, fetch{command: strings.TrimSuffix("go mod download -C "+shell.Quote(dir), " -C .")})
		}
	}
	return fetches
}

// submoduleFetches serves a checkout that has its submodules too, since the commits of its history do not.
func (p Project) submoduleFetches() []fetch {
	if len(p.Submodules) == 0 {
		return nil
	}
	return []fetch{{command: "git submodule update --init --recursive"}}
}

// missingSubmodules names those that are not checked out, with what to do.
func (p Project) missingSubmodules() (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(git.EmptySubmodules(p.Tree, nil))) {
		notes = append(notes, "the submodule "+name+" is not checked out; if it is needed, run git submodule update --init")
	}
	return notes
}

// stage makes a box for a recipe. The recipe gets the plan's prepare command if that is allowed and works.
func (t *trial) stage(ctx context.Context, made *task.Task) (*harness.Target, error) {
	if len(t.plan.fetches) == 0 || t.unprepared != "" {
		return t.stageAsIs(ctx, made)
	}
	plain := made.Recipe
	made.Recipe.Prepare, made.Recipe.Submodules = "set -e\n", t.Submodules
	for _, f := range t.plan.fetches {
		made.Recipe.Prepare += f.command + "\n"
	}
	built, err := t.stageAsIs(ctx, made)
	switch {
	case errors.Is(err, harness.ErrPrepareNotAllowed):
		t.unprepared = "if it lacks a dependency, allow the network with -prepare, to run:" +
			strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(made.Recipe.Prepare), "set -e"), "\n", "\n  ")
	case errors.As(err, new(*harness.PrepareError)):
		t.unprepared = err.Error()
		t.result.note("nothing was fetched, since %v", err)
	default:
		return built, err
	}
	made.Recipe = plain
	return t.stageAsIs(ctx, made)
}

func (t *trial) stageAsIs(ctx context.Context, made *task.Task) (*harness.Target, error) {
	builder, err := harness.NewBuilder(ctx, made.Recipe, t.opts.Harness)
	if err != nil {
		return nil, err
	}
	return builder.Stage(ctx, harness.Source{Tree: t.Tree, Overlay: made.Overlay}, harness.ForReplay)
}

// missing says what the build may need and does not have.
func (t *trial) missing() []string {
	notes := slices.Clone(t.plan.missing)
	if len(t.plan.fetches) > 0 && t.unprepared == "" {
		return notes
	}
	for _, f := range t.plan.fetches {
		if f.missing != "" {
			notes = append(notes, f.missing)
		}
	}
	return append(notes, t.missingSubmodules()...)
}
