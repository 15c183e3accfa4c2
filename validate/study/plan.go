package study

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
)

// A batch is what remains to be done for one task.
type batch struct {
	task    *task.Task
	err     error // why there is no task
	sandbox harness.Sandbox
	common  Result    // the fields that all its results share
	after   time.Time // when its latest result was saved
	jobs    []*job

	// Set by the queue.
	grader   Grader
	measurer *measurer
	workers  int
}

// A job is one patch, and the results that are to be saved for it.
type job struct {
	key   string
	known *Result // an earlier result to take the verdict from, if any
	rows  []row
}

type row struct {
	*Prediction
	stem string // the path of its file, without the suffix
}

// plan compares a task's predictions with the results that it has.
// It returns nil if the task is unknown.
func (r *runner) plan(id string, predictions []*Prediction) *batch {
	b, context := r.openBatch(id)
	if errors.Is(b.err, ErrUnknownTask) {
		where := cmp.Or(predictions[0].Source, predictions[0].Agent)
		if len(predictions) > 1 {
			where += fmt.Sprintf(" and %d more", len(predictions)-1)
		}
		r.warn(fmt.Errorf("%s: %w", where, b.err))
		return nil
	}
	dir := filepath.Join(r.dir, slug(id))
	known, current := b.survey(dir)

	jobs := map[string]*job{}
	kept, total, toGrade := 0, 0, 0
	for _, p := range r.lastOfEach(predictions) {
		var key cache.Key
		key.AddText(context, fmt.Sprint(p.Err))
		key.Add(p.Patch)
		verdictKey := key.String()
		run, _ := json.Marshal(p.Run)
		key.AddText(p.Agent, p.Invalid, string(run))
		stem := filepath.Join(dir, slug(p.Agent)+"."+key.String())

		if have := current[p.Agent]; have != nil && have.file == stem+settledSuffix &&
			!slices.ContainsFunc(r.opts.Columns, func(c Column) bool { return c.wants(have) }) {
			kept++
			continue
		}
		j := jobs[verdictKey]
		if j == nil {
			j = &job{key: verdictKey, known: known[verdictKey]}
			jobs[verdictKey], b.jobs = j, append(b.jobs, j)
			if j.known == nil {
				toGrade++
			}
		}
		j.rows = append(j.rows, row{p, stem})
		total++
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally.Kept, r.total, r.toGrade = r.tally.Kept+kept, r.total+total, r.toGrade+toGrade
	if total == 0 {
		return nil
	}
	return b
}

// openBatch loads a task, and describes all that its verdicts depend on besides the patch.
func (r *runner) openBatch(id string) (b *batch, context string) {
	b = &batch{common: Result{Format: ResultFormat, Task: id, Setup: Setup{Version: r.version, Fast: r.opts.Fast}}}
	if b.task, b.err = r.tasks(id); b.err != nil {
		return b, id
	}
	if r.opts.Sandbox != nil {
		b.sandbox = r.opts.Sandbox(b.task.Recipe)
	}
	if b.sandbox == nil {
		b.sandbox = harness.Local{}
	}
	c := &b.common
	c.Project, c.Language = b.task.Project, cmp.Or(b.task.Recipe.Language, "c")
	c.Setup.Sandbox = strings.TrimPrefix(fmt.Sprintf("%T", b.sandbox), "*")
	c.TaskDigest, b.err = b.task.Digest()
	settings, _ := json.Marshal(b.sandbox) // a sandbox that has no JSON form counts by its type
	return b, fmt.Sprintf("%q %s %#v %s", id, c.TaskDigest, c.Setup, settings)
}

// survey reads the task's results in dir. It returns a settled one for each key,
// and each agent's latest. A file that cannot be read is as good as missing.
func (b *batch) survey(dir string) (known, current map[string]*Result) {
	known, current = map[string]*Result{}, map[string]*Result{}
	files, _ := findResults(dir)
	var all []Result
	for _, file := range files {
		r, err := readResult(file, false)
		if err != nil || r.Task != b.common.Task {
			continue
		}
		all = append(all, r)
		if r.Saved.After(b.after) {
			b.after = r.Saved
		}
		if other := known[r.Key]; r.settled() && (other == nil || r.Saved.After(other.Saved)) {
			known[r.Key] = &r
		}
	}
	all = latest(all)
	for i := range all {
		current[all[i].Agent] = &all[i]
	}
	return known, current
}

// lastOfEach keeps each agent's last prediction, and names the different ones that it replaces.
func (r *runner) lastOfEach(predictions []*Prediction) (kept []*Prediction) {
	at := map[string]int{}
	for _, p := range predictions {
		i, seen := at[p.Agent]
		if !seen {
			at[p.Agent], kept = len(kept), append(kept, p)
			continue
		}
		old := kept[i]
		if !bytes.Equal(old.Patch, p.Patch) || old.Invalid != p.Invalid {
			r.warn(fmt.Errorf("%s: not graded, since %s has a later patch for task %s (%s); give each attempt a name of its own, as LABEL=PATH does",
				old.Source, p.Agent, p.Task, p.Source))
		} else if p.Run == nil && old.Run != nil {
			continue
		}
		kept[i] = p
	}
	return kept
}
