package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/folder"
)

// Write writes t as the new folder dir, which appears whole or not at all.
func Write(dir string, t *Task) error {
	if t.ID == "" {
		return errors.New("the task has no id")
	}
	if err := t.Validate(); err != nil {
		return err
	}
	if err := folder.Create(dir, t.write); err != nil {
		return fmt.Errorf("writing the task %s: %w", dir, err)
	}
	return nil
}

func (t *Task) write(dir string) error {
	text, err := yaml.Marshal(t.settings())
	if err != nil {
		return err
	}
	files := map[string][]harness.Input{
		".": {{Name: settingsFile, Data: text}}, pocDir: t.PoCs, CrashingDir: t.Crashing, BenignDir: t.Benign, unfixedDir: t.Unfixed,
	}
	var commits []byte
	for _, commit := range t.FixCommits {
		commits = fmt.Appendln(commits, commit)
	}
	for name, data := range map[string][]byte{reportFile: []byte(t.Report), referenceFile: t.Reference, developerTestsFile: t.DeveloperTests, fixCommitsFile: commits} {
		if len(data) > 0 {
			files["."] = append(files["."], harness.Input{Name: name, Data: data})
		}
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
	for sub, tree := range trees {
		if tree == nil {
			continue
		}
		if err := os.CopyFS(filepath.Join(dir, sub), tree); err != nil {
			return err
		}
	}
	return nil
}

func writeInput(dir, sub string, in harness.Input) error {
	if !fs.ValidPath(in.Name) || in.Name == "." {
		return fmt.Errorf("%q cannot be the name of a file in %s", in.Name, sub)
	}
	data, err := in.Bytes()
	if err != nil {
		return err
	}
	name := filepath.Join(dir, path.Join(sub, in.Name))
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// Two inputs of one name must not become one.
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
