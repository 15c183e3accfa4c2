package code

import (
	"maps"
	"slices"
	"strconv"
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

func readStyle(l lang.Language, src string, tokens source.Tokens) Style {
	if l == lang.Go {
		return Style{Indent: "\t", Open: " ", Camel: true}
	}
	indent, brace, elses, open, names := votes{}, votes{}, votes{}, votes{}, votes{}
	for i := 1; i+2 < len(tokens); i++ {
		prev, t, next := tokens[i-1], tokens[i], tokens[i+1]
		switch {
		case t.InDirective:
		case t.Text == "{" && source.StartsLine(src, next.Start) && !next.InDirective:
			step, ok := strings.CutPrefix(source.IndentAt(src, next.Start), source.IndentAt(src, t.Start))
			if ok && step != "" {
				indent[step]++
			}
		case t.Text == "else" && prev.Text == "}":
			elses[strconv.FormatBool(source.StartsLine(src, t.Start))]++
		case t.Text == "if" && next.Text == "(":
			if text := src[t.End:tokens[i+2].Start]; len(text) <= 3 && !strings.ContainsAny(text, "\r\n") {
				open[text]++
			}
			if after := tokens.At(tokens.After(i + 1)); after.Text == "{" {
				brace[beforeBrace(src, t.Start, after.Start)]++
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
	s.ElseBelow = s.BraceBelow || elses.winner("false") == "true"
	s.Camel = names.winner("") != ""
	s.Open, s.Close = open.winner(" ("), ")"
	if strings.HasSuffix(s.Open, " ") {
		s.Close = " )"
	}
	return s
}

// beforeBrace returns "" if a statement's brace is on a line with other code, and
// otherwise a newline and how much further in the brace is.
func beforeBrace(src string, statement, brace int) string {
	if !source.StartsLine(src, brace) {
		return ""
	}
	return "\n" + strings.TrimPrefix(source.IndentAt(src, brace), source.IndentAt(src, statement))
}
