package transplant

import (
	"slices"
	"sort"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/lex"
)

// A function is the tokens from just after a function's name through its closing brace.
//
// Functions are found by matching braces. That also works on the one line of a
// hunk's header, and takes a small fraction of a parser's time.
type function struct {
	name string
	span
}

func findFunctions(s *source) []function {
	var found []function
	var branches []int // the depth at each open #if
	depth, header, level := 0, 0, -1
	for i, t := range s.tokens {
		switch {
		case t.kind == lex.Directive:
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
		case s.lang == lang.Go && level < 0 && t.kind == lex.Keyword && s.startsLine(i):
			header = i
		case t.kind != lex.Operator:
			continue
		case t.text == "{" && s.lang == lang.Go && (s.word(i-1) == "interface" || s.word(i-1) == "struct"):
			depth++
		case t.text == "{":
			if level < 0 {
				if n := nameIn(s.lang, s.tokens[header:i]); n >= 0 {
					found, level = append(found, function{s.word(header + n), span{header + n + 1, len(s.tokens)}}), depth
				}
				header = i + 1
			}
			depth++
		case t.text == "}":
			if depth = max(depth-1, 0); s.lang != lang.Go {
				header = i + 1
			}
		case t.text == ";" && s.lang != lang.Rust:
			header = i + 1
		}
		if level >= depth {
			found[len(found)-1].to, level, header = i+1, -1, i+1
		}
	}
	return found
}

// nameIn returns the index of the name in a function's header, or -1 if it is no such header.
func nameIn(l lang.Language, header []token) int {
	name, depth := -1, 0
	for i, t := range header {
		next := ""
		if i+1 < len(header) {
			next = header[i+1].text
		}
		switch {
		case t.directive:
		case t.text == "(" || t.text == "[":
			depth++
		case t.text == ")" || t.text == "]":
			depth--
		case depth != 0:
		case l == lang.Rust:
			if i > 0 && header[i-1].text == "fn" {
				name = i
			}
		case l == lang.Go:
			if header[0].text == "func" && t.kind == lex.Ident {
				return i
			}
		case t.text == "operator":
			return i
		case t.text == "=" && next != "" && header[0].text == "template":
		case t.text == "=", t.text == "namespace", t.text == "class" && name >= 0:
			return -1
		case t.text == ":" && name >= 0:
			return name
		case t.kind == lex.Ident && next == "(" && t.text != "__attribute__" && t.text != "noexcept":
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
	tokens := newSource(l, line).tokens
	if len(tokens) == 2 && tokens[1].text == ":" {
		return current // a label
	}
	open := slices.ContainsFunc(tokens, func(t token) bool { return t.text == "{" })
	if n := nameIn(l, tokens); n >= 0 && line[0] != '}' {
		if last := tokens[len(tokens)-1].text; last != "}" && (open || last != ";") {
			if i := slices.IndexFunc(tokens, func(t token) bool { return t.text == "{" }); i > 0 && l.IsC() {
				n = max(nameIn(l, tokens[:i]), 0)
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
func (s *source) functionAt(i int) function {
	n := sort.Search(len(s.functions), func(n int) bool { return s.functions[n].to > i })
	if n < len(s.functions) && s.functions[n].holds(i) {
		return s.functions[n]
	}
	return function{span: span{0, len(s.tokens) + 1}}
}

// named returns the spans of the functions of a name.
func (s *source) named(name string) []span {
	var spans []span
	for _, f := range s.functions {
		if f.name == name {
			spans = append(spans, f.span)
		}
	}
	return spans
}
