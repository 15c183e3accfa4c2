package maker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/mine"
)

// mined holds the precautions for a task whose fix no person has read.
type mined struct {
	incidental bool // the commit may have ended the crash in passing
	privateDir string
}

// maxMendLines is the size of the largest fix whose other effects are taken for the bug's own.
const maxMendLines = 20

var errUnfair = errors.New("so a correct fix need not do the same; maketask will take it")

// checkMend rejects a feature or a rewrite that ended a crash in passing. No corpus can show that it changes nothing else.
func checkMend(source []byte, incidental bool) error {
	if lines := changedLines(source); incidental && lines > maxMendLines {
		return fmt.Errorf("the commit changes %d lines of source and speaks of no crash, %w", lines, errUnfair)
	}
	return nil
}

// checkFair rejects a reference that changes harmless results, unless the bug is likely to have caused them.
func (m *mined) checkFair(reference []byte, differing int) error {
	const changes = "the fix changes the results of %d harmless inputs, and %s, %w"
	switch lines := changedLines(reference); {
	case differing == 0:
	case m.incidental:
		return fmt.Errorf(changes, differing, "the commit speaks of no crash", errUnfair)
	case lines > maxMendLines:
		return fmt.Errorf(changes, differing, fmt.Sprintf("is a rewrite of %d lines", lines), errUnfair)
	}
	return nil
}

// checkSole rejects a fix if the search for a newer tree was stopped by another fix for a crash, which ends
// the PoC's without it. The PoC may then show that bug, whose own fix would fail. The commits are those after the tree.
func checkSole(search *transplant.Result, later []transplant.Commit) error {
	next := slices.IndexFunc(later, func(c transplant.Commit) bool { return len(c.Source) > 0 })
	if next < 0 || !mine.SpeaksOfCrash(later[next].Message) {
		return nil
	}
	for _, s := range search.Steps {
		ended := s.Outcome == transplant.Clean || s.Outcome == transplant.OtherCrash
		if s.Commit == later[next].ID && s.Kind == transplant.Vulnerable && ended {
			return fmt.Errorf("%.7s ends the PoC's crash in another way, %w", s.Commit, errUnfair)
		}
	}
	return nil
}

// takeUnfixed moves the inputs that crash the reference out of a task, since they may crash the head too.
func (m *mined) takeUnfixed(t *task.Task) (err error) {
	for _, in := range t.Unfixed {
		data, readErr := in.Bytes()
		err = cmp.Or(err, readErr, os.MkdirAll(m.privateDir, 0o777),
			os.WriteFile(filepath.Join(m.privateDir, corpus.Name(data)), data, 0o666))
	}
	t.Unfixed = nil
	return err
}

func changedLines(diff []byte) (n int) {
	for line := range strings.Lines(string(diff)) {
		if (line[0] == '+' || line[0] == '-') && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			n++
		}
	}
	return n
}
