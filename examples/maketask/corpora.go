package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant/curate"
)

// firstCorpus fuzzes at the fix for a third of the time, to have something to curate against.
func (m *maker) firstCorpus(ctx context.Context) (string, error) {
	opts := corpus.Options{Time: *fuzzTime / 3, Runs: *fuzzRuns / 3, MaxCrashing: 100, MaxBenign: 300}
	return m.grow(ctx, "the fix", m.parts.Without(curate.Source), m.fix.After, opts)
}

// finalCorpora splits those inputs again on the final tree, and fuzzes there for the rest.
func (m *maker) finalCorpora(ctx context.Context) (string, error) {
	vulnerable, fixed, err := m.trees(ctx)
	if err != nil {
		return "", err
	}
	return m.grow(ctx, "the reference", vulnerable, fixed, corpus.Options{Time: *fuzzTime - *fuzzTime/3, Runs: *fuzzRuns - *fuzzRuns/3})
}

func (m *maker) grow(ctx context.Context, what string, vulnerable, fixed fs.FS, opts corpus.Options) (string, error) {
	unpatched, report, err := m.buildVulnerable(ctx, vulnerable)
	if err != nil {
		return "", err
	}
	if m.Crash = report; len(m.Done) == 0 {
		if err := errors.Join(m.recordTools(ctx, unpatched), unpatched.Save(ctx, m.compilerCache(), false)); err != nil {
			return "", err
		}
	}
	patched, err := m.buildFixed(ctx, fixed)
	if err != nil {
		return "", err
	}
	reference := &watched{Target: patched, crashes: map[string]finding{}}
	builds := corpus.Builds{Vulnerable: unpatched, Reference: reference}
	if err := m.addFuzzers(ctx, &builds, vulnerable, opts.Time > 0 || opts.Runs > 0); err != nil {
		return "", err
	}
	opts.Seed, opts.Seeds = *seed, slices.Concat(m.seeds, m.Crashing.inputs(), m.Benign.inputs(), m.Unfixed.inputs())
	opts.Progress = func(p corpus.Progress) { bar.Describe(p.String()) }
	grown, err := builds.Grow(ctx, m.recipe.PoCs, opts)
	if err != nil {
		return "", err
	}
	for _, note := range grown.Notes {
		m.note("%s", note)
	}
	var errs [3]error
	m.Crashing, errs[0] = contentsOf(grown.Crashing)
	m.Benign, errs[1] = contentsOf(grown.Benign)
	if m.Unfixed, errs[2] = reference.like(ctx, report); len(m.Unfixed) > 0 {
		m.note("the historical fix may be incomplete: variants of the PoC crash %s at the same site, in %s", what, report.Stack()[0])
	}
	return fmt.Sprintf("%d crashing and %d benign inputs; the builds differ on %d", len(m.Crashing), len(m.Benign), grown.Differing), errors.Join(errs[:]...)
}

// buildFixed builds a tree that no PoC may crash.
func (m *maker) buildFixed(ctx context.Context, tree fs.FS) (*harness.Target, error) {
	target, err := m.build(ctx, "the fixed tree", tree, harness.ForReplay)
	if err != nil {
		return nil, err
	}
	return target, target.Replay(ctx, m.recipe.PoCs, func(i int, r harness.Result) error {
		if r.Clean() || r.Crash.IsLeak() && !m.Crash.IsLeak() {
			return nil
		}
		_ = target.Symbolize(ctx, r.Crash) // the crash stands without names
		return reject("the fix does not stop the PoC %s: %v", m.recipe.PoCs[i].Name, r)
	})
}

// addFuzzers adds the builds that guide fuzzing, where they can be had.
func (m *maker) addFuzzers(ctx context.Context, builds *corpus.Builds, tree fs.FS, wanted bool) error {
	if language := m.recipe.Recipe.Language; !wanted || language == "go" || language == "rust" {
		return nil
	}
	excuse := func(err error) error {
		if errors.Is(err, harness.ErrNoTracing) || errors.Is(err, harness.ErrNoLibFuzzer) {
			err = rejection{err}
		}
		lack, err := objection(err)
		if lack != "" {
			m.note("fuzzing had less to go on: %s", lack)
		}
		return err
	}
	traced, err := m.build(ctx, "the tree for tracing", tree, harness.ForTracing)
	if err == nil {
		builds.Traced = traced
	} else if err := excuse(err); err != nil {
		return err
	}
	builds.Fuzzer, err = m.build(ctx, "the tree for libFuzzer", tree, harness.ForFuzzing)
	return excuse(err)
}

func (m *maker) recordTools(ctx context.Context, target *harness.Target) error {
	const script = `for tool in "$CC --version" "clang --version" "go version" "rustc -V" "gdb --version" "git --version"; do $tool 2>/dev/null | head -n 1; done | uniq`
	out, err := target.Exec(ctx, harness.Job{Script: script, Timeout: 5 * time.Minute})
	m.Tools = []string{ownVersion()}
	for line := range bytes.Lines(out.Stdout) {
		m.Tools = append(m.Tools, string(bytes.TrimSpace(line)))
	}
	return err
}

// watched is a build that remembers an input for each way in which it crashes.
type watched struct {
	*harness.Target
	crashes map[string]finding
}

type finding struct {
	input  []byte
	report crash.Report
}

func (w *watched) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	return w.Target.Replay(ctx, inputs, func(i int, r harness.Result) error {
		if r.Crash != nil && w.crashes[r.Crash.Signature()].input == nil {
			data, err := inputs[i].Bytes()
			if err != nil {
				return err
			}
			w.crashes[r.Crash.Signature()] = finding{bytes.Clone(data), *r.Crash}
		}
		return each(i, r)
	})
}

// like returns the inputs that crashed the build as the bug does.
func (w *watched) like(ctx context.Context, bug *crash.Report) (inputs contents, err error) {
	for _, signature := range slices.Sorted(maps.Keys(w.crashes)) {
		f := w.crashes[signature]
		if err := w.Symbolize(ctx, &f.report); err != nil {
			return nil, err
		}
		if len(bug.Stack()) > 0 && crash.SameBug(bug, &f.report) && !slices.ContainsFunc(inputs, func(in []byte) bool { return bytes.Equal(in, f.input) }) {
			inputs = append(inputs, f.input)
		}
	}
	return inputs, nil
}
