package diffbleu

import (
	"bytes"
	"slices"

	"github.com/patchbench/patchbench/internal/patch"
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
func contextExcerpts(p *patch.Patch, include func(string) bool, width int) excerpts {
	var found excerpts
	for _, f := range p.Files {
		if !include(f.Name()) || f.Binary {
			found.ignored = append(found.ignored, f.Name())
			continue
		}
		for _, h := range f.Hunks {
			found.list = append(found.list, recut(f.Name(), h, width)...)
		}
	}
	return found
}

func recut(path string, h patch.Hunk, width int) []excerpt {
	kept := make([]bool, len(h.Lines))
	for i, l := range h.Lines {
		for j := max(0, i-width); isChanged(l) && j < min(len(kept), i+width+1); j++ {
			kept[j] = true
		}
	}
	line := max(h.OldStart, 1)
	if len(h.Old()) == 0 {
		line = max(h.OldStart, 0) + 1
	}
	var list []excerpt
	for i, l := range h.Lines {
		if kept[i] {
			if i == 0 || !kept[i-1] {
				list = append(list, excerpt{path: path, line: line})
			}
			e := &list[len(list)-1]
			if l.Op != patch.Add {
				e.before = appendLines(e.before, l.Text)
			}
			if l.Op != patch.Delete {
				e.after = appendLines(e.after, l.Text)
			}
		}
		if l.Op != patch.Add {
			line++
		}
	}
	for i, e := range list {
		list[i].before, list[i].after = reopenComment(e.before), reopenComment(e.after)
	}
	return list
}

// appendLines appends text and sees that it ends its line.
func appendLines[T string | []byte](to []byte, text T) []byte {
	if to = append(to, text...); len(text) > 0 && text[len(text)-1] != '\n' {
		to = append(to, '\n')
	}
	return to
}

// reopenComment restores the start of a block comment that a fragment begins in.
func reopenComment(text []byte) []byte {
	head, _, _ := bytes.Cut(text, []byte("/*"))
	inComment := bytes.Contains(head, []byte("*/"))
	if !inComment {
		for line := range bytes.Lines(text) {
			if words := bytes.Fields(line); len(words) > 0 {
				if inComment = len(bytes.Trim(words[0], "*")) == 0; !inComment {
					break
				}
			}
		}
	}
	if inComment {
		return append([]byte("/* "), text...)
	}
	return text
}
