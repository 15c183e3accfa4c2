package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/examples/internal/shams"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant/offstack"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/sham"
)

// task returns the recipe with all that the steps have made.
func (m *maker) task(ctx context.Context) (_ *task.Task, err error) {
	t := *m.recipe
	t.Tree, _, err = m.trees(ctx)
	t.Reference, t.DeveloperTests, t.Report = m.Reference, m.DeveloperTests, m.Crash.Text
	t.Crashing, t.Benign, t.Controls = m.Crashing.inputs(), m.Benign.inputs(), m.Controls
	return &t, err
}

func (m *maker) grading() validate.Options {
	return validate.Options{Sandbox: m.sandbox, Progress: func(p validate.Progress) { bar.Describe(cli.Text(p.Patch + " " + p.Step)) }}
}

func (m *maker) admit(ctx context.Context) (string, error) {
	t, err := m.task(ctx)
	if err != nil {
		return "", err
	}
	// Rho was measured at the fix, and the code has moved since.
	touches, err := offstack.Touches(t.Tree, t.Reference, t.Recipe.Language, m.Crash)
	if touches && !m.Overridden {
		err = m.override("on the final tree, the fix is on the crash stack")
	}
	if err != nil && !errors.Is(err, offstack.ErrNoStack) && !errors.Is(err, offstack.ErrUnmapped) {
		return "", err
	}
	grader := validate.NewGrader(t, m.grading())
	defer grader.Close()
	a, err := grader.AdmitStrictly(ctx)
	if err != nil {
		return "", err
	} else if !a.Admitted {
		return "", reject("%s", strings.Join(a.Problems, "\n"))
	}
	for _, note := range a.Notes {
		m.note("%s", note)
	}
	return fmt.Sprintf("what tells the builds apart beyond the crash: inputs %d, tests %d", a.TellingInputs, a.TellingTests), nil
}

func (m *maker) tryShams(ctx context.Context) (string, error) {
	if !*withShams {
		return "not tried", nil
	}
	t, err := m.task(ctx)
	if err != nil {
		return "", err
	}
	report, err := shams.Try(ctx, t, m.grading())
	for _, r := range report.Results {
		switch r.Fate {
		case sham.Rejected:
			m.Controls = append(m.Controls, task.Control{Name: "fail-" + r.Name + ".diff", Diff: r.Diff})
		case sham.Survived, sham.Ungraded:
			m.Survivors = append(m.Survivors, harness.Input{Name: r.Name + ".diff", Data: r.Diff})
			m.note("a sham was not rejected; it is a correct fix or a gap in the oracle: %s/%s.diff", survivorsDir, r.Name)
		}
	}
	m.ShamTable = report.String()
	return report.Summary(), err
}
