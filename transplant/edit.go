package transplant

import (
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// An edit is a block with what is known of where it came from.
type edit struct {
	Block
	given      Block
	hunk       int
	wholeLines bool
	relocated  bool // Path is not the one that the diff names

	origin  *sourceFile // the base's file if based, or else the block's own text
	based   bool
	search  span // of the origin's bytes
	core    span // of the origin's tokens: those of Search
	context span // of the origin's tokens: those of Before, Search and After
	rewrite

	distincts map[question]bool
}

// prepare reads the block as code, within its file in the base if it is there.
func (e *edit) prepare(base *sourceFile) {
	if base != nil {
		if found := e.narrow(e.exact(base, e.Before, e.After)); len(found) == 1 {
			e.origin, e.based, e.search = base, true, found[0].bytes
		}
	}
	if !e.based {
		text := e.Before + e.Search + e.After
		opener := ""
		if l := lang.Of(e.Path); l != "" && e.Line != 1+strings.Count(e.Before, "\n") {
			opener = missingOpener(text)
		}
		e.origin = newSource(lang.Of(e.Path), opener+text)
		e.search = span{len(opener + e.Before), len(opener + e.Before + e.Search)}
	}
	e.distincts = map[question]bool{}
	e.core = e.origin.within(e.search)
	e.context = e.origin.within(span{max(e.search.from-len(e.Before), 0), min(e.search.to+len(e.After), len(e.origin.text))})
	if e.based {
		e.Function = e.origin.functionAt(e.core.from).name
	} else if e.origin.word(0) == "#" && e.origin.start(0) < e.search.from-len(e.Before) {
		e.context.from = 1
	}
	e.rewrite = e.origin.rewrite(e.search, e.Replace)
}

// missingOpener returns what starts the comment or macro that a fragment begins inside, if any.
func missingOpener(text string) string {
	if inside, _, ok := strings.Cut(text, "*/"); ok && !strings.Contains(inside, "/*") && !strings.Contains(lastLines(inside, 1), `"`) && !strings.Contains(lastLines(inside, 1), "//") {
		return "/* "
	}
	first := strings.TrimSpace(firstLines(text, 1))
	if strings.HasSuffix(first, `\`) && !strings.HasPrefix(first, "#") {
		return "#\\\n"
	}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 0 || strings.Trim(words[0], "*") != "" {
			return ""
		}
	}
	return "/* "
}

func (e *edit) refuse(reason string, places ...Place) error {
	const mostShown = 5
	return &PatchError{Path: e.Path, Hunk: e.hunk, Err: &Refusal{Block: e.given, Reason: reason, Places: places[:min(len(places), mostShown)]}}
}

// weight measures how much tokens say about where they are: it counts their distinct names and literals.
func weight(tokens []token) int {
	const plenty = 16
	seen := map[string]bool{}
	for _, t := range tokens {
		if t.kind != source.Operator && t.kind != source.Keyword && t.kind != source.Directive && t.text != "" {
			if seen[t.text] = true; len(seen) == plenty {
				break
			}
		}
	}
	return len(seen)
}

// A spot is a place where an edit may go.
type spot struct {
	*edit
	file   *sourceFile
	method Method

	at          int // the file's token that stands for the first of the core
	left, right int // how many tokens of context match, in whole lines
	renames     renames

	byText  bool // found as text, so bytes is known from the start
	bytes   span
	text    string
	carried map[string]string
}

// matched returns the origin's tokens that were found.
func (s *spot) matched() span { return span{s.core.from - s.left, s.core.to + s.right} }

func (s *spot) place() Place {
	if s.byText {
		return s.file.place(s.bytes.from)
	}
	return s.file.place(s.file.gap(s.at).to)
}

func placesOf(spots []*spot) []Place {
	const enough = 5
	var places []Place
	for _, s := range spots[:min(len(spots), enough)] {
		places = append(places, s.place())
	}
	return places
}
