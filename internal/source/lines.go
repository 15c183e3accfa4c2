package source

import (
	"slices"
	"strings"
)

// ByteOrderMark may start a file. It is no part of the first line.
const ByteOrderMark = "\xef\xbb\xbf"

// Lines holds the offsets at which a text's lines start: 0, and one after each newline.
type Lines []int

// NewLines indexes text.
func NewLines(text string) Lines {
	starts := make(Lines, 1, strings.Count(text, "\n")+2)
	for line := range strings.Lines(text) {
		if line[len(line)-1] == '\n' {
			starts = append(starts, starts[len(starts)-1]+len(line))
		}
	}
	return starts
}

// At returns the line, from 1, that holds the byte at offset.
func (starts Lines) At(offset int) int {
	line, _ := slices.BinarySearch(starts, offset+1)
	return line
}

// LineStart returns the offset of the first byte of the line that holds offset.
func LineStart(text string, offset int) int {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	if start == 0 && strings.HasPrefix(text[:offset], ByteOrderMark) {
		return len(ByteOrderMark)
	}
	return start
}

// LineEnd returns the offset just past the line that holds offset.
func LineEnd(text string, offset int) int {
	if n := strings.IndexByte(text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(text)
}

// StartsLine reports whether only blanks precede offset on its line.
func StartsLine(text string, offset int) bool {
	before := strings.TrimRight(text[:offset], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

// IndentAt returns the indentation of the line that holds offset.
func IndentAt(text string, offset int) string {
	line := text[LineStart(text, offset):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Blank overwrites text with spaces, but for its newlines, so that offsets and lines stay as they are.
func Blank(text []byte) {
	for i, b := range text {
		if b != '\n' {
			text[i] = ' '
		}
	}
}
