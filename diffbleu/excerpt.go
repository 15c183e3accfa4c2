package diffbleu

import (
	"bytes"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// An excerpt is the same lines of a file before and after a patch.
type excerpt struct {
	path          string
	line          int // of the first, before the patch, from 1
	before, after []byte
}

// excerpts are all that is compared of one patch.
type excerpts struct {
	list    []excerpt
	ignored []string
}

// maxContext is the most lines of context that are used: git's default.
const maxContext = 3

func isChanged(l patch.Line) bool { return l.Op != patch.Context }

// contextWidth returns how many lines of context p was written with, up to maxContext.
func contextWidth(p *patch.Patch, include func(string) bool) int {
	width := 0
	for _, f := range p.Files {
		if !include(f.Name()) {
			continue
		}
		for _, h := range f.Hunks {
			trail := 0
			for trail < len(h.Lines) && !isChanged(h.Lines[len(h.Lines)-1-trail]) {
				trail++
			}
			width = max(width, slices.IndexFunc(h.Lines, isChanged), trail)
		}
	}
	return min(width, maxContext)
}

// contextExcerpts cuts p into the hunks it would have with width lines of context.
func contextExcerpts(p *patch.Patch, include func(string) bool, width int, stringsCount bool) excerpts {
	var found excerpts
	for _, f := range p.Files {
		if !include(f.Name()) || f.Binary {
			found.ignored = append(found.ignored, f.Name())
			continue
		}
		for _, h := range f.Hunks {
			found.list = append(found.list, recut(f.Name(), h, width, stringsCount)...)
		}
	}
	return found
}

func recut(path string, h patch.Hunk, width int, stringsCount bool) []excerpt {
	l := languageOf(path)
	before, after := withoutComments(l, h.Old()), withoutComments(l, h.New())
	blankTests(path, h, before)
	blankTests(path, h, after)
	first := max(h.OldStart, 1)
	if before.count() == 0 {
		first = max(h.OldStart, 0) + 1 // the header names the line before
	}
	// A change of comments or layout must not bring in more context.
	edits := slices.DeleteFunc(changedLines(h, before, after), func(e edit) bool {
		removed, added := normalize(l, before.lines(e.start, e.end), stringsCount), normalize(l, e.text, stringsCount)
		return sameTokens(removed.tokens, added.tokens)
	})
	var list []excerpt
	for len(edits) > 0 {
		start := max(edits[0].start-width, 0)
		var text []byte
		at := start
		for ; len(edits) > 0 && edits[0].start-at <= 2*width; edits = edits[1:] {
			text = append(append(text, before.lines(at, edits[0].start)...), edits[0].text...)
			at = edits[0].end
		}
		end := min(at+width, before.count())
		text = append(text, before.lines(at, end)...)
		list = append(list, excerpt{path, first + start, before.lines(start, end), text})
	}
	return list
}

// changedLines returns the edits from one side of h to the other, both without
// comments. A context line changes if the patch puts it into a comment or takes it out.
func changedLines(h patch.Hunk, before, after *file) []edit {
	var edits []edit
	i, j, open := 0, 0, false
	for _, line := range h.Lines {
		changes := isChanged(line) || !bytes.Equal(before.trimmed(i), after.trimmed(j))
		if changes && !open {
			edits = append(edits, edit{start: i, end: i})
		}
		open = changes
		if line.Op != patch.Add {
			i++
		}
		if line.Op != patch.Delete {
			j++
		}
		if changes {
			e := &edits[len(edits)-1]
			e.end = i
			if line.Op != patch.Delete {
				e.text = append(e.text, after.lines(j-1, j)...)
			}
		}
	}
	for k := range edits {
		e := &edits[k]
		for e.start < e.end && len(before.trimmed(e.start)) == 0 {
			e.start++
		}
		for e.start < e.end && len(before.trimmed(e.end-1)) == 0 {
			e.end--
		}
	}
	return edits
}

// withoutComments joins one side of a hunk, with blanks in place of its comments.
func withoutComments(l lang.Language, lines []string) *file {
	var text []byte
	for _, line := range lines {
		text = append(append(text, strings.TrimSuffix(line, "\n")...), '\n')
	}
	if startsInComment(text) {
		text = append([]byte("/* "), text...)
	}
	blanked := slices.Clone(text)
	for t := range source.Scan(l, text) {
		if t.Kind == source.Comment {
			source.Blank(blanked[t.Start:t.End])
		}
	}
	return &file{data: blanked, starts: lineStarts(text)}
}

// appendLines appends text and sees that it ends its line.
func appendLines[T string | []byte](to []byte, text T) []byte {
	to = append(to, text...)
	if len(text) > 0 && text[len(text)-1] != '\n' {
		to = append(to, '\n')
	}
	return to
}

// startsInComment guesses whether a fragment begins inside a block comment: one
// closes before any opens, or every line starts with a lone star.
func startsInComment(text []byte) bool {
	if head, _, _ := bytes.Cut(text, []byte("/*")); bytes.Contains(head, []byte("*/")) {
		return true
	}
	starred := false
	for line := range bytes.Lines(text) {
		if words := bytes.Fields(line); len(words) > 0 {
			starred = len(bytes.Trim(words[0], "*")) == 0
			if !starred {
				break
			}
		}
	}
	return starred
}
