package transplant

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// A span is the bytes or tokens from one index up to another.
type span struct{ from, to int }

func (s span) len() int         { return s.to - s.from }
func (s span) holds(i int) bool { return s.from <= i && i < s.to }

// endingAfter returns the spans, which are in order, that end after i.
func endingAfter(spans []span, i int) []span {
	return spans[sort.Search(len(spans), func(n int) bool { return spans[n].to > i }):]
}

// anyHolds reports whether one of the spans, which are in order, holds i.
func anyHolds(spans []span, i int) bool {
	rest := endingAfter(spans, i)
	return len(rest) > 0 && rest[0].holds(i)
}

// hull returns the least span that covers some that are in order.
func hull(spans []span) span {
	if len(spans) == 0 {
		return span{}
	}
	return span{spans[0].from, spans[len(spans)-1].to}
}

// A packedToken is how a token is stored. At a fifth of the size of a source.Token
// and with no pointer, a large file's cost little to allocate and nothing to collect.
type packedToken struct {
	start, end  int32
	kind        source.Kind
	inDirective bool
	first       bool // on its line
}

// A sourceFile is a file or a fragment of one, split into tokens. Where the
// language is unknown, so is what layout means: each line is then one token.
type sourceFile struct {
	path, text string
	mode       fs.FileMode
	lang       lang.Language
	tokens     []packedToken // without comments
	comments   []span        // of bytes
	functions  []function
	byName     map[string][]span // the functions

	// These make the cost of placing a block independent of the size of the file.
	byText   textIndex
	byTokens map[bool]*textIndex      // without and with identifiers taken as alike; made on first use
	lines    source.Lines             // made on first use
	names    map[span]map[string]bool // the identifiers among some tokens; filled on demand
	compared *sourceFile              // by equals, last
	same     bool
}

// newSource reads a fragment, which has no functions.
func newSource(l lang.Language, text string) *sourceFile { return lex(l, text, nil) }

func lex(l lang.Language, text string, finder *source.Finder) *sourceFile {
	s := &sourceFile{lang: l, text: text, tokens: make([]packedToken, 0, min(len(text)/3, 2048))}
	s.byText.text, s.byTokens = text, map[bool]*textIndex{}
	s.names = map[span]map[string]bool{}
	if l == "" {
		start := 0
		for line := range strings.Lines(text) {
			end := start + len(strings.TrimRight(line, "\r\n"))
			s.tokens = append(s.tokens, packedToken{int32(start), int32(end), source.String, false, true})
			start += len(line)
		}
		return s
	}
	tokens, line := s.tokens, 0
	for t := range source.Scan(l, []byte(text)) {
		if t.Kind == source.Comment && (l != lang.Go || !strings.HasPrefix(text[t.Start:], "//go:")) {
			s.comments = append(s.comments, span{t.Start, t.End})
			continue
		}
		if n := len(tokens); n == cap(tokens) {
			// Expect the rest to be as dense: growing step by step costs more than lexing.
			tokens = slices.Grow(tokens, 1+int(1.05*float64(n)*float64(len(text)-t.Start)/float64(t.End)))
		}
		tokens = tokens[:len(tokens)+1]
		next := &tokens[len(tokens)-1] // filled in place, to save a copy
		next.start, next.end, next.kind, next.inDirective = int32(t.Start), int32(t.End), t.Kind, t.InDirective
		next.first, line = t.Line != line, t.Line
		if finder != nil {
			finder.Read(t)
		}
	}
	s.tokens = tokens
	return s
}

// equals reports whether two files have the same text. It compares each pair once.
func (s *sourceFile) equals(other *sourceFile) bool {
	if s.compared != other {
		s.compared, s.same = other, s.text == other.text
	}
	return s.same
}

// index returns the first token that starts at or after a byte.
func (s *sourceFile) index(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.start(i) >= offset })
}

// within returns the tokens that start in a span of bytes.
func (s *sourceFile) within(bytes span) span { return span{s.index(bytes.from), s.index(bytes.to)} }

func (s *sourceFile) start(i int) int { return int(s.tokens[i].start) }
func (s *sourceFile) end(i int) int   { return int(s.tokens[i].end) }

// token is spelled as in the text, splices and all.
func (s *sourceFile) token(i int) source.Token {
	t := s.tokens[i]
	lexeme := source.Lexeme{Start: int(t.start), End: int(t.end), Kind: t.kind, InDirective: t.inDirective}
	return source.Token{Lexeme: lexeme, Text: s.word(i)}
}

// slice returns a copy of some tokens.
func (s *sourceFile) slice(tokens span) source.Tokens {
	list := make(source.Tokens, tokens.len())
	for i := range list {
		list[i] = s.token(tokens.from + i)
	}
	return list
}

// spells reports whether the tokens from at on have the words of want.
func (s *sourceFile) spells(want source.Tokens, at int) bool {
	for i := range want {
		if s.word(at+i) != want[i].Text {
			return false
		}
	}
	return true
}

// word returns the text of token i, or "" past either end.
func (s *sourceFile) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.text[s.start(i):s.end(i)]
}

// gap returns the bytes between token i and the one before.
func (s *sourceFile) gap(i int) span {
	gap := span{0, len(s.text)}
	if i > 0 {
		gap.from = s.end(i - 1)
	}
	if i < len(s.tokens) {
		gap.to = s.start(i)
	}
	return gap
}

// startsLine reports whether no token is before token i on its line.
func (s *sourceFile) startsLine(i int) bool {
	return i <= 0 || i >= len(s.tokens) || s.tokens[i].first
}

// commentsIn returns the comments that share a byte with a span.
func (s *sourceFile) commentsIn(bytes span) []span {
	rest := endingAfter(s.comments, bytes.from)
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].from >= bytes.to })]
}

// inComment reports whether a comment runs across an offset.
func (s *sourceFile) inComment(offset int) bool { return len(s.commentsIn(span{offset, offset})) > 0 }

func (s *sourceFile) place(offset int) Place {
	line := s.text[source.LineStart(s.text, offset):source.LineEnd(s.text, offset)]
	return Place{s.path, s.lineIndex().At(offset), strings.TrimSpace(line)}
}

func (s *sourceFile) lineIndex() source.Lines {
	if s.lines == nil {
		s.lines = source.NewLines(s.text)
	}
	return s.lines
}

// A rewrite is what replacing some bytes does to the tokens of a source.
type rewrite struct {
	added    source.Tokens // with offsets in the replacement
	local    bool          // no token outside the bytes changes, and none runs across their ends
	cosmetic bool          // no token changes at all
}

func (s *sourceFile) rewrite(bytes span, replacement string) rewrite {
	// Read from the start of a logical line, through the next token.
	first := s.index(bytes.from) - 1
	for first > 0 && (!s.startsLine(first) || s.tokens[first].inDirective && s.tokens[first].kind != source.Directive) {
		first--
	}
	start := 0
	if first >= 0 {
		start = s.start(first)
	}
	head, tail := s.text[start:bytes.from], s.text[bytes.to:source.LineEnd(s.text, s.gap(s.index(bytes.to)).to)]
	was, now := newSource(s.lang, head+s.text[bytes.from:bytes.to]+tail), newSource(s.lang, head+replacement+tail)
	removed, added := span{len(head), len(head) + bytes.len()}, span{len(head), len(head) + len(replacement)}
	cut, put := was.within(removed), now.within(added)
	before, after := was.slice(span{0, len(was.tokens)}), now.slice(span{0, len(now.tokens)})
	r := rewrite{
		added: now.slice(put),
		local: sameCode(before[:cut.from], after[:put.from]) && sameCode(before[cut.to:], after[put.to:]) &&
			!was.splitsToken(removed) && !now.splitsToken(added) &&
			was.inComment(len(was.text)-1) == now.inComment(len(now.text)-1),
		cosmetic: sameCode(before, after),
	}
	for i := range r.added {
		r.added[i].Start -= len(head)
		r.added[i].End -= len(head)
	}
	for i := 1; r.cosmetic && i < len(was.tokens); i++ {
		r.cosmetic = was.spacing(i) == now.spacing(i)
	}
	return r
}

// splitsToken reports whether a token runs across either end of some bytes.
func (s *sourceFile) splitsToken(bytes span) bool {
	tokens := s.within(bytes)
	return s.gap(tokens.from).from > bytes.from || s.gap(tokens.to).from > bytes.to
}

// spacing reports whether the space before token i has a meaning: it parts a
// macro's name from a parenthesis, or ends a Go statement.
func (s *sourceFile) spacing(i int) bool {
	last := s.token(i - 1)
	if s.lang == lang.Go {
		return s.startsLine(i) && s.word(i) != "}" && s.word(i) != ")" && (last.IsWord() || last.EndsGoLine())
	}
	return last.InDirective && s.word(i-2) == "define" && s.word(i) == "(" && s.gap(i).len() > 0
}

func sameCode(a, b source.Tokens) bool {
	return slices.EqualFunc(a, b, func(x, y source.Token) bool {
		return x.Text == y.Text && x.InDirective == y.InDirective
	})
}

// sources reads the files of a tree, each once.
type sources struct {
	tree  fs.FS // may be nil
	files map[string]*sourceFile
}

func newSources(tree fs.FS) *sources { return &sources{tree, map[string]*sourceFile{}} }

// read returns nil unless path is a regular file that holds the text needed.
func (ss *sources) read(path, needed string) (*sourceFile, error) {
	s, ok := ss.files[path]
	if !ok && ss.tree != nil {
		blob, err := patch.ReadBlob(ss.tree, path)
		if err != nil || blob == nil || blob.Mode&fs.ModeSymlink != 0 {
			return nil, err
		}
		if len(blob.Data) > math.MaxInt32 {
			return nil, fmt.Errorf("cannot search %s: it is over 2 GiB", path)
		}
		s = &sourceFile{path: path, text: string(blob.Data), mode: blob.Mode}
		s.byText.text = s.text
		ss.files[path] = s
	}
	if s == nil || !s.byText.contains(needed) {
		return nil, nil
	}
	if s.tokens == nil {
		finder := source.NewFinder(lang.Of(path), s.text)
		lexed := lex(lang.Of(path), s.text, finder)
		lexed.setFunctions(finder.Definitions())
		lexed.path, lexed.mode = path, s.mode
		*s = *lexed
	}
	return s, nil
}
