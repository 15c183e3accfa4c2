package curate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
)

// A Role is what a hunk is to the fix.
type Role string

// The roles.
const (
	Source    Role = "source"    // the fix itself, and so the reference
	Unrelated Role = "unrelated" // stays in the tree
	Test      Role = "test"      // a test or a regression input
	Note      Role = "note"      // a change log or other documentation
)

// A Hunk is a run of changed lines, or a whole file that is created, deleted or binary.
type Hunk struct {
	Path   string `json:"path"`
	Line   int    `json:"line"` // in the fixed file, from 1; 0 for a whole file
	Text   string `json:"text"` // its first lines, each after - or +
	Role   Role   `json:"role"`
	Reason string `json:"reason"` // why it has that role
	// Cut has a bit for each of the hunk's statements that [Fix.Cut] found unrelated, the lowest
	// for the first. They stay in every tree.
	Cut uint64 `json:"cut,omitempty"`
}

func (h Hunk) isCut(statement int) bool { return h.Cut>>statement&1 != 0 }

// A Fix is a change in hunks. Make one with [Split].
type Fix struct {
	// Hunks is in order of path and line. A caller may change roles and
	// reasons, but must not add, remove or reorder hunks.
	Hunks []Hunk

	language string
	after    fs.FS
	files    []file
	later    []*Fix // whose tests are withdrawn too
}

// A file is one changed file. Its spans are the hunks from first on; a whole file has one hunk and no span.
type file struct {
	patch.Change
	first int
	spans []patch.Span
}

// Without returns the fixed tree with the hunks of one role undone.
// Without(Source) is the vulnerable tree.
func (f *Fix) Without(role Role) fs.FS { return f.undone(f.indexes(role)) }

// Diff returns the diff that turns Without(role) into the fixed tree.
// Diff(Source) is the reference. It is empty if no hunk has the role.
func (f *Fix) Diff(role Role) ([]byte, error) { return patch.Diff(f.changes(f.indexes(role))) }

// WithoutTests returns the fix as if it had no hunks of the role [Test], split anew.
func (f *Fix) WithoutTests() (*Fix, error) {
	all := make([]int, len(f.Hunks))
	for i := range all {
		all[i] = i
	}
	before := f.undone(all)
	changes, err := patch.Compare(before, f.Without(Test))
	if err != nil {
		return nil, err
	}
	diff, err := patch.Diff(changes)
	if err != nil {
		return nil, err
	}
	return Split(before, diff, f.language)
}

func (f *Fix) indexes(role Role) (hunks []int) {
	for i, h := range f.Hunks {
		if h.Role == role {
			hunks = append(hunks, i)
		}
	}
	return hunks
}

func (f *Fix) undone(hunks []int) fs.FS {
	return patch.Overlay(f.after, patch.Inverse(f.changes(hunks)))
}

// changes returns what the given hunks do to a tree that has all the others.
func (f *Fix) changes(hunks []int) []patch.Change {
	return f.changesOf(func(hunk, statement int) bool {
		return slices.Contains(hunks, hunk) && !f.Hunks[hunk].isCut(statement)
	})
}

// changesOf is [Fix.changes] for the statements that are picked.
func (f *Fix) changesOf(picked func(hunk, statement int) bool) (changes []patch.Change) {
	for _, file := range f.files {
		c := file.Change
		if file.spans == nil {
			if picked(file.first, 0) {
				changes = append(changes, c)
			}
			continue
		}
		old, fixed, from := lines(c.Old), lines(c.New), 0
		var kept []string
		for i, span := range file.spans {
			for n, s := range statements(c.Path, old, fixed, span) {
				if picked(file.first+i, n) {
					kept, from = append(append(kept, fixed[from:s.NewStart]...), old[s.OldStart:s.OldEnd]...), s.NewEnd
				}
			}
		}
		c.Old = &patch.Blob{Data: []byte(strings.Join(append(kept, fixed[from:]...), "")), Mode: c.New.Mode}
		if !c.Old.Equal(c.New) {
			changes = append(changes, c)
		}
	}
	return changes
}

func lines(b *patch.Blob) []string {
	if b == nil {
		return nil
	}
	return slices.Collect(strings.Lines(string(b.Data)))
}

func isText(b *patch.Blob) bool {
	return b != nil && b.Mode.IsRegular() && !bytes.Contains(b.Data, []byte{0})
}

// ErrNoSource is wrapped by the error for a fix with no hunk that could be the fix itself.
var ErrNoSource = errors.New("the fix changes nothing but tests, fuzz targets and documentation")

// Summary counts the hunks of each role, in a line.
func (f *Fix) Summary() string {
	summary := fmt.Sprintf("hunks: %d kept, %d unrelated, %d of tests, %d of notes",
		len(f.indexes(Source)), len(f.indexes(Unrelated)), len(f.indexes(Test)), len(f.indexes(Note)))
	if slices.ContainsFunc(f.Hunks, func(h Hunk) bool { return h.Cut != 0 }) {
		summary += "; unrelated statements were cut out of those kept"
	}
	return summary
}

// Sheet returns Markdown that lists each hunk under its role, with the reason.
func (f *Fix) Sheet() string {
	var b strings.Builder
	for _, part := range []struct {
		role  Role
		title string
	}{
		{Source, "Kept: the reference"},
		{Unrelated, "Dropped: left in the tree, and not part of the reference"},
		{Test, "Tests and regression inputs: taken out of the tree"},
		{Note, "Change logs and documentation: taken out of the tree"},
	} {
		hunks := f.indexes(part.role)
		if len(hunks) > 0 {
			fmt.Fprintf(&b, "## %s\n\n", part.title)
		}
		for _, i := range hunks {
			// All that comes from the project is in an indented block, where it stays text.
			h := f.Hunks[i]
			entry := strings.TrimSuffix(fmt.Sprintf("%s:%d", h.Path, h.Line), ":0") + ": " + h.Reason + "\n"
			for n := range maxCuts {
				if !h.isCut(n) {
					continue
				}
				entry += fmt.Sprintf("(but for its statement %d, which changes behaviour that the bug does not need)\n", n+1)
			}
			if part.role == Source || part.role == Unrelated {
				entry += h.Text
			}
			for line := range strings.Lines(strings.ReplaceAll(entry, "\r", "")) {
				b.WriteString("    " + line)
			}
			b.WriteString("\n")
		}
	}
	return b.String()
}
