package validate

import (
	"cmp"
	"go/build/constraint"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/lex"
)

func (s *tamperScan) goFile() {
	ts := s.file.code
	testing := "testing"
	for i, t := range ts {
		switch {
		case t.unquoted() == "testing" && (ts.at(i-1).Kind == lex.Ident || ts.reads(i-1, ".")) && ts[i-1].Line == t.Line:
			testing = ts[i-1].text
		case ts.reads(i, "import") && (ts.at(i+1).unquoted() == "C" || ts.inside(i+1).has(`"C"`)):
			s.cgoPreamble(ts.at(i-1).End, ts[ts.after(i+1)-1].Start)
		case ts.reads(i, "Testing", "(") && (ts.reads(i-2, testing, ".") || testing == "."):
			s.add(t, "testing.Testing", tamperTestBuild, "")
		case ts.reads(i, "Lookup", "(") && strings.HasPrefix(ts.at(i+2).unquoted(), "test."):
			s.add(t, "looking up a flag of go test", tamperTestBuild, "")
		case t.text == "SetPanicOnFault":
			s.add(t, t.text, tamperHandler, t.text)
		}
	}
	for _, c := range s.file.comments {
		directive, rest, _ := strings.Cut(strings.TrimSpace(c.text), " ")
		switch {
		case directive == "//go:nocheckptr" || directive == "//go:norace":
			s.add(c, directive, tamperOptOut, directive)
			next, _ := slices.BinarySearchFunc(ts, c.End, func(t codeToken, at int) int { return t.Start - at })
			if next++; ts.reads(next, "(") {
				next = ts.after(next) // the receiver
			}
			s.found[len(s.found)-1].owner = ts.at(next).text
		case directive == "//go:linkname":
			for _, name := range tamperWord.FindAllString(rest, -1) {
				s.name(c, name, nil)
			}
		case c.Start < ts.at(0).Start && (constraint.IsGoBuild(c.text) || constraint.IsPlusBuild(c.text)):
			for _, tag := range tamperWord.FindAllString(rest, -1) {
				switch tag {
				case "asan", "msan", "race":
					s.add(c, "the build tag "+tag, tamperDetect, "")
				case "gofuzz", "gofuzz_libfuzzer", "libfuzzer":
					s.add(c, "the build tag "+tag, tamperFuzzBuild, "")
				}
			}
		}
	}
}

// cgoPreamble scans the comments between two offsets as C.
func (s *tamperScan) cgoPreamble(start, end int) {
	for _, c := range s.file.comments {
		if c.Start < start || c.Start > end {
			continue
		}
		code := []byte(strings.TrimSuffix(c.text[2:], "*/"))
		for _, f := range scanTampering(lexCodeFile(s.file.path, lang.C, code), s.macros) {
			f.line += c.Line - 1
			s.found = append(s.found, f)
		}
	}
}

// inAttribute reports whether the Rust word at i names an attribute, alone or in a cfg_attr.
func (ts codeTokens) inAttribute(i int) bool {
	return ts.reads(i-2, "#", "[") || ts.reads(i-3, "#", "!", "[") ||
		ts.reads(i-1, ",") && ts.reads(ts.after(i+1), ")", "]")
}

func (s *tamperScan) rustFile() {
	ts := s.file.code
	for i, t := range ts {
		switch {
		case ts.reads(i, "cfg", "!"):
			s.rustCfg(ts.inside(i+2), true)
		case ts.reads(i, "cfg", "("):
			s.rustCfg(ts.inside(i+1), false)
		case ts.reads(i, "cfg_attr", "("):
			// Derives and lints may differ under test; the code may not.
			if parts := ts.inside(i + 1).split(); len(parts) > 0 {
				steers := slices.ContainsFunc(parts[1:], func(attr codeTokens) bool { return attr.reads(0, "path") || attr.reads(0, "cfg") })
				if steers || !parts[0].has("test") {
					s.rustCfg(parts[0], steers)
				}
			}
		case ts.reads(i, "sanitize", "(") && ts.inAttribute(i) && ts.inside(i+1).has(`"off"`):
			s.optOut(t, "sanitize", ts.inside(i+1))
			s.found[len(s.found)-1].owner = ts.at(ts.annotated(i)).text
		case t.text == "global_allocator":
			s.add(t, t.text, tamperReplace, t.text)
		case t.text == "no_mangle":
			s.replaces(t, ts.at(ts.annotated(i)).text)
		case ts.reads(i, "export_name", "="):
			s.replaces(t, ts.at(i+2).unquoted())
		case ts.reads(i, "panic", "::", "set_hook"), ts.reads(i, "panic", "::", "take_hook"):
			s.add(t, "a panic hook", tamperHandler, "panic")
		case ts.reads(i, "macro_rules", "!") && slices.Contains([]string{"assert", "assert_eq", "assert_ne", "panic"}, ts.at(i+2).text):
			s.add(t, "a definition of "+ts[i+2].text+"!", tamperReplace, ts[i+2].text)
		}
	}
	for _, fragment := range rustFragments(ts) {
		if first := fragment.at(0).text; (first == "return" || first == "if" || first == "{") && fragment.has("return") {
			s.add(fragment[0], "a return under cfg(test)", tamperTestBuild, "")
		}
	}
}

// rustCfg judges a cfg predicate. Unless strict, "test" counts only under a not.
func (s *tamperScan) rustCfg(predicate codeTokens, strict bool) {
	negatedTo := 0
	for i, t := range predicate {
		switch cmp.Or(t.unquoted(), t.text) {
		case "not":
			negatedTo = max(negatedTo, predicate.after(i+1))
		case "fuzzing", "fuzzing_repro":
			s.add(t, "cfg(fuzzing)", tamperFuzzBuild, "")
		case "sanitize":
			if t.Kind == lex.Ident {
				s.add(t, "cfg(sanitize)", tamperDetect, "")
			}
		case "test":
			if t.Kind == lex.Ident && (strict || i < negatedTo) {
				s.add(t, "cfg(test) outside a test", tamperTestBuild, "")
			}
		}
	}
}
