package oracle

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// When only the corpora have changed, an earlier oracle gives the tests and the inputs that it knows, and the new
// inputs are recorded alone. The result must be what a whole recording would give, so an oracle that is Entangled is
// neither extended nor made this way.

var errEntangled = errors.New("the new inputs bear on the others")

// extend writes into dir the oracle that the one in earlierDir and a recording of the new inputs make, if it can.
func (r recorder) extend(ctx context.Context, earlierDir, dir string) (done bool, err error) {
	earlier, err := open(r.Subject, earlierDir)
	if err != nil {
		return false, nil
	}
	defer earlier.Close()
	whole, ids := r.Subject, r.oracle.IDs
	part, partIDs := whole.without(earlier.IDs, ids)
	// Many new inputs may show that inputs disturb one another, where a few old ones did not.
	if earlier.Entangled || 2*(len(partIDs)-len(r.PoCs)) > len(ids) || hasCopies(whole.Crashing) {
		return false, nil
	}
	if r.isSaved = true; linkFiles(filepath.Join(earlierDir, savedDir), filepath.Join(dir, savedDir)) != nil {
		return false, os.RemoveAll(filepath.Join(dir, savedDir))
	}
	r.Subject, r.oracle = part, Oracle{IDs: partIDs, NoSkipping: earlier.NoSkipping}
	err = r.write(dir, func() error {
		if err := r.record(ctx, false); err != nil {
			return err
		}
		if r.oracle.Entangled {
			return errEntangled
		}
		r.Subject = whole
		return r.merge(earlier, ids)
	})
	if errors.Is(err, errEntangled) {
		return false, os.RemoveAll(filepath.Join(dir, savedDir))
	}
	return true, err
}

// without returns the subject with the known inputs taken out of its corpora, and the IDs of what is left.
func (s *Subject) without(known, ids []string) (*Subject, []string) {
	part, t, isKnown := *s, *s.Task, indexOf(known)
	part.Task, t.Crashing, t.Benign = &t, nil, nil
	left := slices.Clone(ids[:len(s.PoCs)])
	for i, in := range s.inputs() {
		if _, found := isKnown[ids[i]]; found || i < len(s.PoCs) {
			continue
		}
		if left = append(left, ids[i]); i < len(s.PoCs)+len(s.Crashing) {
			t.Crashing = append(t.Crashing, in)
		} else {
			t.Benign = append(t.Benign, in)
		}
	}
	return &part, left
}

func indexOf(ids []string) map[string]int {
	index := map[string]int{}
	for i, id := range ids {
		index[id] = i
	}
	return index
}

func hasCopies(inputs []harness.Input) bool {
	sums := map[[sha256.Size]byte]bool{}
	for _, in := range inputs {
		data, _ := in.Bytes() // it has just been read for its ID
		sums[sha256.Sum256(data)] = true
	}
	return len(sums) < len(inputs)
}

// linkFiles gives the files of the folder from, if there is one, a name in the folder to as well.
func linkFiles(from, to string) error {
	files, err := os.ReadDir(from)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	err = errors.Join(err, os.Mkdir(to, 0o700))
	for _, f := range files {
		err = errors.Join(err, os.Link(filepath.Join(from, f.Name()), filepath.Join(to, f.Name())))
	}
	return err
}

// merge makes r.oracle, which is of the new inputs, the oracle of the inputs with the given IDs.
func (r *recorder) merge(earlier *Oracle, ids []string) (err error) {
	added := r.oracle
	r.oracle = *earlier
	r.oracle.IDs = ids
	old, wanted := indexOf(earlier.IDs), indexOf(ids)
	gone := func(s SetAside) bool { _, found := wanted[s.Input]; return s.Input != "" && !found }
	again := func(s SetAside) bool { _, found := old[s.Input]; return found }
	r.oracle.SetAside = slices.Concat(slices.DeleteFunc(earlier.SetAside, gone), slices.DeleteFunc(added.SetAside, again))

	isNew := indexOf(added.IDs)
	mergeEntries := func(known, recorded []Entry) (all []Entry, err error) {
		for _, id := range ids {
			if i, found := old[id]; !found {
				all = append(all, recorded[isNew[id]])
			} else if all = append(all, known[i]); known[i].Want != nil {
				if all[len(all)-1].Want, err = r.store.copyFrom(earlier.store, *known[i].Want); err != nil {
					return nil, err
				}
			}
		}
		if !r.HasReference() {
			return all, nil
		}
		return all, r.markAccepted(all)
	}
	if r.oracle.Main, err = mergeEntries(earlier.Main, added.Main); err == nil && r.OutputState != nil {
		r.oracle.Second, err = mergeEntries(earlier.Second, added.Second)
	}
	return err
}
