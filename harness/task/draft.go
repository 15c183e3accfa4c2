package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/patchbench/patchbench/harness/task/internal/journal"
	"github.com/patchbench/patchbench/internal/cache"
)

// A Draft is a task being made, in steps of the caller's. What each finished step
// changed is saved, so that the same program can go on after an interruption, and after
// a change need only redo the steps that it affects. P is what the caller records of
// how the task was made; it must survive a trip through JSON.
type Draft[P any] struct {
	// Task is the task as the steps have made it so far. A step changes it in place.
	*Task
	// Provenance is saved with each step, and ends in private/provenance.json.
	Provenance P

	dir       string // the place of the finished task
	journal   *journal.Journal
	saved     savedDraft
	steps     []Step
	remarks   remarks
	restarted bool
}

// A Step is a finished step of a [Draft].
type Step struct {
	Name    string  `json:"name"`
	Summary string  `json:"summary"`
	Seconds float64 `json:"seconds"`
	Resumed bool    `json:"-"` // an earlier run did it
}

// String describes the step in a line, in columns.
func (s Step) String() string {
	took := fmt.Sprintf("%.1fs", s.Seconds)
	if s.Resumed {
		took = "resumed"
	}
	return fmt.Sprintf("%-10s %7s  %s", s.Name, took, s.Summary)
}

type savedDraft struct {
	Start string // a digest of the task and the provenance that the draft began with
	Steps []savedStep
}

// A savedStep is what a step did. Its key digests all that it read, and names the folder that holds Fields.
type savedStep struct {
	Step
	Key        string
	Fields     []string // of the task
	Provenance members
	Remarks    remarks
}

// OpenDraft starts the task that will be the folder dir, from a copy of start.
// The folder must be absent or empty. Steps are saved beside it, in .NAME.making.
//
// A step that was saved there for the same task and provenance is taken up; so
// provenance should name all else that the steps depend on. The caller must close the draft.
func OpenDraft[P any](dir string, start *Task, provenance P) (*Draft[P], error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(abs); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s exists: remove it, or name another folder", dir)
	}
	d := &Draft[P]{Task: new(*start), Provenance: provenance, dir: abs}
	key, err := d.key("", nil)
	if err != nil {
		return nil, err
	}
	if d.journal, err = journal.Open(abs); err != nil {
		return nil, err
	}
	d.Recipe.Box.Hide = append(slices.Clone(d.Recipe.Box.Hide), d.journal.Dir)
	data, err := d.journal.Record()
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if data != nil && json.Unmarshal(data, &d.saved) != nil {
		d.saved = savedDraft{}
	}
	d.restarted, d.saved.Start = data != nil && d.saved.Start != key, key
	return d, nil
}

// Restarted reports whether [OpenDraft] found steps that were saved for another start.
func (d *Draft[P]) Restarted() bool { return d.restarted }

// Do runs a step and saves what it changed, unless an earlier run has done that step on
// the same task and provenance. The step returns a line that says what it did. A step that
// fails, or during which ctx ends, is not saved, and the draft is then good only for closing.
func (d *Draft[P]) Do(ctx context.Context, name string, step func(context.Context) (summary string, err error)) (Step, error) {
	return d.DoIgnoring(ctx, name, nil, step)
}

// DoIgnoring is [Draft.Do] for a step that reads only part of the draft, and so need not be done again
// when the rest changes. Ignore gets shallow copies, and clears the fields that the step neither reads nor changes.
func (d *Draft[P]) DoIgnoring(ctx context.Context, name string, ignore func(*Task, *P),
	step func(context.Context) (summary string, err error),
) (Step, error) {
	key, err := d.key(name, ignore)
	if err != nil {
		return Step{}, err
	}
	if n := len(d.steps); n < len(d.saved.Steps) {
		switch saved := d.saved.Steps[n]; {
		case saved.Key == key:
			return d.resume(saved)
		case saved.Name != name && !d.restarted:
			return Step{}, fmt.Errorf("the next saved step is %s: remove %s to start again", saved.Name, d.journal.Dir)
		case saved.Name != name:
			d.saved.Steps = d.saved.Steps[:n]
		}
	}
	before, err := d.snapshot()
	if err != nil {
		return Step{}, err
	}
	began := time.Now()
	summary, err := step(ctx)
	if ctx.Err() != nil { // what an interrupted step found cannot be trusted
		return Step{}, ctx.Err()
	} else if err != nil {
		return Step{}, err
	}
	done := Step{Name: name, Summary: summary, Seconds: time.Since(began).Round(100 * time.Millisecond).Seconds()}
	return done, d.save(savedStep{Step: done, Key: key}, before)
}

// key digests the next step's place and name, and all that it reads.
func (d *Draft[P]) key(name string, ignore func(*Task, *P)) (string, error) {
	t, p := *d.Task, d.Provenance
	if ignore != nil {
		ignore(&t, &p)
	}
	digest, digestErr := t.Digest()
	inputs, inputsErr := json.Marshal(p)
	var key cache.Key
	key.AddText(strconv.Itoa(len(d.steps)), name, digest, string(inputs))
	return key.String(), errors.Join(digestErr, inputsErr)
}

// Close releases the draft. Saved steps stay, for a later run.
func (d *Draft[P]) Close() error { return d.journal.Close() }
