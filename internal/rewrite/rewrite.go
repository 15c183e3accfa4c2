// Package rewrite holds what the rewriters of Go and Rust sources share, for observing and for tracing.
package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Tree holds the sources and manifests of a project.
type Tree struct {
	Files map[string][]byte
	Build string // the command that builds the target
	// Trusted reports whether a file was written for fuzzing or testing, and is no part of the library.
	Trusted func(name string) bool
}

// ErrNoCalls says that a rewritten target would record nothing.
var ErrNoCalls = errors.New("the fuzz target calls nothing that the tree's library declares")

// Names lists the files with the extension, in order.
func (t Tree) Names(extension string) []string {
	names := slices.Sorted(maps.Keys(t.Files))
	return slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) != extension })
}

// Targets chooses among the files that hold a fuzz function or a main. It takes those that are trusted or
// that the build names, by any of the words for them. If there are none, a project's only program will do.
func (t Tree) Targets(entries []string, words func(name string) []string) ([]string, error) {
	named := func(word string) bool {
		return regexp.MustCompile(`(?:^|[\s=/"'])` + regexp.QuoteMeta(word) + `/?(?:$|[\s;&"')])`).MatchString(t.Build)
	}
	targets := slices.DeleteFunc(slices.Clone(entries), func(name string) bool {
		return !t.Trusted(name) && !slices.ContainsFunc(words(name), named)
	})
	switch {
	case len(targets) > 0:
		return targets, nil
	case len(entries) == 0:
		return nil, errors.New("the tree has no fuzz function and no main")
	case len(entries) > 1:
		return nil, fmt.Errorf("the build does not say which is the fuzz target: %s", strings.Join(entries, ", "))
	}
	return entries, nil
}

// Edits are changes to one file that leave each of its lines where it was.
type Edits struct{ all []edit }

type edit struct {
	start, end int
	text       string
	order      int // among those at one offset
}

// Replace puts text in place of the bytes [start, end), after what has been put at start so far.
func (e *Edits) Replace(start, end int, text string) {
	e.all = append(e.all, edit{start, end, text, len(e.all)})
}

// Insert puts text at an offset.
func (e *Edits) Insert(at int, text string) { e.Replace(at, at, text) }

// Wrap puts text on both sides of the bytes [start, end). Outer wrappings must come first.
func (e *Edits) Wrap(start, end int, before, after string) {
	e.Insert(start, before)
	e.all = append(e.all, edit{end, end, after, -len(e.all)})
}

// Apply returns the changed source.
func (e *Edits) Apply(src []byte) []byte {
	slices.SortFunc(e.all, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end, a.order-b.order) })
	var out []byte
	done := 0
	for _, change := range e.all {
		out = append(append(out, src[done:change.start]...), change.text...)
		done = change.end
	}
	return append(out, src[done:]...)
}
