package maker

import (
	"slices"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/transplant"
)

// reads says what a step depends on, of the things that a user may change or a step may find anew.
// Every step depends on the trees, the PoCs, the build and the toolchain.
type reads uint

const (
	testCommand reads = 1 << iota
	corpora
	head
	seed
	budget
)

// ignoreRest clears what a step does not read, so that a change there does not make it run again.
func (r reads) ignoreRest(t *task.Task, p *Provenance) {
	t.ID, t.Project, t.Report = "", "", ""
	if r&testCommand == 0 {
		t.Recipe.Test, t.Recipe.TestReport, t.Recipe.Timeouts.Test, t.TestFormat, t.TestPattern = "", "", 0, "", ""
		t.DeveloperTests = nil
	}
	if r&corpora == 0 {
		t.Crashing, t.Benign, t.Unfixed, p.Differing = nil, nil, nil, 0
	}
	if r&head == 0 {
		p.Head = ""
	}
	if r&seed == 0 {
		p.Seed = 0
	}
	if r&budget == 0 {
		p.FuzzSeconds, p.FuzzRuns = 0, 0
	}
	// The rest of these is for people.
	p.Hunks = slices.Clone(p.Hunks)
	for i := range p.Hunks {
		p.Hunks[i].Reason = ""
	}
	if p.Search != nil {
		p.Search = &transplant.Result{Commit: p.Search.Commit}
	}
}
