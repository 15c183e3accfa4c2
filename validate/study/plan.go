package study

import (
	"cmp"
	"context"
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
	task        *task.Task
	err         error // why there is no task
	sandbox     harness.Sandbox
	noToolchain error     // why its toolchain is not known
	conditions  string    // what its verdicts depend on, besides the patch and the toolchain
	common      Result    // the fields that all its results share
	after       time.Time // when its latest result was saved
	jobs        []*job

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

// A row is a result that is to be saved.
type row struct {
	sample
	stem string // the path of its file, without the suffix
}

// plan compares a task's predictions with the results that it has.
// It returns nil if there is nothing to do.
func (r *runner) plan(ctx context.Context, id string, predictions []*Prediction) *batch {
	b := r.openBatch(ctx, id)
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
	bySlot := map[slot]*Result{}
	for i := range current {
		bySlot[current[i].slot()] = &current[i]
	}

	jobs := map[string]*job{}
	kept, total, toGrade := 0, 0, 0
	for _, s := range numberSamples(predictions, current) {
		verdictKey, resultKey := b.keys(s)
		stem := filepath.Join(dir, slug(s.Agent)+"."+resultKey)
		if have := bySlot[s.slot]; have != nil && have.file == stem+settledSuffix && b.isComplete(have, r.opts.Columns) {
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
		j.rows = append(j.rows, row{s, stem})
		total++
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally.Kept += kept
	r.total += total
	r.toGrade += toGrade
	if total == 0 {
		return nil
	}
	return b
}

// keys digests what a sample's verdict depends on, and then all that its result holds.
// What the first release did not have is added only if it is there, so that its folders resume.
func (b *batch) keys(s sample) (verdict, result string) {
	var key cache.Key
	key.AddText(b.conditions, fmt.Sprint(s.Err))
	key.Add(s.Patch)
	verdict = key.String()
	run, _ := json.Marshal(s.Run)
	key.AddText(s.Agent, s.Invalid, string(run))
	if s.slot.sample > 1 || s.Tokens > 0 || s.Dollars > 0 || s.Refusal != "" || len(s.Warnings) > 0 {
		key.AddText(fmt.Sprintf("%d %d %v %q %q", s.slot.sample, s.Tokens, s.Dollars, s.Refusal, s.Warnings))
	}
	return verdict, key.String()
}

// isComplete reports whether a saved result still stands, and lacks nothing that this run would add.
func (b *batch) isComplete(r *Result, columns []Column) bool {
	return sameToolchain(r.Toolchain, b.common.Toolchain) && r.NoReference == b.common.NoReference &&
		!slices.ContainsFunc(columns, func(c Column) bool { return c.wants(r) })
}

// openBatch loads a task, and finds out all that its verdicts depend on besides the patch.
func (r *runner) openBatch(ctx context.Context, id string) *batch {
	setup := Setup{Version: r.version, Fast: r.opts.Fast}
	b := &batch{conditions: id, common: Result{Format: ResultFormat, Task: id, Setup: setup}}
	b.task, b.err = r.tasks(id)
	if b.err != nil {
		return b
	}
	if r.opts.Sandbox != nil {
		b.sandbox = r.opts.Sandbox(b.task.Recipe)
	}
	if b.sandbox == nil {
		b.sandbox = harness.Local{}
	}
	c := &b.common
	c.Project, c.Language = b.task.Project, cmp.Or(b.task.Recipe.Language, "c")
	c.NoReference = b.task.Reference == nil
	c.Setup.Sandbox = strings.TrimPrefix(fmt.Sprintf("%T", b.sandbox), "*")
	c.TaskDigest, b.err = b.task.Digest()
	c.Toolchain, b.noToolchain = r.toolchain(ctx, b.task.Recipe, b.sandbox)
	b.conditions = fmt.Sprintf("%q %s %#v %s", id, c.TaskDigest, c.Setup, describeSandbox(b.sandbox))
	return b
}

// survey reads the task's results in dir. It returns a settled one of this toolchain for each
// key, and the latest of each sample. A file that cannot be read is as good as missing.
func (b *batch) survey(dir string) (known map[string]*Result, current []Result) {
	known = map[string]*Result{}
	files, _, _ := findResults(dir)
	for _, file := range files {
		r, err := readResult(file, false)
		if err != nil || r.Task != b.common.Task {
			continue
		}
		current = append(current, r)
		if r.Saved.After(b.after) {
			b.after = r.Saved
		}
		usable := r.settled() && sameToolchain(r.Toolchain, b.common.Toolchain)
		if other := known[r.Key]; usable && (other == nil || r.Saved.After(other.Saved)) {
			known[r.Key] = &r
		}
	}
	return known, latest(current)
}
