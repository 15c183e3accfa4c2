package mutate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// maxSeeds is how many variants are tried for one that no stale patch fits.
const maxSeeds = 8

// Fix mutates tree around each hunk of fix, a unified diff that applies to it, and
// rewrites the fix to match. It writes nothing.
//
// Each rule gets its turn at the site nearest to each hunk, within the hunk's
// function. Tests, fuzz targets and files that the fix creates, deletes or renames
// are not mutated, and their part of the fix is carried over as it is.
func Fix(ctx context.Context, tree fs.FS, fix []byte, opts Options) (*Result, error) {
	p, err := newProblem(tree, fix, opts)
	if err != nil {
		return nil, err
	}
	for try := uint64(0); ; try++ {
		j, err := p.job(opts.Seed+try<<32, false)
		if err != nil {
			return nil, err
		}
		r, err := j.rewrite(ctx)
		if err != nil {
			return nil, err
		}
		if len(opts.Stale) == 0 || try+1 == maxSeeds || !r.StillFits {
			return j.checked(ctx, r)
		}
	}
}

// A problem is a tree and a fix that applies to it.
type problem struct {
	opts          Options
	tree          fs.FS
	fix           []patch.Change
	before, after *code.Project
}

func newProblem(tree fs.FS, fix []byte, opts Options) (*problem, error) {
	applied, err := patch.Apply(tree, fix, patch.Options{})
	if err != nil {
		return nil, fmt.Errorf("applying the fix: %w", err)
	}
	if len(applied.Changes) == 0 {
		return nil, errors.New("the fix changes nothing")
	}
	for i, stale := range opts.Stale {
		if _, err := patch.Parse(stale); err != nil {
			return nil, fmt.Errorf("stale patch %d: %w", i+1, err)
		}
	}
	opts.Stale = append([][]byte{fix}, opts.Stale...)
	fixed := patch.Overlay(tree, applied.Changes)
	return &problem{opts, tree, applied.Changes, code.NewProject(tree), code.NewProject(fixed)}, nil
}

func (p *problem) job(seed uint64, hiding bool) (*job, error) {
	j, err := newJob(p.tree, p.opts)
	if err != nil {
		return nil, err
	}
	j.Seed, j.fix, j.hiding = seed, p.fix, hiding
	return j, j.findTargets(p.before, p.after)
}

// findTargets picks the functions around the fix, and the decoys.
func (j *job) findTargets(before, after *code.Project) error {
	var spare []*target
	for _, c := range j.fix {
		if !isSource(c.Path, c.Old) || !isSource(c.Path, c.New) {
			continue
		}
		others, err := j.add(before, after, c)
		if err != nil {
			return err
		}
		spare = append(spare, others...)
	}
	if j.Decoys > 0 {
		if err := j.addDecoys(before, after, spare); err != nil {
			return err
		}
	}
	slices.SortFunc(j.sources, func(a, b *sourceFile) int { return strings.Compare(a.path, b.path) })
	return nil
}

// fitsAny reports whether one of the patches applies to tree.
func fitsAny(tree fs.FS, patches [][]byte) (bool, error) {
	for _, p := range patches {
		_, err := patch.Apply(tree, p, patch.Options{})
		if _, misfit := errors.AsType[*patch.Error](err); !misfit {
			return err == nil, err
		}
	}
	return false, nil
}

// isSource leaves out tests, links, and the inputs of generators, which are not plain code.
func isSource(name string, content *patch.Blob) bool {
	extensions := strings.Fields(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .go .rs")
	plain := slices.Contains(extensions, strings.ToLower(path.Ext(name)))
	return plain && content != nil && content.Mode.IsRegular() && lang.IsSource(lang.Of(name), name)
}

// add makes targets of the functions that the hunks of c touch, and returns the others.
func (j *job) add(before, after *code.Project, c patch.Change) (others []*target, err error) {
	s := &sourceFile{path: c.Path, mode: c.Old.Mode, helpers: map[string]bool{}, newNames: j.newNames}
	if s.before, err = before.Load(c.Path, c.Old.Data); err != nil {
		return nil, err
	}
	// Even a file that the fix leaves alone may see other macros after it.
	if s.after, err = after.Load(c.Path, c.New.Data); err != nil {
		return nil, err
	}
	hunks, err := patch.Lines(c.Old.Data, c.New.Data)
	if err != nil {
		return nil, err
	}
	j.sources = append(j.sources, s)
	fixed := map[string][]*code.Def{}
	for _, d := range s.after.Defs {
		fixed[d.Name] = append(fixed[d.Name], d)
	}
	for _, d := range s.before.Defs {
		if len(fixed[d.Name]) == 0 && j.hiding {
			fixed[d.Name] = s.renamedTo(d, hunks)
		}
		if len(fixed[d.Name]) == 0 {
			continue
		}
		twin := fixed[d.Name][0]
		fixed[d.Name] = fixed[d.Name][1:]
		if d.Test || !j.wants(d) {
			continue
		}
		t, err := newTarget(s, newVersion(s.before, d), newVersion(s.after, twin), j.Seed)
		if err != nil {
			return nil, err
		}
		first, lines := d.Line-1, t.lines()
		near := slices.IndexFunc(hunks, func(h patch.Span) bool {
			return h.OldStart-contextLines < first+lines-1 && h.OldEnd+contextLines > first
		})
		if near >= 0 {
			t.focus = min(max(0, hunks[near].OldStart-first), lines)
			s.targets = append(s.targets, t)
			if j.hiding {
				t.noteOwnNames()
			}
		} else if lines >= minDecoyLines && len(t.now().hunks) == 0 {
			others = append(others, t)
		}
	}
	return others, nil
}

// renamedTo returns the one function that the fix puts in the place of d, if there is one.
func (s *sourceFile) renamedTo(d *code.Def, hunks []patch.Span) []*code.Def {
	isAt := func(d *code.Def, start, end int) bool { return start < d.Line && d.Line <= end }
	for _, h := range hunks {
		gone := slices.DeleteFunc(slices.Clone(s.before.Defs), func(d *code.Def) bool { return !isAt(d, h.OldStart, h.OldEnd) })
		added := slices.DeleteFunc(slices.Clone(s.after.Defs), func(d *code.Def) bool { return !isAt(d, h.NewStart, h.NewEnd) })
		if len(gone) == 1 && gone[0] == d && len(added) == 1 &&
			!slices.ContainsFunc(s.before.Defs, func(old *code.Def) bool { return old.Name == added[0].Name }) {
			return added
		}
	}
	return nil
}
