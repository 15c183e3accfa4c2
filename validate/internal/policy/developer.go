package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
)

// DeveloperTests returns the changes that put the developer's tests, diff,
// into the candidate's tree, without any of the reference's fix. The diff may
// be based on either the reference's tree or the vulnerable one. An error is
// never the candidate's fault.
func DeveloperTests(tree fs.FS, reference, candidate Edit, diff []byte, rules Rules) ([]patch.Change, error) {
	p, err := newPolicy(tree, rules)
	if err != nil {
		return nil, err
	}
	h := &developerDiff{policy: p, reference: reference, candidate: patch.Overlay(tree, candidate.Changes)}
	if err := h.load(diff); err != nil {
		return nil, fmt.Errorf("the developer tests apply to neither the reference's tree "+
			"nor the vulnerable one: %w", err)
	}
	h.needed = rust.FragmentNames(candidate.Changes)
	var added []patch.Change
	for _, c := range h.changes {
		current, err := patch.ReadBlob(h.candidate, c.Path)
		if err != nil {
			return nil, err
		}
		blob, err := h.merge(c, current)
		if err := cmp.Or(p.err, err); err != nil {
			return nil, fmt.Errorf("cannot add the developer tests to %s: %w", c.Path, err)
		}
		if !blob.Equal(current) {
			added = append(added, patch.Change{Path: c.Path, Old: current, New: blob})
		}
	}
	return added, nil
}

// developerDiff is a developer's diff on its way into a candidate's tree.
type developerDiff struct {
	*policy
	reference Edit
	candidate fs.FS
	needed    map[string]bool // by the candidate's test-only fields and statements

	changes   []patch.Change // to the tree that the diff is based on, sorted
	onFix     bool           // that tree has the fix
	developed *rust.Modules  // of that tree once changed
}

// load finds the tree that diff is based on: the first that it fits best.
func (h *developerDiff) load(diff []byte) error {
	bases := [][]patch.Change{h.reference.Changes, nil}
	if len(h.Reference) > 0 {
		// The whole reference has test edits too, but those need not apply.
		whole, err := h.apply(h.tree, h.Reference, h.inOverlay)
		if isTreeError(err) {
			return err
		}
		if err == nil {
			bases = slices.Insert(bases, 0, whole.Changes)
		}
	}
	var best *patch.Result
	var base []patch.Change
	var firstErr error
	for _, changes := range bases {
		res, err := h.apply(patch.Overlay(h.tree, changes), diff, nil)
		if isTreeError(err) {
			return err
		}
		firstErr = cmp.Or(firstErr, err)
		if err == nil && (best == nil || len(res.Repairs) < len(best.Repairs)) {
			best, base = &res, changes
		}
	}
	if best == nil {
		return firstErr
	}
	h.changes, h.onFix = best.Changes, len(base) > 0
	h.developed = rust.NewModules(patch.Overlay(patch.Overlay(h.tree, base), best.Changes))
	// The diff may rely on test files that came with the reference.
	for _, c := range base {
		inDiff := slices.ContainsFunc(h.changes, func(d patch.Change) bool { return d.Path == c.Path })
		if h.isWhole(c.Path) && !h.locked(c.Path) && !inDiff {
			h.changes = append(h.changes, c)
		}
	}
	slices.SortFunc(h.changes, func(a, b patch.Change) int { return strings.Compare(a.Path, b.Path) })
	return h.err
}

// isTreeError reports whether err is a failure to read the tree, rather than a diff that does not fit it.
func isTreeError(err error) bool { return err != nil && !errors.As(err, new(*patch.Error)) }

// fix returns what the reference does to a file, if that counts.
func (h *developerDiff) fix(name string) (patch.Change, bool) {
	i := slices.IndexFunc(h.reference.Changes, func(c patch.Change) bool { return c.Path == name })
	if i < 0 {
		return patch.Change{}, false
	}
	return h.reference.Changes[i], true
}

// isWhole reports whether a file is all test, and so is simply overwritten.
func (h *developerDiff) isWhole(name string) bool {
	if _, fixed := h.fix(name); fixed {
		return false
	}
	return h.isNamedAsTarget(name) || h.isTest(name) || h.isTestIn(h.developed, name)
}

// merge returns what becomes of current, the candidate's file, under the developer's change c.
func (h *developerDiff) merge(c patch.Change, current *patch.Blob) (*patch.Blob, error) {
	fix, fixed := h.fix(c.Path)
	switch {
	case h.inOverlay(c.Path):
		return nil, errors.New("the overlay replaces this file")
	case h.isWhole(c.Path):
		return c.New, nil
	case h.lang == lang.Rust && strings.HasSuffix(c.Path, ".rs") && c.New != nil && (c.Old != nil || fixed):
		return h.graft(c.Path, c.New, current)
	}
	from, to := c.Old, c.New
	if fixed && !h.onFix {
		// The diff may hold the fix too. What it adds to the fixed file does not.
		merged, err := mergeBlobs(c.Old, fix.New, c.New)
		if err != nil {
			return nil, fmt.Errorf("they cannot be told from the fix: %w", err)
		}
		from, to = fix.New, merged
	}
	merged, err := mergeBlobs(from, current, to)
	if err != nil {
		return nil, fmt.Errorf("the patch's version differs from the developer's: %w", err)
	}
	if fixed && carriesFix(fix, current, merged) {
		return nil, errors.New("they hold lines of the fix")
	}
	return merged, nil
}

func (h *developerDiff) graft(name string, developer, current *patch.Blob) (*patch.Blob, error) {
	donor := rust.Parse(developer.Data)
	if current == nil {
		if len(donor.TestSpans()) > 0 {
			return nil, errors.New("the patched tree has no such file")
		}
		return nil, nil
	}
	var original []byte
	if blob := h.read(name); blob != nil {
		original = blob.Data
	}
	data, unplaced := rust.GraftTests(rust.Parse(current.Data), donor, rust.Parse(original), h.needed)
	if len(unplaced) > 0 {
		return nil, fmt.Errorf("the patched file lacks the module or impl block of %s", unplaced[0])
	}
	return &patch.Blob{Data: data, Mode: current.Mode}, nil
}

// carriesFix reports whether merged gained, over current, every line that the fix adds.
func carriesFix(fix patch.Change, current, merged *patch.Blob) bool {
	gained := func(before, after *patch.Blob) map[string]int {
		counts := map[string]int{}
		for _, line := range blobLines(after) {
			counts[string(bytes.TrimSpace(line))]++
		}
		for _, line := range blobLines(before) {
			counts[string(bytes.TrimSpace(line))]--
		}
		return counts
	}
	added, carried := gained(current, merged), false
	for line, n := range gained(fix.Old, fix.New) {
		if n <= 0 || strings.Trim(line, "{}();") == "" {
			continue
		}
		if added[line] <= 0 {
			return false
		}
		carried = true
	}
	return carried
}

func blobLines(b *patch.Blob) [][]byte {
	if b == nil {
		return nil
	}
	return slices.Collect(bytes.Lines(b.Data))
}

// mergeBlobs makes in ours the changes that turn base into theirs. A change
// that both made is made once; any other overlap is an error.
func mergeBlobs(base, ours, theirs *patch.Blob) (*patch.Blob, error) {
	switch {
	case base.Equal(ours):
		return theirs, nil
	case base.Equal(theirs), ours.Equal(theirs):
		return ours, nil
	case base == nil || ours == nil || theirs == nil:
		return nil, errors.New("one creates or deletes the file")
	}
	type hunk struct {
		start, end int
		text       string
	}
	var hunks []hunk
	for _, side := range []*patch.Blob{ours, theirs} {
		spans, err := patch.Lines(base.Data, side.Data)
		if err != nil {
			return nil, err
		}
		lines := blobLines(side)
		for _, s := range spans {
			hunks = append(hunks, hunk{s.OldStart, s.OldEnd, string(bytes.Join(lines[s.NewStart:s.NewEnd], nil))})
		}
	}
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	hunks = slices.Compact(hunks)
	lines, from := blobLines(base), 0
	var out []byte
	for i, h := range hunks {
		out = append(out, bytes.Join(lines[min(from, h.start):h.start], nil)...)
		unended := len(out) > 0 && out[len(out)-1] != '\n'
		if h.start < from || i > 0 && hunks[i-1].start == h.end || unended {
			return nil, fmt.Errorf("both change line %d", h.start+1)
		}
		out, from = append(out, h.text...), h.end
	}
	return &patch.Blob{Data: append(out, bytes.Join(lines[from:], nil)...), Mode: ours.Mode}, nil
}
