package mine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/transplant"
)

// SheetFile is the data sheet, in the folder of a set of tasks.
const SheetFile = "datasheet.md"

// PrivateDir is beside the sheet. It holds what a later run needs, and inputs for bugs that may not be fixed. Do not publish it.
const PrivateDir = ".mining"

// A Record is what became of one bug. It has either Task or Rejected.
type Record struct {
	// Fix is the full name of the commit. It is empty if the crash still happens at the head.
	Fix     string `json:"fix,omitempty"`
	Subject string `json:"subject,omitempty"`
	Source  Source `json:"found_by"`
	Kind    string `json:"kind"`  // such as heap-buffer-overflow
	Crash   string `json:"crash"` // in a line
	Outcome
}

// An Outcome is a task, or the reason why there is none.
type Outcome struct {
	Task     string `json:"task,omitempty"` // its folder
	Step     string `json:"step,omitempty"` // the one that rejected the bug
	Rejected string `json:"rejected,omitempty"`
	// Again says that the reason is no fault of the bug's, so that the next run will try again.
	Again bool `json:"again,omitempty"`

	// The rest describes a task. What was not measured is nil.
	Labels   []string `json:"labels,omitempty"`
	OffStack bool     `json:"off_stack,omitempty"` // the off-stack filter keeps it
	Rho      *float64 `json:"rho,omitempty"`
	// Tree is the commit that its tree is from, and TreeAgeDays how much older that is than the head.
	Tree        string   `json:"tree,omitempty"`
	TreeAgeDays *int     `json:"tree_age_days,omitempty"`
	DiffBLEU    *float64 `json:"diffbleu,omitempty"` // of its reference, against the public fix
	// Shams counts those that stop the PoC.
	Shams         int `json:"shams,omitempty"`
	ShamsRejected int `json:"shams_rejected,omitempty"`
}

// String describes the record in a line.
func (r Record) String() string {
	result := r.Task
	if r.Task == "" {
		result = fmt.Sprintf("rejected at %s: %s", r.Step, firstLine(r.Rejected))
	}
	return fmt.Sprintf("%-7.7s  %s  %s", r.Fix, r.Crash, result)
}

// A Job is a whole run of mining.
type Job struct {
	Options // Until, Enough and Cache are set by [Run]
	// Name begins the name of each task's folder.
	Name string
	// Make makes the task dir from a bug, or says why not. If dir is there already, it need only describe it.
	// An error ends the run; a fault that may be one task's alone is an outcome with Again set.
	Make func(ctx context.Context, bug Bug, dir string) (Outcome, error)
	// MakeKey names what Make depends on besides Key. A rejection stands until either changes.
	MakeKey string
	// Budget, if not zero, is how long to run. The search may use half. A task that it cuts short is left for the next run.
	Budget time.Duration
	// Tasks, if not zero, is how many tasks are enough.
	Tasks int
	// Report, if not nil, is given each bug's record as it is settled.
	Report func(Record)
}

type savedRecord struct {
	Record
	Key string
}

// Run finds bugs, has a task made of each in the folder out, and writes [SheetFile] there for the bugs of
// every run and shard. It returns this run's records and the search's notes. Run again, it does only what is missing.
func Run(ctx context.Context, repo *transplant.Repo, out string, job Job) (records []Record, notes []string, err error) {
	making := ctx
	if job.Budget > 0 {
		var cancel context.CancelFunc
		making, cancel = context.WithTimeout(ctx, job.Budget)
		defer cancel()
		job.Until = time.Now().Add(job.Budget / 2)
	}
	job.Cache = filepath.Join(out, PrivateDir, "builds")
	defer func() { err = errors.Join(err, writeSheet(out, notes)) }()
	// The search goes on only while tasks are lacking. What it has done before comes from the cache.
	job.Enough = job.Tasks
	settled, made := map[string]bool{}, 0
	for {
		found, err := Find(ctx, repo, job.Options)
		if err != nil {
			return records, notes, err
		}
		if notes = found.Notes; found.Partial {
			notes = append(notes, "the search stopped early, for its budget or with enough bugs; run again to go on")
		}
		for _, bug := range found.Bugs {
			if settled[bug.id()] {
				continue
			}
			record, err := job.settle(making, out, bug, job.Tasks > 0 && made >= job.Tasks)
			if err := errors.Join(ctx.Err(), err); err != nil {
				return records, notes, err
			}
			if records, settled[bug.id()] = append(records, record), true; record.Task != "" {
				made++
			}
			if job.Report != nil {
				job.Report(record)
			}
		}
		if !found.Partial || made >= job.Tasks || found.confirmed() < job.Enough {
			return records, notes, nil
		}
		job.Enough = found.confirmed() + job.Tasks - made
	}
}

func (b Bug) id() string {
	if b.Fix != "" {
		return b.Fix
	}
	var name cache.Key
	name.AddText(b.Crash.Signature())
	return fmt.Sprintf("unfixed-%.12s", name.String())
}

// settle returns a bug's record from an earlier run, or else makes and saves one.
func (j Job) settle(ctx context.Context, out string, bug Bug, enough bool) (_ Record, err error) {
	var key cache.Key
	key.AddText(j.Key, j.MakeKey)
	key.Add(bug.Inputs[0])
	id := bug.id()
	file, dir := filepath.Join(out, PrivateDir, "bugs", id+".json"), filepath.Join(out, fmt.Sprintf("%s-%.12s", j.Name, id))
	var saved savedRecord
	_, absent := os.Stat(dir)
	stands := readJSON(file, &saved) && saved.Key == key.String() && saved.Task == "" && !saved.Again
	if stands && bug.Doubt == "" && absent != nil {
		return saved.Record, nil
	}
	r := Record{Fix: bug.Fix, Subject: bug.Subject, Source: bug.Source, Kind: bug.Crash.Kind, Crash: bug.Crash.String()}
	left := Outcome{Step: "budget", Rejected: "it is left for another run", Again: true}
	switch {
	case bug.Fix == "":
		input := filepath.Join(out, PrivateDir, id)
		r.Outcome = Outcome{Step: "head", Rejected: "it is not fixed, so keep it private; its input is " + input, Again: true}
		err = writeFile(input, bug.Inputs[0])
	case absent == nil:
		r.Outcome, err = j.Make(context.WithoutCancel(ctx), bug, dir)
	case bug.Doubt != "":
		r.Outcome = Outcome{Step: "confirm", Rejected: bug.Doubt, Again: true}
	case enough || ctx.Err() != nil:
		r.Outcome = left
	default:
		if r.Outcome, err = j.Make(ctx, bug, dir); ctx.Err() != nil && r.Task == "" {
			r.Outcome, err = left, nil
		}
	}
	if err != nil {
		return r, fmt.Errorf("%.7s: %w", id, err)
	}
	return r, writeJSON(file, savedRecord{r, key.String()})
}

func writeSheet(out string, notes []string) error {
	dir := filepath.Join(out, PrivateDir, "bugs")
	entries, _ := os.ReadDir(dir) // there is none until a bug is found
	var records []Record
	for _, entry := range entries {
		if r := (Record{}); filepath.Ext(entry.Name()) == ".json" && readJSON(filepath.Join(dir, entry.Name()), &r) {
			records = append(records, r)
		}
	}
	return writeFile(filepath.Join(out, SheetFile), []byte(sheet(records, notes)))
}
