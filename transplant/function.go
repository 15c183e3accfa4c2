package transplant

import (
	"slices"
	"sort"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A function is the tokens from just after a function's name through its closing brace.
type function struct {
	name string
	span
}

// findFunctions keeps the outermost ones, by the last words of their names.
func (s *sourceFile) findFunctions() {
	if s.lang == "" {
		return
	}
	finder := source.NewFinder(s.lang, s.text)
	for _, t := range s.tokens {
		finder.Read(t)
	}
	definitions, end := finder.Definitions(), 0
	s.functions, s.byName = make([]function, 0, len(definitions)), make(map[string][]span, len(definitions))
	for _, d := range definitions {
		if d.Start < end {
			continue
		}
		tokens := s.within(span{d.NameStart, d.End})
		f := function{s.word(tokens.from), span{tokens.from + 1, tokens.to}}
		s.functions, s.byName[f.name], end = append(s.functions, f), append(s.byName[f.name], f.span), d.End
	}
}

// functionNamed returns the function that the code after a line is in, given
// that of the line itself. Like git, it looks only at lines that are not indented.
func functionNamed(l lang.Language, line, current string) string {
	if l == "" || line == "" || !isWordByte(line[0]) && line[0] != '}' {
		return current
	}
	tokens, _ := source.Tokenize(l, line)
	if len(tokens) == 2 && tokens[1].Text == ":" {
		return current // a label
	}
	last := tokens.At(len(tokens) - 1)
	brace := slices.IndexFunc(tokens, func(t source.Token) bool { return t.Text == "{" })
	if line[0] == '}' || last.Text == "}" || last.Text == ";" && brace < 0 {
		return ""
	}
	if brace > 0 {
		tokens = tokens[:brace]
	}
	name, _ := source.FunctionName(l, tokens.Paired())
	return tokens.At(name).Text
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// functionAt returns the function that holds token i. Outside any, it has no name and spans the file.
func (s *sourceFile) functionAt(i int) function {
	n := sort.Search(len(s.functions), func(n int) bool { return s.functions[n].to > i })
	if n < len(s.functions) && s.functions[n].holds(i) {
		return s.functions[n]
	}
	return function{span: span{0, len(s.tokens) + 1}}
}

// named returns the spans of the functions of a name.
func (s *sourceFile) named(name string) []span { return s.byName[name] }
