// Package patch reads, applies and writes unified diffs.
//
// It takes patches as they arrive from people, mail and language models, repairs
// harmless damage and reports each repair. Content is never decoded, a patch
// applies whole or not at all, and a hunk is never placed by guessing.
package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/patchbench/patchbench/internal/tree"
)

// MaxSize is the size of the largest patch that is read.
const MaxSize = 16 << 20

// maxExpansion bounds the bytes that a small patch can make Apply go through
// by binary data, copies and repeated changes to one file.
const maxExpansion = 256 << 20

var (
	// ErrTooLarge is wrapped by the *Error for a patch over MaxSize.
	ErrTooLarge = errors.New("the patch is over the limit of 16 MiB: " +
		"leave build products and generated files out of it")
	// ErrEmpty is wrapped by the *Error for a patch of nothing but white space.
	ErrEmpty = errors.New("the patch is empty")
)

// An Error says that the patch is at fault: it is malformed or unsafe, or does
// not fit the tree. A failure to read or write the tree is never an Error.
type Error struct {
	Path string // empty if no one file is at fault
	Hunk int    // counted from 1 within the file; 0 if no one hunk is at fault
	Err  error
}

func (e *Error) Error() string {
	msg := e.Err.Error()
	if e.Hunk > 0 {
		msg = fmt.Sprintf("hunk %d %s", e.Hunk, msg)
	}
	if e.Path != "" {
		msg = quote(e.Path) + ": " + msg
	}
	return msg
}

func (e *Error) Unwrap() error { return e.Err }

func errorf(path string, hunk int, format string, args ...any) error {
	return &Error{Path: path, Hunk: hunk, Err: fmt.Errorf(format, args...)}
}

// A Blob is a file's content and mode.
type Blob struct {
	Data []byte
	Mode fs.FileMode // 0o644, 0o755, or fs.ModeSymlink with the target in Data
}

// Equal reports whether two blobs are the same. Nil equals only nil.
func (b *Blob) Equal(other *Blob) bool {
	if b == nil || other == nil {
		return b == other
	}
	return blobMode(b.Mode) == blobMode(other.Mode) && bytes.Equal(b.Data, other.Data)
}

func (b *Blob) isLink() bool { return b != nil && b.Mode&fs.ModeSymlink != 0 }

// blobMode reduces a mode to the three that a diff can state.
func blobMode(mode fs.FileMode) fs.FileMode {
	if mode&fs.ModeSymlink != 0 {
		return fs.ModeSymlink
	}
	return tree.PlainMode(mode)
}

// A Change is what happens to one path. A rename is two changes.
type Change struct {
	Path string
	Old  *Blob // nil if the file is created
	New  *Blob // nil if the file is deleted
}

// Inverse returns the changes that undo changes.
func Inverse(changes []Change) []Change {
	undone := make([]Change, len(changes))
	for i, c := range changes {
		undone[i] = Change{Path: c.Path, Old: c.New, New: c.Old}
	}
	return undone
}

// Options adjust Apply.
type Options struct {
	// Reverse undoes the patch.
	Reverse bool
	// Skip picks files to leave alone, by their paths in the tree. Their hunks
	// need not fit. A rename is skipped if either end is.
	Skip func(path string) bool
	// Root is the absolute path at which the author saw the tree, if known.
	Root string
}

// A Result is what a patch would do.
type Result struct {
	Changes []Change // net changes, sorted by path
	Skipped []string // paths left alone because of Options.Skip, sorted
	Repairs []string // a sentence for each automatic correction, such as a recounted hunk
}

// A Patch is a parsed diff.
type Patch struct {
	Files   []*File // in order; a series may hold one name several times
	Repairs []string
}

// A File is the part of a patch that concerns one file.
type File struct {
	// OldName and NewName are as written, with any prefix such as a/.
	// OldName is empty for a created file and NewName for a deleted one.
	// [Patch.Resolve] turns them into paths of a tree.
	OldName, NewName string
	OldMode, NewMode fs.FileMode // as in Blob; 0 if not stated
	Rename, Copy     bool
	Binary           bool
	Submodule        bool
	Hunks            []Hunk

	git          bool   // has a "diff --git" line
	prefixed     bool   // the names begin with a folder, such as a/, that is not in the tree
	from, to     string // of a rename or copy; these carry no prefix
	oldID, newID string // abbreviated object names, from the index line
	commit       int    // which patch of a series this belongs to
	repeated     bool   // another section has the same name and starts from the same object
	uncopy       bool   // a reversed copy: from is deleted, and must then equal to
	unusable     error  // why the change cannot be applied; no fault if it is skipped

	forward, backward *gitdiff.BinaryFragment
}

// A Hunk is a run of changed lines with their context.
type Hunk struct {
	// OldStart and NewStart are the line numbers in the header, counted from 1.
	// For a side with no lines, it is the line before. Both are -1 if the
	// header has no numbers.
	OldStart, NewStart int
	Section            string // the text after the second @@
	Lines              []Line

	ragged bool // the patch ends here, short of the counts or of a newline
}

// An Op says which sides of a hunk a line is on.
type Op byte

// The values are the first column of a hunk.
const (
	Context Op = ' '
	Delete  Op = '-'
	Add     Op = '+'
)

// A Line is one line of a hunk.
type Line struct {
	Op   Op
	Text string // with its line end, unless it ends a file that has none
}

// Old returns the lines that the hunk expects to find.
func (h Hunk) Old() []string { return h.without(Add) }

// New returns the lines that the hunk leaves in their place.
func (h Hunk) New() []string { return h.without(Delete) }

func (h Hunk) without(op Op) []string {
	var lines []string
	for _, line := range h.Lines {
		if line.Op != op {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// Name returns the file's likely path when no tree is at hand: its new name,
// or else its old one, less a conventional prefix such as a/.
func (f *File) Name() string {
	if f.to != "" {
		return f.to
	}
	name := f.NewName
	if name == "" {
		name = f.OldName
	}
	return f.unprefix(name)
}

func (f *File) unprefix(name string) string {
	if _, rest, ok := strings.Cut(name, "/"); ok && f.prefixed {
		return rest
	}
	return name
}

// Reversed returns the patch that undoes p.
func (p *Patch) Reversed() *Patch {
	undo := &Patch{Repairs: p.Repairs}
	for _, f := range slices.Backward(p.Files) {
		r := *f
		r.OldName, r.NewName = f.NewName, f.OldName
		r.OldMode, r.NewMode = f.NewMode, f.OldMode
		r.from, r.to = f.to, f.from
		r.oldID, r.newID = f.newID, f.oldID
		r.forward, r.backward = f.backward, f.forward
		r.Copy, r.uncopy = f.uncopy, f.Copy
		r.Hunks = slices.Clone(f.Hunks)
		for i := range r.Hunks {
			h := &r.Hunks[i]
			h.OldStart, h.NewStart = h.NewStart, h.OldStart
			h.Lines = slices.Clone(h.Lines)
			for j, line := range h.Lines {
				switch line.Op {
				case Add:
					h.Lines[j].Op = Delete
				case Delete:
					h.Lines[j].Op = Add
				}
			}
		}
		undo.Files = append(undo.Files, &r)
	}
	return undo
}

// notes collects repairs, each once.
type notes struct {
	list []string
	seen map[string]bool
}

func (n *notes) add(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	if !n.seen[note] {
		n.seen[note] = true
		n.list = append(n.list, note)
	}
}

// splitLines cuts text after each newline.
func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// chomp removes a line end of either kind.
func chomp(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}
