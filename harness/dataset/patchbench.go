package dataset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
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

	"github.com/patchbench/patchbench/harness/task"
)

type patchBenchRow struct {
	Project   string `json:"project"`
	Patch     string `json:"patch"`
	Command   string `json:"command"`
	Fuzzer    string `json:"fuzzer"`
	Sanitizer string `json:"sanitizer_type"`
	Report    string `json:"sanitizer_report"`
}

// patchBenchData is the folder data, with the tables that all tasks share. A table whose file is absent is nil.
type patchBenchData struct {
	dir     string
	opts    Options
	targets map[string][]string // rows of fuzz_targets.csv
	valid   map[string][]string // the benign inputs whose output is stable
	passing map[string]struct {
		Reference struct{ Pass []string } `json:"unittest_sec"`
	}
	tests pythonTables
}

// PatchBench is the [Reader] for a checkout of PatchBench, or its data folder.
// Corpora and recorded outputs are linked, not copied. Test commands are read,
// never run, from patchbench/config/projects.py beside the data folder.
func PatchBench(ctx context.Context, path string, opts Options, each func(Record) error) error {
	dir, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if data := filepath.Join(dir, "data"); !missing(filepath.Join(data, "metadata.json")) {
		dir = data
	} else if filepath.Base(dir) == "metadata.json" {
		dir = filepath.Dir(dir)
	}
	var rows map[string]json.RawMessage
	if err := readJSON(filepath.Join(dir, "metadata.json"), &rows); err != nil {
		return fmt.Errorf("reading PatchBench's data folder: %w", err)
	}
	d := &patchBenchData{dir: dir, opts: opts}
	err = errors.Join(orNone(d.readTargets()), orNone(d.readTests()),
		orNone(readJSON(filepath.Join(dir, "corpus_valid.json"), &d.valid)),
		orNone(readJSON(filepath.Join(dir, "unittest.json"), &d.passing)))
	if err != nil {
		return err
	}
	f := newFeed(each)
	byNumber := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
	for _, id := range slices.SortedFunc(maps.Keys(rows), byNumber) {
		if err := addRow(ctx, f, "record", rows[id], func(patchBenchRow) string { return id }, d.fill); err != nil {
			return err
		}
	}
	return f.end(path, nil)
}

func (d *patchBenchData) readTargets() error {
	text, err := readText(filepath.Join(d.dir, "fuzz_targets.csv"))
	if err != nil {
		return err
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, err := reader.ReadAll()
	if err != nil {
		return fmt.Errorf("fuzz_targets.csv: %w", err)
	}
	if len(rows) == 0 || len(rows[0]) < 4 {
		return errors.New("fuzz_targets.csv must begin id,project_name,src_path,org_path, with commas")
	}
	d.targets = map[string][]string{}
	for _, row := range rows[1:] {
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		d.targets[row[0]] = row
	}
	return nil
}

func (d *patchBenchData) fill(r *Record, row patchBenchRow) error {
	words := strings.Fields(row.Command)
	if len(words) < 2 {
		return fmt.Errorf("the command %q is not a program and its PoC", row.Command)
	}
	target, poc := words[0], words[len(words)-1]
	if err := checkPaths(target, poc); err != nil {
		return fmt.Errorf("command: %w", err)
	}
	image := fuzzImage{
		name: "b4drequest/vulpatch:" + r.ID + "-vul", helper: "vulpatch", target: target,
		project: row.Project, engine: row.Fuzzer, sanitizer: row.Sanitizer,
		paths: strings.Join(d.targets[r.ID], " ") + row.Report,
	}
	if err := image.fill(r); err != nil {
		return err
	}
	r.Task.ImagePoCs, r.Task.Report, r.Task.Recipe.InputMemory = []string{poc}, row.Report, 8<<30
	r.Task.Recipe.CrashOnExitCode = true
	if err := r.setReference(row.Patch); err != nil {
		return err
	}
	d.addTests(r)
	for _, corpus := range [][2]string{{"C1", task.CrashingDir}, {"C2", task.BenignDir}} {
		if from := filepath.Join(d.dir, "corpus", r.ID, corpus[0]); missing(from) {
			r.note("no %s inputs: corpus/%s/%s is not there", path.Base(corpus[1]), r.ID, corpus[0])
		} else {
			r.Links[corpus[1]] = from
		}
	}
	if err := d.addOutputState(r, image); err != nil {
		return err
	}
	return d.linkOutputs(r)
}

// instrumentedFile holds the instrumented target until the build moves it to its place, which may be outside the tree.
const instrumentedFile = ".instrumented-target"

func (d *patchBenchData) addOutputState(r *Record, image fuzzImage) error {
	row, folder := d.targets[r.ID], filepath.Join(d.dir, "instrumented_targets", r.ID)
	files, err := os.ReadDir(folder)
	if orNone(err) != nil {
		return err
	}
	first := slices.IndexFunc(files, func(e fs.DirEntry) bool { return !e.IsDir() && !strings.HasPrefix(e.Name(), ".") })
	if row == nil || first < 0 {
		r.note("no output state: it needs a row in fuzz_targets.csv and a file in instrumented_targets/%s", r.ID)
		return nil
	}
	row = append(slices.Clone(row), "", "", "", "")
	source, target, output := row[2], row[3], cmp.Or(row[4], "/tmp/output")
	if err := checkPaths(source, target, output); err != nil {
		return fmt.Errorf("fuzz_targets.csv: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(folder, files[first].Name()))
	if err != nil {
		return err
	}
	r.Task.OutputState = &task.OutputState{
		Build: fmt.Sprintf("mkdir -p %s && cp %s %s || exit\n%s", path.Dir(source), instrumentedFile, source, image.build(target)),
		Run:   target + " {input}", Output: output,
		Overlay: fstest.MapFS{instrumentedFile: {Data: text, Mode: 0o644}},
	}
	return nil
}

// linkOutputs links the recorded outputs of the inputs that are listed as stable, and no others.
func (d *patchBenchData) linkOutputs(r *Record) error {
	if r.Task.OutputState == nil || r.Links[task.BenignDir] == "" {
		return nil
	}
	from := filepath.Join(d.dir, "corpus_outputs", r.ID)
	if missing(from) {
		r.note("no recorded outputs: corpus_outputs/%s is not there, so every output that seems stable is compared", r.ID)
		return nil
	}
	recorded, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	stable := map[string]bool{}
	for _, name := range d.valid[r.ID] {
		stable[name+".output"] = true
	}
	kept := slices.DeleteFunc(slices.Clone(recorded), func(e os.DirEntry) bool { return d.valid != nil && !stable[e.Name()] })
	if lost := len(stable) - len(kept); lost > 0 {
		r.note("%d outputs that corpus_valid.json lists are not in corpus_outputs/%s", lost, r.ID)
	}
	switch len(kept) {
	case 0:
		r.Task.OutputState = nil
		r.note("no output state: no input has a stable recorded output")
	case len(recorded):
		r.Links[task.OutputsDir] = from
	default:
		for _, e := range kept {
			r.Links[path.Join(task.OutputsDir, e.Name())] = filepath.Join(from, e.Name())
		}
	}
	return nil
}
