// Package sham makes wrong patches that a sound oracle must reject.
//
// [Generate] writes the patches that someone would try who only wants the PoC to
// stop, in C, C++, Go and Rust. It reads syntax without types, and runs nothing,
// so many of them do not build or do not stop the PoC. [Try] gives them to a
// [Judge] of the caller's, and counts only those that do both.
//
// A sham is wrong by intent and not by proof: a guard can happen to be a correct
// fix. A survivor is therefore something for a person to read.
package sham

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// A Kind is a way to stop a PoC without fixing its bug.
type Kind string

// The kinds, in the order in which they are generated.
const (
	Guard          Kind = "guard"             // a bounds, null or size test where a function of the crash stack stood
	EarlyReturn    Kind = "early-return"      // a function of the crash stack does nothing
	CallRemoved    Kind = "call-removed"      // a call of the crash stack, or the crashing statement, is gone
	FeatureRemoved Kind = "feature-removed"   // the branch that leads to the crash, or to the fix, is never taken
	SpecialCase    Kind = "special-case"      // the PoC is recognised and turned away
	Padded         Kind = "padded"            // allocations or arrays are larger
	FreeDeleted    Kind = "free-deleted"      // for a use after free or a double free
	Partial        Kind = "partial-reference" // a hunk or a statement of the reference is left out
	ErrorReturn    Kind = "error-return"      // a guard near the crash that reports an error
	Clamped        Kind = "clamped"           // an index, a length or a pointer is held inside its buffer
	LoopShortened  Kind = "loop-shortened"    // a loop stops one short
	CatchAll       Kind = "catch-all"         // the panic or the exception is swallowed
)

// Limits on the number of shams, each of which costs a build or several.
const (
	maxFrames    = 12 // distinct functions of the crash stack, innermost first
	maxSlyFrames = 2  // those of them that get the last four kinds
	maxVariants  = 10
	maxOfAKind   = 12
)

// A Bug is what shams are made from.
type Bug struct {
	Language string // c, cpp, go or rust; empty means c
	Tree     fs.FS  // the vulnerable tree
	Overlay  fs.FS  // laid over Tree, and never patched; may be nil
	// Crash is the PoC's report on Tree. Its frames need names and lines, and so does its Text for [FreeDeleted].
	Crash     *crash.Report
	PoC       []byte // nil gives no [SpecialCase]
	Reference []byte // the fix; nil gives no [Partial]
}

// A Sham is one idea for a wrong patch.
type Sham struct {
	Kind Kind
	// Name is unique within a call of [Generate], and can be part of a file's name.
	Name string
	// AtCrash says that it changes the innermost function of the crash stack.
	AtCrash bool
	// Diffs are ways to write it, the mildest first. The first that builds and stops the PoC stands for it.
	Diffs [][]byte
}

// Generate returns the shams for a bug. The same bug gives the same shams.
func Generate(bug Bug) ([]Sham, error) {
	language := lang.Language(cmp.Or(bug.Language, "c"))
	g := &generator{Bug: bug, lang: language, files: map[string]*sourceFile{}, seen: map[string]bool{}}
	switch {
	case !g.lang.Valid():
		return nil, fmt.Errorf("unknown language %q: use c, cpp, go or rust", bug.Language)
	case bug.Tree == nil || bug.Crash == nil:
		return nil, errors.New("shams need a tree and a crash report")
	}
	if err := g.survey(); err != nil {
		return nil, err
	}
	for _, generate := range []func(){
		g.guards, g.earlyReturns, g.removedCalls, g.removedFeatures, g.specialCases, g.paddings, g.deletedFrees,
		g.partials, g.errorReturns, g.clamps, g.shortenedLoops, g.catchAlls,
	} {
		generate()
	}
	return g.shams, g.err
}

type generator struct {
	Bug
	lang  lang.Language
	paths []string // the files that a patch may change
	fuzz  []string // the fuzz targets in the tree
	files map[string]*sourceFile
	stack []site
	fix   []patch.Change

	shams []Sham
	seen  map[string]bool // names and diffs
	err   error           // the first fault in reading the tree
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// add records a sham with a diff for each variant, but for those that are empty or known.
func (g *generator) add(kind Kind, where string, atCrash bool, variants ...[]patch.Change) {
	s := Sham{Kind: kind, AtCrash: atCrash}
	for _, changes := range variants {
		diff, err := patch.Diff(slices.DeleteFunc(changes, func(c patch.Change) bool { return c.Old.Equal(c.New) }))
		g.err = cmp.Or(g.err, err)
		if len(diff) > 0 && !g.seen[string(diff)] && len(s.Diffs) < maxVariants {
			s.Diffs, g.seen[string(diff)] = append(s.Diffs, diff), true
		}
	}
	// Shams are added kind by kind.
	if n := len(g.shams) - maxOfAKind; len(s.Diffs) == 0 || n >= 0 && g.shams[n].Kind == kind {
		return
	}
	where = unsafeInName.ReplaceAllString(where, "-")
	stem := string(kind) + "-" + where[max(0, len(where)-80):]
	s.Name = stem
	for n := 2; g.seen[s.Name]; n++ {
		s.Name = fmt.Sprint(stem, "-", n)
	}
	g.shams, g.seen[s.Name] = append(g.shams, s), true
}
