package validate

import (
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// A codeFile is a file's tokens, with directives and comments set apart.
type codeFile struct {
	path       string
	lang       lang.Language
	code       source.Tokens
	directives []source.Tokens // each without its #
	comments   source.Tokens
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
	f.code, f.directives, f.comments = source.Lex(l, src)
	return f
}

// bodyOf returns the index of the { of the C function whose name is at i, or -1
// if that is no definition.
func bodyOf(ts source.Tokens, i int) int {
	for ts.At(i+1).Text == ")" && ts.At(i-1).Text == "(" && ts.At(i+2).Text == "(" { // void (free)(void *p)
		i++
	}
	if ts.At(i+1).Text != "(" || ts.At(i+1).Pair == 0 {
		return -1
	}
	at := ts.After(i + 1)
	for n := 0; n < 4 && ts.At(at).IsWord(); n++ { // noexcept, __THROW, attributes
		if at++; ts.At(at).Text == "(" {
			at = ts.After(at)
		}
	}
	if ts.At(at).Text != "{" {
		return -1
	}
	return at
}

func (f *codeFile) definesMain() bool {
	for i, t := range f.code {
		if t.Text == "main" && f.lang.IsC() && bodyOf(f.code, i) >= 0 {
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
		switch text := ts[i].Text; {
		case f.lang.IsC() && (text == "LLVMFuzzerTestOneInput" || strings.HasPrefix(text, "DEFINE_") && strings.HasSuffix(text, "PROTO_FUZZER")):
			open = bodyOf(ts, i)
		case f.lang == lang.Rust && (text == "fuzz_target" || text == "fuzz") && ts.Reads(i+1, "!"):
			open = i + 2
		case f.lang == lang.Rust && ts.Reads(i, "fn", "LLVMFuzzerTestOneInput"), f.lang == lang.Go && isGoFuzzFunc(ts, i):
			for open = i; open < len(ts) && ts[open].Text != "{" && ts[open].Text != ";"; {
				open = ts.After(open)
			}
			if ts.At(open).Text != "{" {
				i, open = open, -1
			}
		}
		if open >= 0 {
			spans = append(spans, [2]int{i, ts.After(open)})
			i = ts.After(open) - 1
		}
	}
	return spans
}

// isGoFuzzFunc recognises func FuzzX(f *testing.F) and go-fuzz's func FuzzX(b []byte) int.
func isGoFuzzFunc(ts source.Tokens, i int) bool {
	rest, ok := strings.CutPrefix(ts.At(i+1).Text, "Fuzz")
	if ts[i].Text != "func" || !ok || rest != "" && 'a' <= rest[0] && rest[0] <= 'z' {
		return false
	}
	return ts.Reads(i+4, "[", "]", "byte", ")", "int") || ts.Reads(i+4, "*", "testing", ".", "F", ")")
}

// outsideEntryPoints returns the spelling of all but the entry points and comments.
func (f *codeFile) outsideEntryPoints() []string {
	var out []string
	from := 0
	for _, span := range f.entryPoints() {
		out, from = append(out, f.code[from:span[0]].Texts()...), span[1]
	}
	out = append(out, f.code[from:].Texts()...)
	for _, d := range f.directives {
		out = append(out, d.Texts()...)
	}
	return out
}
