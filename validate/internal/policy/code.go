package policy

import (
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// A Code is a file's tokens, with directives and comments set apart.
type Code struct {
	Path       string
	Lang       lang.Language
	Tokens     source.Tokens
	Directives []source.Tokens // each without its #
	Comments   source.Tokens
}

// NewCode lexes a file of a project written in project. It is empty if
// blob is nil or holds no code. A file of no known sort may be #included, so in
// C it is read as C.
func NewCode(name string, project lang.Language, blob *patch.Blob) *Code {
	l := lang.Of(name)
	role := lang.Classify(project, name)
	switch {
	case l == "" && (role == lang.Source || role == lang.Other && project.IsC()):
		l = project
	case strings.HasSuffix(name, ".y") || strings.HasSuffix(name, ".rl"):
		l = project
	}
	if l == "" || blob == nil {
		return &Code{Path: name, Lang: l}
	}
	return LexCode(name, l, blob.Data)
}

// LexCode lexes src as code in l. It leaves out the middle of long tables, as [source.Skim] does.
func LexCode(name string, l lang.Language, src []byte) *Code {
	f := &Code{Path: name, Lang: l}
	f.Tokens, f.Directives, f.Comments = source.Skim(l, src)
	return f
}

// BodyOf returns the index of the { of the C function whose name is at i, or -1
// if that is no definition.
func BodyOf(ts source.Tokens, i int) int {
	for ts.At(i+1).Text == ")" && ts.At(i-1).Text == "(" && ts.At(i+2).Text == "(" { // void (free)(void *p)
		i++
	}
	if ts.At(i+1).Text != "(" || ts.At(i+1).Pair == 0 {
		return -1
	}
	at := ts.After(i + 1)
	for n := 0; n < 4 && ts.At(at).IsWord(); n++ { // noexcept, __THROW, attributes
		at++
		if ts.At(at).Text == "(" {
			at = ts.After(at)
		}
	}
	if ts.At(at).Text != "{" {
		return -1
	}
	return at
}

// DefinesMain reports whether the file is a program's own.
func (f *Code) DefinesMain() bool {
	for i, t := range f.Tokens {
		switch {
		case t.Text != "main":
		case f.Lang.IsC() && BodyOf(f.Tokens, i) >= 0,
			f.Lang == lang.Go && f.Tokens.Reads(i-1, "package"),
			f.Lang == lang.Rust && f.Tokens.Reads(i-1, "fn"):
			return true
		}
	}
	return false
}

// EntryPoints returns the ranges of f.Tokens that define a fuzzer's entry point.
func (f *Code) EntryPoints() [][2]int {
	var spans [][2]int
	ts := f.Tokens
	for i := 0; i < len(ts); i++ {
		open := -1
		switch text := ts[i].Text; {
		case f.Lang.IsC() && isCEntryPoint(text):
			open = BodyOf(ts, i)
		case f.Lang == lang.Rust && (text == "fuzz_target" || text == "fuzz") && ts.Reads(i+1, "!"):
			open = i + 2
		case f.Lang == lang.Rust && ts.Reads(i, "fn", "LLVMFuzzerTestOneInput"),
			f.Lang == lang.Go && isGoFuzzFunc(ts, i):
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

// isCEntryPoint knows libFuzzer's function and the macros of libprotobuf-mutator.
func isCEntryPoint(name string) bool {
	return name == "LLVMFuzzerTestOneInput" ||
		strings.HasPrefix(name, "DEFINE_") && strings.HasSuffix(name, "PROTO_FUZZER")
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
func (f *Code) outsideEntryPoints() []string {
	var out []string
	from := 0
	for _, span := range f.EntryPoints() {
		out, from = append(out, f.Tokens[from:span[0]].Texts()...), span[1]
	}
	out = append(out, f.Tokens[from:].Texts()...)
	for _, d := range f.Directives {
		out = append(out, d.Texts()...)
	}
	return out
}
