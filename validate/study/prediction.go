package study

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

// A Prediction is one agent's patch for one task.
type Prediction struct {
	Task  string // the task's id
	Agent string
	// Sample numbers one of the agent's several tries at the task, from 1. With zero, [Run] gives it a number.
	Sample int
	Patch  []byte // empty if the agent made none, which fails
	// Err says why the patch could not be read. The result is then an error.
	Err error
	// Invalid says why the agent's run tells nothing, such as a provider's outage.
	Invalid string
	// Refusal, Warnings, Tokens and Dollars are as in [Result]. Given a Run, they are taken from that.
	Refusal  string
	Warnings []string
	Tokens   int64
	Dollars  float64

	Run    *task.Run // the record of the run; may be nil
	Source string    // where it was read, for messages
}

// ReadPredictions reads files and folders of predictions:
//
//   - SWE-bench's JSON lines, or the same records as a JSON array
//   - SEC-bench's preds.json, output.jsonl and aider--*/*.json
//   - PatchBench's diffs/ID/NAME.diff, where a file that is absent is an empty patch
//   - the folder of an agent's run, as [task.Run] describes it
//   - a folder that holds any of these, at any depth
//
// A record that names no agent takes the name of its file or, if that is as
// plain as preds.json, of its folder.
//
// A path written as LABEL=PATH names its agents "AGENT (LABEL)", which keeps apart
// the conditions of one agent. A file of that whole name takes precedence.
// What is named twice under one label is read once.
//
// It returns all that it could read, with an error that names each line or file that it could not.
func ReadPredictions(paths ...string) ([]Prediction, error) {
	r := reader{seen: map[[2]string]bool{}}
	for _, path := range paths {
		label, path := splitLabel(path)
		r.label = label
		first, before := len(r.predictions), r.found()
		if info, err := os.Stat(path); err != nil {
			r.problem(err)
		} else if info.IsDir() {
			r.folder(path, nil)
		} else {
			r.file(path)
		}
		if r.found() == before {
			r.problem(fmt.Errorf("%s holds no predictions", path))
		}
		for i := first; label != "" && i < len(r.predictions); i++ {
			r.predictions[i].Agent += " (" + label + ")"
		}
	}
	return r.predictions, errors.Join(r.problems...)
}

func splitLabel(arg string) (label, path string) {
	label, path, ok := strings.Cut(arg, "=")
	if _, err := os.Stat(arg); !ok || !errors.Is(err, os.ErrNotExist) || strings.Contains(label, "/") {
		return "", arg
	}
	return label, path
}

type reader struct {
	predictions []Prediction
	problems    []error

	label   string             // of the path that is being read
	seen    map[[2]string]bool // the labels and real paths that have been
	skipped int                // paths that had been
}

func (r *reader) found() int { return len(r.predictions) + len(r.problems) + r.skipped }

// isRepeat reports whether path was read before, so that its predictions would count as more samples.
func (r *reader) isRepeat(path string) bool {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	key := [2]string{r.label, path}
	if r.seen[key] {
		r.skipped++
		return true
	}
	r.seen[key] = true
	return false
}

func (r *reader) problem(err error) { r.problems = append(r.problems, err) }

// toolFiles are what SWE-agent, OpenHands and their kin call their predictions. They
// leave logs and copies beside them, so nothing else in such a folder is read.
var toolFiles = []string{"preds.json", "all_preds.jsonl", "output.jsonl"}

// folder reads dir, unless a link has led back to one of the folders above it.
func (r *reader) folder(dir string, above []os.FileInfo) {
	info, err := os.Stat(dir)
	if err != nil {
		r.problem(err)
		return
	}
	if slices.ContainsFunc(above, func(a os.FileInfo) bool { return os.SameFile(a, info) }) {
		return
	}
	files, folders, err := list(dir)
	if err != nil {
		r.problem(err)
		return
	}
	switch tool := slices.IndexFunc(toolFiles, func(name string) bool { return slices.Contains(files, name) }); {
	case slices.Contains(files, task.RunFile):
		r.run(dir)
	case tool >= 0:
		r.file(filepath.Join(dir, toolFiles[tool]))
	case slices.Contains(folders, "diffs"):
		r.diffs(filepath.Join(dir, "diffs"))
	default:
		before := len(r.predictions) + r.skipped
		for _, name := range files {
			// Below the top, other JSON is a tool's own business.
			ext := filepath.Ext(name)
			takesJSON := len(above) == 0 || strings.HasPrefix(filepath.Base(dir), aiderPrefix)
			if ext == ".jsonl" || ext == ".json" && takesJSON {
				r.file(filepath.Join(dir, name))
			}
		}
		for _, name := range folders {
			r.folder(filepath.Join(dir, name), append(above, info))
		}
		if len(r.predictions)+r.skipped == before && len(above) == 0 {
			r.diffs(dir)
		}
	}
}

const aiderPrefix = "aider--"

// list returns the names in dir, but for hidden ones. It follows links.
func list(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		isDir := e.IsDir()
		if e.Type() == os.ModeSymlink {
			info, err := os.Stat(filepath.Join(dir, e.Name()))
			isDir = err == nil && info.IsDir()
		}
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case isDir:
			folders = append(folders, e.Name())
		default:
			files = append(files, e.Name())
		}
	}
	return files, folders, err
}

// run reads the folder of one run of an agent.
func (r *reader) run(dir string) {
	name := filepath.Join(dir, task.RunFile)
	if r.isRepeat(name) {
		return
	}
	f, err := os.Open(name)
	if err != nil {
		r.problem(err)
		return
	}
	defer f.Close()
	run, err := task.ReadRun(f)
	if err != nil {
		r.problem(fmt.Errorf("%s: %w", name, err))
		return
	}
	p := Prediction{Task: run.Task, Agent: run.Prediction(nil).Model, Sample: run.Sample, Run: run, Source: dir}
	p.Invalid = run.Invalid
	p.Patch, p.Err = readPatch(filepath.Join(dir, task.PatchFile))
	r.predictions = append(r.predictions, p)
}

// diffs reads ID/NAME.diff below dir, with a prediction for every ID and NAME.
func (r *reader) diffs(dir string) {
	if r.isRepeat(dir) {
		return
	}
	_, ids, err := list(dir)
	if err != nil {
		r.problem(err)
	}
	agents := map[string]map[string]string{} // the file for each agent and id
	for _, id := range ids {
		files, _, err := list(filepath.Join(dir, id))
		if err != nil {
			r.problem(err)
		}
		for _, name := range files {
			if ext := filepath.Ext(name); ext == ".diff" || ext == ".patch" {
				agent := strings.TrimSuffix(name, ext)
				if agents[agent] == nil {
					agents[agent] = map[string]string{}
				}
				if other := agents[agent][id]; other != "" {
					r.problem(fmt.Errorf("%s: not read, since %s has the same name", filepath.Join(dir, id, name), other))
					continue
				}
				agents[agent][id] = filepath.Join(dir, id, name)
			}
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(agents)) {
		for _, id := range ids {
			p := Prediction{Task: id, Agent: agent, Source: filepath.Join(dir, id)}
			if name := agents[agent][id]; name != "" {
				p.Source = name
				p.Patch, p.Err = readPatch(name)
			}
			r.predictions = append(r.predictions, p)
		}
	}
}

// readPatch reads no more than it takes for a grader to refuse a patch that is too large.
func readPatch(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, validate.MaxPatchSize+1))
}
