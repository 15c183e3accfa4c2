package diffbleu

import (
	"bytes"
	"sync"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// lazyCuts reads f as far as is first asked for, and at most once more, to its end.
func lazyCuts(l lang.Language, f *file) func(line int) []int {
	var mu sync.Mutex
	var cuts []int
	return func(line int) []int {
		mu.Lock()
		defer mu.Unlock()
		if cuts == nil {
			cuts = definitionCuts(l, f, line)
		} else if cuts[len(cuts)-1] < line {
			cuts = definitionCuts(l, f, f.count())
		}
		return cuts
	}
}

// definitionCuts returns, in order and from 0, the lines that start between
// definitions, until one is at or past through. It goes by tokens, so that a large
// file is never parsed whole and a macro cannot mislead it far.
func definitionCuts(l lang.Language, f *file, through int) []int {
	src := f.data
	finder := source.NewFinder(l, string(src))
	cuts := []int{0}
	line := 0 // where the last token ended
	var previous source.Lexeme
	for t := range source.Scan(l, src) {
		continued := previous.InDirective && t.InDirective && t.Kind != source.Directive
		if t.Line > line && finder.Between() && !continued {
			cuts = append(cuts, line)
			if line >= through {
				return cuts
			}
		}
		line = t.Line
		if t.End >= f.starts[line] { // it reaches the end of its line
			line += bytes.Count(src[t.Start:t.End], []byte("\n"))
		}
		finder.Read(t)
		previous = t
	}
	return append(cuts, f.count())
}
