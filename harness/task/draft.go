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
	"time"

	"github.com/patchbench/patchbench/harness/task/internal/journal"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Draft is a task being made, in steps of the caller's. Each finished step is
// saved, so that the same program can go on after an interruption. P is what the
// caller records of how the task was made; it must survive a trip through JSON.
type Draft[P any] struct {
	// Task is the task as the steps have made it so far. A step changes it in place.
	*Task
	// Provenance is saved with each step, and ends in private/provenance.json.
	Provenance P

	dir       string // the place of the finished task
	journal   *journal.Journal
	progress  progress
	resumed   int // the steps that an earlier run did
	next      int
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

// A progress is what a draft holds besides its task and its provenance.
type progress struct {
	Key      string
	Steps    []Step
	Notes    []string
	Sections []string
	Files    map[string][]byte
}

type savedDraft[P any] struct {
	Journal    progress
	Provenance P
}

// OpenDraft starts the task that will be the folder dir, from a copy of start.
// The folder must be absent or empty. Steps are saved beside it, in .NAME.making.
//
// If steps were saved there for the same start and provenance, the draft takes
// them up; so provenance should name all else that the steps depend on. Steps
// saved for anything else are removed. The caller must close the draft.
func OpenDraft[P any](dir string, start *Task, provenance P) (*Draft[P], error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(abs); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s exists: remove it, or name another folder", dir)
	}
	digest, digestErr := start.Digest()
	inputs, inputsErr := json.Marshal(provenance)
	if err := errors.Join(digestErr, inputsErr); err != nil {
		return nil, err
	}
	var key cache.Key
	key.Add([]byte(digest), inputs)
	d := &Draft[P]{Task: new(*start), Provenance: provenance, progress: progress{Key: key.String()}, dir: abs}
	if d.journal, err = journal.Open(abs); err != nil {
		return nil, err
	}
	d.Recipe.Box.Hide = append(slices.Clone(d.Recipe.Box.Hide), d.journal.Dir)
	if err := d.resume(); err != nil {
		err = fmt.Errorf("resuming from %s, which can be removed to start again: %w", d.journal.Dir, err)
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Draft[P]) resume() error {
	data, err := d.journal.Record()
	if data == nil || err != nil {
		return err
	}
	var saved savedDraft[P]
	if json.Unmarshal(data, &saved) != nil || saved.Journal.Key != d.progress.Key {
		d.restarted = true
		return d.journal.Forget()
	}
	t, err := read(tree.Dir(d.journal.After(len(saved.Journal.Steps))))
	if err != nil {
		return err
	}
	t.Recipe.Box.Hide, t.Recipe.InputExtension = d.Recipe.Box.Hide, d.Recipe.InputExtension
	d.Task, d.Provenance, d.progress, d.resumed = t, saved.Provenance, saved.Journal, len(saved.Journal.Steps)
	return nil
}

// Restarted reports whether [OpenDraft] found steps that were saved for another start.
func (d *Draft[P]) Restarted() bool { return d.restarted }

// Do runs a step and saves the draft, unless an earlier run has done that step.
// The step returns a line that says what it did. A step that fails, or during
// which ctx ends, is not saved, and the draft is then good only for closing.
func (d *Draft[P]) Do(ctx context.Context, name string, step func(context.Context) (summary string, err error)) (Step, error) {
	if d.next < d.resumed {
		done := d.progress.Steps[d.next]
		if done.Name != name {
			return Step{}, fmt.Errorf("the next saved step is %s: remove %s to start again", done.Name, d.journal.Dir)
		}
		d.next++
		done.Resumed = true
		return done, nil
	}
	began := time.Now()
	summary, err := step(ctx)
	if ctx.Err() != nil { // what an interrupted step found cannot be trusted
		return Step{}, ctx.Err()
	} else if err != nil {
		return Step{}, err
	}
	done := Step{Name: name, Summary: summary, Seconds: time.Since(began).Round(100 * time.Millisecond).Seconds()}
	d.progress.Steps = append(d.progress.Steps, done)
	d.next++
	return done, d.save()
}

func (d *Draft[P]) save() error {
	n := len(d.progress.Steps)
	record, err := json.Marshal(savedDraft[P]{d.progress, d.Provenance})
	if err != nil {
		return err
	}
	if err := d.journal.Save(n, d.write, record); err != nil {
		return err
	}
	if n-1 == d.resumed {
		return nil // a resumed task still reads from there
	}
	return os.RemoveAll(d.journal.After(n - 1))
}

// Close releases the draft. Saved steps stay, for a later run.
func (d *Draft[P]) Close() error { return d.journal.Close() }
