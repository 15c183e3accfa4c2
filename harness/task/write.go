package task

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/tree"
)

// Write writes t as the new folder dir, which appears whole or not at all.
func Write(dir string, t *Task) error {
	if t.ID == "" {
		return errors.New("the task has no id")
	}
	if err := t.Validate(); err != nil {
		return err
	}
	if err := tree.CreateDir(dir, t.write); err != nil {
		return fmt.Errorf("writing the task %s: %w", dir, err)
	}
	return nil
}

func (t *Task) write(dir string) error {
	settings := t.settings()
	if t.Recipe.Prepare != "" && t.Tree != nil { // a folder cannot hold the commits of the tree's submodules
		settings.Submodules = git.EmptySubmodules(t.Tree, t.Recipe.Submodules)
	}
	text, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	single := []harness.Input{
		{Name: settingsFile, Data: text},
		{Name: reportFile, Data: []byte(t.Report)},
		{Name: referenceFile, Data: t.Reference},
		{Name: developerTestsFile, Data: t.DeveloperTests},
		{Name: fixCommitsFile, Data: wordLines(t.FixCommits)},
		{Name: labelsFile, Data: wordLines(t.Labels)},
	}
	single = slices.DeleteFunc(single, func(in harness.Input) bool { return len(in.Data) == 0 })
	files := map[string][]harness.Input{
		".": single, pocDir: t.PoCs, CrashingDir: t.Crashing, BenignDir: t.Benign, unfixedDir: t.Unfixed,
	}
	for _, c := range t.Controls {
		files[controlsDir] = append(files[controlsDir], harness.Input{Name: c.Name, Data: c.Diff})
	}
	for sub, inputs := range files {
		for _, in := range inputs {
			if err := writeInput(dir, sub, in); err != nil {
				return err
			}
		}
	}

	trees := map[string]fs.FS{treeDir: t.Tree, overlayDir: t.Overlay, OutputsDir: t.Outputs}
	if t.OutputState != nil {
		trees[outputOverlayDir] = t.OutputState.Overlay
	}
	for sub, files := range trees {
		if err := tree.Copy(filepath.Join(dir, sub), files); err != nil {
			return err
		}
	}
	return nil
}

func writeInput(dir, sub string, in harness.Input) error {
	if !tree.ValidPath(in.Name) || in.Name == "." {
		return fmt.Errorf("%q cannot be the name of a file in %s", in.Name, sub)
	}
	data, err := in.Bytes()
	if err != nil {
		return err
	}
	return tree.NewFile(in.Name, 0, data).Create(filepath.Join(dir, sub))
}
