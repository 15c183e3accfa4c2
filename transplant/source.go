package transplant

import (
	"io/fs"
	"slices"
	"sort"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/lex"
	"github.com/patchbench/patchbench/internal/patch"
)

// A span is the bytes or tokens from one index up to another.
type span struct{ from, to int }

func (s span) len() int         { return s.to - s.from }
func (s span) holds(i int) bool { return s.from <= i && i < s.to }

type token struct {
	text      string
	start     int
	line      int32
	kind      lex.Kind
	directive bool
}

func (t token) end() int { return t.start + len(t.text) }

// A source is a file or a fragment of one, split into tokens. Where the
// language is unknown, so is what layout means: each line is then one token.
type source struct {
	path, text string
	mode       fs.FileMode
	lang       lang.Language
	tokens     []token // without comments
	comments   []span  // of bytes
	functions  []function
}

func newSource(l lang.Language, text string) *source {
	s := &source{lang: l, text: text, tokens: make([]token, 0, len(text)/5)}
	if l == "" {
		start := 0
		for line := range strings.Lines(text) {
			s.tokens = append(s.tokens, token{text: strings.TrimRight(line, "\r\n"), start: start, line: int32(len(s.tokens) + 1), kind: lex.String})
			start += len(line)
		}
		return s
	}
	for t := range lex.Scan(l, []byte(text)) {
		if word := text[t.Start:t.End]; t.Kind != lex.Comment || l == lang.Go && strings.HasPrefix(word, "//go:") {
			s.tokens = append(s.tokens, token{word, t.Start, int32(t.Line), t.Kind, t.InDirective})
		} else {
			s.comments = append(s.comments, span{t.Start, t.End})
		}
	}
	return s
}

// index returns the first token that starts at or after a byte.
func (s *source) index(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].start >= offset })
}

// within returns the tokens that start in a span of bytes.
func (s *source) within(bytes span) span { return span{s.index(bytes.from), s.index(bytes.to)} }

func (s *source) slice(tokens span) []token { return s.tokens[tokens.from:tokens.to] }

// word returns the text of token i, or "" past either end.
func (s *source) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

// gap returns the bytes between token i and the one before.
func (s *source) gap(i int) span {
	gap := span{0, len(s.text)}
	if i > 0 {
		gap.from = s.tokens[i-1].end()
	}
	if i < len(s.tokens) {
		gap.to = s.tokens[i].start
	}
	return gap
}

// startsLine reports whether no token is before token i on its line.
func (s *source) startsLine(i int) bool {
	return i <= 0 || i >= len(s.tokens) || s.tokens[i-1].line != s.tokens[i].line
}

// commentsIn returns the comments that share a byte with a span.
func (s *source) commentsIn(bytes span) []span {
	rest := s.comments[sort.Search(len(s.comments), func(i int) bool { return s.comments[i].to > bytes.from }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].from >= bytes.to })]
}

// inComment reports whether a comment runs across an offset.
func (s *source) inComment(offset int) bool { return len(s.commentsIn(span{offset, offset})) > 0 }

func (s *source) place(offset int) Place {
	return Place{s.path, 1 + strings.Count(s.text[:offset], "\n"), strings.TrimSpace(s.text[lineStart(s.text, offset):lineEnd(s.text, offset)])}
}

// A rewrite is what replacing some bytes does to the tokens of a source.
type rewrite struct {
	added    []token // with offsets in the replacement
	local    bool    // no token outside the bytes changes
	cosmetic bool    // no token changes at all
}

func (s *source) rewrite(bytes span, replacement string) rewrite {
	// Read from the start of a logical line, through the next token.
	first := s.index(bytes.from) - 1
	for first > 0 && (!s.startsLine(first) || s.tokens[first].directive && s.tokens[first].kind != lex.Directive) {
		first--
	}
	start := 0
	if first >= 0 {
		start = s.tokens[first].start
	}
	head, tail := s.text[start:bytes.from], s.text[bytes.to:lineEnd(s.text, s.gap(s.index(bytes.to)).to)]
	was, now := newSource(s.lang, head+s.text[bytes.from:bytes.to]+tail), newSource(s.lang, head+replacement+tail)
	cut, put := was.within(span{len(head), len(head) + bytes.len()}), now.within(span{len(head), len(head) + len(replacement)})
	r := rewrite{
		added: slices.Clone(now.slice(put)),
		local: sameCode(was.tokens[:cut.from], now.tokens[:put.from]) && sameCode(was.tokens[cut.to:], now.tokens[put.to:]) &&
			was.gap(cut.from).from <= len(head) && was.gap(cut.to).from <= len(head)+bytes.len() &&
			was.inComment(len(was.text)-1) == now.inComment(len(now.text)-1),
		cosmetic: sameCode(was.tokens, now.tokens),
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
func (s *source) spacing(i int) bool {
	last := s.tokens[i-1]
	if s.lang == lang.Go {
		return s.startsLine(i) && s.word(i) != "}" && s.word(i) != ")" && (last.kind != lex.Operator || strings.Contains(") ] } ++ --", last.text))
	}
	return last.directive && s.word(i-2) == "define" && s.word(i) == "(" && s.gap(i).len() > 0
}

func sameCode(a, b []token) bool {
	return slices.EqualFunc(a, b, func(x, y token) bool { return x.text == y.text && x.directive == y.directive })
}

func sameWords(a, b []token) bool {
	return slices.EqualFunc(a, b, func(x, y token) bool { return x.text == y.text })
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
	files map[string]*source
}

func newSources(tree fs.FS) *sources { return &sources{tree, map[string]*source{}} }

// read returns nil unless path is a regular file that holds the text needed.
func (ss *sources) read(path, needed string) (*source, error) {
	s, ok := ss.files[path]
	if !ok && ss.tree != nil {
		blob, err := patch.ReadBlob(ss.tree, path)
		if err != nil || blob == nil || blob.Mode&fs.ModeSymlink != 0 {
			return nil, err
		}
		s = &source{path: path, text: string(blob.Data), mode: blob.Mode}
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
