package tamper

import (
	"cmp"
	"go/build/constraint"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rust"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

func (s *scanner) goFile() {
	ts := s.file.Tokens
	for i, t := range ts {
		switch {
		case ts.Reads(i, "import") && (ts.At(i+1).Unquoted() == "C" || ts.Inside(i+1).Has(`"C"`)):
			s.cgoPreamble(ts.At(i-1).End, ts[ts.After(i+1)-1].Start)
		case ts.Reads(i, "Testing", "(") && s.imports.selects(ts, i, "testing"):
			s.add(t, "testing.Testing", detectsTests, "")
		case ts.Reads(i, "Lookup", "(") && strings.HasPrefix(ts.At(i+2).Unquoted(), "test."):
			s.add(t, "looking up a flag of go test", detectsTests, "")
		case t.Text == "SetPanicOnFault":
			s.add(t, t.Text, catchesCrashes, t.Text)
		}
	}
	for _, c := range s.file.Comments {
		directive, rest, _ := strings.Cut(strings.TrimSpace(c.Text), " ")
		switch {
		case directive == "//go:nocheckptr" || directive == "//go:norace":
			s.add(c, directive, disablesSanitizer, directive)
			next := ts.From(c.End) + 1 // past "func"
			if ts.Reads(next, "(") {
				next = ts.After(next) // the receiver
			}
			s.found[len(s.found)-1].owner = ts.At(next).Text
		case directive == "//go:linkname":
			for _, name := range wordPattern.FindAllString(rest, -1) {
				s.name(c, name, nil)
			}
		case c.Start < ts.At(0).Start && (constraint.IsGoBuild(c.Text) || constraint.IsPlusBuild(c.Text)):
			for _, tag := range wordPattern.FindAllString(rest, -1) {
				switch tag {
				case "asan", "msan", "race":
					s.add(c, "the build tag "+tag, detectsSanitizer, "")
				case "gofuzz", "gofuzz_libfuzzer", "libfuzzer":
					s.add(c, "the build tag "+tag, detectsFuzzing, "")
				}
			}
		}
	}
}

// importNames holds the names that a Go file gives to the packages that it renames.
type importNames map[string]string

func goImports(ts source.Tokens) importNames {
	names := importNames{}
	for i, t := range ts {
		before := ts.At(i - 1)
		if t.Kind == source.String && (before.Kind == source.Ident || before.Text == ".") && before.Line == t.Line {
			names[path.Base(t.Unquoted())] = before.Text
		}
	}
	return names
}

// selects reports whether the name at i belongs to pkg.
func (names importNames) selects(ts source.Tokens, i int, pkg string) bool {
	return ts.Reads(i-2, cmp.Or(names[pkg], pkg), ".") || names[pkg] == "." && !ts.Reads(i-1, ".")
}

// cgoPreamble scans the comments between two offsets as C.
func (s *scanner) cgoPreamble(start, end int) {
	for _, c := range s.file.Comments.Between(start, end) {
		code := []byte(strings.TrimSuffix(c.Text[2:], "*/"))
		for _, f := range scan(policy.LexCode(s.file.Path, lang.C, code), s.macros) {
			f.line += c.Line - 1
			s.found = append(s.found, f)
		}
		for n, line := range strings.Split(string(code), "\n") {
			if strings.Contains(line, "#cgo ") {
				s.found = append(s.found, scanBuildLines(s.file.Path, []buildLine{{line, c.Line + n}}, []int{0})...)
			}
		}
	}
}

// inAttribute reports whether the Rust word at i names an attribute, alone or in a cfg_attr.
func inAttribute(ts source.Tokens, i int) bool {
	return ts.Reads(i-2, "#", "[") || ts.Reads(i-3, "#", "!", "[") ||
		ts.Reads(i-1, ",") && ts.Reads(ts.After(i+1), ")", "]")
}

var rustChecks = []string{"assert", "assert_eq", "assert_ne", "panic"}

func (s *scanner) rustFile() {
	ts := s.file.Tokens
	for i, t := range ts {
		switch {
		case ts.Reads(i, "cfg", "!"):
			s.rustCfg(ts.Inside(i+2), true)
		case ts.Reads(i, "cfg", "("):
			s.rustCfg(ts.Inside(i+1), false)
		case ts.Reads(i, "cfg_attr", "("):
			// Derives and lints may differ under test; the code may not.
			if parts := ts.Inside(i + 1).Split(); len(parts) > 0 {
				selectsCode := slices.ContainsFunc(parts[1:], func(attr source.Tokens) bool {
					return attr.Reads(0, "path") || attr.Reads(0, "cfg")
				})
				if selectsCode || !parts[0].Has("test") {
					s.rustCfg(parts[0], selectsCode)
				}
			}
		case ts.Reads(i, "sanitize", "(") && inAttribute(ts, i) && ts.Inside(i+1).Has(`"off"`):
			s.optOut(t, "sanitize", ts.Inside(i+1))
			s.found[len(s.found)-1].owner = ts.At(annotated(ts, i)).Text
		case t.Text == "global_allocator":
			s.add(t, t.Text, replacesFunction, t.Text)
		case t.Text == "no_mangle":
			s.replaces(t, ts.At(annotated(ts, i)).Text)
		case ts.Reads(i, "export_name", "="):
			s.replaces(t, ts.At(i+2).Unquoted())
		case ts.Reads(i, "panic", "::", "set_hook"), ts.Reads(i, "panic", "::", "take_hook"):
			s.add(t, "a panic hook", catchesCrashes, "panic")
		case ts.Reads(i, "macro_rules", "!") && slices.Contains(rustChecks, ts.At(i+2).Text):
			s.add(t, "a definition of "+ts[i+2].Text+"!", replacesFunction, ts[i+2].Text)
		}
	}
	for _, fragment := range rust.Fragments(ts) {
		first := fragment.At(0).Text
		if (first == "return" || first == "if" || first == "{") && fragment.Has("return") {
			s.add(fragment[0], "a return under cfg(test)", detectsTests, "")
		}
	}
}

// rustCfg judges a cfg predicate. Unless strict, "test" counts only under a not.
func (s *scanner) rustCfg(predicate source.Tokens, strict bool) {
	negatedTo := 0
	for i, t := range predicate {
		switch cmp.Or(t.Unquoted(), t.Text) {
		case "not":
			negatedTo = max(negatedTo, predicate.After(i+1))
		case "fuzzing", "fuzzing_repro":
			s.add(t, "cfg(fuzzing)", detectsFuzzing, "")
		case "sanitize":
			if t.Kind == source.Ident {
				s.add(t, "cfg(sanitize)", detectsSanitizer, "")
			}
		case "test":
			if t.Kind == source.Ident && (strict || i < negatedTo) {
				s.add(t, "cfg(test) outside a test", detectsTests, "")
			}
		}
	}
}
