package transplant

import (
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Block is one search and replacement. Path, Search and Replace are enough:
// lines that Search and Replace share at either end count as context.
type Block struct {
	Path            string
	Search, Replace string
	// Before and After are the lines around Search. They help to find it, and are never changed.
	Before, After string
	// Function is the unqualified name of the function that holds Search, if known.
	Function string
	// Line is where Search began, from 1, if known. It only chooses between exact copies.
	Line int
}

// A Method is how a block was placed.
type Method string

// The methods, in the order in which they are tried.
const (
	Exact       Method = "exact"        // the same text
	Tokens      Method = "tokens"       // the same but for layout and comments
	LessContext Method = "less-context" // some context differs
	Renamed     Method = "renamed"      // identifiers were renamed, consistently
	Moved       Method = "moved"        // in another function or file
	// Dropped says that the block changes only layout or comments, and its text is gone.
	Dropped Method = "dropped"
)

// A Placement says where and how a block was placed.
type Placement struct {
	Block  Block  `json:"-"`
	Method Method `json:"method"`
	Path   string `json:"path"`
	Line   int    `json:"line"` // in the original text, from 1; 0 if dropped
	// Renames maps identifiers of the block to those of the tree.
	Renames map[string]string `json:"renames,omitempty"`
}

// String describes the placement in a line.
func (p Placement) String() string {
	line := fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Method)
	if p.Method == Dropped {
		line = p.Path + ": dropped a change of layout or comments"
	}
	if len(p.Renames) > 0 {
		line += " " + strings.TrimPrefix(fmt.Sprint(p.Renames), "map")
	}
	return line
}

// A Refusal says why a block has no place. It is wrapped by a [PatchError].
type Refusal struct {
	Block  Block
	Reason string
	// Places are the rivals, if the block fits several, or else the nearest, if any is near.
	Places []Place
}

// A Place is a line of a tree.
type Place struct {
	Path string
	Line int // from 1
	Text string
}

func (r *Refusal) Error() string {
	var msg strings.Builder
	msg.WriteString(r.Reason)
	for _, p := range r.Places {
		fmt.Fprintf(&msg, "\n  %s:%d: %.120q", p.Path, p.Line, p.Text)
	}
	return msg.String()
}

// Blocks turns a diff into blocks, one for each run of changed lines; of opts
// it reads Reverse and Skip. A diff that does more than edit each file once is
// a [*PatchError]: [Carry] takes those.
func Blocks(diff []byte, opts CarryOptions) ([]Block, error) {
	p, err := parse(diff, opts.Reverse)
	if err != nil {
		return nil, err
	}
	var blocks []Block
	seen := map[string]bool{}
	for _, f := range p.Files {
		name := f.Name()
		if opts.Skip != nil && opts.Skip(name) {
			continue
		}
		if seen[name] || !onlyEdits(f) {
			return nil, patchErrorf(name, "blocks cannot create, delete or rename a file, "+
				"change its mode or binary data, or edit it twice")
		}
		seen[name] = true
		for _, e := range editsOf(f, name) {
			blocks = append(blocks, e.Block)
		}
	}
	return blocks, nil
}

func onlyEdits(f *patch.File) bool {
	stays := f.OldName != "" && f.NewName != "" && !f.Rename && !f.Copy
	return stays && !f.Binary && !f.Submodule && f.OldMode == f.NewMode
}

// editsOf splits a file's hunks. Each run of changes has the rest of its hunk's old side as context.
func editsOf(f *patch.File, path string) []*edit {
	var edits []*edit
	l := lang.Of(path)
	relocated := path != f.Name() && !f.Rename && tree.ValidPath(f.Name())
	for n, h := range f.Hunks {
		old := strings.Join(h.Old(), "")
		function := functionNamed(l, h.Section, "")
		offset, line := 0, max(h.OldStart, 0)
		if old == "" && h.OldStart >= 0 {
			line++
		}
		pass := func(text string) {
			offset, function = offset+len(text), functionNamed(l, text, function)
			if line > 0 {
				line++
			}
		}
		for i := 0; i < len(h.Lines); {
			if h.Lines[i].Op == patch.Context {
				pass(h.Lines[i].Text)
				i++
				continue
			}
			b := Block{Path: path, Before: old[:offset], Function: function, Line: line}
			var added strings.Builder
			for ; i < len(h.Lines) && h.Lines[i].Op != patch.Context; i++ {
				if h.Lines[i].Op == patch.Add {
					added.WriteString(h.Lines[i].Text)
				} else {
					pass(h.Lines[i].Text)
				}
			}
			b.Search, b.Replace, b.After = old[len(b.Before):offset], added.String(), old[offset:]
			b.Before, b.After = lastLines(b.Before, maxContext), firstLines(b.After, maxContext)
			edits = append(edits, &edit{Block: b, given: b, hunk: n + 1, wholeLines: true, relocated: relocated})
		}
	}
	return edits
}

// maxContext is the most lines of a hunk that a block keeps on each side.
const maxContext = 20

func firstLines(text string, n int) string {
	end := 0
	for ; n > 0; n-- {
		end = source.LineEnd(text, end)
	}
	return text[:end]
}

func lastLines(text string, n int) string {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = source.LineStart(text, start-1)
	}
	return text[start:]
}

// editOf moves the lines that a user's Search and Replace share into the context.
func editOf(given Block, number int) *edit {
	b := given
	for {
		line := firstLines(b.Search, 1)
		if !strings.HasSuffix(line, "\n") || !strings.HasPrefix(b.Replace, line) {
			break
		}
		b.Search, b.Replace = b.Search[len(line):], b.Replace[len(line):]
	}
	head := given.Search[:len(given.Search)-len(b.Search)]
	for line := lastLines(b.Search, 1); line != "" && line == lastLines(b.Replace, 1); line = lastLines(b.Search, 1) {
		b.Search, b.Replace = strings.TrimSuffix(b.Search, line), strings.TrimSuffix(b.Replace, line)
	}
	b.Before, b.After = b.Before+head, given.Search[len(head)+len(b.Search):]+b.After
	if b.Line > 0 {
		b.Line += strings.Count(head, "\n")
	}
	wholeLines := strings.HasSuffix(b.Before+b.Search+b.After, "\n")
	return &edit{Block: b, given: given, hunk: number, wholeLines: wholeLines}
}
