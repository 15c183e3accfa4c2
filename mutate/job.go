package mutate

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/mutate/internal/code"
	"github.com/patchbench/patchbench/mutate/internal/private"
)

// A sourceFile is a file with functions to mutate.
type sourceFile struct {
	path          string
	before, after *code.File // the same value if the fix does not touch the file
	mode          fs.FileMode
	targets       []*target
	helpers       map[string]bool // the names of functions added to it
	newNames      *newNames       // the job's
	lacked        []int           // see lackedForms
}

// A job is the work of one call of Fix, Hide or File.
type job struct {
	Options
	tree    fs.FS          // may be nil
	fix     []patch.Change // nil for File
	sources []*sourceFile

	hiding   bool
	names    *private.Tree
	renames  []rename // they count as the first rewrites, though they are made last
	newNames *newNames
	refusals []Refusal // of renames
}

// newNames keeps the rules and the renames across the tree from giving the same name.
type newNames struct{ ofRules, ofRenames map[string]bool }

func newJob(files fs.FS, opts Options) (*job, error) {
	if opts.Rules == nil {
		opts.Rules = Rules()
	}
	for _, r := range opts.Rules {
		if r.Name == "" || r.Propose == nil {
			return nil, fmt.Errorf("rule %q needs both a Name and a Propose function", r.Name)
		}
	}
	return &job{Options: opts, tree: files, newNames: &newNames{map[string]bool{}, map[string]bool{}}}, nil
}

// wants reports whether Options.Funcs allows d to be mutated.
func (j *job) wants(d *code.Def) bool {
	return len(j.Funcs) == 0 || slices.ContainsFunc(j.Funcs, func(name string) bool { return isNamed(d, name) })
}

func isNamed(d *code.Def, name string) bool {
	return d.Name == name || strings.HasSuffix(d.Name, "."+name) || strings.HasSuffix(d.Name, "::"+name)
}

// File mutates every function of one file, whose name tells its language. The
// mutated file is Result.Files[name].
func File(ctx context.Context, name string, src []byte, opts Options) (*Result, error) {
	j, err := newJob(opts.Tree, opts)
	if err != nil {
		return nil, err
	}
	if opts.Tree != nil && !tree.ValidPath(name) {
		return nil, fmt.Errorf("%s: not a path in the tree", name)
	}
	file, err := code.NewProject(opts.Tree).Load(name, src)
	if err != nil {
		return nil, err
	}
	for _, want := range opts.Funcs {
		if !slices.ContainsFunc(file.Defs, func(d *code.Def) bool { return isNamed(d, want) }) {
			return nil, fmt.Errorf("%s: no function is named %q", name, want)
		}
	}
	s := &sourceFile{path: name, before: file, after: file, mode: 0o644, helpers: map[string]bool{}, newNames: j.newNames}
	j.sources = []*sourceFile{s}
	for _, d := range file.Defs {
		if !j.wants(d) {
			continue
		}
		v := newVersion(file, d)
		t, err := newTarget(s, v, v, j.Seed)
		if err != nil {
			return nil, err
		}
		s.targets = append(s.targets, t)
	}
	r, err := j.rewrite(ctx)
	if err != nil {
		return nil, err
	}
	return j.checked(ctx, r)
}

func (j *job) targets() (all []*target) {
	for _, s := range j.sources {
		all = append(all, s.targets...)
	}
	return all
}

// rewrites counts the rewrites made so far.
func (j *job) rewrites() (n int) {
	for _, t := range j.targets() {
		n += len(t.history) - 1
	}
	return n + len(j.renames)
}

// rewrite gives every target its turns.
func (j *job) rewrite(ctx context.Context) (*Result, error) {
	for _, t := range j.targets() {
		if err := t.run(ctx, j.Rules, 0); err != nil {
			return nil, err
		}
	}
	return j.result(j.rewrites())
}

// checked returns r, or what is left of it once the rewrites that fail Options.Check are backed out.
func (j *job) checked(ctx context.Context, r *Result) (*Result, error) {
	if j.Check == nil {
		return r, nil
	}
	if err := j.backOut(ctx); err != nil {
		return nil, err
	}
	return j.result(j.rewrites())
}

// backOut drops rewrites until the check passes. It finds the first that fails by
// bisection, and lets that function's remaining turns be taken afresh.
func (j *job) backOut(ctx context.Context) error {
	passes := func(n int) (bool, error) {
		candidate, err := j.result(n)
		if err != nil {
			return false, err
		}
		return j.Check(ctx, candidate)
	}
	for good := -1; good < j.rewrites(); {
		bad := j.rewrites()
		if ok, err := passes(bad); ok || err != nil {
			return err
		}
		for bad-good > 1 {
			middle := (good + bad) / 2
			if ok, err := passes(middle); err != nil {
				return err
			} else if ok {
				good = middle
			} else {
				bad = middle
			}
		}
		if bad == 0 {
			return ErrCheck
		}
		if bad <= len(j.renames) {
			j.refusals = append(j.refusals, Refusal{j.renames[bad-1].rewrite.Site, "the check failed"})
			j.renames = slices.Delete(j.renames, bad-1, bad)
			continue
		}
		bad -= len(j.renames)
		for _, t := range j.targets() {
			if bad >= len(t.history) {
				bad -= len(t.history) - 1
				continue
			}
			failed := t.history[bad]
			t.history = t.history[:bad]
			t.refusals = append(t.refusals, Refusal{failed.rewrite.Site, "the check failed"})
			if err := t.run(ctx, j.Rules, failed.turn+1); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// result returns the code with the first n rewrites made.
func (j *job) result(n int) (*Result, error) {
	r := &Result{Files: map[string][]byte{}, Seed: j.Seed, Refusals: slices.Clone(j.refusals)}
	renames := min(n, len(j.renames))
	n -= renames
	for _, made := range j.renames[:renames] {
		r.Rewrites = append(r.Rewrites, made.rewrite)
	}
	fix := slices.Clone(j.fix)
	var mutation []patch.Change
	for _, s := range j.sources {
		var before, after []*version
		for _, t := range s.targets {
			made := min(n, len(t.history)-1)
			n -= made
			if made > 0 {
				before, after = append(before, t.history[made].before), append(after, t.history[made].after)
			}
			for _, state := range t.history[1 : made+1] {
				r.Rewrites = append(r.Rewrites, state.rewrite)
			}
			r.Refusals = append(r.Refusals, t.refusals...)
		}
		if before == nil && j.fix != nil {
			continue
		}
		mutated := &patch.Blob{Data: assemble(s.before, before), Mode: s.mode}
		original := &patch.Blob{Data: []byte(s.before.Source), Mode: s.mode}
		mutation = append(mutation, patch.Change{Path: s.path, Old: original, New: mutated})
		if i := slices.IndexFunc(fix, func(c patch.Change) bool { return c.Path == s.path }); i >= 0 {
			slices.SortFunc(after, func(a, b *version) int { return a.def.Start - b.def.Start })
			fix[i].Old, fix[i].New = mutated, &patch.Blob{Data: assemble(s.after, after), Mode: fix[i].New.Mode}
		}
	}
	mutation, fix, err := j.renamed(renames, mutation, fix)
	if err != nil {
		return nil, err
	}
	for _, c := range mutation {
		r.Files[c.Path] = c.New.Data
	}
	if j.tree != nil {
		r.Tree = patch.Overlay(j.tree, mutation)
	}
	if j.fix == nil {
		return r, nil
	}
	r.Fixed = patch.Overlay(r.Tree, fix)
	if r.Fix, err = patch.Diff(fix); err != nil {
		return nil, err
	}
	r.StillFits, err = fitsAny(r.Tree, j.Stale)
	return r, err
}
