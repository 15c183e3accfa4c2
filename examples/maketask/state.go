package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/mutate"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/curate"
	"github.com/patchbench/patchbench/transplant/offstack"
)

// The state is saved after each step. Trees are kept as diffs from a commit.
type state struct {
	Inputs string // what it was made from
	provenance
	Overridden bool // -on-stack let the bug through

	FromCommit, Reference, DeveloperTests []byte
	Crash                                 *crash.Report
	Crashing, Benign, Unfixed             contents
	Controls                              []task.Control
	Survivors                             []harness.Input
	ShamTable                             string
}

// The provenance is the part of the state that the task keeps.
type provenance struct {
	Fix          string             `json:"fix"`
	Parent       string             `json:"parent"`
	Head         string             `json:"head"`
	Seed         uint64             `json:"seed"`
	FuzzSeconds  float64            `json:"fuzz_seconds"`
	FuzzRuns     int                `json:"fuzz_runs"`
	Tools        []string           `json:"tools"`
	Done         []record           `json:"steps"`
	Notes        []string           `json:"notes"`
	Hunks        []curate.Hunk      `json:"hunks"`
	OffStack     *offstack.Result   `json:"offstack"`
	Search       *transplant.Result `json:"transplant"`
	MutationSeed uint64             `json:"mutation_seed"`
	Rewrites     []mutate.Rewrite   `json:"rewrites"`
}

type record struct {
	Step    string  `json:"step"`
	Seconds float64 `json:"seconds"`
	Summary string  `json:"summary"`
}

type contents [][]byte

func contentsOf(inputs []harness.Input) (c contents, err error) {
	c = make(contents, len(inputs))
	for i := 0; i < len(inputs) && err == nil; i++ {
		c[i], err = inputs[i].Bytes()
	}
	return c, err
}

func (c contents) inputs() (inputs []harness.Input) {
	for _, data := range c {
		inputs = append(inputs, harness.Input{Name: corpus.Name(data), Data: data})
	}
	return inputs
}

func (m *maker) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.Notes, text) {
		m.Notes = append(m.Notes, text)
	}
}

func (m *maker) stateFile() string { return filepath.Join(m.work, "state.json") }

// resume takes up the saved state, if it was made from the same inputs.
func (m *maker) resume() error {
	withSeeds := *m.recipe
	withSeeds.Benign = m.seeds
	recipe, err := withSeeds.Digest()
	if err != nil {
		return err
	}
	m.Inputs = fmt.Sprintln(recipe, corpus.Name(m.fix.Diff), m.fix.Commit, m.head, *seed, *fuzzTime, *fuzzRuns, m.builder.Fingerprint())
	m.provenance = provenance{Fix: m.fix.Commit, Parent: m.fix.Parent, Head: m.head, Seed: *seed, FuzzSeconds: fuzzTime.Seconds(), FuzzRuns: *fuzzRuns, Hunks: m.parts.Hunks}
	data, err := os.ReadFile(m.stateFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved state
	if json.Unmarshal(data, &saved) != nil || saved.Inputs != m.Inputs || saved.Overridden && !*onStack || len(saved.Hunks) != len(m.Hunks) {
		say("starting again: the saved steps are for another fix, recipe, toolchain or flags")
		return os.RemoveAll(m.work)
	}
	m.state, m.parts.Hunks = saved, saved.Hunks
	return nil
}

func (m *maker) save() error {
	data, err := json.Marshal(m.state)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(m.work, 0o777), os.WriteFile(m.stateFile()+".new", data, 0o600)); err != nil {
		return err
	}
	return os.Rename(m.stateFile()+".new", m.stateFile())
}
