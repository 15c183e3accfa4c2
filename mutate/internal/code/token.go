package code

import (
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// leadStart returns the start of the first line of the comments directly above
// offset, or of its own line. It is -1 if offset does not start its line.
func leadStart(text string, comments source.Tokens, offset int) int {
	if !source.StartsLine(text, offset) {
		return -1
	}
	for i := comments.From(offset) - 1; i >= 0; i-- {
		c := comments[i]
		gap := text[c.End:offset]
		adjacent := strings.TrimSpace(gap) == "" && strings.Count(gap, "\n") <= 1
		if c.InDirective || !adjacent || !source.StartsLine(text, c.Start) {
			break
		}
		offset = c.Start
	}
	return source.LineStart(text, offset)
}

// oneOf reports whether word is in list, which is separated by single spaces.
func oneOf(word, list string) bool {
	for w := range strings.SplitSeq(list, " ") {
		if w == word {
			return true
		}
	}
	return false
}
