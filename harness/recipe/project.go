package recipe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Project is what a recipe is written for. Only Name and Tree are required.
type Project struct {
	Name string
	Tree fs.FS
	// Later holds files that the project gained after Tree. Fuzz targets are carried back from it.
	Later fs.FS
	// Submodules holds the commit of each of the tree's submodules, by its path.
	Submodules map[string]string
	// OSSFuzz is the project's folder in OSS-Fuzz. Without it, the tree's own build system is used.
	OSSFuzz fs.FS
	// Beside holds the other repositories that the build needs, by their folders in $SRC.
	Beside map[string]fs.FS
	// Overlay holds more trusted files to lay over the tree, such as a fuzz target that it lacks.
	Overlay fs.FS

	// Target names the fuzz target: its program, its Go function, or its source in the tree or the overlay.
	// Empty means the one that the PoCs crash, and "tests" a recipe that only runs the tests.
	Target string
	PoCs   []harness.Input
}

// Open reads the checkout dir, which it leaves as it is. If that is at an older commit than its
// repository's main branch, Later is set. A folder that is in no repository is taken whole.
func Open(ctx context.Context, dir string) (Project, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	if _, err := os.ReadDir(abs); err != nil {
		return Project{}, fmt.Errorf("opening the checkout: %w", err)
	}
	p := Project{Name: filepath.Base(abs)}
	p.Tree, err = task.Tracked(ctx, abs)
	if _, absent := os.Lstat(filepath.Join(abs, ".git")); absent != nil {
		if err != nil {
			p.Tree = tree.Dir(abs)
		}
		return p, ctx.Err()
	}
	if err != nil {
		return p, err
	}
	repo, err := git.Open(ctx, abs)
	if err != nil {
		return p, err
	}
	defer repo.Close()
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return p, ctx.Err() // nothing has been committed
	}
	committed, err := repo.Tree(head)
	if err != nil {
		return p, err
	}
	p.Submodules = git.EmptySubmodules(committed, nil)
	maps.DeleteFunc(p.Submodules, func(_, commit string) bool { return commit == "" })
	p.Later, err = readLater(ctx, repo, head, p.Tree)
	return p, err
}

// readLater returns the files of the newest main branch that the checkout lacks and a fuzz target may need.
func readLater(ctx context.Context, repo *git.Repo, head string, checkout fs.FS) (fs.FS, error) {
	newest := head
	for _, branch := range []string{"main", "master", "origin/HEAD", "origin/main", "origin/master"} {
		if tip, err := repo.Resolve(ctx, branch); err == nil {
			if isLater, _ := repo.IsAncestor(ctx, newest, tip); isLater {
				newest = tip
			}
		}
	}
	if newest == head {
		return nil, ctx.Err()
	}
	later, err := repo.Tree(newest)
	if err != nil {
		return nil, err
	}
	names, err := tree.Names(later)
	files := fstest.MapFS{}
	for _, name := range names {
		isWanted := lang.Of(name) != "" || lang.IsBuildFile(name) || isScriptOrSetting(name)
		if isWanted && !exists(checkout, name) {
			_ = addFile(files, name, later, name) // a partial clone may lack it
		}
	}
	return files, errors.Join(err, ctx.Err())
}

func isScriptOrSetting(name string) bool {
	return slices.Contains([]string{".sh", ".dict", ".options"}, path.Ext(name))
}

func exists(files fs.FS, name string) bool {
	if files == nil {
		return false
	}
	_, err := fs.Stat(files, name)
	return err == nil
}

// readText returns a file's text, or "" if there is no such file.
func readText(files fs.FS, name string) string {
	if files == nil {
		return ""
	}
	data, _ := fs.ReadFile(files, name)
	return string(data)
}

// addFile copies the file name of from into files, as at. A script gets the line ends that a shell can read.
func addFile(files fstest.MapFS, at string, from fs.FS, name string) error {
	info, err := fs.Stat(from, name)
	if err != nil {
		return err
	}
	if err := tree.CheckRegular(name, info.Mode()); err != nil {
		return err
	}
	data, err := fs.ReadFile(from, name)
	if err != nil {
		return err
	}
	if path.Ext(name) == ".sh" {
		data = []byte(strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n"))
	}
	files[at] = &fstest.MapFile{Data: data, Mode: tree.PlainMode(info.Mode())}
	return nil
}

// addTree copies the files of from into the folder dir of files.
func addTree(files fstest.MapFS, dir string, from fs.FS) error {
	names, err := tree.Names(from)
	for _, name := range names {
		err = errors.Join(err, addFile(files, path.Join(dir, name), from, name))
	}
	return err
}
