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

// setFunctions keeps the outermost ones, by the last words of their names.
func (s *sourceFile) setFunctions(definitions []source.Definition) {
	s.functions, s.byName = make([]function, 0, len(definitions)), make(map[string][]span, len(definitions))
	spans := make([]span, len(definitions)) // so that the usual name, which has one function, allocates nothing
	at := 0
	for i, d := range definitions {
		if at == len(s.tokens) || d.NameStart < s.start(at) {
			continue
		}
		name := s.indexFrom(at, d.NameStart)
		at = s.indexFrom(name, d.End)
		f := function{s.word(name), span{name + 1, at}}
		same := s.byName[f.name]
		if same == nil {
			same = spans[i : i : i+1]
		}
		s.functions, s.byName[f.name] = append(s.functions, f), append(same, f.span)
	}
}

// indexFrom is index for a token that is likely soon after token i.
func (s *sourceFile) indexFrom(i, offset int) int {
	const stride = 8
	for i+stride < len(s.tokens) && s.start(i+stride) < offset {
		i += stride
	}
	for i < len(s.tokens) && s.start(i) < offset {
		i++
	}
	return i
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
