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
	hunk       int  // from 1, for messages
	wholeLines bool // the block ends with a line end, so a match must start and end a line
	relocated  bool // Path is not the one that the diff names

	origin  *sourceFile // the base's file if inBase, or else the block's own text
	inBase  bool        // the block was found in the base
	search  span        // of the origin's bytes
	core    span        // of the origin's tokens: those of Search
	context span        // of the origin's tokens: those of Before, Search and After
	rewrite

	distincts map[distinctKey]bool // answers of distinct: in repetitive code, thousands of spots ask the same
}

// prepare reads the block as code, within its file in the base if it is there.
func (e *edit) prepare(base *sourceFile) {
	if base != nil {
		found := e.onItsLine(base)
		if len(found) != 1 {
			found = e.exact(base, e.Before, e.After, span{0, len(base.text) + 1})
		}
		if len(found) == 1 {
			e.origin, e.inBase, e.search = base, true, found[0].bytes
		}
	}
	if !e.inBase {
		text := e.Before + e.Search + e.After
		opener := ""
		if l := lang.Of(e.Path); l != "" && e.Line != 1+strings.Count(e.Before, "\n") {
			opener = missingOpener(text)
		}
		e.origin = newSource(lang.Of(e.Path), opener+text)
		e.search = span{len(opener + e.Before), len(opener + e.Before + e.Search)}
	}
	e.distincts = map[distinctKey]bool{}
	e.core = e.origin.within(e.search)
	e.context = e.origin.within(span{e.search.from - len(e.Before), e.search.to + len(e.After)})
	if e.inBase {
		e.Function = e.origin.functionAt(e.core.from).name
	} else if e.origin.word(0) == "#" && e.origin.start(0) < e.search.from-len(e.Before) {
		e.context.from = 1
	}
	e.rewrite = e.origin.rewrite(e.search, e.Replace)
}

// missingOpener returns what starts the comment or macro that a fragment begins inside, if any.
func missingOpener(text string) string {
	inside, _, closes := strings.Cut(text, "*/")
	quoted := strings.Contains(lastLines(inside, 1), `"`) || strings.Contains(lastLines(inside, 1), "//")
	if closes && !quoted && !strings.Contains(inside, "/*") {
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

// mostPlaces is how many places a refusal shows.
const mostPlaces = 5

func (e *edit) refuse(reason string, places ...Place) error {
	refusal := &Refusal{Block: e.given, Reason: reason, Places: places}
	return &PatchError{Path: e.Path, Hunk: e.hunk, Err: refusal}
}

// countNames measures how much tokens say about where they are: it counts their distinct names and literals.
func countNames(tokens source.Tokens) int {
	const plenty = 16
	seen := map[string]bool{}
	for _, t := range tokens {
		if isName(t.Kind) && t.Text != "" {
			seen[t.Text] = true
		}
		if len(seen) == plenty {
			break
		}
	}
	return len(seen)
}

// isName reports whether a token is a name or a literal.
func isName(kind source.Kind) bool {
	return kind != source.Operator && kind != source.Keyword && kind != source.Directive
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
	text    string            // what replaces bytes
	carried map[string]string // the renames, as a Placement gives them
}

// matched returns the origin's tokens that were found.
func (s *spot) matched() span { return span{s.core.from - s.left, s.core.to + s.right} }

// function returns the name of the file's function that holds the spot, or "".
func (s *spot) function() string { return s.file.functionAt(s.at).name }

func (s *spot) place() Place {
	if s.byText {
		return s.file.place(s.bytes.from)
	}
	return s.file.place(s.file.gap(s.at).to)
}

func placesOf(spots []*spot) []Place {
	var places []Place
	for _, s := range spots[:min(len(spots), mostPlaces)] {
		places = append(places, s.place())
	}
	return places
}
