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
	s := cutter{language: l, src: src}
	cuts := []int{0}
	line, between := 0, false // where the last token ended, and whether a definition did
	var previous source.Lexeme
	for t := range source.Scan(l, src) {
		if between && t.Line > line && (!previous.InDirective || !t.InDirective || t.Kind == source.Directive) {
			if cuts = append(cuts, line); line >= through {
				return cuts
			}
		}
		if line = t.Line; t.End >= f.starts[line] { // it reaches the end of its line
			line += bytes.Count(src[t.Start:t.End], []byte("\n"))
		}
		switch {
		case t.Kind == source.Comment:
		case t.InDirective:
			if previous.Kind == source.Directive {
				s.directive(t.Text(src))
			}
			between = s.depth == 0
		default:
			if between = s.endsDefinition(t); between && l != lang.Go {
				s.container, s.plain = false, false
			}
		}
		previous = t
	}
	return append(cuts, f.count())
}

// A cutter counts brackets, but not those of containers of definitions: C++
// namespaces and classes, and Rust modules, traits and impls.
type cutter struct {
	language  lang.Language
	src       []byte
	depth     int
	atIf      []int // the depth at each open #if
	container bool  // the definition so far has a container's keyword
	plain     bool  // it has what no container has
}

// directive lets each branch of an #if start from the same depth.
func (s *cutter) directive(name string) {
	open := len(s.atIf)
	switch {
	case name == "if" || name == "ifdef" || name == "ifndef":
		s.atIf = append(s.atIf, s.depth)
	case open > 0 && (name == "else" || name == "elif"):
		s.depth = s.atIf[open-1]
	case open > 0 && name == "endif":
		s.atIf = s.atIf[:open-1]
	}
}

func (s *cutter) endsDefinition(t source.Lexeme) bool {
	mark := markOf(t, s.src)
	if s.depth == 0 {
		switch string(s.src[t.Start:t.End]) {
		case "namespace", "class", "struct":
			s.container = s.container || s.language == lang.CPP
		case "mod", "trait", "impl":
			s.container = s.container || s.language == lang.Rust
		case "extern":
			s.container = s.language != lang.Go
		case "(", "=", "enum":
			s.plain = s.plain || s.language != lang.Rust
		case "fn":
			s.plain = s.plain || s.language == lang.Rust
		case ":":
			return s.language == lang.CPP && !s.container && !s.plain // after "public"
		case "{":
			if s.container && !s.plain {
				return true
			}
		}
	}
	if isOpener(mark) {
		s.depth++
	} else if isCloser(mark) {
		s.depth = max(s.depth-1, 0)
	}
	return s.depth == 0 && (mark == ';' || mark == '}' || s.language == lang.Go && endsGoLine(t, s.src))
}
