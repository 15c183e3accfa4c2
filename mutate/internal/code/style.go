package code

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A Style is how most of a file is laid out and named.
type Style struct {
	Indent      string // one level
	BraceBelow  bool   // the { of an if is on a line of its own
	BraceIndent string // and this far in
	ElseBelow   bool   // else starts a line
	Open, Close string // around a condition: " (" and ")"
	Camel       bool   // nameLikeThis
}

type votes map[string]int

func (v votes) winner(fallback string) string {
	for _, key := range slices.Sorted(maps.Keys(v)) {
		if v[key] > v[fallback] {
			fallback = key
		}
	}
	return fallback
}

func readStyle(l lang.Language, src string, tokens []Token) Style {
	if l == lang.Go {
		return Style{Indent: "\t", Open: " ", Camel: true}
	}
	indent, brace, elses, open, names := votes{}, votes{}, votes{}, votes{}, votes{}
	for i := 1; i+2 < len(tokens); i++ {
		prev, t, next := tokens[i-1], tokens[i], tokens[i+1]
		switch {
		case t.Directive:
		case t.Text == "{" && StartsLine(src, next.Start) && !next.Directive:
			if step, ok := strings.CutPrefix(IndentAt(src, next.Start), IndentAt(src, t.Start)); ok && step != "" {
				indent[step]++
			}
		case t.Text == "else" && prev.Text == "}":
			elses[map[bool]string{true: "below"}[StartsLine(src, t.Start)]]++
		case t.Text == "if" && next.Text == "(":
			if text := src[t.End:tokens[i+2].Start]; len(text) <= 3 && !strings.ContainsAny(text, "\r\n") {
				open[text]++
			}
			if after := closing(tokens[:min(len(tokens), i+200)], i+1) + 1; textAt(tokens, after) == "{" {
				if at := tokens[after].Start; StartsLine(src, at) {
					brace["\n"+strings.TrimPrefix(IndentAt(src, at), IndentAt(src, t.Start))]++
				} else {
					brace[""]++
				}
			}
		case t.Kind == source.Ident && oneOf(next.Text, "= ; ,") && t.Text[0] >= 'a':
			if strings.ToLower(t.Text) != t.Text {
				names["camel"]++
			} else if strings.Contains(strings.Trim(t.Text, "_"), "_") {
				names[""]++
			}
		}
	}
	s := Style{Indent: indent.winner("    "), Open: " "}
	if l == lang.Rust {
		return s
	}
	s.BraceIndent, s.BraceBelow = strings.CutPrefix(brace.winner(""), "\n")
	s.ElseBelow = s.BraceBelow || elses.winner("") != ""
	s.Camel = names.winner("") != ""
	if s.Open, s.Close = open.winner(" ("), ")"; strings.HasSuffix(s.Open, " ") {
		s.Close = " )"
	}
	return s
}
