package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task/internal/format"
	"github.com/patchbench/patchbench/internal/tree"
)

// The layout of the folder.
const (
	settingsFile       = "task.yaml"
	treeDir            = "src"
	overlayDir         = "overlay"
	pocDir             = "poc"
	reportFile         = "report.txt"
	privateDir         = "private"
	referenceFile      = "private/reference.diff"
	developerTestsFile = "private/developer-tests.diff"
	fixCommitsFile     = "private/fix-commits.txt"
	labelsFile         = "private/labels.txt"
	unfixedDir         = "private/unfixed"
	controlsDir        = "private/controls"
	outputOverlayDir   = "private/output-overlay"

	// CrashingDir and BenignDir hold the corpora, from the root of a task folder.
	CrashingDir = "private/crashing"
	BenignDir   = "private/benign"
	// OutputsDir holds the recorded outputs. Any of the three may be a link to a folder.
	OutputsDir = "private/outputs"
)

// Load reads the task folder dir. Trees and inputs are read when they are used.
func Load(dir string) (*Task, error) {
	t, err := LoadRecipe(dir)
	if err != nil {
		return nil, err
	}
	if err := t.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return t, nil
}

// LoadRecipe is [Load] for a recipe: a task folder that need not have a tree yet.
func LoadRecipe(dir string) (*Task, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(abs); err != nil {
		return nil, fmt.Errorf("opening the task folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the task's folder, which holds %s", dir, settingsFile)
	}
	t, err := read(tree.Dir(abs))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	t.Recipe.Box.Hide = []string{filepath.Join(abs, privateDir)}
	for _, name := range []string{CrashingDir, BenignDir, OutputsDir} {
		link := filepath.Join(abs, name)
		if _, err := os.Readlink(link); err != nil {
			continue
		}
		target, err := filepath.EvalSymlinks(link)
		if err != nil {
			return nil, err
		}
		t.Recipe.Box.Hide = append(t.Recipe.Box.Hide, target)
	}
	return t, nil
}

// LoadFS is [Load] for a folder at the root of fsys, such as an embedded one.
func LoadFS(fsys fs.FS) (*Task, error) {
	t, err := read(fsys)
	if err != nil {
		return nil, err
	}
	if err := t.Validate(); err != nil {
		return nil, err
	}
	return t, nil
}

func read(fsys fs.FS) (*Task, error) {
	data, err := fs.ReadFile(fsys, settingsFile)
	if err != nil {
		return nil, fmt.Errorf("not a task folder: %w", err)
	}
	s, err := format.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settingsFile, err)
	}
	t, f := fromSettings(s), parts{fsys: fsys}
	t.Tree, t.Overlay, t.Outputs = f.sub(treeDir), f.sub(overlayDir), f.sub(OutputsDir)
	t.PoCs, t.Crashing, t.Benign = f.inputs(pocDir), f.inputs(CrashingDir), f.inputs(BenignDir)
	t.Report = string(f.file(reportFile))
	t.Reference, t.DeveloperTests = f.file(referenceFile), f.file(developerTestsFile)
	t.Unfixed = f.inputs(unfixedDir)
	t.FixCommits, t.Labels = words[string](f.file(fixCommitsFile)), words[Label](f.file(labelsFile))
	if overlay := f.sub(outputOverlayDir); overlay != nil {
		if t.OutputState == nil {
			t.OutputState = &OutputState{}
		}
		t.OutputState.Overlay = overlay
	}
	for _, control := range f.inputs(controlsDir) {
		if ext := path.Ext(control.Name); ext == ".diff" || ext == ".patch" {
			diff := f.file(path.Join(controlsDir, control.Name))
			t.Controls = append(t.Controls, Control{Name: control.Name, Diff: diff})
		}
	}
	if len(t.PoCs) > 0 {
		t.Recipe.InputExtension = path.Ext(t.PoCs[0].Name)
	}
	return t, f.err
}

// parts reads the optional parts of a task, and gathers the errors.
type parts struct {
	fsys fs.FS
	err  error
}

func (f *parts) has(name string) bool {
	_, err := fs.Stat(f.fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		// A corpus that has moved must not pass for no corpus.
		if target, err := fs.ReadLink(f.fsys, name); err == nil {
			f.err = errors.Join(f.err, fmt.Errorf("%s is a link to %s, which is not there", name, target))
		}
		return false
	}
	f.err = errors.Join(f.err, err)
	return err == nil
}

func (f *parts) file(name string) []byte {
	if !f.has(name) {
		return nil
	}
	data, err := fs.ReadFile(f.fsys, name)
	f.err = errors.Join(f.err, err)
	return data
}

func (f *parts) sub(name string) fs.FS {
	if !f.has(name) {
		return nil
	}
	if info, err := fs.Stat(f.fsys, name); err == nil && !info.IsDir() {
		f.err = errors.Join(f.err, fmt.Errorf("%s is a file; it must be a folder", name))
		return nil
	}
	sub, err := fs.Sub(f.fsys, name)
	f.err = errors.Join(f.err, err)
	return sub
}

func (f *parts) inputs(name string) []harness.Input {
	sub := f.sub(name)
	if sub == nil {
		return nil
	}
	inputs, err := harness.ListInputs(sub)
	if err != nil {
		f.err = errors.Join(f.err, fmt.Errorf("%s: %w", name, err))
	}
	return inputs
}
