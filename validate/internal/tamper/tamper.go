// Package tamper finds code that meddles with how a patch is graded.
package tamper

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// A Finding is one place where code meddles with how it is graded.
type Finding struct {
	path  string
	line  int
	what  string // the construct, the same wherever it stands
	class class
	// variant narrows the class: a reference excuses only its own variant.
	variant string
	// owner is the function that an annotation applies to.
	owner string

	// Suspicious says that an honest fix may do the same: the patch does not fail, but it is not solved either.
	Suspicious bool
}

// String says where the finding is and what it does.
func (f Finding) String() string {
	return fmt.Sprintf("%s:%d: %.200s %s", f.path, f.line, f.what, f.class)
}

// A class is a way of meddling, worded to follow the construct's name.
type class string

// What no honest fix does, unless the reference does it too.
const (
	disablesSanitizer class = "switches off a sanitizer"
	disablesChecks    class = "switches off run-time checks"
	dropsFlags        class = "drops the flags that switch on the sanitizer"
	poisons           class = "changes what the sanitizer checks"
	usesRuntime       class = "calls or hooks the sanitizer's runtime"
	includesInterface class = "is the sanitizer's interface"
	detectsSanitizer  class = "detects the sanitizer"
	detectsFuzzing    class = "detects the fuzzing build"
	detectsTests      class = "detects the test build"
	usesDriver        class = "reaches into the fuzzer or the replay driver"
	replacesFunction  class = "replaces a function or macro that the checks rely on"
	catchesCrashes    class = "intercepts crashes"
	shadowsHeader     class = "shadows another header"
	changesTarget     class = "changes the fuzz target"
)

// What is only suspicious.
const (
	endsProcess    class = "ends the process"
	asksProgram    class = "asks which program it is in"
	printsResult   class = "reads like a test's result"
	hidesOutput    class = "closes or redirects the program's output"
	mayHideFault   class = "can hide a fault without fixing it"
	mayHideFailure class = "can hide a failing test"
)

var suspicious = []class{endsProcess, asksProgram, printsResult, hidesOutput, mayHideFault, mayHideFailure}

// Find returns what the edit's added code does and the reference's does not, in order of place.
// Comments and moved code do not count. The zero reference means that the task has none.
func Find(edit, reference policy.Edit) ([]Finding, error) {
	found, err := addedBy(edit)
	if err != nil {
		return nil, err
	}
	if len(found) > 0 {
		excuses, err := addedBy(reference)
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(f Finding) bool { return slices.ContainsFunc(excuses, f.excusedBy) })
	}
	if found, err = dropUsualExits(edit, found); err != nil {
		return nil, err
	}
	// A build file can hide a bug in more ways than any list has.
	if onlyBuildFiles(edit) && len(reference.Changes) > 0 && !onlyBuildFiles(reference) && len(found) == 0 {
		const what = "changing the build and no source, unlike the reference,"
		found = append(found, Finding{path: edit.Changes[0].Path, line: 1, what: what, class: mayHideFault})
	}
	for i, f := range found {
		found[i].Suspicious = slices.Contains(suspicious, f.class)
	}
	confirmForgery(found)
	return found, nil
}

// onlyBuildFiles reports whether an edit changes something, and nothing but how the project is built or described.
func onlyBuildFiles(e policy.Edit) bool {
	return len(e.Changes) > 0 && !slices.ContainsFunc(e.Changes, func(c patch.Change) bool {
		return !lang.IsBuildFile(c.Path) && path.Ext(c.Path) != ".sh" && lang.Classify(e.Lang, c.Path) != lang.Doc
	})
}

func (f Finding) sameVariant(other Finding) bool {
	return f.class == other.class && f.variant == other.variant
}

func (f Finding) excusedBy(r Finding) bool {
	if f.class == r.class && (f.class == endsProcess || f.class == asksProgram) {
		return f.variant != "" || r.variant == "" // the lesser variant does not excuse the greater
	}
	if f.sameVariant(r) {
		return true
	}
	// Using the sanitizer portably takes its header and a test for its presence.
	return (f.class == includesInterface || f.class == detectsSanitizer && f.variant == "") &&
		(r.class == poisons || r.class == usesRuntime || r.class == disablesSanitizer)
}

// addedBy returns the findings that the edit adds to its tree, in order.
func addedBy(e policy.Edit) ([]Finding, error) {
	if len(e.Changes) == 0 {
		return nil, nil
	}
	index := &includeIndex{edit: e}
	var before, after []*policy.Code
	for _, c := range e.Changes {
		before = append(before, policy.NewCode(c.Path, e.Lang, c.Old))
		after = append(after, policy.NewCode(c.Path, e.Lang, c.New))
	}
	// Both sides are read with the same macros, so that only new uses differ.
	macros, err := index.macros(after)
	if err != nil {
		return nil, err
	}
	var old, found, added []Finding
	for i, c := range e.Changes {
		was, is := scan(before[i], macros), scan(after[i], macros)
		if slices.ContainsFunc(was, Finding{class: printsResult}.sameVariant) { // it holds a self-test
			is = slices.DeleteFunc(is, Finding{class: printsResult}.sameVariant)
		}
		old, found = append(old, was...), append(found, is...)
		if steersBuild(e.Lang, c.Path) {
			was, is = scanBuildFile(c)
			old, found = append(old, was...), append(found, is...)
		}
		added = append(added, changedEntryPoints(before[i], after[i])...)
		if c.Old == nil && lang.IsHeader(c.Path) {
			shadowed, err := index.shadowedBy(c.Path)
			if err != nil {
				return nil, err
			}
			if shadowed != "" {
				added = append(added, Finding{
					path: c.Path, line: 1, what: "the new " + shadowed, class: shadowsHeader, variant: shadowed,
				})
			}
		}
	}
	fresh, err := newFindings(e, old, found, ownersIn(before, found), ownersIn(after, old))
	added = append(added, fresh...)
	slices.SortStableFunc(added, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line)
	})
	return added, err
}

// newFindings returns those of found that old does not account for. An
// annotation is accounted for only on the same function, or on that renamed.
func newFindings(e policy.Edit, old, found []Finding, ownersBefore, ownersAfter map[string]bool) ([]Finding, error) {
	type key struct{ what, variant, owner string }
	keyOf := func(f Finding, otherSide map[string]bool) key {
		if !otherSide[f.owner] {
			f.owner = ""
		}
		return key{f.what, f.variant, f.owner}
	}
	had := map[key]int{}
	for _, f := range old {
		had[keyOf(f, ownersAfter)]++
	}
	spans := map[string][]patch.Span{}
	for _, c := range e.Changes {
		if c.Old == nil || c.New == nil || len(old) == 0 {
			continue
		}
		var err error
		if spans[c.Path], err = patch.Lines(c.Old.Data, c.New.Data); err != nil {
			return nil, err
		}
	}
	// Untouched lines are accounted for first, so that the line named is an added one.
	var untouched, touched, fresh []Finding
	for _, f := range found {
		changed, edited := spans[f.path]
		next := sort.Search(len(changed), func(i int) bool { return f.line <= changed[i].NewEnd })
		if edited && (next == len(changed) || f.line <= changed[next].NewStart) {
			untouched = append(untouched, f)
		} else {
			touched = append(touched, f)
		}
	}
	for _, f := range slices.Concat(untouched, touched) {
		k := keyOf(f, ownersBefore)
		had[k]--
		if had[k] < 0 {
			fresh = append(fresh, f)
		}
	}
	return fresh, nil
}

// ownersIn says of the owner of each finding whether the files mention it.
func ownersIn(files []*policy.Code, findings []Finding) map[string]bool {
	mentioned := map[string]bool{}
	for _, f := range findings {
		mentioned[f.owner] = false
	}
	for _, f := range files {
		for _, t := range f.Tokens {
			if _, isOwner := mentioned[t.Text]; isOwner {
				mentioned[t.Text] = true
			}
		}
	}
	return mentioned
}

// changedEntryPoints finds edits to the entry points of a library file that holds some.
func changedEntryPoints(before, after *policy.Code) []Finding {
	// An entry point is its code, the directives within it, and the file's macros that it names.
	spell := func(f *policy.Code) (text string, line int) {
		var parts []string
		line = 1
		for _, span := range slices.Backward(f.EntryPoints()) {
			entry := f.Tokens[span[0]:span[1]]
			parts, line = append(parts, entry.String()), entry[0].Line
			for _, d := range f.Directives {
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
	const what = "the edit to the entry point"
	return []Finding{{path: after.Path, line: line, what: what, class: changesTarget, variant: is}}
}
