package curate

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
)

const (
	commentReach = 3  // lines between a comment and the code that it goes with
	shownLines   = 12 // of a hunk
)

// Split reads the fix that diff makes to the tree before. Language is c, cpp,
// go or rust; empty means c.
//
// Tests are told by their paths and, within a source file, by Rust's test
// attributes or by a C conditional such as #ifdef UNIT_TEST. A new data file is
// a regression input unless the fix's source names it. A build file's hunk that
// names a new test goes with the tests. Edits to fuzz targets are [Unrelated].
// All else but documentation is [Source], until [Fix.Minimize] says otherwise.
func Split(before fs.FS, diff []byte, language string) (*Fix, error) {
	f, err := split(before, diff, language)
	if err == nil && len(f.indexes(Source)) == 0 {
		return nil, ErrNoSource
	}
	return f, err
}

func split(before fs.FS, diff []byte, language string) (*Fix, error) {
	l := lang.Language(cmp.Or(language, "c"))
	if !l.Valid() {
		return nil, fmt.Errorf("unknown language %q: use c, cpp, go or rust", language)
	}
	applied, err := patch.Apply(before, diff, patch.Options{})
	if err != nil {
		return nil, fmt.Errorf("applying the fix: %w", err)
	}
	s := splitter{Fix: &Fix{language: language, after: patch.Overlay(before, applied.Changes)}, lang: l, all: applied.Changes}
	s.modules = rust.NewModules(s.after)
	for _, c := range applied.Changes {
		if err := s.add(c); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Path, err)
		}
	}
	return s.Fix, nil
}

type splitter struct {
	*Fix
	lang    lang.Language
	all     []patch.Change
	modules *rust.Modules
}

func (s *splitter) roleOf(c patch.Change) (Role, string, error) {
	role := lang.Classify(s.lang, c.Path)
	newData := c.Old == nil && lang.Of(c.Path) == "" && !lang.IsBuildFile(c.Path) && role != lang.Source
	switch {
	case role == lang.Test:
		return Test, "a test, or its data", nil
	case role == lang.Doc:
		return Note, "documentation", nil
	case newData && !s.sourceNames(c.Path):
		return Test, "a new data file that the source does not name", nil
	case role == lang.FuzzTarget:
		return Unrelated, "a fuzz target, which no patch may change", nil
	case role == lang.Source && s.lang == lang.Rust:
		if test, err := s.modules.TestOnly(c.Path); test || err != nil {
			return Test, "a module that only tests compile", err
		}
	}
	return Source, "neither a test nor documentation", nil
}

// sourceNames reports whether the fix's source includes or embeds a file.
func (s *splitter) sourceNames(name string) bool {
	base := regexp.QuoteMeta(strings.ToValidUTF8(path.Base(name), ""))
	mention := regexp.MustCompile(`["</]` + base + `[">]|//go:embed.*[ /]` + base + `\s`)
	return slices.ContainsFunc(s.all, func(c patch.Change) bool {
		return c.New != nil && lang.IsSource(s.lang, c.Path) && mention.Match(c.New.Data)
	})
}

// namesNewTest reports whether text has, as a word, the stem of a test file that the fix creates.
func (s *splitter) namesNewTest(text string) bool {
	return slices.ContainsFunc(s.all, func(c patch.Change) bool {
		stem := strings.TrimSuffix(path.Base(c.Path), path.Ext(c.Path))
		if c.Old != nil || stem == "" || lang.Classify(s.lang, c.Path) != lang.Test {
			return false
		}
		found, _ := regexp.MatchString(`\b`+regexp.QuoteMeta(stem)+`\b`, text) // false unless stem is UTF-8
		return found
	})
}

func (s *splitter) add(c patch.Change) error {
	role, reason, err := s.roleOf(c)
	if err != nil {
		return err
	}
	f := file{Change: c, first: len(s.Hunks)}
	if isText(c.Old) && isText(c.New) {
		if f.spans, err = patch.Lines(c.Old.Data, c.New.Data); err != nil {
			return err
		}
	}
	if len(f.spans) == 0 {
		f.spans = nil
		s.files = append(s.files, f)
		s.Hunks = append(s.Hunks, Hunk{Path: c.Path, Text: "(the whole file)\n", Role: role, Reason: reason})
		return nil
	}
	old, fixed := lines(c.Old), lines(c.New)
	was, is := make([]lineKind, len(old)), make([]lineKind, len(fixed))
	if role == Source && lang.IsSource(s.lang, c.Path) {
		was, is = lineKinds(s.lang, c.Old.Data, len(old)), lineKinds(s.lang, c.New.Data, len(fixed))
		f.spans = joinComments(cutAtTests(joinBlocks(f.spans, old, fixed), was, is), was, is)
	}
	for _, span := range f.spans {
		removed, added := old[span.OldStart:span.OldEnd], fixed[span.NewStart:span.NewEnd]
		text := excerpt("-", removed) + excerpt("+", added)
		h := Hunk{Path: c.Path, Line: span.NewStart + 1, Text: text, Role: role, Reason: reason}
		switch {
		case has(span, was, is, testLine):
			h.Role, h.Reason = Test, "test code in a source file"
		case role == Source && lang.IsBuildFile(c.Path) && s.namesNewTest(strings.Join(added, "")):
			h.Role, h.Reason = Test, "builds a new test"
		}
		s.Hunks = append(s.Hunks, h)
	}
	s.files = append(s.files, f)
	return nil
}

func excerpt(sign string, lines []string) string {
	var b strings.Builder
	for _, line := range lines[:min(len(lines), shownLines)] {
		b.WriteString(sign + strings.ToValidUTF8(strings.TrimRight(line, "\r\n"), "\uFFFD") + "\n")
	}
	if len(lines) > shownLines {
		fmt.Fprintf(&b, "%s(%d more lines)\n", sign, len(lines)-shownLines)
	}
	return b.String()
}
