package validate

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/lex"
	"github.com/patchbench/patchbench/internal/patch"
)

// A codeToken is a token with its spelling.
type codeToken struct {
	lex.Token
	text string
	pair int // for an opening bracket, how many tokens on its closer is; else 0
}

func (t codeToken) isWord() bool { return t.Kind == lex.Ident || t.Kind == lex.Keyword }

// codeTokens is a run of tokens that may be read past either end.
type codeTokens []codeToken

func (ts codeTokens) at(i int) codeToken {
	if i < 0 || i >= len(ts) {
		return codeToken{}
	}
	return ts[i]
}

// reads reports whether the tokens from i on are spelled so.
func (ts codeTokens) reads(i int, texts ...string) bool {
	for n, text := range texts {
		if ts.at(i+n).text != text {
			return false
		}
	}
	return true
}

// after returns the index past the token at i and, if it opens a bracket, past its closer.
func (ts codeTokens) after(i int) int { return min(i+ts.at(i).pair+1, len(ts)) }

// inside returns what lies within the bracket that opens at i.
func (ts codeTokens) inside(i int) codeTokens {
	if ts.at(i).pair == 0 {
		return nil
	}
	return ts[i+1 : min(i+ts[i].pair, len(ts))]
}

// split cuts the run at commas outside brackets.
func (ts codeTokens) split() []codeTokens {
	var parts []codeTokens
	start := 0
	for i := 0; i < len(ts); i = ts.after(i) {
		if ts[i].text == "," {
			parts, start = append(parts, ts[start:i]), i+1
		}
	}
	if start < len(ts) {
		parts = append(parts, ts[start:])
	}
	return parts
}

func (ts codeTokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t codeToken) bool { return slices.Contains(texts, t.text) })
}

func (ts codeTokens) texts() []string {
	out := make([]string, len(ts))
	for i, t := range ts {
		out[i] = t.text
	}
	return out
}

func (ts codeTokens) String() string { return strings.Join(ts.texts(), " ") }

// paired matches brackets, each sort apart so that one unbalanced by #if spoils no other.
func (ts codeTokens) paired() codeTokens {
	var open [3][]int
	for i, t := range ts {
		ts[i].pair = 0
		if t.Kind != lex.Operator {
			continue
		}
		if n := strings.Index("([{", t.text); n >= 0 {
			open[n] = append(open[n], i)
		} else if n := strings.Index(")]}", t.text); n >= 0 && len(open[n]) > 0 {
			last := len(open[n]) - 1
			ts[open[n][last]].pair = i - open[n][last]
			open[n] = open[n][:last]
		}
	}
	return ts
}

// A codeFile is a file's tokens, with directives and comments set apart.
type codeFile struct {
	path       string
	lang       lang.Language
	code       codeTokens
	directives []codeTokens // each without its #
	comments   codeTokens
}

// newCodeFile lexes a file of a project written in project. It is empty if
// blob is nil or holds no code. A file of no known sort may be #included, so in
// C it is read as C.
func newCodeFile(name string, project lang.Language, blob *patch.Blob) *codeFile {
	l := lang.Of(name)
	role := lang.Classify(project, name)
	switch {
	case l == "" && (role == lang.Source || role == lang.Other && project.IsC()):
		l = project
	case strings.HasSuffix(name, ".y") || strings.HasSuffix(name, ".rl"):
		l = project
	}
	if l == "" || blob == nil {
		return &codeFile{path: name, lang: l}
	}
	return lexCodeFile(name, l, blob.Data)
}

func lexCodeFile(name string, l lang.Language, src []byte) *codeFile {
	f := &codeFile{path: name, lang: l}
	for t := range lex.Scan(l, src) {
		token := codeToken{Token: t, text: t.Text(src)}
		if l == lang.Rust && t.Kind == lex.Ident {
			token.text = strings.TrimPrefix(token.text, "r#")
		}
		switch last := len(f.directives) - 1; {
		case t.Kind == lex.Comment:
			f.comments = append(f.comments, token)
		case t.Kind == lex.Directive:
			f.directives = append(f.directives, nil)
		case t.InDirective:
			f.directives[last] = append(f.directives[last], token)
		default:
			f.code = append(f.code, token)
		}
	}
	f.code.paired()
	for _, d := range f.directives {
		d.paired()
	}
	return f
}

// body returns the index of the { of the C function whose name is at i, or -1
// if that is no definition.
func (ts codeTokens) body(i int) int {
	for ts.at(i+1).text == ")" && ts.at(i-1).text == "(" && ts.at(i+2).text == "(" { // void (free)(void *p)
		i++
	}
	if ts.at(i+1).text != "(" || ts.at(i+1).pair == 0 {
		return -1
	}
	at := ts.after(i + 1)
	for n := 0; n < 4 && ts.at(at).isWord(); n++ { // noexcept, __THROW, attributes
		if at++; ts.at(at).text == "(" {
			at = ts.after(at)
		}
	}
	if ts.at(at).text != "{" {
		return -1
	}
	return at
}

func (f *codeFile) definesMain() bool {
	for i, t := range f.code {
		if t.text == "main" && f.lang.IsC() && f.code.body(i) >= 0 {
			return true
		}
	}
	return false
}

// entryPoints returns the ranges of f.code that define a fuzzer's entry point.
func (f *codeFile) entryPoints() [][2]int {
	var spans [][2]int
	ts := f.code
	for i := 0; i < len(ts); i++ {
		open := -1
		switch text := ts[i].text; {
		case f.lang.IsC() && (text == "LLVMFuzzerTestOneInput" || strings.HasPrefix(text, "DEFINE_") && strings.HasSuffix(text, "PROTO_FUZZER")):
			open = ts.body(i)
		case f.lang == lang.Rust && (text == "fuzz_target" || text == "fuzz") && ts.reads(i+1, "!"):
			open = i + 2
		case f.lang == lang.Rust && ts.reads(i, "fn", "LLVMFuzzerTestOneInput"), f.lang == lang.Go && ts.isGoFuzzFunc(i):
			for open = i; open < len(ts) && ts[open].text != "{" && ts[open].text != ";"; {
				open = ts.after(open)
			}
			if ts.at(open).text != "{" {
				i, open = open, -1
			}
		}
		if open >= 0 {
			spans = append(spans, [2]int{i, ts.after(open)})
			i = ts.after(open) - 1
		}
	}
	return spans
}

// isGoFuzzFunc recognises func FuzzX(f *testing.F) and go-fuzz's func FuzzX(b []byte) int.
func (ts codeTokens) isGoFuzzFunc(i int) bool {
	rest, ok := strings.CutPrefix(ts.at(i+1).text, "Fuzz")
	if ts[i].text != "func" || !ok || rest != "" && 'a' <= rest[0] && rest[0] <= 'z' {
		return false
	}
	return ts.reads(i+4, "[", "]", "byte", ")", "int") || ts.reads(i+4, "*", "testing", ".", "F", ")")
}

// outsideEntryPoints returns the spelling of all but the entry points and comments.
func (f *codeFile) outsideEntryPoints() []string {
	var out []string
	from := 0
	for _, span := range f.entryPoints() {
		out, from = append(out, f.code[from:span[0]].texts()...), span[1]
	}
	out = append(out, f.code[from:].texts()...)
	for _, d := range f.directives {
		out = append(out, d.texts()...)
	}
	return out
}

// unquoted returns the text between a literal's quotes, escapes and all.
func (t codeToken) unquoted() string {
	first, last := strings.IndexAny(t.text, "\"`<"), strings.LastIndexAny(t.text, "\"`>")
	if t.Kind != lex.String && t.Kind != lex.Header || first >= last {
		return ""
	}
	return t.text[first+1 : last]
}
