package curate

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
)

// A Trial is a tree for a [Probe] to try. It has the fix's tests.
type Trial struct {
	Tree fs.FS
	// Fixed says that the tree should be as good as the fixed one. Otherwise it should have the bug.
	Fixed bool
}

// A Probe builds and tries a tree, and returns what keeps it from being what the
// trial asks for, or "". A tree that does not build is such an objection; an
// error is a fault of the machine. Calls are made one at a time.
//
// A probe that runs only the PoC will drop hunks that variants of it need.
type Probe func(ctx context.Context, trial Trial) (objection string, err error)

// Minimize gives the role [Unrelated] to the [Source] hunks that the fix can do
// without. It takes on trust that all of them together are a fix.
//
// A set of hunks is enough if the tree with only those is fixed, and the tree
// with only the others has the bug. The second test keeps both halves of a fix
// that cures the bug twice over. No one hunk can be dropped from the result.
// On error the roles are as they were.
func (f *Fix) Minimize(ctx context.Context, probe Probe) error {
	m := minimizer{fix: f, probe: probe, all: f.indexes(Source), objections: map[string]string{}}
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
	fix        *Fix
	probe      Probe
	all        []int
	objections map[string]string // by the set of hunks kept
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
	objection, err := m.probe(ctx, Trial{Tree: m.fix.undone(minus(m.all, set)), Fixed: true})
	if objection != "" || err != nil {
		return "without it, " + objection, err
	}
	objection, err = m.probe(ctx, Trial{Tree: m.fix.undone(set)})
	if objection != "" {
		objection = "with it left in the vulnerable tree, " + objection
	}
	return objection, err
}

func minus(set, unwanted []int) []int {
	return slices.DeleteFunc(slices.Clone(set), func(i int) bool { return slices.Contains(unwanted, i) })
}
