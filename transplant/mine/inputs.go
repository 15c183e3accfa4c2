package mine

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

const (
	maxInputs    = 400     // of one change
	maxInputSize = 1 << 20 // as libFuzzer reads
)

// Inputs returns the inputs that a diff adds to the tests of the tree before, likeliest first and at most 400:
// new data files, the string and byte literals of test code, and the examples, lines and words of text.
// Folders of fuzzing, crash or security inputs are not read.
//
// A fuzz target may take its settings from the first or last bytes of an input, which
// a test passes apart. So after the inputs as they stand come the same with such bytes added.
func Inputs(before fs.FS, diff []byte) ([][]byte, error) {
	applied, err := patch.Apply(before, diff, patch.Options{})
	if err != nil {
		return nil, err
	}
	inputs, err := inputsOf(applied.Changes)
	return framed(inputs), err
}

// Such sets show other bugs, which need not be fixed.
var hostileFolder = regexp.MustCompile(`(?i)fuzz|crash|exploit|security|(^|[^a-z])(cves?|pocs?|leaks?)($|[^a-z])`)

// inputsOf leaves out the inputs that were only moved.
func inputsOf(changes []patch.Change) ([][]byte, error) {
	added, addedErr := addedInputs(changes)
	removed, removedErr := addedInputs(patch.Inverse(changes))
	return distinct(slices.Concat(removed, added))[len(removed):], errors.Join(addedErr, removedErr)
}

func addedInputs(changes []patch.Change) ([][]byte, error) {
	var whole, pieces [][]byte
	for _, c := range changes {
		if c.New == nil || !c.New.Mode.IsRegular() || len(c.New.Data) > maxInputSize ||
			hostileFolder.MatchString(path.Dir(c.Path)) {
			continue
		}
		language := lang.Of(c.Path)
		role := lang.Classify(cmp.Or(language, lang.C), c.Path)
		isData := language == "" && !lang.IsBuildFile(c.Path) && (role == lang.Test || role == lang.Other && c.Old == nil)
		if !isData && (language == "" || role != lang.Test && language != lang.Rust) {
			continue
		}
		isBinary := bytes.Contains(c.New.Data, []byte{0})
		if isData && (c.Old == nil || isBinary) {
			whole = append(whole, c.New.Data)
		}
		if isBinary {
			continue
		}
		added, err := addedLines(c)
		if err != nil {
			return nil, err
		}
		if isData {
			examples, rest := textPieces(string(c.New.Data), added)
			whole, pieces = append(whole, examples...), append(pieces, rest...)
		} else {
			whole = append(whole, literals(language, c.New.Data, added, role != lang.Test)...)
		}
	}
	return distinct(slices.Concat(whole, pieces)), nil
}

// lineSet holds numbers of lines, from 1.
type lineSet map[int]bool

func (s lineSet) meets(first, last int) bool {
	for line := first; line <= last; line++ {
		if s[line] {
			return true
		}
	}
	return false
}

func addedLines(c patch.Change) (lineSet, error) {
	var old []byte
	if c.Old != nil {
		old = c.Old.Data
	}
	spans, err := patch.Lines(old, c.New.Data)
	added := lineSet{}
	for _, s := range spans {
		for i := s.NewStart; i < s.NewEnd; i++ {
			added[i+1] = true
		}
	}
	return added, err
}

var (
	// A fence of Markdown, a rule between cases, or the dot between an example's input and its output.
	divider = regexp.MustCompile("^(```|~~~|(\\.|-{3,}|={3,}|#{4,})\\s*$|-- .* --\\s*$|--[A-Z]+--\\s*$)")
	fence   = regexp.MustCompile("^(`{8,}|~{8,})")
	quoted  = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
)

// textPieces returns the blocks of a text that have an added line, and then the quotations, lines and words that were added.
func textPieces(text string, added lineSet) (blocks, rest [][]byte) {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(text, "\uFEFF")))
	// Examples of Markdown stand in longer fences, and hold the usual dividers themselves.
	isDivider := divider.MatchString
	if slices.ContainsFunc(lines, fence.MatchString) {
		isDivider = func(line string) bool { return fence.MatchString(line) || strings.TrimSpace(line) == "." }
	}
	var words [][]byte
	start := 0
	for i, line := range append(lines, "") {
		if i == len(lines) || isDivider(line) {
			if block := strings.Join(lines[start:i], ""); added.meets(start+1, i) {
				block = strings.ReplaceAll(block, "→", "\t") // as CommonMark's examples write a tab
				blocks = append(blocks, []byte(block), []byte(strings.TrimRight(block, "\r\n")))
			}
			start = i + 1
		} else if added[i+1] {
			rest = append(rest, quotations(line)...)
			rest = append(rest, []byte(strings.TrimRight(line, "\r\n")))
			words = append(words, bytes.Fields([]byte(line))...)
		}
	}
	return blocks, append(rest, words...)
}

func quotations(text string) (found [][]byte) {
	for _, q := range quoted.FindAllString(text, -1) {
		found = append(found, unescape(q[1:len(q)-1]))
	}
	return found
}

// framed returns the inputs, and then the first of them with each run of set or clear bytes before or after.
func framed(inputs [][]byte) [][]byte {
	const mostFramed = 24
	all, some := slices.Clone(inputs[:min(len(inputs), maxInputs/2)]), inputs[:min(len(inputs), mostFramed)]
	for _, before := range []bool{true, false} {
		for _, size := range []int{8, 4, 1, 2} {
			for _, fill := range []byte{0, 0xff} {
				frame := bytes.Repeat([]byte{fill}, size)
				for _, in := range some {
					if before {
						all = append(all, slices.Concat(frame, in))
					} else {
						all = append(all, slices.Concat(in, frame))
					}
				}
			}
		}
	}
	return all[:min(len(all), maxInputs)]
}

// distinct drops the inputs that are empty or came before.
func distinct(inputs [][]byte) [][]byte {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(inputs, func(in []byte) bool {
		again := seen[string(in)]
		seen[string(in)] = true
		return again
	})
}
