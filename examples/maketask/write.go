package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
)

// What a made task holds besides what grading reads.
const (
	reviewFile     = "private/review.md"
	provenanceFile = "private/provenance.json"
	survivorsDir   = "private/survivors"
	unfixedDir     = "private/unfixed"
)

// write puts the task together beside its place, and then moves it there.
func (m *maker) write(ctx context.Context) error {
	t, err := m.task(ctx)
	if err != nil {
		return err
	}
	provenance, err := json.MarshalIndent(m.provenance, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{reviewFile: []byte(m.review()), provenanceFile: append(provenance, '\n')}
	for _, in := range m.Survivors {
		files[path.Join(survivorsDir, in.Name)] = in.Data
	}
	for _, in := range m.Unfixed.inputs() {
		files[path.Join(unfixedDir, in.Name)] = in.Data
	}
	draft := filepath.Join(m.work, "task")
	if err := errors.Join(os.RemoveAll(draft), task.Write(draft, t)); err != nil {
		return err
	}
	for name, data := range files {
		name = filepath.Join(draft, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666)); err != nil {
			return err
		}
	}
	if info, err := os.Lstat(m.out); err == nil && info.IsDir() {
		_ = os.Remove(m.out) // only if it is empty; if not, Rename says so
	}
	if err := os.Rename(draft, m.out); err != nil {
		return err
	}
	return os.RemoveAll(m.work)
}

func (m *maker) review() string {
	var b strings.Builder
	block := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&b, "## %s\n\n    %s\n\n", title, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    "))
		}
	}
	fmt.Fprintf(&b, "# Review sheet\n\nA program made this task and this sheet. No person has audited either.\n"+
		"The fix is %.12s, and the tree comes from %.12s.\n\n", m.Fix, m.Search.Commit)
	block("To look at", strings.Join(m.Notes, "\n"))
	b.WriteString(m.parts.Sheet())
	var steps strings.Builder
	for _, r := range m.Done {
		fmt.Fprintf(&steps, "%-10s  %s\n", r.Step, r.Summary)
	}
	block("Steps", steps.String())
	block("Shams", m.ShamTable)
	return b.String()
}

func ownVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "patchbench"
	}
	return fmt.Sprintf("patchbench %s, built with %s", info.Main.Version, info.GoVersion)
}
