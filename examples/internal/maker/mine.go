package maker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/patchbench/patchbench/diffbleu"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/recipe"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/mine"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/validate/sham"
)

// maxHunks is the size of the largest fix that is curated unasked. Each hunk costs a few builds.
const maxHunks = 30

var errCostly = errors.New("maketask will take it, given time")

// Mine completes a job with the recipe and the flags, and runs it. If hunt is not zero, it is the time to fuzz for bugs.
func (m *Maker) Mine(ctx context.Context, out string, job mine.Job, hunt time.Duration,
) (_ []mine.Record, notes []string, err error) {
	if m.recipe.Overlay, err = recipe.PinTarget(m.recipe.Overlay); err != nil {
		return nil, nil, err
	}
	m.Describe("trying the recipe at the head")
	atHead, err := m.checkHead(ctx)
	if err != nil {
		return nil, nil, err
	} else if atHead.dead != nil {
		return nil, nil, atHead.dead
	}
	l, err := m.newLab(ctx, job.Versions, hunt)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	whole, wholeErr := m.recipe.Digest()
	untested := *m.recipe
	corpora.ignoreRest(&untested, &Provenance{})
	forSearch, searchErr := untested.Digest()
	if err := errors.Join(wholeErr, searchErr); err != nil {
		return nil, nil, err
	}
	job.Key, job.MakeKey = fmt.Sprint(forSearch, m.inputs.Tools), fmt.Sprint(whole, m.inputs, m.flags.onStack)
	job.FuzzKey = fmt.Sprint(l.budget.Time, l.budget.Runs, l.budget.Seed)
	job.Name, job.Head, job.Progress = m.recipe.ID, m.inputs.Head, m.Describe
	job.Probe, job.Fuzz, job.Make = l.probe, l.fuzz, m.makeMined
	records, notes, err := mine.Run(ctx, m.Repo, out, job)
	return records, append(notes, l.notes...), err
}

func (m *Maker) makeMined(ctx context.Context, bug mine.Bug, dir string) (mine.Outcome, error) {
	fix, err := m.Repo.Fix(ctx, bug.Fix)
	if _, absent := os.Stat(dir); err == nil && absent != nil {
		t, inputs := *m.recipe, named(bug.Inputs)
		t.ID, t.PoCs, t.Crashing = filepath.Base(dir), inputs[:1], inputs[1:]
		t.Benign = slices.Concat(t.Benign, named(bug.Seeds))
		if err = m.screen(fix, bug); err == nil {
			j := &job{Maker: m, mined: &mined{bug.Incidental, filepath.Join(filepath.Dir(dir), mine.PrivateDir, t.ID)}}
			err = j.make(ctx, t, []string{bug.Fix}, dir)
		}
	}
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return mine.Outcome{Step: rejection.Step, Rejected: rejection.Err.Error()}, nil
	} else if err != nil {
		return mine.Outcome{Step: "error", Rejected: "could not tell: " + err.Error(), Again: true}, nil
	}
	return m.describeTask(ctx, fix, dir)
}

// screen makes the rejections that need no build.
func (m *Maker) screen(fix *transplant.Fix, bug mine.Bug) error {
	parts, err := curate.Split(fix.Before, fix.Diff, m.recipe.Recipe.Language)
	if err != nil {
		return at("start", err)
	}
	if n := sourceHunks(parts); n > maxHunks {
		return at("start", fmt.Errorf("the fix has %d hunks of source; %w", n, errCostly))
	}
	if err := checkMend(fix.Source, bug.Incidental); err != nil {
		return at("start", err)
	}
	report := bug.Crash
	if report.Tool == crash.Go && report.Kind == crash.KindStackOverflow {
		return at("start", fmt.Errorf("each run fills a stack of 1 GB; %w", errCostly))
	}
	if m.flags.onStack {
		return nil
	}
	// No part of such a fix is off the stack. Where the sites cannot be told, the filter itself will say so.
	mapping, err := offstack.Map(fix.Before, fix.Source, m.recipe.Recipe.Language)
	isOff := func(s offstack.Site) bool { return !slices.Contains(report.Stack(), s.Function) }
	if err == nil && len(mapping.Unmapped) == 0 && len(mapping.Sites) > 0 && !slices.ContainsFunc(mapping.Sites, isOff) {
		return at("offstack", fmt.Errorf("%s is on the crash stack; %w", mapping.Sites[0].Function, errOnStack))
	}
	return nil
}

func sourceHunks(fix *curate.Fix) int {
	return len(slices.DeleteFunc(slices.Clone(fix.Hunks), func(h curate.Hunk) bool { return h.Role != curate.Source }))
}

// describeTask reads the data sheet's figures from a finished task.
func (m *Maker) describeTask(ctx context.Context, fix *transplant.Fix, dir string) (mine.Outcome, error) {
	t, loadErr := task.Load(dir)
	data, readErr := os.ReadFile(filepath.Join(dir, task.ProvenanceFile))
	var stored struct{ Made Provenance }
	if err := errors.Join(loadErr, readErr, json.Unmarshal(data, &stored)); err != nil || stored.Made.Search == nil {
		return mine.Outcome{}, errors.Join(fmt.Errorf("%s is not a task that was mined: remove it", dir), err)
	}
	p := stored.Made
	o := mine.Outcome{Task: dir, Tree: p.Search.Commit, OffStack: p.Overridden == "", ShamsRejected: p.Shams[sham.Rejected]}
	o.Shams = o.ShamsRejected + p.Shams[sham.Survived] + p.Shams[sham.Plausible] + p.Shams[sham.Ungraded]
	for _, label := range t.Labels {
		o.Labels = append(o.Labels, string(label))
	}
	if p.OffStack != nil {
		o.Rho = p.OffStack.Rho
	}
	if score, err := diffbleu.Score(fix.Source, t.Reference, diffbleu.Options{}); err == nil {
		o.DiffBLEU = &score.Score
	}
	made, madeErr := m.Repo.Time(ctx, o.Tree)
	newest, newestErr := m.Repo.Time(ctx, m.inputs.Head)
	o.TreeAgeDays = new(int(newest.Sub(made) / (24 * time.Hour)))
	return o, errors.Join(madeErr, newestErr)
}
