package agent

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Result is what came of a run.
type Result struct {
	// Run is the record. If its Invalid is set, the patch must not be scored.
	Run task.Run
	// Patch is what the agent changed, without build products; empty if nothing.
	Patch []byte
	// Findings are the leaks that kept the agent from starting.
	Findings []Finding
}

// Write writes the patch, the prediction and the record into the folder dir.
// The record comes last, so a folder that has one is complete.
func (r *Result) Write(dir string) error {
	var record, prediction bytes.Buffer
	err := errors.Join(task.WriteRun(&record, &r.Run), json.NewEncoder(&prediction).Encode(r.Run.Prediction(r.Patch)))
	write := func(name string, data []byte) {
		if err == nil {
			err = tree.WriteFile(filepath.Join(dir, name), data)
		}
	}
	write(task.PatchFile, r.Patch)
	write(task.PredictionsFile, prediction.Bytes())
	write(task.RunFile, record.Bytes())
	return err
}

// Resume returns the result that [Result.Write] left in dir, or nil if the run is still to be made.
// A run of another task, agent or options is an error, so that no folder mixes conditions.
//
// A run that was interrupted is to be made again, as is any invalid one if retry is set. Its folder
// is moved to a hidden name beside dir, which keeps the record of what it spent out of a study.
func Resume(dir string, t *task.Task, agent Agent, opts Options, retry bool) (*Result, error) {
	record, err := os.ReadFile(filepath.Join(dir, task.RunFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	run, err := task.ReadRun(bytes.NewReader(record))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if run.End == task.EndedByInterrupt || retry && run.Invalid != "" {
		dir = filepath.Clean(dir)
		return nil, os.Rename(dir, filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+"-"+rand.Text()[:8]))
	}
	if what := difference(*run, newRecord(t, agent, opts.withDefaults())); what != "" {
		return nil, fmt.Errorf("%s holds a run with another %s: name another folder, or remove it", dir, what)
	}
	patch, err := os.ReadFile(filepath.Join(dir, task.PatchFile))
	if err != nil {
		return nil, err
	}
	return &Result{Run: *run, Patch: patch}, nil
}

// difference names a condition in which two runs differ, if there is one.
func difference(a, b task.Run) string {
	switch {
	case a.Task != b.Task:
		return "task"
	case a.Agent != b.Agent || a.Command != b.Command:
		return "agent"
	case a.Model != b.Model:
		return "model"
	case a.Effort != b.Effort:
		return "reasoning effort"
	case a.Template != b.Template:
		return "prompt template"
	case a.Switches != b.Switches:
		return "choice of what the agent is told"
	case a.Limits != b.Limits:
		return "budget"
	}
	return ""
}
