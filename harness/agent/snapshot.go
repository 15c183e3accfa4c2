package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

const (
	// maxNewData is the size of the largest new file, other than source, that is taken
	// for the agent's own work. If such files come to maxAllData, as a fuzzer's do, none is.
	maxNewData = 1 << 20
	maxAllData = 4 << 20
	// headerSize is about what a patch spends on a file besides its lines.
	headerSize = 256
	// maxChanged bounds the changed files that are held in memory.
	maxChanged = 512 << 20
)

var errTooMuch = fmt.Errorf("the changes are over the limit of %d MiB for a patch", patch.MaxSize>>20)

// A snapshot is a tree as the agent got it, held outside the sandbox.
type snapshot struct {
	task  *task.Task
	tree  fs.FS
	names map[string]bool

	cacheDir string
	builder  builderFunc
	built    buildEffect // nil until needed
}

// A builderFunc returns the task's builder, which a snapshot needs only if the agent left new files.
type builderFunc func(context.Context) (*harness.Builder, error)

func newSnapshot(t *task.Task, fsys fs.FS, cacheDir string, builder builderFunc) (*snapshot, error) {
	s := &snapshot{task: t, tree: fsys, names: map[string]bool{}, cacheDir: cacheDir, builder: builder}
	return s, filesOfTree(fsys)(context.Background(), func(f tree.File) error {
		s.names[f.Name] = true
		return nil
	})
}

func language(t *task.Task) lang.Language { return lang.Language(cmp.Or(t.Recipe.Language, "c")) }

// A changeSet is how a tree differs from the snapshot.
type changeSet struct {
	changes  map[string]patch.Change
	products map[string]bool // changed too, but plainly by a build
	created  bool            // some file is new
	size     int
	// data lists the new files that are neither code nor editable, and dataSize is their size.
	data     []string
	dataSize int
}

// diff returns the changes as a patch, and the paths that it leaves out as build products.
// If it cannot tell them all apart it returns the patch with them, and an error.
func (s *snapshot) diff(ctx context.Context, files fileSource) (diff []byte, omitted []string, err error) {
	set, err := s.compare(ctx, files)
	if err != nil {
		return nil, nil, err
	}
	// A generated source file looks like any other, so only a build can tell.
	var unsure error
	if s.built == nil && set.created && len(set.changes) > 0 {
		if s.built, err = s.learnBuild(ctx); err != nil {
			unsure = fmt.Errorf("finding what the build makes: %w", err)
		}
	}
	folders := s.buildFolders(set)
	var kept []patch.Change
	for name, c := range set.changes {
		if c.Old == nil && isInside(name, folders) || s.built.explains(c) {
			set.products[name] = true
		} else {
			kept = append(kept, c)
		}
	}
	diff, err = patch.Diff(kept)
	if len(diff) > patch.MaxSize {
		return nil, nil, errTooMuch
	}
	return diff, slices.Sorted(maps.Keys(set.products)), cmp.Or(err, unsure)
}

// patchFunc returns a function that gives the changes so far as a patch.
func (s *snapshot) patchFunc(files fileSource) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		diff, _, err := s.diff(ctx, files)
		return diff, err
	}
}

// buildFolders lists the new folders that a build system has marked as its own.
func (s *snapshot) buildFolders(set *changeSet) (folders []string) {
	for name := range set.changes {
		if dir := path.Dir(name); slices.Contains(buildFolderMarks, path.Base(name)) {
			if _, err := fs.Lstat(s.tree, dir); err != nil {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}

func (s *snapshot) compare(ctx context.Context, files fileSource) (*changeSet, error) {
	set := &changeSet{changes: map[string]patch.Change{}, products: map[string]bool{}}
	gone := maps.Clone(s.names)
	err := files(ctx, func(f tree.File) error {
		delete(gone, f.Name)
		return s.add(set, f)
	})
	if err != nil {
		return nil, err
	}
	if set.dataSize > maxAllData {
		for _, name := range set.data {
			delete(set.changes, name)
			set.products[name] = true
		}
	}
	for name := range gone {
		old, err := patch.ReadBlob(s.tree, name)
		if err != nil {
			return nil, err
		}
		set.changes[name] = patch.Change{Path: name, Old: old}
	}
	return set, nil
}

// add notes how a file differs from the snapshot, if it does.
func (s *snapshot) add(set *changeSet, f tree.File) (err error) {
	c := patch.Change{Path: f.Name}
	if _, unnameable := patch.Diff([]patch.Change{c}); unnameable != nil {
		set.products[clip(f.Name)] = true
		return nil
	}
	if s.names[f.Name] {
		if c.Old, err = patch.ReadBlob(s.tree, f.Name); err != nil {
			return err
		}
	}
	set.created = set.created || c.Old == nil
	wanted := c.Old != nil || isCode(f.Name) && !litterFolder.MatchString(f.Name) || s.isEditable(f.Name)
	litter := litterName.MatchString(f.Name) || litterFolder.MatchString(f.Name)
	switch {
	case !wanted && (litter || f.Content == nil || f.Size > maxNewData || set.dataSize > maxAllData):
		set.products[f.Name] = true
		return nil
	case f.Content == nil:
		return fmt.Errorf("%s is a hard link, which only GNU tar copies whole", f.Name)
	case f.Size > maxChanged:
		return errTooMuch
	}
	c.New = &patch.Blob{Mode: f.Mode}
	c.New.Data, err = io.ReadAll(f.Content)
	if err != nil || c.Old != nil && c.Old.Equal(c.New) {
		return err
	}
	if isBinary(c.New.Data) && (!wanted || isCompiled(c.New.Data)) {
		set.products[f.Name] = true
		return nil
	}
	set.changes[f.Name] = c
	if !wanted {
		set.data, set.dataSize = append(set.data, f.Name), set.dataSize+len(c.New.Data)+headerSize
	}
	set.size += len(c.New.Data)
	if set.size > maxChanged {
		return errTooMuch
	}
	return nil
}

func (s *snapshot) isEditable(name string) bool {
	return slices.ContainsFunc(s.task.Editable, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
