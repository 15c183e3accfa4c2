package transplant

import (
	"slices"
	"sort"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A function is the tokens from just after a function's name through its closing brace.
//
// Functions are found by matching braces. That also works on the one line of a
// hunk's header, and takes a small fraction of a parser's time.
type function struct {
	name string
	span
}

func findFunctions(s *sourceFile) []function {
	var found []function
	var branches []int // the depth at each open #if
	depth, header, level := 0, 0, -1
	isGo := s.lang == lang.Go
	for i := 0; i < len(s.tokens); i++ {
		if level >= 0 {
			if i = s.nextBrace(i); i == len(s.tokens) {
				break
			}
		}
		t := &s.tokens[i]
		var mark byte // no longer operator starts with a brace or a semicolon
		if t.kind == source.Operator {
			mark = t.mark
		}
		switch {
		case t.kind == source.Directive:
			// Each branch of an #if starts at the same depth.
			switch word := s.word(i + 1); {
			case strings.HasPrefix(word, "if"):
				branches = append(branches, depth)
			case len(branches) == 0:
			case strings.HasPrefix(word, "el"):
				depth = branches[len(branches)-1]
			case word == "endif":
				branches = branches[:len(branches)-1]
			}
		case t.directive:
			continue
		case isGo && level < 0 && t.kind == source.Keyword && s.startsLine(i):
			header = i
		case mark != '{' && mark != '}' && mark != ';':
			continue
		case mark == '{' && isGo && (s.word(i-1) == "interface" || s.word(i-1) == "struct"):
			depth++
		case mark == '{':
			if level < 0 {
				if n := s.nameIn(span{header, i}); n >= 0 {
					found, level = append(found, function{s.word(n), span{n + 1, len(s.tokens)}}), depth
				}
				header = i + 1
			}
			depth++
		case mark == '}':
			if depth = max(depth-1, 0); !isGo {
				header = i + 1
			}
		case mark == ';' && s.lang != lang.Rust:
			header = i + 1
		}
		if level >= depth {
			found[len(found)-1].to, level, header = i+1, -1, i+1
		}
	}
	return found
}

// nextBrace returns the first brace or directive from token i on: nothing else matters inside a function.
func (s *sourceFile) nextBrace(i int) int {
	tokens := s.tokens
	for ; i < len(tokens); i++ {
		if t := &tokens[i]; t.kind == source.Directive || t.mark == '{' || t.mark == '}' {
			break
		}
	}
	return i
}

// nameIn returns the token that is the name in a function's header, or -1 if it is no such header.
func (s *sourceFile) nameIn(header span) int {
	name, depth := -1, 0
	for i := header.from; i < header.to; i++ {
		t, last := &s.tokens[i], i+1 == header.to
		switch word := s.text[t.from:t.to]; {
		case t.directive:
		case word == "(" || word == "[":
			depth++
		case word == ")" || word == "]":
			depth--
		case depth != 0:
		case s.lang == lang.Rust:
			if i > header.from && s.word(i-1) == "fn" {
				name = i
			}
		case s.lang == lang.Go:
			if s.word(header.from) == "func" && t.kind == source.Ident {
				return i
			}
		case word == "operator":
			return i
		case word == "=" && !last && s.word(header.from) == "template":
		case word == "=", word == "namespace", word == "class" && name >= 0:
			return -1
		case word == ":" && name >= 0:
			return name
		case t.kind == source.Ident && !last && s.word(i+1) == "(" && word != "__attribute__" && word != "noexcept":
			name = i
		}
	}
	return name
}

// functionNamed returns the function that the code after a line is in, given
// that of the line itself. Like git, it looks only at lines that are not indented.
func functionNamed(l lang.Language, line, current string) string {
	if l == "" || line == "" || !isWordByte(line[0]) && line[0] != '}' {
		return current
	}
	s := newSource(l, line)
	tokens := s.slice(span{0, len(s.tokens)})
	if len(tokens) == 2 && tokens[1].text == ":" {
		return current // a label
	}
	open := slices.ContainsFunc(tokens, func(t token) bool { return t.text == "{" })
	if n := s.nameIn(span{0, len(tokens)}); n >= 0 && line[0] != '}' {
		if last := tokens[len(tokens)-1].text; last != "}" && (open || last != ";") {
			if i := slices.IndexFunc(tokens, func(t token) bool { return t.text == "{" }); i > 0 && l.IsC() {
				n = max(s.nameIn(span{0, i}), 0)
			}
			return tokens[n].text
		}
	}
	return ""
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
func (s *sourceFile) named(name string) []span {
	var spans []span
	for _, f := range s.functions {
		if f.name == name {
			spans = append(spans, f.span)
		}
	}
	return spans
}
