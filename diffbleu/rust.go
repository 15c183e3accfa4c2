package diffbleu

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
	"github.com/patchbench/patchbench/internal/source"
)

// Rust keeps tests in its source files. They count no more than test files do.

func mayHoldTests(path string, text []byte) bool {
	return lang.Of(path) == lang.Rust && bytes.Contains(text, []byte("test"))
}

// withoutTests blanks the items of a Rust file or fragment that only a test build compiles.
func withoutTests(path string, text []byte) []byte {
	if !mayHoldTests(path, text) {
		return text
	}
	blanked := slices.Clone(text)
	for _, span := range rust.Parse(text).TestSpans() {
		source.Blank(blanked[span[0]:span[1]])
	}
	return blanked
}

var (
	testModule = regexp.MustCompile(`^(pub\S* )?mod tests? \{`)
	moduleEnd  = regexp.MustCompile(`(?m)^\}`)
)

// blankTests is withoutTests for one side of a hunk, whose header may say that it starts in a test module.
func blankTests(path string, h patch.Hunk, side *file) {
	if lang.Of(path) == lang.Rust && testModule.MatchString(h.Section) {
		end := len(side.data)
		if at := moduleEnd.FindIndex(side.data); at != nil {
			end = at[1]
		}
		source.Blank(side.data[:end])
	}
	side.data = withoutTests(path, side.data)
}
