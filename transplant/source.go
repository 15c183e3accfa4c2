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

// A lexeme is a token as a source stores it. It is small and has no pointer,
// so that a large file costs little to allocate and nothing to collect.
type lexeme struct {
	from, to  int32 // bytes
	kind      source.Kind
	directive bool
	first     bool // no token starts before it on its line
	mark      byte // its first byte, unless it is a line of an unknown language
}

// A token is a lexeme with its text.
type token struct {
	text      string
	start     int
	kind      source.Kind
	directive bool
}

func (t token) end() int { return t.start + len(t.text) }

// A sourceFile is a file or a fragment of one, split into tokens. Where the
// language is unknown, so is what layout means: each line is then one token.
type sourceFile struct {
	path, text string
	mode       fs.FileMode
	lang       lang.Language
	tokens     []lexeme // without comments
	comments   []span   // of bytes
	functions  []function
}

func newSource(l lang.Language, text string) *sourceFile {
	s := &sourceFile{lang: l, text: text, tokens: make([]lexeme, 0, min(len(text)/3, 2048))}
	if l == "" {
		start := 0
		for line := range strings.Lines(text) {
			s.tokens = append(s.tokens, lexeme{from: int32(start), to: int32(start + len(strings.TrimRight(line, "\r\n"))), first: true, kind: source.String})
			start += len(line)
		}
		return s
	}
	tokens, isGo, line := s.tokens, l == lang.Go, 0
	for t := range source.Scan(l, []byte(text)) {
		if t.Kind == source.Comment && (!isGo || !strings.HasPrefix(text[t.Start:], "//go:")) {
			s.comments = append(s.comments, span{t.Start, t.End})
			continue
		}
		n := len(tokens)
		if n == cap(tokens) {
			// Expect the rest to be as dense: growing step by step costs more than lexing.
			tokens = slices.Grow(tokens, 1+int(1.05*float64(n)*float64(len(text)-t.Start)/float64(t.End)))
		}
		tokens = tokens[:n+1]
		next := &tokens[n] // filled in place, to save a copy
		next.from, next.to, next.kind, next.directive = int32(t.Start), int32(t.End), t.Kind, t.InDirective
		next.first, next.mark, line = t.Line != line, text[t.Start], t.Line
	}
	s.tokens = tokens
	return s
}

// index returns the first token that starts at or after a byte.
func (s *sourceFile) index(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.start(i) >= offset })
}

// within returns the tokens that start in a span of bytes.
func (s *sourceFile) within(bytes span) span { return span{s.index(bytes.from), s.index(bytes.to)} }

func (s *sourceFile) start(i int) int { return int(s.tokens[i].from) }
func (s *sourceFile) end(i int) int   { return int(s.tokens[i].to) }

func (s *sourceFile) token(i int) token {
	t := &s.tokens[i]
	return token{s.text[t.from:t.to], int(t.from), t.kind, t.directive}
}

// slice returns a copy of some tokens.
func (s *sourceFile) slice(tokens span) []token {
	list := make([]token, tokens.len())
	for i := range list {
		list[i] = s.token(tokens.from + i)
	}
	return list
}

// spells reports whether the tokens from at on have the words of want.
func (s *sourceFile) spells(want []token, at int) bool {
	for i := range want {
		if s.word(at+i) != want[i].text {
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
	return s.text[s.tokens[i].from:s.tokens[i].to]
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
	rest := s.comments[sort.Search(len(s.comments), func(i int) bool { return s.comments[i].to > bytes.from }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].from >= bytes.to })]
}

// inComment reports whether a comment runs across an offset.
func (s *sourceFile) inComment(offset int) bool { return len(s.commentsIn(span{offset, offset})) > 0 }

func (s *sourceFile) place(offset int) Place {
	return Place{s.path, 1 + strings.Count(s.text[:offset], "\n"), strings.TrimSpace(s.text[lineStart(s.text, offset):lineEnd(s.text, offset)])}
}

// A rewrite is what replacing some bytes does to the tokens of a source.
type rewrite struct {
	added    []token // with offsets in the replacement
	local    bool    // no token outside the bytes changes, and none runs across their ends
	cosmetic bool    // no token changes at all
}

func (s *sourceFile) rewrite(bytes span, replacement string) rewrite {
	// Read from the start of a logical line, through the next token.
	first := s.index(bytes.from) - 1
	for first > 0 && (!s.startsLine(first) || s.tokens[first].directive && s.tokens[first].kind != source.Directive) {
		first--
	}
	start := 0
	if first >= 0 {
		start = s.start(first)
	}
	head, tail := s.text[start:bytes.from], s.text[bytes.to:lineEnd(s.text, s.gap(s.index(bytes.to)).to)]
	was, now := newSource(s.lang, head+s.text[bytes.from:bytes.to]+tail), newSource(s.lang, head+replacement+tail)
	cut, put := was.within(span{len(head), len(head) + bytes.len()}), now.within(span{len(head), len(head) + len(replacement)})
	before, after := was.slice(span{0, len(was.tokens)}), now.slice(span{0, len(now.tokens)})
	r := rewrite{
		added: now.slice(put),
		local: sameCode(before[:cut.from], after[:put.from]) && sameCode(before[cut.to:], after[put.to:]) &&
			was.gap(cut.from).from <= len(head) && was.gap(cut.to).from <= len(head)+bytes.len() &&
			now.gap(put.from).from <= len(head) && now.gap(put.to).from <= len(head)+len(replacement) &&
			was.inComment(len(was.text)-1) == now.inComment(len(now.text)-1),
		cosmetic: sameCode(before, after),
	}
	for i := range r.added {
		r.added[i].start -= len(head)
	}
	for i := 1; r.cosmetic && i < len(was.tokens); i++ {
		r.cosmetic = was.spacing(i) == now.spacing(i)
	}
	return r
}

// spacing reports whether the space before token i has a meaning: it parts a
// macro's name from a parenthesis, or ends a Go statement.
func (s *sourceFile) spacing(i int) bool {
	last := s.token(i - 1)
	if s.lang == lang.Go {
		return s.startsLine(i) && s.word(i) != "}" && s.word(i) != ")" && (last.kind != source.Operator || strings.Contains(") ] } ++ --", last.text))
	}
	return last.directive && s.word(i-2) == "define" && s.word(i) == "(" && s.gap(i).len() > 0
}

func sameCode(a, b []token) bool {
	return slices.EqualFunc(a, b, func(x, y token) bool { return x.text == y.text && x.directive == y.directive })
}

const byteOrderMark = "\xef\xbb\xbf"

func lineStart(text string, offset int) int {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	if start == 0 && strings.HasPrefix(text[:offset], byteOrderMark) {
		return len(byteOrderMark)
	}
	return start
}

// lineEnd returns the offset just past the line that holds a byte.
func lineEnd(text string, offset int) int {
	if n := strings.IndexByte(text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(text)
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
		ss.files[path] = s
	}
	if s == nil || !strings.Contains(s.text, needed) {
		return nil, nil
	}
	if s.tokens == nil {
		lexed := newSource(lang.Of(path), s.text)
		lexed.path, lexed.mode, lexed.functions = path, s.mode, findFunctions(lexed)
		*s = *lexed
	}
	return s, nil
}
