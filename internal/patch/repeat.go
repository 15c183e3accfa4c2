package patch

import (
	"bytes"
	"slices"
)

// A diff may give one file several headers. In a series, each section is
// numbered against the result of those before it. Language models also cut one
// diff into sections, which are then all numbered against the original. Where
// code repeats, the wrong reading puts a hunk in the wrong function.

// A draft is a text and the hunks that have been applied to it, from one section or several.
type draft struct {
	base  []byte
	hunks []Hunk
	// restarts says that a section fitted only base, though its header ignored
	// the lines that earlier ones add. Later sections are then read the same way.
	restarts bool
}

// applySection applies the hunks of f to current, which earlier made, or nil
// if f is the first section of its commit to change the file.
func (a *applier) applySection(f *File, name string, current []byte, earlier *draft) ([]byte, *draft, error) {
	series := &draft{base: current, hunks: f.Hunks}
	apply := func(d *draft, repairs *notes) ([]byte, *draft, error) {
		data, err := applyHunks(name, d.base, d.hunks, f, repairs)
		return data, d, err
	}
	if earlier == nil || hasID(current, f.oldID) {
		return apply(series, &a.repairs)
	}
	const hunkCost = 64 // the earlier hunks are placed again
	if err := a.expand(int64(hunkCost * len(earlier.hunks))); err != nil {
		return nil, nil, err
	}
	joined := &draft{earlier.base, slices.Concat(earlier.hunks, f.Hunks), earlier.restarts}
	fitsBase, fitsCurrent := fitsAsNumbered(earlier.base, f.Hunks), fitsAsNumbered(current, f.Hunks)
	continues := f.Continues()
	if hasID(earlier.base, f.oldID) || fitsBase && (continues || earlier.restarts || !fitsCurrent) {
		joined.restarts = joined.restarts || !continues && !fitsCurrent
		a.repairs.add("%s: read its sections as one diff, numbered against the original", quote(name))
		return apply(joined, &a.repairs)
	}

	asSeries, _, seriesErr := apply(series, new(notes))
	asJoined, _, joinedErr := apply(joined, new(notes))
	switch {
	case joinedErr != nil:
	case seriesErr != nil, fitsBase && bytes.Equal(asSeries, asJoined):
		return apply(joined, &a.repairs) // which leaves both readings open to the next section
	case fitsBase:
		a.repairs.add("%s: a repeated header's line numbers fit the original too, at another place; "+
			"read it as a series, as git does", quote(name))
	}
	return apply(series, &a.repairs)
}

// fitsAsNumbered reports whether every hunk matches data at its stated line.
func fitsAsNumbered(data []byte, hunks []Hunk) bool {
	t := target{lines: splitLines(string(data))}
	return !slices.ContainsFunc(hunks, func(h Hunk) bool {
		before := h.Old()
		return !t.matches(before, lineIndex(h.OldStart, before))
	})
}

// Continues reports whether f's numbers show it to be a later piece of one diff,
// and not the next patch of a series: its first hunk starts at different lines
// on its two sides, which only earlier hunks of the same diff can cause.
func (f *File) Continues() bool {
	if len(f.Hunks) == 0 || f.Hunks[0].OldStart < 0 {
		return false
	}
	h := f.Hunks[0]
	return lineIndex(h.OldStart, h.Old()) != lineIndex(h.NewStart, h.New())
}

// lineIndex turns a header's line number into an index. For a side with no
// lines, the header gives the line before.
func lineIndex(number int, side []string) int {
	if len(side) == 0 {
		return number
	}
	return number - 1
}

// markRepeated finds the sections that share a starting point. An index line
// may then name the result of one or of all, so it cannot be checked.
func markRepeated(files []*File) {
	first := map[[2]string]*File{}
	for _, f := range files {
		key := [2]string{f.NewName, f.oldID}
		if other := first[key]; other != nil {
			other.repeated, f.repeated = true, true
		} else {
			first[key] = f
		}
	}
}
