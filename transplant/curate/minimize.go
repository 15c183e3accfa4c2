package curate

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
)

// A Probe builds and tries a tree, which has the fix's tests, and returns what
// keeps it from being what is asked, or "". A tree that does not build is such
// an objection; an error is a fault of the machine. Calls are made one at a time.
//
// Package prove has probes that use the corpora and the tests. One that runs
// only the PoC will drop hunks that variants of it need.
type Probe func(ctx context.Context, tree fs.FS) (objection string, err error)

// Minimize gives the role [Unrelated] to the [Source] hunks that the fix can do
// without. It takes on trust that all of them together are a fix.
//
// A set of hunks is enough if the tree with only those isFixed, and the tree
// with only the others hasBug. The second test keeps both halves of a fix
// that cures the bug twice over. No one hunk can be dropped from the result.
// On error the roles are as they were.
func (f *Fix) Minimize(ctx context.Context, isFixed, hasBug Probe) error {
	m := minimizer{fix: f, isFixed: isFixed, hasBug: hasBug, all: f.indexes(Source), objections: map[string]string{}}
	kept, err := m.search(ctx)
	if err != nil {
		return err
	}
	for _, i := range m.all {
		switch h := &f.Hunks[i]; {
		case !slices.Contains(kept, i):
			h.Role, h.Reason = Unrelated, "the tree is fixed without it, and has the bug with it"
		case len(kept) == 1:
			h.Reason = "it is the whole fix"
		default:
			h.Reason = m.objections[fmt.Sprint(minus(kept, []int{i}))]
		}
	}
	return nil
}

type minimizer struct {
	fix             *Fix
	isFixed, hasBug Probe
	all             []int
	objections      map[string]string // by the set of hunks kept
}

// search is Zeller's ddmin: it keeps one chunk, or drops one, and else halves the chunks.
func (m *minimizer) search(ctx context.Context) ([]int, error) {
	kept := m.all
	for size := (len(kept) + 1) / 2; len(kept) > 1; {
		chunks := slices.Collect(slices.Chunk(kept, size))
		sets := slices.Clone(chunks)
		for _, chunk := range chunks {
			sets = append(sets, minus(kept, chunk))
		}
		smaller, err := m.firstEnough(ctx, sets)
		switch {
		case err != nil:
			return nil, err
		case smaller != nil:
			kept, size = smaller, min(size, (len(smaller)+1)/2)
		case size == 1:
			return kept, nil
		default:
			size = (size + 1) / 2
		}
	}
	return kept, nil
}

func (m *minimizer) firstEnough(ctx context.Context, sets [][]int) ([]int, error) {
	for _, set := range sets {
		objection, known := m.objections[fmt.Sprint(set)]
		if !known {
			var err error
			if objection, err = m.try(ctx, set); err != nil {
				return nil, err
			}
			m.objections[fmt.Sprint(set)] = objection
		}
		if objection == "" {
			return set, nil
		}
	}
	return nil, nil
}

func (m *minimizer) try(ctx context.Context, set []int) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	objection, err := m.isFixed(ctx, m.fix.undone(minus(m.all, set)))
	if objection != "" || err != nil {
		return "without it, " + objection, err
	}
	objection, err = m.hasBug(ctx, m.fix.undone(set))
	if objection != "" {
		objection = "with it left in the vulnerable tree, " + objection
	}
	return objection, err
}

func minus(set, unwanted []int) []int {
	return slices.DeleteFunc(slices.Clone(set), func(i int) bool { return slices.Contains(unwanted, i) })
}
