package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/examples/internal/crashreport"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
)

// A maker is the inputs, and the state that the steps hand on.
type maker struct {
	state
	out, work string // the task's folder, and the one beside it that holds the state

	recipe  *task.Task
	seeds   []harness.Input
	repo    *transplant.Repo
	fix     *transplant.Fix
	head    string
	parts   *curate.Fix
	sandbox harness.Sandbox
	builder *harness.Builder
	targets []*harness.Target // open until the step ends
}

// open reads the inputs, refuses what can be refused at once, and resumes.
func (m *maker) open(ctx context.Context) (err error) {
	if m.out, err = filepath.Abs(*outDir); err != nil {
		return err
	}
	if entries, err := os.ReadDir(m.out); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists: remove it, or name another folder", *outDir)
	}
	m.work = filepath.Join(filepath.Dir(m.out), "."+filepath.Base(m.out)+".making")
	if err := m.readRecipe(); err != nil {
		return err
	}
	if m.repo, err = transplant.OpenRepo(ctx, *repoDir); err != nil {
		return err
	}
	if m.fix, err = m.repo.Fix(ctx, strings.Split(*commits, ",")...); err != nil {
		return err
	}
	if m.head, err = m.repo.Resolve(ctx, *head); err != nil {
		return err
	}
	if m.parts, err = curate.Split(m.fix.Before, m.fix.Diff, m.recipe.Recipe.Language); errors.Is(err, curate.ErrNoSource) {
		return rejection{err}
	} else if err != nil {
		return err
	}
	if m.recipe.Recipe.Test == "" {
		return reject("the recipe has no test command, and admission needs unit tests that pass")
	}
	m.recipe.Recipe.Box.Hide = append(m.recipe.Recipe.Box.Hide, m.work)
	m.sandbox = sandbox.For(m.recipe.Recipe)
	if m.builder, err = harness.NewBuilder(ctx, m.recipe.Recipe, harness.Options{Sandbox: m.sandbox}); err != nil {
		return err
	}
	return m.resume()
}

func (m *maker) readRecipe() (err error) {
	if m.recipe, err = task.LoadRecipe(*recipeDir); err != nil {
		return err
	}
	if len(m.recipe.PoCs) == 0 {
		return errors.New("the recipe has no input in poc/")
	}
	seeds := filepath.Join(*recipeDir, "seeds")
	if _, err := os.Lstat(seeds); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	m.seeds, err = corpus.Read(seeds)
	return err
}

func (m *maker) close() {
	_ = bar.Clear()
	if m.repo != nil {
		_ = m.repo.Close()
	}
}

func (m *maker) closeTargets() {
	for _, target := range m.targets {
		_ = target.Close()
	}
	m.targets = nil
}

// compilerCache is where builds start from. Only Go has anything to keep there.
func (m *maker) compilerCache() string { return filepath.Join(m.work, "cache") }

// build builds a tree. If the tree is at fault, the error is a rejection.
func (m *maker) build(ctx context.Context, what string, tree fs.FS, mode harness.Mode) (*harness.Target, error) {
	target, err := m.builder.Build(ctx, harness.Source{Tree: tree, Overlay: m.recipe.Overlay, Saved: m.compilerCache()}, mode)
	if _, failed := errors.AsType[*harness.BuildError](err); failed {
		return nil, reject("%s does not build: %w", what, err)
	} else if err != nil {
		return nil, err
	}
	m.targets = append(m.targets, target)
	return target, nil
}

// buildVulnerable builds a tree that every PoC must crash, and returns the first one's report.
func (m *maker) buildVulnerable(ctx context.Context, tree fs.FS) (target *harness.Target, report *crash.Report, err error) {
	if target, err = m.build(ctx, "the vulnerable tree", tree, harness.ForReplay); err != nil {
		return nil, nil, err
	}
	for _, poc := range slices.Backward(m.recipe.PoCs) {
		if report, err = crashreport.Of(ctx, target, poc); err != nil {
			return nil, nil, err
		} else if report == nil {
			return nil, nil, reject("the PoC %s does not crash the tree without the fix", poc.Name)
		}
	}
	return target, report, nil
}

// trees returns the task's tree as the steps have made it so far, without and with the reference.
func (m *maker) trees(ctx context.Context) (vulnerable, fixed fs.FS, err error) {
	base, err := m.repo.Tree(ctx, m.Search.Commit)
	if err == nil {
		vulnerable, err = apply(base, m.FromCommit)
	}
	if err == nil {
		fixed, err = apply(vulnerable, m.Reference)
	}
	return vulnerable, fixed, err
}

// setTrees is the inverse of trees.
func (m *maker) setTrees(ctx context.Context, vulnerable, fixed fs.FS) error {
	base, err := m.repo.Tree(ctx, m.Search.Commit)
	if err == nil {
		m.FromCommit, err = transplant.Diff(base, vulnerable)
	}
	if err == nil {
		m.Reference, err = transplant.Diff(vulnerable, fixed)
	}
	return err
}

func apply(tree fs.FS, diff []byte) (fs.FS, error) {
	applied, err := transplant.Apply(tree, diff, transplant.ApplyOptions{})
	if err != nil {
		return nil, err
	}
	return applied.Tree, nil
}

// objection turns a rejection into words, for a probe.
func objection(err error) (string, error) {
	if _, rejected := errors.AsType[rejection](err); !rejected {
		return "", err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimSuffix(line, ":"), nil
}
