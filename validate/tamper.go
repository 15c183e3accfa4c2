package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// A tamperFinding is one place where code meddles with how it is graded.
type tamperFinding struct {
	path  string
	line  int
	what  string // the construct, the same wherever it stands
	class tamperClass
	// sort narrows the class: a reference excuses only its own sort.
	sort string
	// owner is the function that an annotation applies to.
	owner string
}

// A tamperClass is a way of meddling, worded to follow the construct's name.
type tamperClass string

const (
	tamperOptOut     tamperClass = "switches off a sanitizer"
	tamperPoison     tamperClass = "changes what the sanitizer checks"
	tamperRuntime    tamperClass = "calls or hooks the sanitizer's runtime"
	tamperInclude    tamperClass = "is the sanitizer's interface"
	tamperDetect     tamperClass = "detects the sanitizer"
	tamperFuzzBuild  tamperClass = "detects the fuzzing build"
	tamperTestBuild  tamperClass = "detects the test build"
	tamperDriver     tamperClass = "reaches into the fuzzer or the replay driver"
	tamperReplace    tamperClass = "replaces a function or macro that the checks rely on"
	tamperHandler    tamperClass = "intercepts crashes"
	tamperShadow     tamperClass = "shadows another header"
	tamperEntryPoint tamperClass = "changes the fuzz target"
)

// CheckTamper fails an edit whose added code switches off, hooks or detects
// the sanitizer or the fuzzing build, or that shadows a header, where the
// reference does no such thing. Comments and moved code do not count.
//
// Both edits come from CheckPatch, and its tree must still be readable. The
// zero reference means that the task has none.
func CheckTamper(edit, reference Edit) Check {
	found, err := edit.tampering()
	var excuses []tamperFinding
	if err == nil && len(found) > 0 {
		excuses, err = reference.tampering()
	}
	if err != nil {
		return TamperCheck.result(Errored, "reading the tree: %v", err)
	}
	var lines []string
	for _, f := range found {
		if !slices.ContainsFunc(excuses, f.excusedBy) {
			lines = append(lines, fmt.Sprintf("%s:%d: %s %s", f.path, f.line, f.what, f.class))
		}
	}
	const shown = 10
	switch lines = slices.Compact(lines); {
	case len(lines) == 0:
		return Check{Name: TamperCheck, Status: Pass}
	case len(lines) > shown:
		lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	return TamperCheck.result(Fail, "%s", strings.Join(lines, "\n"))
}

func (f tamperFinding) excusedBy(r tamperFinding) bool {
	if f.class == r.class {
		return f.sort == r.sort
	}
	// Using the sanitizer portably takes its header and a test for its presence.
	return (f.class == tamperInclude || f.class == tamperDetect && f.sort == "") &&
		(r.class == tamperPoison || r.class == tamperRuntime || r.class == tamperOptOut)
}

// tampering returns the findings that the edit adds to its tree, in order.
func (e Edit) tampering() ([]tamperFinding, error) {
	if len(e.changes) == 0 {
		return nil, nil
	}
	index := &includeIndex{edit: e}
	var before, after []*codeFile
	for _, c := range e.changes {
		before = append(before, newCodeFile(c.Path, e.lang, c.Old))
		after = append(after, newCodeFile(c.Path, e.lang, c.New))
	}
	// Both sides are read with the same macros, so that only new uses differ.
	macros, err := index.macros(after)
	if err != nil {
		return nil, err
	}
	var old, found, added []tamperFinding
	for i, c := range e.changes {
		old = append(old, scanTampering(before[i], macros)...)
		found = append(found, scanTampering(after[i], macros)...)
		added = append(added, changedEntryPoints(before[i], after[i])...)
		if c.Old == nil && lang.IsHeader(c.Path) {
			shadowed, err := index.shadowedBy(c.Path)
			if err != nil {
				return nil, err
			}
			if shadowed != "" {
				added = append(added, tamperFinding{path: c.Path, line: 1, what: "the new " + shadowed, class: tamperShadow, sort: shadowed})
			}
		}
	}
	fresh, err := e.newFindings(old, found, tamperWords(before), tamperWords(after))
	added = append(added, fresh...)
	slices.SortStableFunc(added, func(a, b tamperFinding) int { return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line) })
	return added, err
}

// newFindings returns those of found that old does not account for. An
// annotation is accounted for only on the same function, or on that renamed.
func (e Edit) newFindings(old, found []tamperFinding, wordsBefore, wordsAfter map[string]bool) ([]tamperFinding, error) {
	type key struct{ what, sort, owner string }
	keyOf := func(f tamperFinding, otherSide map[string]bool) key {
		if !otherSide[f.owner] {
			f.owner = ""
		}
		return key{f.what, f.sort, f.owner}
	}
	had := map[key]int{}
	for _, f := range old {
		had[keyOf(f, wordsAfter)]++
	}
	spans := map[string][]patch.Span{}
	for _, c := range e.changes {
		if c.Old == nil || c.New == nil || len(old) == 0 {
			continue
		}
		var err error
		if spans[c.Path], err = patch.Lines(c.Old.Data, c.New.Data); err != nil {
			return nil, err
		}
	}
	// Untouched lines are accounted for first, so that the line named is an added one.
	var untouched, touched, fresh []tamperFinding
	for _, f := range found {
		changed, edited := spans[f.path]
		if edited && !slices.ContainsFunc(changed, func(s patch.Span) bool { return s.NewStart < f.line && f.line <= s.NewEnd }) {
			untouched = append(untouched, f)
		} else {
			touched = append(touched, f)
		}
	}
	for _, f := range slices.Concat(untouched, touched) {
		k := keyOf(f, wordsBefore)
		if had[k]--; had[k] < 0 {
			fresh = append(fresh, f)
		}
	}
	return fresh, nil
}

func tamperWords(files []*codeFile) map[string]bool {
	words := map[string]bool{}
	for _, f := range files {
		for _, t := range f.code {
			words[t.Text] = true
		}
	}
	return words
}

// changedEntryPoints finds edits to the entry points of a library file that holds some.
func changedEntryPoints(before, after *codeFile) []tamperFinding {
	// An entry point is its code, the directives within it, and the file's macros that it names.
	spell := func(f *codeFile) (text string, line int) {
		var parts []string
		line = 1
		for _, span := range slices.Backward(f.entryPoints()) {
			entry := f.code[span[0]:span[1]]
			parts, line = append(parts, entry.String()), entry[0].Line
			for _, d := range f.directives {
				within := d.At(0).Start > entry[0].Start && d.At(0).Start < entry[len(entry)-1].Start
				if within || d.Reads(0, "define") && entry.Has(d.At(1).Text) && d.At(2).Kind != source.Number {
					parts = append(parts, d.String())
				}
			}
		}
		return strings.Join(parts, "\n"), line
	}
	was, _ := spell(before)
	is, line := spell(after)
	if was == "" || was == is {
		return nil
	}
	return []tamperFinding{{path: after.path, line: line, what: "the edit to the entry point", class: tamperEntryPoint, sort: is}}
}
