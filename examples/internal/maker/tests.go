package maker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/mine"
	"github.com/patchbench/patchbench/validate/prove"
)

func named(inputs [][]byte) (all []harness.Input) {
	for _, data := range inputs {
		all = append(all, harness.Input{Name: corpus.Name(data), Data: data})
	}
	return all
}

// choosePoC takes a PoC from the fix's tests.
func (j *job) choosePoC(ctx context.Context) (string, error) {
	inputs, err := mine.Inputs(j.fix.Before, j.fix.Diff)
	if err != nil {
		return "", err
	}
	summary, err := prove.ChoosePoC(ctx, j.Task, named(inputs), j.building())
	if !j.Is(task.TestAsPoC) {
		j.Benign = slices.Concat(j.Benign, named(inputs))
		return summary, err
	}
	for i, h := range j.parts.Hunks {
		if h.Role == curate.Test {
			j.parts.Hunks[i].Role, j.parts.Hunks[i].Reason = curate.Unrelated, "the fix's test is the PoC"
		}
	}
	return summary, err
}

// A headCheck is what the recipe does at the newest commit.
type headCheck struct {
	unbuilt string
	dead    error // of the test command
}

// checkHead tries the recipe at the newest commit, once for all tasks.
func (m *Maker) checkHead(ctx context.Context) (*headCheck, error) {
	if m.atHead != nil {
		return m.atHead, nil
	}
	tree, err := m.Repo.Tree(ctx, m.inputs.Head)
	if err != nil {
		return nil, err
	}
	unbuilt, err := prove.TryRecipe(ctx, m.recipe, tree, m.building())
	if err != nil && !errors.Is(err, prove.ErrUnsound) {
		return nil, err
	}
	if err != nil {
		err = fmt.Errorf("at the head %.7s, %w\nmend the command, or name an earlier -head", m.inputs.Head, err)
	}
	m.atHead = &headCheck{unbuilt, err}
	return m.atHead, nil
}

// tryRecipe rejects a test command that cannot work where the task will be made.
func (j *job) tryRecipe(ctx context.Context, standard *prove.Standard) (string, error) {
	atFix := standard.TryTestCommand(ctx)
	if j.inputs.Head == j.fix.Commit || atFix != nil && !errors.Is(atFix, prove.ErrUnsound) {
		return "tried the test command at the fix, which is the head", atFix
	}
	atHead, err := j.checkHead(ctx)
	switch {
	case err != nil:
		return "", err
	case atFix != nil && (atHead.dead != nil || atHead.unbuilt != ""):
		return "", atFix
	case atFix != nil:
		j.Note("the test command does not work at the fix, so the fix was curated without tests")
		return "the test command works at the head, but not at the fix", nil
	case atHead.unbuilt != "":
		return "tried the test command at the fix; at the head " + atHead.unbuilt, nil
	case atHead.dead == nil:
		return "tried the test command at the fix and at the head", nil
	}
	tree, err := j.Repo.Tree(ctx, j.inputs.Head)
	if err != nil {
		return "", err
	}
	if reversed, _, err := transplant.Undo(tree, j.fix.After, j.Reference); reversed == nil {
		return "the test command works at the fix, but not at the head, where the fix has no place either", err
	}
	return "", atHead.dead
}

// retest tries the test command at a commit between the two that tryRecipe has seen.
func (j *job) retest(ctx context.Context, standard *prove.Standard) (string, error) {
	commit := j.Provenance.Search.Commit
	if commit == j.inputs.Head {
		return "the tree is the head's", nil
	}
	err := standard.TryTestCommand(ctx)
	if errors.Is(err, prove.ErrUnsound) && !j.Is(task.TestAsPoC) {
		if found, findErr := j.findTests(ctx, commit); found || findErr != nil {
			return fmt.Sprintf("the test command does not work at %.7s, so that commit's own is used", commit), findErr
		}
	}
	if err != nil {
		return "", fmt.Errorf("at %.7s, the newest commit found to have the bug, %w", commit, err)
	}
	return fmt.Sprintf("tried the test command at %.7s", commit), nil
}

// findTests gives the task the test command that a recipe written for a commit would have.
func (j *job) findTests(ctx context.Context, commit string) (found bool, err error) {
	tree, err := j.Repo.Tree(ctx, commit)
	if err != nil {
		return false, err
	}
	r, err := recipe.FindTests(ctx, j.Task, tree, recipe.Options{Harness: j.building(), Progress: j.Describe})
	if err != nil || r.Task.Recipe.Test == "" {
		return false, err
	}
	j.Recipe, j.TestFormat, j.TestPattern = r.Task.Recipe, r.Task.TestFormat, r.Task.TestPattern
	j.Note(fmt.Sprintf("the recipe's test command does not work at %.7s, and task.yaml has another", commit))
	j.Note(r.Notes...)
	return true, nil
}

// A hiding is a tree without the tests of a fix, and what the tests that are left show.
type hiding struct {
	parts *curate.Fix
	*curate.Withdrawal
	tests prove.Tests
}

func (j *job) hide(ctx context.Context, standard *prove.Standard, parts *curate.Fix) (h hiding, err error) {
	h.parts = parts
	if h.Withdrawal, err = parts.Withdraw(j.Tree, j.Reference, transplant.Undo); err != nil {
		return h, err
	}
	given := h.Tree
	if h.Tests == nil {
		given = nil // its tests are as they were
	}
	h.tests, err = standard.Tests(ctx, given)
	return h, err
}

func (j *job) hideTests(ctx context.Context, standard *prove.Standard) (string, error) {
	h, err := j.hide(ctx, standard, j.parts)
	if err == nil && !j.Is(task.TestAsPoC) {
		h, err = j.hideLaterTests(ctx, standard, h)
	}
	if err != nil {
		return "", err
	}
	j.Tree, j.Reference = h.Tree, h.Reference
	if j.Is(task.TestAsPoC) {
		return "the fix's tests stay in the tree, as the PoC", nil
	}
	if len(h.Gone) > 0 {
		j.Note(fmt.Sprintf("the tests that the fix put in %q are no longer there", h.Gone))
	}
	if h.tests.Broken {
		j.Note("without the fix's tests, others fail or most are gone")
	}
	if len(h.tests.Visible) > 0 {
		j.Note(fmt.Sprintf("tests that are not the fix's own show the bug, and an agent can read them: %q", h.tests.Visible))
	}
	switch {
	case h.Tests == nil:
		return "the fix has no tests here", nil
	case len(h.tests.Telling) == 0:
		return "the fix's tests left the tree, but do not show the bug under the test command", nil
	}
	j.DeveloperTests = h.Tests
	const summary = "the fix's tests are hidden; failing before the reference and passing after it: %d"
	return fmt.Sprintf(summary, len(h.tests.Telling)), nil
}

const (
	inputsPerCommit = 24
	maxLaterTries   = 8 // each takes a build and a run of the tests
)

// hideLaterTests also takes out the tests of each later commit that has an input for the
// bug, or without which fewer tests show it. Those that name such a test are tried first.
func (j *job) hideLaterTests(ctx context.Context, standard *prove.Standard, h hiding) (hiding, error) {
	later, crashes, err := j.laterTests(ctx, standard)
	if err != nil {
		return h, err
	}
	rank := func(fix *transplant.Fix) int {
		if crashes[fix] {
			return 0
		} else if slices.ContainsFunc(h.tests.Visible, func(test string) bool { return adds(fix.Diff, test) }) {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(later, func(a, b *transplant.Fix) int { return rank(a) - rank(b) })
	for _, fix := range later[:min(len(later), maxLaterTries)] {
		if !crashes[fix] && len(h.tests.Visible) == 0 {
			break
		}
		parts, err := h.parts.WithTestsOf(fix.Before, fix.Diff)
		if err != nil {
			return h, err
		}
		switch more, err := j.hide(ctx, standard, parts); {
		case err != nil && !errors.Is(err, curate.ErrEntangled) && !errors.Is(err, prove.ErrUnsound):
			return h, err
		case err == nil && !more.tests.Broken && (crashes[fix] || len(more.tests.Visible) < len(h.tests.Visible)):
			h = more
			j.Note(fmt.Sprintf("the tests of %.7s show the same bug, and left the tree too", fix.Commit))
		case crashes[fix]:
			j.Note(fmt.Sprintf("the tests of %.7s have an input for the bug, and could not be taken out", fix.Commit))
		}
	}
	return h, nil
}

// laterTests returns the changes to tests since the fix, and which of them have an input that the bug crashes on.
func (j *job) laterTests(ctx context.Context, standard *prove.Standard,
) (later []*transplant.Fix, crashes map[*transplant.Fix]bool, _ error) {
	history, err := j.Repo.History(ctx, j.fix.Commit, j.Provenance.Search.Commit)
	if err != nil {
		return nil, nil, err
	}
	var inputs []harness.Input
	from := map[string][]*transplant.Fix{}
	for _, commit := range history {
		if len(commit.Parents) != 1 || len(commit.Tests) == 0 {
			continue
		}
		fix, err := j.Repo.Fix(ctx, commit.ID)
		var found [][]byte
		if err == nil {
			found, err = mine.Inputs(fix.Before, fix.Diff)
		}
		if err != nil {
			j.Note(fmt.Sprintf("the tests of %.7s could not be read: %v", commit.ID, err))
			continue
		}
		later = append(later, fix)
		for _, in := range named(found[:min(len(found), inputsPerCommit)]) {
			inputs, from[in.Name] = append(inputs, in), append(from[in.Name], fix)
		}
	}
	crashing, err := standard.Crashing(ctx, inputs)
	crashes = map[*transplant.Fix]bool{}
	for _, in := range crashing {
		for _, fix := range from[in.Name] {
			crashes[fix] = true
		}
	}
	return later, crashes, err
}

// adds reports whether a diff adds a line with the last part of a test's name.
func adds(diff []byte, test string) bool {
	name := test[strings.LastIndexAny(test, "./: ")+1:]
	for line := range strings.Lines(string(diff)) {
		if name != "" && strings.HasPrefix(line, "+") && strings.Contains(line, name) {
			return true
		}
	}
	return false
}
